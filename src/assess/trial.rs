//! A patch on trial.

use super::tally::tally_whole;
use crate::code::Patch;
use crate::session::{Outside, Snapshot, Stage, Verdict};
use crate::world::{Goal, Observation, Probe, RunResult, State, TestResult, TestRun, Tester, find_outside};

/// Where a patch may run.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Isolated,
    /// A candidate, with the user's consent: in isolation as far as the tests allow, and else outside.
    AsNeeded,
    /// A person wrote it.
    Outside,
}

/// What is to be judged, against what, and with what.
pub struct Trial<'a> {
    pub tester: &'a mut dyn Tester,
    pub snapshot: &'a Snapshot,
    pub patch: &'a Patch,
    pub goal: &'a Goal,
    pub reach: Reach,
    /// Hears of each stage after the first as it begins.
    pub stage: &'a mut dyn FnMut(Stage),
}

impl Trial<'_> {
    /// For tests that cannot be run apart.
    pub(super) fn time_for_all(&self) -> f64 {
        let abilities = self.tester.abilities();
        self.goal
            .seconds
            .map_or(abilities.timeout.min(20.0), |seconds| 2.0 + 4.0 * seconds)
            .max(abilities.least_timeout)
    }

    pub(super) fn is_outside(&self) -> bool {
        self.reach == Reach::Outside || self.reach == Reach::AsNeeded && self.goal.outside.is_some()
    }

    pub(super) fn run(&mut self, patch: &Patch, probe: Probe) -> RunResult<Observation> {
        self.tester.run(self.snapshot, patch, &Probe { outside: self.is_outside(), ..probe })
    }

    pub(super) fn whole(&mut self, probe: Probe) -> RunResult<Verdict> {
        Ok(tally_whole(&self.run(self.patch, probe)?, self.goal))
    }

    /// Those of some tests that pass without the patch, and do not when they are isolated.
    pub(super) fn outside_among(&mut self, tests: &[&TestRun], probe: &Probe) -> RunResult<Option<Outside>> {
        let usual = Vec::from_iter(tests.iter().map(|test| TestResult::new(&test.id, State::Passed)));
        let run = &mut |probe: &Probe| self.tester.run(self.snapshot, &Patch::default(), probe);
        find_outside(run, probe, &Vec::from_iter(&usual))
    }
}
