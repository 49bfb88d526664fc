//! The methods that propose patches, and the search that shares the model among them.

mod brief;
mod edits;
mod forking;
mod rewriting;
mod search;
mod steer;
mod stream;
mod suspicious;
#[cfg(test)]
mod tests;
mod vet;
mod warnings;

pub use edits::transplant::{follow_up, is_moved};
pub use search::Search;
pub use steer::{ask_again, branch_at, submit_edit};
pub use suspicious::suspicious_tokens;
