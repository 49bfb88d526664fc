//! Earlier versions of files, from git.

use std::collections::HashMap;
use std::path::Path;

use git2::{Commit, Repository};

use super::Project;
use crate::code::Source;
use crate::locate::Past;

impl Project {
    /// Empty without git or without a commit.
    pub fn past<'a>(&self, paths: impl Iterator<Item = &'a str>) -> HashMap<String, Past> {
        let Some(git) = self.git() else { return HashMap::new() };
        let Ok(head) = git.head().and_then(|head| head.peel_to_commit()) else { return HashMap::new() };
        let parent = head.parent(0).ok();
        let past = |path: &str| {
            // A file of a submodule, or one that git ignores, is in no commit and yet not new.
            let committed = text_in(&git, &head, path).or_else(|| {
                git.status_file(Path::new(path)).ok().filter(|status| !status.is_ignored()).map(|_| String::new())
            })?;
            let previous = parent.as_ref().map(|parent| text_in(&git, parent, path).unwrap_or_default());
            Some((path.to_owned(), Past { committed, previous }))
        };
        paths.filter_map(past).collect()
    }
}

fn text_in(git: &Repository, commit: &Commit, path: &str) -> Option<String> {
    let blob = git.find_blob(commit.tree().ok()?.get_path(Path::new(path)).ok()?.id()).ok()?;
    Some(Source::decode(blob.content().into()).text)
}
