//! A project, as those read it who do no I/O themselves.

use git2::DiffOptions;

use super::history::{diff_to_files, outside_checkout, text_in};
use super::project::{LARGEST_SOURCE, Project};
use crate::session::CommitId;
use crate::world::{Commit, Repository};

impl Repository for Project {
    fn paths(&self) -> Vec<String> {
        self.files()
    }

    fn text(&self, path: &str) -> Option<String> {
        self.place(path).ok()?.metadata().ok().filter(|file| file.len() <= LARGEST_SOURCE)?;
        Project::text(self, path)
    }

    fn commits(&self, most: usize) -> Vec<Commit> {
        let Some(git) = self.git() else { return Vec::new() };
        let head = git.head().and_then(|head| head.peel_to_commit()).ok();
        let describe = |commit: git2::Commit| Commit {
            id: CommitId(commit.id().to_string()),
            subject: String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into(),
        };
        std::iter::successors(head, |commit| commit.parent(0).ok()).take(most).map(describe).collect()
    }

    fn text_in(&self, commit: &CommitId, path: &str) -> Option<String> {
        let git = self.git()?;
        text_in(&git, &git.find_commit(commit.0.parse().ok()?).ok()?, path)
    }

    fn changed(&self, from: &CommitId, to: Option<&CommitId>) -> Vec<String> {
        let changed = || {
            let git = self.git()?;
            let tree = |commit: &CommitId| git.find_commit(commit.0.parse().ok()?).ok()?.tree().ok();
            let mut options = DiffOptions::new();
            options.ignore_submodules(true);
            let diff = match to {
                Some(to) => git.diff_tree_to_tree(Some(&tree(from)?), Some(&tree(to)?), Some(&mut options)).ok()?,
                None => diff_to_files(&git, &tree(from)?).ok()?,
            };
            let is_absent = outside_checkout(&git);
            let paths = diff
                .deltas()
                .filter(|delta| to.is_some() || !is_absent(delta))
                .filter_map(|delta| delta.new_file().path()?.to_str());
            Some(paths.filter(|path| !self.is_installed_or_built(path)).map(String::from).collect())
        };
        changed().unwrap_or_default()
    }

    fn has_file(&self, path: &str) -> bool {
        [self.root.join(&self.folder), self.root.clone()].iter().any(|base| base.join(path).exists())
    }

    fn variables(&self) -> Vec<String> {
        let set = std::env::vars_os().filter(|(_, value)| !value.is_empty());
        set.filter_map(|(name, _)| name.into_string().ok()).collect()
    }
}
