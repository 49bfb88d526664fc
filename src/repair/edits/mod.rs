//! Methods whose edits come from the code, its history or the failure. The model at most ranks them.

pub mod conditions;
pub mod mutations;
mod queue;
pub mod revert;
mod sieve;
pub mod sweep;
pub mod transplant;
mod witnesses;
