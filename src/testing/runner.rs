//! What every test runner is asked, and answers that several give.

use anyhow::Result;

use super::formats::gist::gist;
use super::scratch::Scratch;
use super::suite::Suite;
use crate::world::{Coverage, Observation, Probe, State, TestResult};

/// Stands for the compiler among the tests.
pub const BUILD: &str = "the build";

/// Stands for whatever else makes the command fail.
pub const COMMAND: &str = "the test command";

/// The message for a test that a driver lost sight of.
pub const CRASHED: &str = "the process ended during this test";

pub type Defaults = &'static [(&'static str, &'static str)];

pub trait Runner: Send {
    fn name(&self) -> &'static str;

    fn coverage(&self) -> Coverage;

    /// See `Abilities::is_program`.
    fn is_program(&self) -> bool {
        false
    }

    /// See `Abilities::finds_by_part`.
    fn finds_by_part(&self) -> bool {
        false
    }

    /// See `Abilities::last_failures`.
    fn last_failures(&self, _: &Suite) -> Vec<String> {
        Vec::new()
    }

    /// What the user could install or pass to get more from it.
    fn advice(&self) -> Option<String> {
        None
    }

    /// The same for `aprt doctor`, which runs no tests and may take its time.
    fn checkup(&self) -> Option<String> {
        self.advice()
    }

    /// The seconds after which a test counts as hanging, before anything is known of it.
    fn patience(&self) -> f64 {
        10.0
    }

    /// If a run of all tests differs from the user's command in what could decide its exit code: the
    /// variables that the command itself needs to end, and to be steady, where the user has not set them.
    fn verbatim(&self) -> Option<Defaults> {
        None
    }

    fn run(&mut self, scratch: &Scratch, probe: &Probe) -> Result<Observation>;
}

impl State {
    pub fn hung(scratch: &Scratch, id: &str, seconds: f64, output: &str) -> Self {
        State::Hung(scratch.failure(id, &format!("Timeout: still running after {seconds:.1} s"), output))
    }
}

impl Observation {
    pub fn unbuilt(scratch: &Scratch, error: &str, output: &str) -> Self {
        let results = vec![TestResult::new(BUILD, State::Unbuilt(scratch.failure(BUILD, error, error)))];
        Observation { results, log: scratch.tidy(output), ..Observation::default() }
    }

    /// A command may fail though no test does, as when it also checks types, coverage or leaks.
    pub fn heed_exit(&mut self, scratch: &Scratch, succeeded: bool) {
        if succeeded || self.failed().next().is_some() {
            self.built.push(COMMAND.into());
        } else if self.passed().next().is_some() {
            let message = gist(&self.log).unwrap_or("it failed, though no test did".into());
            let failure = scratch.failure(COMMAND, &message, &self.log);
            self.results.push(TestResult::new(COMMAND, State::Failed(failure)));
        }
    }

    /// For a run with coverage, of a project that builds only without.
    pub fn uncovered() -> Self {
        let advice = vec!["the project does not build with coverage, so suspects come from the stack and names".into()];
        Observation { advice, ..Observation::default() }
    }
}
