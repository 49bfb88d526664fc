//! The patch that is to be checked, as two versions of the user's files.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use crate::code::{FileDiff, Language, decode};
use crate::config::PROJECT_FILE;
use crate::engine::job::Job;
use crate::error::{OrRefuse, refuse};
use crate::repo::Project;
use crate::repo::diff::Diff;
use crate::world::{FileChange, Special, Version};

pub struct Submission {
    /// What it does to the text of files.
    pub changes: Vec<FileChange>,
    pub(super) before: Arc<Version>,
    pub(super) after: Arc<Version>,
    /// What it changes that cannot be tested.
    pub(super) left_out: Vec<String>,
}

impl Submission {
    /// `name` says where the diff came from.
    pub fn of_diff(
        project: &Project,
        Diff { patch, special: [before, after], left_out }: Diff,
        name: &str,
    ) -> Result<Self> {
        let back = project.changes(&patch.reversed()).ok().filter(|back| !back.is_empty() && !project.lacks(&patch));
        let has_no_text = patch.changes.is_empty() && !(after.is_empty() && left_out.is_empty());
        let (changes, old, new) = match back {
            Some(back) => (FileChange::reversed(&back), back, Vec::new()),
            None if has_no_text => Default::default(),
            None => project.fit(&patch, name).map(|changes| (changes.clone(), Vec::new(), changes))?,
        };
        let version = |files, special| Arc::new(Version { files, special });
        Ok(Submission { changes, before: version(old, before), after: version(new, after), left_out })
    }

    pub fn uncommitted(job: &Job) -> Result<Self> {
        let hint = "give a diff or a range, as in `aprt check fix.patch` or `aprt check main..HEAD`";
        let head = job.project.head().ok_or_else(|| refuse("there is no commit to compare your files with", hint))?;
        let before = job.tree().uncommitted(&head).or_refuse("cannot read the uncommitted change", hint)?;
        let left_out = job.project.moved_submodules();
        if before.files.is_empty() && before.special.is_empty() && left_out.is_empty() {
            return Err(refuse("there is no uncommitted change to check", hint));
        }
        Ok(Submission {
            changes: FileChange::reversed(&before.files),
            before: before.into(),
            after: Arc::default(),
            left_out,
        })
    }

    /// As in `main..HEAD`.
    pub fn of_range(job: &Job, name: &str) -> Result<Self> {
        let hint = "name two commits that you have, as in `aprt check main..HEAD`; a shallow clone may need `git fetch --unshallow`";
        let range = job.project.range(name).or_refuse(format!("cannot check {name}"), hint)?;
        if range.paths.is_empty() {
            return Err(refuse(
                format!("the commits of {name} change nothing"),
                "name the older commit first, as in `aprt check main..HEAD`",
            ));
        }
        let [before, after] = job.tree().ends_of(&range).or_refuse(format!("cannot check {name}"), hint)?;
        let changes = FileChange::between(&before.files, &after.files);
        Ok(Submission { changes, before: before.into(), after: after.into(), left_out: range.submodules })
    }

    /// A patch has no say in how it is tested, so the project's configuration is taken as it was before.
    pub fn job_before(&self, job: Job) -> Result<Job> {
        match self.changes.iter().find(|change| change.path == PROJECT_FILE) {
            Some(change) => job.with_settings(&decode(change.before.clone().unwrap_or_default())),
            None => Ok(job),
        }
    }

    /// The paths at which it changes more than text.
    pub(super) fn special_paths(&self) -> Vec<&str> {
        let mut sides = HashMap::<&str, [Vec<&Special>; 2]>::new();
        for (side, version) in [&self.before, &self.after].into_iter().enumerate() {
            version.special.iter().for_each(|(path, special)| sides.entry(path).or_default()[side].push(special));
        }
        let mut paths = Vec::from_iter(sides.into_iter().filter(|(_, [old, new])| old != new).map(|(path, _)| path));
        paths.sort_unstable();
        paths
    }

    /// The files with only these changes to their text, and with its other changes to the tests, or to the code.
    pub(super) fn part(&self, project: &Project, file_diffs: &[FileDiff], of_tests: bool) -> Result<Arc<Version>> {
        let is_taken = |path: &String| Language::belongs_to_tests(path) == of_tests;
        let old = self.before.special.iter().filter(|(path, _)| !is_taken(path));
        let special = old.chain(self.after.special.iter().filter(|(path, _)| is_taken(path))).cloned().collect();
        Ok(Arc::new(Version {
            files: project.changes_on(self.before.files.clone(), &FileDiff::patch(file_diffs))?,
            special,
        }))
    }
}
