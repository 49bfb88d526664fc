//! Methods whose edits come from the code, its history or the failure. The model at most ranks them.

pub mod expected;
pub mod revert;
pub mod slips;
pub mod transplant;
