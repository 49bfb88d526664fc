//! The traits through which the search reaches the world, and the data that crosses them.

mod clock;
mod file;
mod goal;
mod isolation;
mod model;
mod observation;
mod repository;
mod tester;

pub use clock::Clock;
pub use file::{FileChange, Past, Special, Version};
pub use goal::{Goal, TestRun};
pub use isolation::{denied, find_outside, signature};
pub use model::{Answer, Branch, Growth, Model, ModelError, Reply};
pub use observation::{Lines, Observation, Replacement, State, Suggestion, TestResult};
pub use repository::{Commit, Repository};
pub use tester::{Abilities, Coverage, Probe, RunError, RunResult, Tester, Watcher};
