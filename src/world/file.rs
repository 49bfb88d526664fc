//! Whole files: what a patch comes to for each, and what git has of it.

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

    /// As people list them, each as its old and its new side. Those differ only for a rename.
    pub fn listed(changes: &[FileChange]) -> impl Iterator<Item = (&FileChange, &FileChange)> {
        let source = |new: &FileChange| {
            changes.iter().find(|old| Some(&old.path) == new.renamed_from.as_ref() && old.after.is_none())
        };
        let is_source = move |old: &FileChange| changes.iter().filter_map(source).any(|source| source.path == old.path);
        changes.iter().filter(move |change| !is_source(change)).map(move |new| (source(new).unwrap_or(new), new))
    }
}

/// A file's text in the last commit, and in the one before. Empty where it did not exist.
pub struct Past {
    pub committed: String,
    pub previous: Option<String>,
}
