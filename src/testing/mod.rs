//! Implements `Tester`: scratch copies, processes, and one file or folder for each runner.

mod detect;
mod driver;
mod formats;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod linters;
mod memory;
mod process;
mod runner;
mod runners;
mod scratch;
mod suite;
#[cfg(test)]
mod tests;
mod worker;

pub use self::formats::ci_log;
pub use self::scratch::confine::AVAILABLE as CAN_CONFINE;
pub use self::scratch::sandbox::describe as describe_isolation;
pub use self::scratch::upkeep::{clean, usage};
pub use self::suite::Suite;
pub use self::worker::Worker;
