//! What git knows of the files.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, MAIN_SEPARATOR_STR, Path};
use std::time::Duration;

use anyhow::Result;
use git2::{Commit, Delta, Diff, DiffDelta, DiffOptions, IndexEntry, IndexEntryExtendedFlag, Oid, Repository, Tree};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::project::Project;
use super::stamp::Stamp;
use crate::code::Source;
use crate::session::CommitId;
use crate::world::Past;

const HEADER_LINES: usize = 6;

/// A file as git's index has it.
pub(super) struct Tracked {
    pub id: Oid,
    /// While the file has this stamp, it has that content.
    pub stamp: Option<Stamp>,
}

impl Project {
    pub(super) fn git(&self) -> Option<Repository> {
        Repository::open(&self.root).ok()
    }

    /// Git ignores it, or it says that a program wrote it. A patch to it would not last.
    pub fn is_generated(&self, path: &str) -> bool {
        // git2 panics on a path that leaves the project.
        if !Path::new(path).components().all(|part| matches!(part, Component::Normal(_))) {
            return false;
        }
        let is_ignored = |git: Repository| {
            let is_tracked = || match git.index() {
                Ok(index) => index.get_path(Path::new(path), 0).is_some(),
                Err(_) => git.revparse_single(&format!("HEAD:{path}")).is_ok(),
            };
            // Someone who works in an ignored folder means it.
            let works_there = || !self.folder.as_os_str().is_empty() && git.is_path_ignored(&self.folder) == Ok(true);
            git.is_path_ignored(path) == Ok(true) && !is_tracked() && !works_there()
        };
        let is_listed = || {
            let (rules, _) = Gitignore::new(self.root.join(".gitignore"));
            rules.matched_path_or_any_parents(path, false).is_ignore()
        };
        let text = self.text(path).unwrap_or_default();
        let head = text.lines().take(HEADER_LINES).collect::<String>().to_lowercase();
        let says_so = head.contains("@generated") || head.contains("generated") && head.contains("do not edit");
        let last = text.lines().next_back().unwrap_or_default();
        let is_bundle = path.ends_with(".min.js")
            || last.starts_with("//# sourceMappingURL=")
            || text.contains("// webpackBootstrap\n/******/");
        says_so || is_bundle || self.git().map_or_else(is_listed, is_ignored)
    }

    /// The last commit, if there is one.
    pub fn head(&self) -> Option<CommitId> {
        Some(CommitId(self.git()?.head().ok()?.peel_to_commit().ok()?.id().to_string()))
    }

    /// The files in git's index.
    pub(super) fn tracked(&self) -> HashMap<OsString, Tracked> {
        let Some(index) = self.git().and_then(|git| git.index().ok()) else { return HashMap::new() };
        let written = index.path().and_then(|path| path.metadata().ok()?.modified().ok());
        let tracked = |entry: IndexEntry| {
            let time = if cfg!(unix) { entry.ctime } else { entry.mtime };
            let stamp = Stamp::new(
                entry.file_size.into(),
                Duration::new(time.seconds().unsigned_abs().into(), time.nanoseconds()),
            );
            // As in git: a file from the same tick as the index may have changed again within it.
            let stamp = Some(stamp).filter(|stamp| Some(stamp.time()) < written);
            let path = String::from_utf8(entry.path).ok()?.replace('/', MAIN_SEPARATOR_STR);
            Some((path.into(), Tracked { id: entry.id, stamp }))
        };
        index.iter().filter_map(tracked).collect()
    }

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

pub(super) fn text_in(git: &Repository, commit: &Commit, path: &str) -> Option<String> {
    let blob = git.find_blob(commit.tree().ok()?.get_path(Path::new(path)).ok()?.id()).ok()?;
    Some(Source::decode(blob.content().into()).text)
}

/// From a tree to the files as they are.
pub(super) fn diff_to_files<'a>(git: &'a Repository, tree: &Tree) -> Result<Diff<'a>> {
    let mut options = DiffOptions::new();
    options.include_untracked(true).recurse_untracked_dirs(true).ignore_submodules(true);
    if git.index().is_ok() {
        return Ok(git.diff_tree_to_workdir_with_index(Some(tree), Some(&mut options))?);
    }
    // libgit2 cannot read a split or a sparse index, so this handle gets one in memory.
    let mut index = git2::Index::new()?;
    index.read_tree(&git.head()?.peel_to_tree()?)?;
    git.set_index(&mut index)?;
    Ok(git.diff_tree_to_workdir_with_index(Some(tree), Some(&mut options))?)
}

/// Says of a difference whether it is only a file that a sparse checkout leaves out.
pub(super) fn outside_checkout(git: &Repository) -> impl Fn(&DiffDelta) -> bool {
    // A handle of its own, since `diff_to_files` may give the other an index that has no flags.
    let index = Repository::open(git.path()).and_then(|git| git.index()).ok();
    let is_sparse = git.config().and_then(|config| config.get_bool("core.sparseCheckout")).unwrap_or(false);
    let mut patterns = GitignoreBuilder::new("");
    patterns.add(git.path().join("info/sparse-checkout"));
    let patterns = patterns.build().ok().filter(|patterns| is_sparse && !patterns.is_empty());
    move |delta| {
        let Some(path) = delta.old_file().path().filter(|_| delta.status() == Delta::Deleted) else { return false };
        match (&index, &patterns) {
            (Some(index), _) => index.get_path(path, 0).is_some_and(|entry| {
                IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree()
            }),
            // Its patterns are those of a `.gitignore`, and name what is checked out.
            (None, Some(patterns)) => !patterns.matched_path_or_any_parents(path, false).is_ignore(),
            (None, None) => false,
        }
    }
}
