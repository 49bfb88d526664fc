//! What every test runner is asked, and what it answers.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use super::scratch::Scratch;
use crate::session::Failure;
use crate::world::Lines;

/// Stands for the compiler among the tests.
pub const BUILD: &str = "the build";

#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    /// In each result.
    OfEachTest,
    /// In the report.
    OfTheRun,
    /// It cannot choose tests either, and times the whole run rather than each test.
    None,
}

pub trait Runner: Send {
    fn name(&self) -> &'static str;

    fn coverage(&self) -> Coverage;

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

impl State {
    pub fn hung(scratch: &Scratch, id: &str, seconds: f64, output: &str) -> Self {
        State::Hung(scratch.failure(id, &format!("Timeout: still running after {seconds:.1} s"), output))
    }
}

#[derive(Clone, Debug)]
pub struct TestResult {
    pub id: String,
    pub state: State,
    pub seconds: f64,
    pub lines: Arc<Lines>,
}

impl TestResult {
    pub fn new(id: &str, state: State) -> Self {
        TestResult { id: id.into(), state, seconds: 0.0, lines: Arc::default() }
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
    /// What all the tests together executed.
    pub lines: Lines,
    /// For the user, such as what to install for coverage.
    pub advice: Vec<String>,
    pub log: String,
    pub seconds: f64,
}

impl Report {
    pub fn unbuilt(scratch: &Scratch, error: &str, output: &str) -> Self {
        let results = vec![TestResult::new(BUILD, State::Unbuilt(scratch.failure(BUILD, error, error)))];
        Report { results, log: scratch.tidy(output), ..Report::default() }
    }

    /// For a run with coverage, of a project that builds only without.
    pub fn uncovered() -> Self {
        let advice = vec!["the project does not build with coverage, so suspects come from the stack and names".into()];
        Report { advice, ..Report::default() }
    }

    /// Counts each of these tests as having executed all the lines.
    pub fn cover(&mut self, ids: &[String], lines: Lines) {
        let (ids, lines): (HashSet<&String>, _) = (ids.iter().collect(), Arc::new(lines));
        self.results
            .iter_mut()
            .filter(|result| ids.contains(&result.id))
            .for_each(|result| result.lines = lines.clone());
    }

    pub fn passed(&self) -> impl Iterator<Item = &TestResult> {
        self.results.iter().filter(|result| result.state == State::Passed)
    }

    pub fn failed(&self) -> impl Iterator<Item = &TestResult> {
        self.results.iter().filter(|result| result.failure().is_some())
    }
}
