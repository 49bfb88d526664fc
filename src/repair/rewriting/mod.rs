//! Methods that have the model write a function anew.

pub mod baselines;
pub mod dqure;
pub mod rewrite;
pub mod tokenrepair;
pub mod uncertainty;
pub mod write;
