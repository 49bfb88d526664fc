//! The tests of files that are not quite the user's: every patch goes on top of a base.

use super::job::Job;
use crate::code::{FileDiff, Patch};
use crate::repo::Project;
use crate::session::Snapshot;
use crate::world::{Abilities, FileChange, Observation, Probe, RunError, RunResult, Tester};

pub struct Rebased<'a> {
    tester: &'a mut dyn Tester,
    base: Base<'a>,
    /// A run may reach outside its copy if its probe asks for that.
    allows_outside: bool,
}

enum Base<'a> {
    Patch(&'a Patch),
    Files(&'a Project, &'a [FileChange]),
}

impl<'a> Rebased<'a> {
    /// On what the diagnosis has mended. No person wrote that, so without consent every run that has it is isolated.
    pub fn on_patch(tester: &'a mut dyn Tester, job: &Job, patch: &'a Patch) -> Self {
        Rebased { tester, base: Base::Patch(patch), allows_outside: job.allows_outside() || patch.changes.is_empty() }
    }

    /// On other versions of the user's own files, such as those of the last commit.
    pub fn on_files(tester: &'a mut dyn Tester, project: &'a Project, files: &'a [FileChange]) -> Self {
        Rebased { tester, base: Base::Files(project, files), allows_outside: true }
    }
}

impl Tester for Rebased<'_> {
    fn abilities(&self) -> &Abilities {
        self.tester.abilities()
    }

    fn run(&mut self, snapshot: &Snapshot, patch: &Patch, probe: &Probe) -> RunResult<Observation> {
        let whole = match (snapshot, &self.base) {
            (Snapshot::Commit(_), _) => return self.tester.run(snapshot, patch, probe),
            (_, Base::Patch(base)) => base.then(patch),
            (_, Base::Files(project, files)) => {
                let changes = project.changes_on(files.to_vec(), patch);
                let changes = changes.map_err(|error| RunError::Conflict(format!("{error:#}")))?;
                FileDiff::patch(&FileChange::file_diffs(&changes))
            }
        };
        self.tester.run(snapshot, &whole, &Probe { outside: probe.outside && self.allows_outside, ..probe.clone() })
    }
}
