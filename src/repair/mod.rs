//! The methods that propose patches, and the search that shares the model among them.

mod brief;
mod conversation;
mod edits;
mod forking;
mod generator;
mod rewriting;
mod search;
mod steer;
mod suspicious;
#[cfg(test)]
mod tests;

pub use conversation::explain::explain;
pub use conversation::{ASKING, Progress, RepairLoop, ask_about_intent, review};
#[cfg(any(test, fuzzing))]
pub use conversation::{edit::revise, reply::parse as parse_reply};
pub use edits::transplant::follow_up;
pub use search::Search;
pub use steer::{ask_again, branch_at, edited};
pub use suspicious::suspicious_tokens;
