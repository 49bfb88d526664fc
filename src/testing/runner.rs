//! What every test runner is asked, and what it answers.

use anyhow::Result;

use super::scratch::Scratch;
use crate::session::Failure;
use crate::world::Lines;

pub trait Runner: Send {
    /// Whether it honours `only` and `coverage`, and times each test rather than the whole run.
    fn selects_tests(&self) -> bool {
        false
    }

    fn run(&mut self, scratch: &Scratch, request: &Request) -> Result<Report>;
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// These tests, in this order, by any shortcut. Without them: the user's own command, in a
    /// fresh process.
    pub only: Option<Vec<String>>,
    pub coverage: bool,
    /// Stop at the first failure.
    pub stop: bool,
    /// The code is as the user left it, so wait out a slow start and go on after a hang.
    pub baseline: bool,
    /// The copy must be the user's tree to the byte, whatever that costs.
    pub exact: bool,
    /// Seconds for a test, or for the run. A build is not counted.
    pub timeout: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Passed,
    Skipped,
    Failed(Failure),
    Hung(Failure),
    /// Not a test, but the compiling or importing that comes before tests, and it failed.
    Unbuilt(Failure),
}

#[derive(Clone, Debug)]
pub struct TestResult {
    pub id: String,
    pub state: State,
    pub seconds: f64,
    pub lines: Lines,
}

impl TestResult {
    pub fn new(id: &str, state: State) -> Self {
        TestResult { id: id.into(), state, seconds: 0.0, lines: Lines::new() }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.state {
            State::Failed(failure) | State::Hung(failure) | State::Unbuilt(failure) => Some(failure),
            State::Passed | State::Skipped => None,
        }
    }
}

#[derive(Debug, Default)]
pub struct Report {
    pub results: Vec<TestResult>,
    /// The steps that would have been `Unbuilt` had they failed.
    pub built: Vec<String>,
    /// The runner came to its own end, and did not object to anything but the results.
    pub complete: bool,
    /// Files of the user's tree that ran in place of the copy's.
    pub leaks: Vec<String>,
    pub log: String,
    pub seconds: f64,
}

impl Report {
    pub fn passed(&self) -> impl Iterator<Item = &TestResult> {
        self.results.iter().filter(|result| result.state == State::Passed)
    }

    pub fn failed(&self) -> impl Iterator<Item = &TestResult> {
        self.results.iter().filter(|result| result.failure().is_some())
    }
}
