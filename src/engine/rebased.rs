//! The tests of files that are not quite the user's, such as those of the last commit.

use crate::code::{Patch, Revision};
use crate::repo::Project;
use crate::session::Snapshot;
use crate::world::{Abilities, FileChange, Observation, Probe, Ran, RunError, Tester};

/// Unlike with `Grounded`, a patch may change the very lines that the base does.
pub struct Rebased<'a> {
    pub tester: &'a mut dyn Tester,
    pub project: &'a Project,
    pub base: &'a [FileChange],
}

impl Tester for Rebased<'_> {
    fn abilities(&self) -> &Abilities {
        self.tester.abilities()
    }

    fn run(&mut self, snapshot: &Snapshot, patch: &Patch, probe: &Probe) -> Ran<Observation> {
        let changes = self.project.changes_on(self.base.into(), patch);
        let changes = changes.map_err(|error| RunError::Conflict(format!("{error:#}")))?;
        self.tester.run(snapshot, &Revision::patch(&FileChange::revisions(&changes)), probe)
    }
}
