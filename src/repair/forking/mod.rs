//! Methods that keep the code up to one token, and let the model go on from another.

pub mod branch;
pub mod fork;
pub mod splice;
