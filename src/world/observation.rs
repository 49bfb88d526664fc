//! What came of one run of the tests.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use crate::code::cut_middle;
use crate::session::{Failure, FailureKind, Frame};

/// Line numbers by file.
pub type Lines = BTreeMap<String, Vec<u32>>;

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
    pub lines: Arc<Lines>,
    /// How many invocations ran, where a runner folds those into one result.
    pub cases: usize,
    /// It is meant to be skipped, and fails only with a fixture around it. So a skip is its pass.
    pub disabled: bool,
}

impl TestResult {
    pub fn new(id: &str, state: State) -> Self {
        TestResult { id: id.into(), state, seconds: 0.0, lines: Arc::default(), cases: 1, disabled: false }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.state {
            State::Failed(failure) | State::Hung(failure) | State::Unbuilt(failure) => Some(failure),
            State::Passed | State::Skipped => None,
        }
    }

    /// Its failure as a session keeps it, which says of what kind it is.
    pub fn to_failure(&self) -> Option<Failure> {
        let kind = match self.state {
            State::Hung(_) => FailureKind::Hung,
            State::Unbuilt(_) => FailureKind::Unbuilt,
            _ => FailureKind::Failed,
        };
        Some(Failure { kind, ..self.failure()?.clone() })
    }
}

/// New text between two places, each a line and a column of characters, from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Replacement {
    pub file: String,
    pub from: (u32, usize),
    pub to: (u32, usize),
    pub text: String,
}

/// What a compiler would do about an error.
#[derive(Clone, Debug, PartialEq)]
pub struct Suggestion {
    pub error: Frame,
    pub edits: Vec<Replacement>,
    /// It says that this is what was meant.
    pub is_sure: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub results: Vec<TestResult>,
    /// The steps that would have been `Unbuilt` had they failed.
    pub built: Vec<String>,
    /// The runner came to its own end, and did not object to anything but the results.
    pub complete: bool,
    /// The driver has changed nothing that could make the user's own command fail where it passes.
    pub is_verbatim: bool,
    /// Files of the user's tree that ran in place of the copy's.
    pub leaks: Vec<String>,
    /// What all the tests together executed.
    pub lines: Lines,
    /// See `Probe::recording`.
    pub recorded: Vec<Vec<u8>>,
    /// See `Probe::lint`. Each error is one line, which begins with its tool's name.
    pub lint_errors: Vec<String>,
    /// Only of a run with `Probe::baseline`.
    pub suggestions: Vec<Suggestion>,
    /// For the user, such as what to install for coverage.
    pub advice: Vec<String>,
    pub log: String,
    pub seconds: f64,
}

impl Observation {
    /// Counts each of these tests as having executed all the lines.
    pub fn cover(&mut self, ids: &[String], lines: Lines) {
        let (ids, lines): (HashSet<&String>, _) = (ids.iter().collect(), Arc::new(lines));
        self.results
            .iter_mut()
            .filter(|result| ids.contains(&result.id))
            .for_each(|result| result.lines = lines.clone());
    }

    /// The last lines of its output.
    pub fn end(&self, most: usize) -> String {
        let lines: Vec<&str> = self.log.trim().lines().collect();
        cut_middle(&lines[lines.len().saturating_sub(most)..].join("\n"), 170 * most)
    }

    /// Without its driver, Jest finds none if it is told to ignore a folder that the copy lies under.
    pub fn found_no_tests(&self) -> bool {
        self.log.contains("No tests found")
    }

    pub fn passed(&self) -> impl Iterator<Item = &TestResult> {
        self.results.iter().filter(|result| result.state == State::Passed)
    }

    pub fn failed(&self) -> impl Iterator<Item = &TestResult> {
        self.results.iter().filter(|result| result.failure().is_some())
    }
}
