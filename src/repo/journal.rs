//! Writes accepted patches to the user's files, and takes them back.
//!
//! A write is planned in `pending.json` first. Each file is then replaced by a rename, and last
//! the plan becomes, or removes, an entry of the undo stack. After a crash in between, the next
//! run finds the plan and returns every file to its old content.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Project;
use super::patch::merge;
use crate::error::{OrRefuse, refuse};
use crate::paths;
use crate::world::FileChange;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Entry {
    version: u32,
    files: Vec<Saved>,
    /// In a plan to undo: the entry that it takes back.
    undoes: Option<u64>,
}

/// Contents have one character for each byte, which holds any encoding and stays readable.
#[derive(Serialize, Deserialize)]
struct Saved {
    path: String,
    before: String,
    after: String,
}

impl Entry {
    fn new(changes: &[FileChange], undoes: Option<u64>) -> Self {
        let text = |bytes: &[u8]| bytes.iter().map(|&byte| char::from(byte)).collect();
        let save = |change: &FileChange| Saved {
            path: change.path.clone(),
            before: text(&change.before),
            after: text(&change.after),
        };
        Entry { version: VERSION, files: changes.iter().map(save).collect(), undoes }
    }

    fn read(path: &Path) -> Result<Self> {
        let read = || {
            let entry: Entry = serde_json::from_slice(&fs::read(path)?)?;
            ensure!(entry.version <= VERSION, "a newer aprt wrote it");
            Ok(entry)
        };
        read().or_refuse(
            format!("cannot read the undo journal {}", path.display()),
            "upgrade aprt, or move that file away; it holds the old text",
        )
    }

    fn changes(&self) -> Vec<FileChange> {
        let bytes = |text: &str| text.chars().map(|c| c as u8).collect();
        self.files
            .iter()
            .map(|file| FileChange { path: file.path.clone(), before: bytes(&file.before), after: bytes(&file.after) })
            .collect()
    }
}

/// Holds the project's lock, so two aprts never write at once.
pub struct Journal<'a> {
    project: &'a Project,
    folder: PathBuf,
    _lock: File,
}

impl<'a> Journal<'a> {
    pub fn open(project: &'a Project) -> Result<Self> {
        Self::open_in(project, paths::data(&project.root).join("undo"))
    }

    /// Recovers from a write that was cut short.
    pub(super) fn open_in(project: &'a Project, folder: PathBuf) -> Result<Self> {
        let lock = fs::create_dir_all(&folder)
            .and_then(|()| File::create(folder.join("lock")))
            .and_then(|lock| lock.lock().map(|()| lock));
        let lock = lock.or_refuse(
            format!("cannot keep the undo journal in {}", folder.display()),
            "set APRT_HOME to a folder that you can write",
        )?;
        let journal = Journal { project, folder, _lock: lock };
        if journal.plan().exists() {
            journal.settle(&Entry::read(&journal.plan())?)?;
        }
        Ok(journal)
    }

    pub fn apply(&self, changes: &[FileChange]) -> Result<()> {
        self.write(changes, None)
    }

    /// Takes back the last patch, keeping any edits made since. Returns its files.
    pub fn undo(&self) -> Result<Vec<String>> {
        let number = self.last().ok_or_else(|| {
            refuse("there is nothing to undo", "`aprt undo` takes back a patch that was accepted in this project")
        })?;
        let reverse = |change: FileChange| {
            let hint = format!(
                "take back your own edit first, or restore the lines by hand from {}",
                self.entry(number).display()
            );
            let current = self.project.real(&change.path).and_then(|path| fs::read(path).ok());
            let merged = current.as_ref().and_then(|current| merge(&change.after, current, &change.before));
            let (before, after) = current
                .zip(merged)
                .ok_or_else(|| refuse(format!("{} has changed where the patch changed it", change.path), hint))?;
            Ok(FileChange { path: change.path, before, after })
        };
        let changes =
            Entry::read(&self.entry(number))?.changes().into_iter().map(reverse).collect::<Result<Vec<_>>>()?;
        self.write(&changes, Some(number))?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    }

    fn write(&self, changes: &[FileChange], undoes: Option<u64>) -> Result<()> {
        let plan = Entry::new(changes, undoes);
        let written = self.record(&plan).and_then(|()| {
            changes.iter().try_for_each(|change| self.replace(&change.path, &change.before, &change.after))
        });
        match written {
            Ok(()) => self.commit(&plan),
            Err(error) => {
                self.roll_back(&plan)?;
                Err(error).or_refuse(
                    "nothing was changed",
                    "make sure that the file is writable and the disk has room, then try again",
                )
            }
        }
    }

    fn record(&self, plan: &Entry) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&serde_json::to_vec(plan)?)?;
        file.as_file().sync_all()?;
        file.persist(self.plan())?;
        Ok(())
    }

    /// A plan that was carried out whole stands; any other is taken back.
    fn settle(&self, plan: &Entry) -> Result<()> {
        let untouched = |change: &FileChange| change.before != change.after && self.holds(&change.path, &change.before);
        if plan.changes().iter().any(untouched) { self.roll_back(plan) } else { self.commit(plan) }
    }

    fn commit(&self, plan: &Entry) -> Result<()> {
        match plan.undoes {
            None => fs::rename(self.plan(), self.entry(self.last().unwrap_or(0) + 1))?,
            Some(number) => [self.entry(number), self.plan()].iter().try_for_each(|path| remove(path))?,
        }
        Ok(())
    }

    fn roll_back(&self, plan: &Entry) -> Result<()> {
        for change in plan.changes() {
            self.project.real(&change.path).map_or(Ok(()), |path| remove(&beside(&path)))?;
            if change.before != change.after && self.holds(&change.path, &change.after) {
                self.replace(&change.path, &change.after, &change.before)?;
            }
        }
        remove(&self.plan())
    }

    fn holds(&self, path: &str, content: &[u8]) -> bool {
        self.project.real(path).and_then(|path| fs::read(path).ok()).is_some_and(|found| found == content)
    }

    fn replace(&self, name: &str, old: &[u8], new: &[u8]) -> Result<()> {
        let path = self.project.real(name).with_context(|| format!("{name} is gone, or is a link"))?;
        let (metadata, temporary) = (fs::metadata(&path)?, beside(&path));
        ensure!(!metadata.permissions().readonly(), "{name} is read-only");
        remove(&temporary)?;
        let mut file = File::create_new(&temporary).with_context(|| format!("cannot write beside {name}"))?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away; for anyone else it is theirs already.
            let _ = fchown(&file, Some(metadata.uid()), Some(metadata.gid()));
        }
        file.set_permissions(metadata.permissions())?;
        file.write_all(new).and_then(|()| file.sync_all()).with_context(|| format!("cannot write {name}"))?;
        drop(file);
        ensure!(self.holds(name, old), "{name} changed just now");
        Ok(fs::rename(temporary, path)?)
    }

    fn plan(&self) -> PathBuf {
        self.folder.join("pending.json")
    }

    fn entry(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{number}.json"))
    }

    fn last(&self) -> Option<u64> {
        let number = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_suffix(".json")?.parse::<u32>().ok();
        fs::read_dir(&self.folder).ok()?.flatten().filter_map(number).max().map(u64::from)
    }
}

/// The temporary file, in the same folder so that the rename is atomic.
fn beside(path: &Path) -> PathBuf {
    path.with_file_name(format!(".aprt-{}.tmp", paths::digest(path.as_os_str().as_encoded_bytes())))
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error).context(path.display().to_string()),
        _ => Ok(()),
    }
}
