//! Questions that are put to the failing tests, and what comes of them.

use std::ops::Range;

use super::sources::{Sources, Splice};
use crate::code::Patch;
use crate::session::{Diagnosis, Failure, Snapshot, Suspect, SuspectId, Way};
use crate::world::{Goal, Observation, Probe, Repository, RunError, RunResult, State, Tester};

/// Failing tests in each run.
const MOST_TESTS: usize = 8;

pub struct Inquiry<'a> {
    pub repository: &'a dyn Repository,
    pub tester: &'a mut dyn Tester,
    pub snapshot: &'a Snapshot,
    pub goal: &'a Goal,
    pub failures: &'a [Failure],
    /// Best first.
    pub suspects: &'a [(SuspectId, Suspect)],
    /// Once this is false, no more tests are run.
    pub has_time: &'a dyn Fn() -> bool,
}

/// A small edit to a suspect that the diagnosis makes likely. It has not been tested.
pub struct Guess {
    pub suspect: SuspectId,
    pub range: Range<usize>,
    pub text: String,
    pub prior: f32,
    pub way: Way,
    /// What is to be said if it passes.
    pub diagnosis: Option<Diagnosis>,
}

#[derive(Default)]
pub struct Findings {
    pub diagnosis: Option<Diagnosis>,
    pub guesses: Vec<Guess>,
    /// Untested patches that belong to no suspect.
    pub offers: Vec<(Way, Patch)>,
    /// The suspects in which a change breaks the tests.
    pub guilty: Vec<SuspectId>,
    /// The code is not at fault.
    pub is_settled: bool,
}

/// What becomes of the failing tests.
#[derive(Clone, Copy, PartialEq)]
pub enum TestOutcome {
    Passes,
    /// Some of them pass.
    Helps,
    Fails,
    /// They did not run.
    Unknown,
}

impl Inquiry<'_> {
    pub(super) fn run(
        &mut self,
        snapshot: &Snapshot,
        patch: &Patch,
        only: Option<Vec<String>>,
    ) -> RunResult<Option<Observation>> {
        // A mix of the user's changes is code that no person wrote.
        let outside = patch.changes.is_empty();
        if !(self.has_time)() || !outside && self.goal.outside.is_some() {
            return Ok(None);
        }
        let least = self.tester.abilities().least_timeout;
        let timeout = self.goal.seconds.map_or(3.0, |seconds| 2.0 + 3.0 * seconds).max(least);
        match self.tester.run(snapshot, patch, &Probe { only, outside, timeout, ..Probe::default() }) {
            Ok(seen) => Ok(Some(seen)),
            Err(RunError::Moved) => Err(RunError::Moved),
            Err(RunError::Conflict(_) | RunError::Failed(_)) => Ok(None),
        }
    }

    pub(super) fn run_tests(&mut self, snapshot: &Snapshot, patch: &Patch) -> RunResult<TestOutcome> {
        let spread = self.failures.iter().step_by(self.failures.len().div_ceil(MOST_TESTS).max(1));
        let ids: Vec<String> = spread.map(|failure| failure.id.clone()).collect();
        let Some(seen) = self.run(snapshot, patch, self.goal.selectable.then(|| ids.clone()))? else {
            return Ok(TestOutcome::Unknown);
        };
        let is_built = seen.failed().next().is_none() && seen.built.iter().any(|step| ids.contains(step));
        let has_passed = is_built || seen.passed().any(|result| ids.contains(&result.id));
        let has_failed =
            seen.failed().any(|result| ids.contains(&result.id) && !matches!(result.state, State::Unbuilt(_)));
        Ok(match (has_passed, has_failed) {
            (false, false) => TestOutcome::Unknown,
            (false, true) => TestOutcome::Fails,
            (true, true) => TestOutcome::Helps,
            (true, false) => TestOutcome::Passes,
        })
    }

    /// None if the splice lies in no suspect.
    pub(super) fn guess(&self, sources: &Sources, splice: &Splice, prior: f32) -> Option<Guess> {
        let file = sources.file(&splice.path)?;
        self.suspects.iter().filter(|(_, own)| own.code.file == splice.path).find_map(|(suspect, own)| {
            let start = splice.range.start.checked_sub(file.start_of(own.code.line))?;
            let range = Some(start..start + splice.range.len())
                .filter(|range| range.start < own.code.text.len() && own.code.text.get(range.clone()).is_some())?;
            Some(Guess {
                suspect: *suspect,
                range,
                text: splice.text.clone(),
                prior,
                way: Way::Mutations,
                diagnosis: None,
            })
        })
    }
}
