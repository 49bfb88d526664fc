//! A commit, as what would turn the user's files into it.

use std::path::Path;

use anyhow::{Context, Result};
use git2::{AttrCheckFlags, DiffFile, FileMode, Oid};

use super::history::{diff_to_files, outside_checkout};
use super::project::Project;
use crate::session::CommitId;
use crate::world::{FileChange, Special, Version};

/// Some commits, as `main..HEAD` names them.
pub struct CommitRange {
    /// The last commit that both ends have.
    pub base: CommitId,
    pub tip: CommitId,
    /// The files that differ between those, and of them the submodules.
    pub paths: Vec<String>,
    pub submodules: Vec<String>,
}

impl Project {
    pub fn range(&self, name: &str) -> Result<CommitRange> {
        let git = self.git().context("the project has no git repository")?;
        let (from, to) = name.split_once("...").or(name.split_once("..")).context("it is not a commit range")?;
        let commit = |name: &str| -> Result<Oid> {
            let name = if name.is_empty() { "HEAD" } else { name };
            let found = git.revparse_single(name).and_then(|object| object.peel_to_commit());
            Ok(found.ok().with_context(|| format!("there is no commit {name}"))?.id())
        };
        let tip = commit(to)?;
        let base = git.merge_base(commit(from)?, tip).ok().context("its two commits have no common ancestor")?;
        let tree = |id| git.find_commit(id)?.tree();
        let diff = git.diff_tree_to_tree(Some(&tree(base)?), Some(&tree(tip)?), None)?;
        let path = |file: DiffFile| Some(file.path()?.to_str()?.to_owned());
        let files = || diff.deltas().flat_map(|delta| [delta.old_file(), delta.new_file()]);
        let mut submodules = Vec::from_iter(files().filter(|file| file.mode() == FileMode::Commit).filter_map(path));
        submodules.dedup();
        let paths = diff.deltas().filter_map(|delta| path(delta.new_file())).collect();
        Ok(CommitRange { base: CommitId(base.to_string()), tip: CommitId(tip.to_string()), paths, submodules })
    }

    /// Those that are checked out at another commit than the last commit has.
    pub fn moved_submodules(&self) -> Vec<String> {
        let Some(git) = self.git() else { return Vec::new() };
        let all = git.submodules().unwrap_or_default();
        let moved = all.iter().filter(|own| own.workdir_id().is_some_and(|id| Some(id) != own.head_id()));
        moved.map(|own| own.path().to_string_lossy().into()).collect()
    }

    /// Of the files that `count`. That is told each path, and whether the commit lacks it.
    pub(super) fn version(&self, commit: &CommitId, count: impl Fn(&str, bool) -> bool) -> Result<Version> {
        let git = self.git().context("the project has no git repository")?;
        let tree = git.find_commit(commit.0.parse()?)?.tree()?;
        let mut version = Version::default();
        let is_absent = outside_checkout(&git);
        for delta in diff_to_files(&git, &tree)?.deltas().filter(|delta| !is_absent(delta)) {
            let then = delta.old_file();
            let counts = |path: &&str| !self.is_installed_or_built(path) && count(path, !then.exists());
            let Some(path) = then.path().and_then(Path::to_str).filter(counts) else { continue };
            // The commit has only what a program such as Git LFS would make the file from.
            let is_filtered =
                git.get_attr(path.as_ref(), "filter", AttrCheckFlags::default()).is_ok_and(|it| it.is_some());
            // A file that has become a link, or the reverse, is told of twice: as gone, and as new.
            let is_told_again = !then.exists()
                && tree.get_path(path.as_ref()).is_ok_and(|entry| entry.filemode() != i32::from(FileMode::Tree));
            if is_filtered || is_told_again || then.mode() == FileMode::Commit {
                continue;
            }
            let content =
                then.exists().then(|| git.find_blob(then.id())).transpose()?.map(|blob| blob.content().to_vec());
            let is_executable = then.mode() == FileMode::BlobExecutable;
            let mut special = |special| version.special.push((path.into(), special));
            let now = self.unchanged(path).ok().map(|now| FileChange { after: content.clone(), ..now });
            match (content, now) {
                (Some(target), _) if then.mode() == FileMode::Link => {
                    special(Special::Link(String::from_utf8_lossy(&target).into()))
                }
                (content, Some(now)) if now.is_text() => {
                    if then.exists() && delta.new_file().exists() && delta.new_file().mode() != then.mode() {
                        special(Special::Executable(is_executable));
                    }
                    let after = content.map(|content| as_checked_out(content, &now));
                    let mode = now.mode.or(then.exists().then(|| then.mode().into()));
                    version.files.extend((now.before != after).then_some(FileChange { after, mode, ..now }));
                }
                (Some(content), _) => {
                    [Special::Binary(content), Special::Executable(is_executable)].into_iter().for_each(special)
                }
                // A folder is listed only if it is a repository of its own.
                (None, _) if path.ends_with('/') || delta.new_file().mode() == FileMode::Commit => {}
                (None, _) => special(Special::Absent),
            }
        }
        Ok(version)
    }
}

/// Git may keep with LF what it checks out with CRLF.
fn as_checked_out(blob: Vec<u8>, now: &FileChange) -> Vec<u8> {
    let mut lines = now.before.iter().flat_map(|bytes| bytes.split_inclusive(|&byte| byte == b'\n'));
    match str::from_utf8(&blob) {
        Ok(text) if !text.contains('\r') && lines.next().is_some_and(|line| line.ends_with(b"\r\n")) => {
            text.replace('\n', "\r\n").into()
        }
        _ => blob,
    }
}
