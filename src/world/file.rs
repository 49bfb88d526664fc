//! Whole files: what a patch comes to for each, and what git has of it.

use crate::code::{FileDiff, Source};

/// A whole file before and after. None is no file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileChange {
    /// Relative to the project's root.
    pub path: String,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// Unix permissions, for when the file has to be made anew: now, or to take the change back.
    pub mode: Option<u32>,
    /// The file whose removal, among the same changes, makes this one's addition a rename.
    pub renamed_from: Option<String>,
}

impl FileChange {
    pub fn is_executable(&self) -> bool {
        self.mode.is_some_and(|mode| mode & 0o100 != 0)
    }

    /// The changes that take these back.
    pub fn reversed(changes: &[FileChange]) -> Vec<FileChange> {
        let back = |change: &FileChange| {
            let renamed = changes.iter().find(|new| new.renamed_from.as_ref() == Some(&change.path));
            let FileChange { path, before, after, mode, .. } = change.clone();
            FileChange { path, before: after, after: before, mode, renamed_from: renamed.map(|new| new.path.clone()) }
        };
        changes.iter().map(back).collect()
    }

    /// What turns the files as `first` leaves them into the files as `second` does. Both start from the same files.
    pub fn between(first: &[FileChange], second: &[FileChange]) -> Vec<FileChange> {
        let find = |all: &[FileChange], path: &str| all.iter().find(|change| change.path == path).cloned();
        let on_first = |change: &FileChange| match find(first, &change.path) {
            Some(earlier) => FileChange { before: earlier.after, ..change.clone() },
            None => change.clone(),
        };
        let back = FileChange::reversed(first).into_iter().filter(|change| find(second, &change.path).is_none());
        second.iter().map(on_first).chain(back).filter(|change| change.before != change.after).collect()
    }

    pub fn is_text(&self) -> bool {
        !self.before.iter().chain(&self.after).any(|bytes| bytes.contains(&0))
    }

    pub fn file_diffs(changes: &[FileChange]) -> Vec<FileDiff> {
        let text = |bytes: &Option<Vec<u8>>| Some(Source::decode(bytes.clone()?).text);
        let file_diff = |(old, new): (&FileChange, &FileChange)| FileDiff {
            path: new.path.clone(),
            renamed_from: (old.path != new.path).then(|| old.path.clone()),
            old: text(&old.before),
            new: text(&new.after),
            executable: new.is_executable(),
        };
        FileChange::listed(changes).map(file_diff).collect()
    }

    /// As people list them, each as its old and its new side. Those differ only for a rename.
    pub fn listed(changes: &[FileChange]) -> impl Iterator<Item = (&FileChange, &FileChange)> {
        let source = |new: &FileChange| {
            changes.iter().find(|old| Some(&old.path) == new.renamed_from.as_ref() && old.after.is_none())
        };
        let renamed = changes.iter().filter(|new| new.renamed_from.is_some());
        let sources: std::collections::HashSet<&String> = renamed.filter_map(source).map(|old| &old.path).collect();
        changes
            .iter()
            .filter(move |change| !sources.contains(&change.path))
            .map(move |new| (source(new).unwrap_or(new), new))
    }
}

/// What git can commit of a file, and a patch of text cannot say.
#[derive(Clone, Debug, PartialEq)]
pub enum Special {
    Absent,
    Binary(Vec<u8>),
    /// With its target.
    Link(String),
    Executable(bool),
}

/// Another version of the user's files, as what would turn them into it.
#[derive(Clone, Debug, Default)]
pub struct Version {
    pub files: Vec<FileChange>,
    /// By path. They are made in order, after the `files`.
    pub special: Vec<(String, Special)>,
}

/// A file's text in the last commit, and in the one before. Empty where it did not exist.
pub struct Past {
    pub committed: String,
    pub previous: Option<String>,
}
