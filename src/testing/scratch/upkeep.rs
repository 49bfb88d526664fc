//! Who has which scratch copy, and keeping their number and size in bounds.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::mirror;
use crate::paths;

/// The least recently used copies go, past any of these.
const MOST_COPIES: usize = 12;
const MOST_BYTES: u64 = 10 << 30;
const LONGEST_IDLE: Duration = Duration::from_secs(14 * 24 * 3600);
/// Measuring walks every copy, so it is done at most this often.
const CHECK_EVERY: Duration = Duration::from_secs(600);

fn copies() -> PathBuf {
    paths::cache().join("copies")
}

/// Creating the lock file also notes that the slot was used now.
fn try_lock(slot: &Path) -> std::io::Result<Option<File>> {
    fs::create_dir_all(slot)?;
    let lock = File::create(slot.join("lock"))?;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(fs::TryLockError::WouldBlock) => Ok(None),
        Err(fs::TryLockError::Error(error)) => Err(error),
    }
}

/// The first of a project's slots that nobody else is using. It is ours while the file is open.
pub fn claim(origin: &Path) -> Result<(PathBuf, File)> {
    let slots = (0..1024).map(|number| copies().join(format!("{}-{number}", paths::project_key(origin))));
    let free = slots.map(|slot| anyhow::Ok(try_lock(&slot)?.map(|lock| (slot, lock)))).find_map(Result::transpose);
    let (slot, lock) = free.context("every copy is in use")??;
    Ok((dunce::canonicalize(slot)?, lock))
}

fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// Most recently used first, each with how long it has been idle.
fn slots() -> Vec<(Duration, PathBuf)> {
    let slots = fs::read_dir(copies()).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut slots: Vec<_> = slots.map(|slot| (age(&slot.join("lock")).unwrap_or_default(), slot)).collect();
    slots.sort();
    slots
}

fn remove_if_free(slot: &Path) -> bool {
    let Ok(Some(_lock)) = try_lock(slot) else { return false };
    // The lock goes last, so that nobody claims a copy that is half gone.
    let mut contents = fs::read_dir(slot).into_iter().flatten().flatten().filter(|entry| entry.file_name() != "lock");
    contents.all(|entry| mirror::remove(&entry.path()).is_ok()) && mirror::remove(slot).is_ok()
}

pub fn prune() {
    let stamp = paths::cache().join("pruned");
    if age(&stamp).is_some_and(|age| age < CHECK_EVERY) || File::create(stamp).is_err() {
        return;
    }
    let mut total = 0;
    for (rank, (idle, slot)) in slots().into_iter().enumerate() {
        total += size(&slot);
        if rank >= MOST_COPIES || idle > LONGEST_IDLE || total > MOST_BYTES {
            remove_if_free(&slot);
        }
    }
}

/// Removes every copy that is not in use, and says how many.
pub fn clean() -> usize {
    slots().iter().filter(|(_, slot)| remove_if_free(slot)).count()
}

fn size(folder: &Path) -> u64 {
    let files = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    files.filter_map(|file| file.metadata().ok()).filter(fs::Metadata::is_file).map(|file| file.len()).sum()
}

/// Bytes in all copies.
pub fn usage() -> u64 {
    size(&copies())
}
