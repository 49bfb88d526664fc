//! The methods that propose patches, and the search that shares the model among them.

mod baselines;
mod branch;
mod brief;
mod dqure;
mod expected;
mod fork;
mod guards;
mod hunk;
mod natural;
mod revert;
mod rewrite;
mod search;
mod sites;
mod slips;
mod splice;
mod steer;
#[cfg(test)]
mod tests;
mod tokenrepair;
mod transplant;
mod uncertainty;
mod vet;
mod warnings;

pub use fork::suspicious_tokens;
pub use search::Search;
pub use steer::{ask_again, branch_at, submit_edit};
pub use transplant::{follow_up, is_moved};

use crate::context::{Context, Step};
use crate::world::Reply;

/// One method at work on one site. A step that is interrupted can be taken again.
trait Stream {
    fn step(&mut self, cx: &mut Context, brief: &brief::Brief) -> Reply<Step>;

    /// The prior of the best that it has left to propose, where it knows.
    fn best_left(&self) -> Option<f32> {
        None
    }
}
