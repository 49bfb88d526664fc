//! Names the user's tree as it is now, by a digest of the files that git does not ignore.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use git2::{ObjectType, Oid};
use parking_lot::Mutex;
use rayon::prelude::*;
use same_file::Handle;
use sha2::{Digest, Sha256};

use super::history::Tracked;
use super::project::{Project, is_installed_or_built};
use super::stamp::Stamp;
use super::version::CommitRange;
use crate::code::Language;
use crate::paths;
use crate::session::{CommitId, TreeId};
use crate::world::Version;

/// A larger file is known by its size and time, and not read.
const LARGEST_READ: u64 = 8 << 20;
/// File systems have coarse clocks, so a file that is younger than this may change again and keep
/// its stamp.
const SETTLED: Duration = Duration::from_secs(2);
/// An untracked file that is no source code, and changes this often, is some program's output.
const RESTLESS: u32 = 3;
/// What version control and test runners keep in a project, whether or not git ignores it.
const TOOL_FOLDERS: [&str; 4] = [".git", ".hg", ".jj", "__pycache__"];
/// Logs, and the swap and backup files of editors. They count only if git tracks them.
const LITTER_STARTS: [&str; 3] = [".#", "#", ".aprt-"];
const LITTER_ENDS: [&str; 8] = [".log", "nohup.out", ".swp", ".swo", ".swx", "~", ".kate-swp", ".DS_Store"];

/// What is left of making and applying patches.
const DIFFS: [&str; 5] = ["patch", "diff", "orig", "rej", "aprt"];

#[derive(Clone, PartialEq)]
pub struct Look {
    pub id: TreeId,
    /// Differs if any file was written, even with what it had before.
    stamps: u64,
}

#[derive(Clone)]
struct Known {
    stamp: Stamp,
    /// The stamp was old enough to vouch for the content.
    settled: bool,
    content: Content,
}

#[derive(Clone, Copy, PartialEq)]
struct Content {
    /// As git names a blob, so that its index saves the reading of every file that it has seen.
    id: Oid,
    is_link: bool,
    is_executable: bool,
}

/// By the path from the root, as bytes: those compare many times faster than a path's parts.
type Files = HashMap<OsString, Known>;

#[derive(Default)]
struct Memory {
    last: Option<Look>,
    files: Files,
    /// How often each untracked file that is no source code has changed.
    changes: HashMap<OsString, u32>,
    /// Files that stay as they were last seen, whatever becomes of them.
    frozen: HashSet<OsString>,
    /// Of those, the ones that the user has not been told of.
    unannounced: Vec<String>,
    /// What differed when the tree last changed.
    last_changed: Vec<String>,
}

/// Its clones share what they have read, so that all give one name to one tree.
#[derive(Clone)]
pub struct Tree {
    project: Project,
    /// Data that is too large to copy, and so to read. Relative to the root.
    linked: Vec<PathBuf>,
    memory: Arc<Mutex<Memory>>,
}

