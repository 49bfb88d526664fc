//! From a failure to the functions that may be at fault.

mod agent;
mod calls;
mod comprehend;
mod confirm;
mod data;
mod evidence;
mod forcing;
mod history;
mod navigate;
mod place;
mod source;
mod test_group;
#[cfg(test)]
mod tests;
mod unseen;

pub use agent::Agent;
pub use data::MOST_READERS;
pub use evidence::Ranker;
pub use forcing::Forcing;
pub use history::History;
pub use place::{Named, Place};
pub use source::{find_helpers, find_test};
pub use unseen::starts_a_process;
