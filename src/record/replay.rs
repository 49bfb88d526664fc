//! Has functions called again with other arguments, while tests run. Only Python's can be.

use super::python::{REPLAY, probe, with_visit};
use crate::code::{Change, Edit, Patch, Region};
use crate::session::Snapshot;
use crate::trace::Behaviour;
use crate::wire;
use crate::world::{Ran, TestRun, Tester};

pub struct Replay<'a> {
    pub snapshot: &'a Snapshot,
    pub patch: &'a Patch,
    /// As the patch leaves them.
    pub functions: &'a [Region],
}

impl Replay<'_> {
    /// Adds what these tests lead to. Whether they pass does not matter.
    pub fn run(&self, tester: &mut dyn Tester, tests: &[&TestRun], passing: bool, into: &mut Behaviour) -> Ran<()> {
        let visit = |function: &Region| {
            Some(Change::Edit(Edit { region: function.clone(), text: with_visit(function, "aprt_replay")? }))
        };
        let visits: Patch = self.functions.iter().filter_map(visit).collect();
        if visits.changes.is_empty() || tests.is_empty() {
            return Ok(());
        }
        let probe = probe(tests, &[REPLAY]);
        let seen = tester.run(self.snapshot, &self.patch.then(&visits), &probe)?;
        wire::read_samples(&seen.recorded, passing).for_each(|(key, sample)| into.add(key, sample));
        Ok(())
    }
}
