//! The tests of files that are not quite the user's: every patch goes on top of a base.

use std::sync::Arc;

use super::job::Job;
use crate::code::Patch;
use crate::session::Snapshot;
use crate::world::{Abilities, Observation, Probe, RunResult, Tester, Version};

pub struct Rebased<'a> {
    tester: &'a mut dyn Tester,
    patch: Option<&'a Patch>,
    version: Option<Arc<Version>>,
    /// A run may reach outside its copy if its probe asks for that.
    allows_outside: bool,
}

impl<'a> Rebased<'a> {
    /// On what the diagnosis has mended. No person wrote that, so without consent every run that has it is isolated.
    pub fn on_patch(tester: &'a mut dyn Tester, job: &Job, patch: &'a Patch) -> Self {
        let allows_outside = job.allows_outside() || patch.changes.is_empty();
        Rebased { tester, patch: Some(patch), version: None, allows_outside }
    }

    /// For runs beside one that may be using a database or a port.
    pub fn in_isolation(tester: &'a mut dyn Tester) -> Self {
        Rebased { tester, patch: None, version: None, allows_outside: false }
    }

    /// On another version of the user's own files, such as that of the last commit.
    pub fn on_version(tester: &'a mut dyn Tester, version: &Arc<Version>) -> Self {
        Rebased { tester, patch: None, version: Some(version.clone()), allows_outside: true }
    }
}

impl Tester for Rebased<'_> {
    fn abilities(&self) -> &Abilities {
        self.tester.abilities()
    }

    fn run(&mut self, snapshot: &Snapshot, patch: &Patch, probe: &Probe) -> RunResult<Observation> {
        let is_rebased = self.patch.is_some() || self.version.is_some();
        if is_rebased && matches!(snapshot, Snapshot::Commit(_)) {
            return self.tester.run(snapshot, patch, probe);
        }
        let whole = self.patch.map(|base| base.then(patch));
        let outside = probe.outside && self.allows_outside;
        let probe = Probe { outside, version: self.version.clone(), ..probe.clone() };
        self.tester.run(snapshot, whole.as_ref().unwrap_or(patch), &probe)
    }
}
