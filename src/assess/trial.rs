//! A patch on trial.

use super::tally::tally_whole;
use crate::code::Patch;
use crate::session::{Snapshot, Stage, Verdict};
use crate::world::{Goal, Probe, Ran, Tester};

/// What is to be judged, against what, and with what.
pub struct Trial<'a> {
    pub tester: &'a mut dyn Tester,
    pub snapshot: &'a Snapshot,
    pub patch: &'a Patch,
    pub goal: &'a Goal,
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

    pub(super) fn whole(&mut self, probe: &Probe) -> Ran<Verdict> {
        let seen = self.tester.run(self.snapshot, self.patch, probe)?;
        Ok(tally_whole(&seen, self.goal))
    }
}
