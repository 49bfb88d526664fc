//! Has functions called again with other arguments, while tests run.

use super::probes::dialect::hooks;
use crate::code::{Change, Edit, Patch, Region};
use crate::session::Snapshot;
use crate::trace::Behaviour;
use crate::wire;
use crate::world::{RunResult, TestRun, Tester};

pub struct Replay<'a> {
    pub snapshot: &'a Snapshot,
    pub patch: &'a Patch,
    /// As the patch leaves them.
    pub functions: &'a [Region],
}

impl Replay<'_> {
    /// Adds what these tests lead to. Whether they pass does not matter.
    pub fn run(
        &self,
        tester: &mut dyn Tester,
        tests: &[&TestRun],
        passing: bool,
        into: &mut Behaviour,
    ) -> RunResult<()> {
        let hook = |function: &Region| Some((function.clone(), hooks(function)?.replaying(function)?));
        let hooked = Vec::from_iter(self.functions.iter().filter_map(hook));
        let Some((_, first)) = hooked.first().filter(|_| !tests.is_empty()) else { return Ok(()) };
        let probe = first.probe(tests);
        let visits = hooked.into_iter().map(|(region, own)| Change::Edit(Edit { region, text: own.text })).collect();
        let seen = tester.run(self.snapshot, &self.patch.then(&visits), &probe)?;
        wire::read_samples(&seen.recorded, passing).for_each(|(key, sample)| into.add(key, sample));
        Ok(())
    }
}
