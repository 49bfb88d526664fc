//! Runs a session. One loop owns it, and hands out work to the model and to the testers.
//!
//! `control` makes every decision, and knows of no thread. `threads` carries out its orders.

mod check;
mod command;
pub mod consent;
mod control;
mod evaluate;
mod examination;
mod expecting;
#[cfg(test)]
mod fixture;
mod job;
mod kept_run;
mod link;
pub mod log;
mod memory;
mod model_need;
mod model_worker;
mod preempt;
mod preview;
mod rebased;
mod recording_plan;
mod survey;
mod suspects;
mod test_job;
#[cfg(test)]
mod tests;
mod threads;
mod triage;
mod warm;

pub use self::check::{Check, Submission};
pub use self::command::{Command, ModelRequest, Restart};
pub use self::evaluate::{Evaluation, evaluate};
pub use self::job::{Job, Mode};
pub use self::model_need::may_need_a_model;
pub use self::threads::{Engine, World};
pub use self::warm::Warm;
