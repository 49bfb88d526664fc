//! What a patch must achieve.

use std::sync::Arc;

use super::observation::Lines;

/// One test on the code as it stands.
#[derive(Clone, Debug, Default)]
pub struct TestRun {
    pub id: String,
    /// None if it hung, or never started.
    pub seconds: Option<f64>,
    /// Empty without coverage.
    pub lines: Arc<Lines>,
    /// The line of its own file at which it failed.
    pub reached: Option<u32>,
}

#[derive(Debug, Default)]
pub struct Goal {
    /// These must come to pass.
    pub targets: Vec<TestRun>,
    /// These must still pass.
    pub passing: Vec<TestRun>,
    /// These fail or flake already, and are not to be repaired.
    pub excused: Vec<String>,
    /// How long the whole command may take, if it got far enough to tell.
    pub seconds: Option<f64>,
    /// The targets fail in the same way when they are run by themselves.
    pub selectable: bool,
    /// If a target passes by itself: all the tests, with it last and those before it nearest.
    pub leading_up: Vec<String>,
}