impl Tree {
    pub fn new(project: Project, linked: &[PathBuf]) -> Self {
        Tree { project, linked: linked.into(), memory: Arc::default() }
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Reads only the files that may have changed since the last look, or since git last saw them.
    pub fn look(&self) -> Look {
        let memory = &mut *self.memory.lock();
        let (tracked, mut paths) = rayon::join(|| self.project.tracked(), || self.unignored());
        paths.retain(|path| !tracked.contains_key(path) && !is_litter(path.as_ref()));
        paths.extend(tracked.keys().filter(|path| !self.is_linked(path.as_ref())).cloned());
        let read = |path: OsString| {
            let known = read(&self.project.root.join(&path), memory.files.get(&path), tracked.get(&path))?;
            Some((path, known))
        };
        let mut files: Files = paths.into_par_iter().filter_map(read).collect();
        if memory.last.is_some() {
            self.compare(memory, &mut files, &tracked);
        }
        memory.files = files;
        memory.last.insert(name(&memory.files)).clone()
    }

    /// What the last look saw, whoever took it.
    pub fn last_look(&self) -> Option<Look> {
        self.memory.lock().last.clone()
    }

    fn is_linked(&self, path: &Path) -> bool {
        self.linked.iter().any(|linked| path.starts_with(linked))
    }

    /// What would turn the tree into a commit. See `Snapshot::Commit` for what stays as it is.
    pub fn version_of(&self, commit: &CommitId) -> anyhow::Result<Version> {
        let counts = |path: &str, is_new: bool| !is_new || self.project.file(path).is_some();
        self.project.version(commit, |path, is_new| !self.is_linked(path.as_ref()) && counts(path, is_new))
    }

    /// The two ends of a range. What is not committed is in neither, but for files that git does not track.
    pub fn ends_of(&self, range: &CommitRange) -> anyhow::Result<[Version; 2]> {
        let tracked = self.project.tracked();
        let changed = HashSet::<&str>::from_iter(range.paths.iter().map(String::as_str));
        let is_known = |path: &str| {
            changed.contains(path) || tracked.contains_key(&OsString::from(path.replace('/', MAIN_SEPARATOR_STR)))
        };
        let counts = |path: &str, is_new: bool| !self.is_linked(path.as_ref()) && (!is_new || is_known(path));
        Ok([self.project.version(&range.base, counts)?, self.project.version(&range.tip, counts)?])
    }

    /// What would take back all that a commit made now could have. A new file of any kind may decide which tests run.
    pub fn uncommitted(&self, head: &CommitId) -> anyhow::Result<Version> {
        let is_work = |path: &Path| {
            let file = self.project.root.join(path);
            let is_of_tools = path.iter().any(|part| TOOL_FOLDERS.iter().any(|name| part == *name));
            let is_diff = path.extension().is_some_and(|end| DIFFS.iter().any(|own| end == *own));
            let is_small = file.symlink_metadata().is_ok_and(|file| file.len() <= LARGEST_READ);
            is_small && !is_of_tools && !is_diff && !is_litter(path) && !is_own_output(&file)
        };
        self.project.version(head, |path, is_new| !self.is_linked(path.as_ref()) && (!is_new || is_work(path.as_ref())))
    }

    /// The files that differed when the tree last changed.
    pub fn last_changed(&self) -> Vec<String> {
        self.memory.lock().last_changed.clone()
    }

    /// The files that have been found to change all the time, and no longer count. Each is given once.
    pub fn newly_left_out(&self) -> Vec<String> {
        std::mem::take(&mut self.memory.lock().unannounced)
    }

    fn unignored(&self) -> Vec<OsString> {
        let root = &self.project.root;
        let own = [paths::cache(), paths::data(root)].map(|path| dunce::canonicalize(&path).unwrap_or(path));
        let skipped: Vec<PathBuf> = self.linked.iter().map(|linked| root.join(linked)).chain(own).collect();
        let counts = move |entry: &ignore::DirEntry| {
            !TOOL_FOLDERS.iter().any(|name| entry.file_name() == *name)
                && !is_installed_or_built(entry)
                && !skipped.iter().any(|skipped| skipped == entry.path())
        };
        let mut walk = ignore::WalkBuilder::new(root);
        walk.hidden(false).ignore(false).parents(false).require_git(false).filter_entry(counts);
        let files = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
        files.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.into())).collect()
    }

    /// Notes what has changed, and keeps frozen files as they were. Without freezing, a file that
    /// aprt's own progress or a running server is written to would void every verdict before it was given.
    fn compare(&self, memory: &mut Memory, files: &mut Files, tracked: &HashMap<OsString, Tracked>) {
        let content = |files: &Files, path: &OsString| files.get(path).map(|known| known.content);
        let added = files.keys().filter(|path| !memory.files.contains_key(*path));
        let altered = memory.files.keys().filter(|path| content(&memory.files, path) != content(files, path));
        let mut differing: Vec<OsString> =
            added.chain(altered).filter(|path| !memory.frozen.contains(*path)).cloned().collect();
        differing.sort_unstable();
        let is_ours = |path: &mut OsString| is_own_output(&self.project.root.join(path));
        memory.frozen.extend(differing.extract_if(.., is_ours));
        for path in &memory.frozen {
            files.remove(path);
            files.extend(memory.files.remove_entry(path));
        }
        // The change that freezes a file still counts, so the user is told before any is missed.
        for path in differing
            .iter()
            .filter(|path| !tracked.contains_key(*path) && path.to_str().and_then(Language::of).is_none())
        {
            let count = memory.changes.entry(path.clone()).or_default();
            *count += 1;
            if *count == RESTLESS {
                memory.frozen.insert(path.clone());
                memory.unannounced.push(path.display().to_string());
            }
        }
        if !differing.is_empty() {
            memory.last_changed = differing.iter().map(|path| path.display().to_string()).collect();
        }
    }
}

fn name(files: &Files) -> Look {
    let mut files: Vec<_> = files.iter().collect();
    files.par_sort_unstable_by_key(|&(path, _)| path);
    let mut digest = Sha256::new();
    let mut stamps = DefaultHasher::new();
    for (path, Known { stamp, content, .. }) in files {
        digest.update(path.as_encoded_bytes());
        digest.update([0, content.is_link.into(), content.is_executable.into()]);
        digest.update(content.id);
        stamp.hash(&mut stamps);
    }
    Look { id: TreeId(format!("{:.16x}", digest.finalize())), stamps: stamps.finish() }
}

fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    LITTER_STARTS.iter().any(|start| name.starts_with(start)) || LITTER_ENDS.iter().any(|end| name.ends_with(end))
}

fn is_own_output(path: &Path) -> bool {
    let Ok(file) = Handle::from_path(path) else { return false };
    [Handle::stdout(), Handle::stderr()].into_iter().flatten().any(|output| output == file)
}

/// None for what is neither a file nor a link.
fn read(path: &Path, known: Option<&Known>, tracked: Option<&Tracked>) -> Option<Known> {
    let metadata = fs::symlink_metadata(path).ok().filter(|found| found.is_file() || found.is_symlink())?;
    let stamp = Stamp::of(&metadata);
    let remembered = known.filter(|known| known.settled && known.stamp == stamp).map(|known| known.content.id);
    let indexed = || tracked.filter(|tracked| tracked.stamp == Some(stamp)).map(|tracked| tracked.id);
    let id = remembered.or_else(indexed).or_else(|| hash(path, &metadata))?;
    let is_executable = super::stamp::mode(&metadata).is_some_and(|mode| mode & 0o100 != 0);
    let content = Content { id, is_link: metadata.is_symlink(), is_executable };
    Some(Known { stamp, settled: stamp.time() + SETTLED < SystemTime::now(), content })
}

fn hash(path: &Path, metadata: &Metadata) -> Option<Oid> {
    let content = if metadata.is_symlink() {
        fs::read_link(path).ok().map(|target| target.into_os_string().into_encoded_bytes())
    } else {
        (metadata.len() <= LARGEST_READ).then(|| fs::read(path).ok()).flatten()
    };
    Oid::hash_object(ObjectType::Blob, &content.unwrap_or_else(|| format!("{:?}", Stamp::of(metadata)).into())).ok()
}
