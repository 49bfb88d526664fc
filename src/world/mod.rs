//! The two traits through which the search reaches the world.

mod model;
mod tester;

pub use model::{Branch, Growth, Model, ModelError, Reply};
pub use tester::{FileChange, Goal, Lines, Reproduction, TestRun, Tester};
