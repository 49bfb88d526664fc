//! Writes accepted patches to the user's files, takes them back, and puts them in again.
//!
//! Every write is planned in `pending.json` first. Each file is then replaced by a rename, and last
//! the plan becomes an entry: one that can be undone, or if it was an undo, one that can be redone.
//! After a crash in between, the next start finds the plan and finishes it or takes it back.

mod entry;
mod files;

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use self::entry::Entry;
use super::merge::merge;
use super::project::Project;
use crate::error::{OrRefuse, refuse};
use crate::paths;
use crate::session::{CandidateId, JournalEntry, SessionId, Turn};
use crate::world::FileChange;

const PLAN: &str = "pending.json";

/// Holds the project's lock, so two aprts never write at once.
pub struct Journal<'a> {
    project: &'a Project,
    folder: PathBuf,
    /// What became of a write that had been cut short.
    pub recovery: Option<Recovery>,
    _lock: File,
}

pub struct Recovery {
    /// For the user.
    pub report: String,
    /// If it has left a patch out of the files, the files of that patch.
    pub restored: Option<Vec<String>>,
}

/// An entry as the user would know it.
pub struct Listed {
    pub entry: JournalEntry,
    /// As in "the patch to add in calc.py".
    pub name: String,
    pub age: Option<Duration>,
    /// The session that accepted it, or that undid it.
    pub session: Option<SessionId>,
    /// Its id in that session, if it has one there.
    pub candidate: Option<CandidateId>,
}

/// What an undo or a redo did.
pub struct Turned {
    pub files: Vec<String>,
    /// The patch's id, if it is a candidate of the session that asked.
    pub candidate: Option<CandidateId>,
}

impl<'a> Journal<'a> {
    pub fn open(project: &'a Project) -> Result<Self> {
        Self::open_in(project, Self::usual_folder(project))
    }

    /// Mends a write that a crash cut short. If there was none, it touches nothing.
    pub fn recover(project: &'a Project) -> Result<Option<Recovery>> {
        if Self::usual_folder(project).join(PLAN).exists() { Ok(Self::open(project)?.recovery) } else { Ok(None) }
    }

    fn usual_folder(project: &Project) -> PathBuf {
        paths::data(&project.root).join("undo")
    }

    pub(super) fn open_in(project: &'a Project, folder: PathBuf) -> Result<Self> {
        let lock = fs::create_dir_all(folder.join("undone"))
            .and_then(|()| File::create(folder.join("lock")))
            .and_then(|lock| lock.lock().map(|()| lock));
        let lock = lock.or_refuse(
            format!("cannot keep the undo journal in {}", folder.display()),
            "set APRT_HOME to a folder that you can write",
        )?;
        let mut journal = Journal { project, folder, recovery: None, _lock: lock };
        if journal.plan().exists() {
            let settled = journal.settle(&Entry::read(&journal.plan())?);
            let hint =
                format!("make the file writable and run aprt again; {} has its old text", journal.plan().display());
            journal.recovery = Some(settled.or_refuse("cannot recover from an interrupted write", hint)?);
        }
        Ok(journal)
    }

    /// Changes all the files, or none. `title` says what the patch changes, as in "add in calc.py".
    pub fn apply(&self, changes: &[FileChange], title: String, by: &SessionId, candidate: CandidateId) -> Result<()> {
        let mut plan = Entry::new(changes);
        (plan.title, plan.session, plan.candidate) = (Some(title), Some(by.0.clone()), Some(candidate.number()));
        self.carry_out(&plan, changes.into())
    }

    /// What can be undone, or redone: the latest entry of `session` if it has one, and else the latest.
    pub fn next(&self, turn: Turn, session: Option<&SessionId>) -> Result<Listed> {
        let numbers = self.numbers(turn)?;
        let list = |&number: &u64| {
            let entry = JournalEntry { turn, number };
            let age =
                self.path(entry).metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            let stored = Entry::read(&self.path(entry))?;
            let name = stored.name();
            let candidate = stored.candidate.map(CandidateId::numbered);
            anyhow::Ok(Listed { entry, name, age, session: stored.session.map(SessionId), candidate })
        };
        let own = session.and_then(|session| {
            numbers
                .iter()
                .rev()
                .filter_map(|number| list(number).ok())
                .find(|listed| listed.session.as_ref() == Some(session))
        });
        own.map(Ok).or_else(|| numbers.last().map(list)).unwrap_or_else(|| Err(nothing_to(turn)))
    }

    /// Takes an entry back, keeping any edits made since.
    pub fn turn(&self, entry: JournalEntry, by: Option<&SessionId>) -> Result<Turned> {
        if !self.path(entry).exists() {
            return Err(nothing_to(entry.turn));
        }
        let old = Entry::read(&self.path(entry))?;
        let reverse = |change: &FileChange| {
            self.reverse(change).ok_or_else(|| {
                let saved = self.path(entry);
                let hint = format!("revert your own edit first, or restore the lines by hand from {}", saved.display());
                refuse(format!("{} has changed where the patch changed it", change.path), hint)
            })
        };
        let changes = old.changes().iter().map(reverse).collect::<Result<Vec<_>>>()?;
        // Where git has been quicker, the record must still hold the patch, for it to come back.
        let recorded = changes.iter().cloned().zip(FileChange::reversed(&old.changes()));
        let recorded = recorded.map(|(made, whole)| if made.before == made.after { whole } else { made });
        let mut plan = Entry::new(&recorded.collect::<Vec<_>>());
        *if entry.turn == Turn::Undo { &mut plan.undoes } else { &mut plan.redoes } = Some(entry.number);
        (plan.title, plan.session) = (old.title, by.map(|by| by.0.clone()));
        plan.candidate = old.candidate.filter(|_| old.session == plan.session);
        self.carry_out(&plan, changes)?;
        Ok(Turned { files: plan.paths(), candidate: plan.candidate.map(CandidateId::numbered) })
    }

    /// From the file as it is now to the same without the change, unless a later edit is in the way.
    fn reverse(&self, change: &FileChange) -> Option<FileChange> {
        let now = self.project.unchanged(&change.path).ok()?;
        let after = match (&change.before, &now.before, &change.after) {
            (before, current, after) if current == after || current == before => before.clone(),
            (Some(before), Some(current), Some(after)) => Some(merge(after, current, before)?),
            _ => return None,
        };
        Some(FileChange { after, mode: now.mode.or(change.mode), ..now })
    }

    fn carry_out(&self, plan: &Entry, mut changes: Vec<FileChange>) -> Result<()> {
        changes.retain(|change| change.before != change.after);
        // What goes goes last, so that a renamed file's text is in the tree at every moment.
        changes.sort_by_key(|change| change.after.is_none());
        let mut written = 0;
        let result = plan.write(&self.plan()).and_then(|()| {
            changes.iter().try_for_each(|change| files::write(self.project, change).inspect(|()| written += 1))
        });
        let Err(error) = result else {
            let hint = "make room on the disk; the next start of aprt records it";
            return self
                .commit(plan)
                .or_refuse("your files were changed, but the undo history could not be saved", hint);
        };
        // The file that stopped the write may have changed just now, and that change is the user's.
        self.roll_back(plan, changes[..written].iter().filter_map(|change| self.reverse(change)))?;
        let hint = "make sure that the file is writable and the disk has room, then try again";
        Err(error).or_refuse("nothing was changed", hint)
    }

    /// A plan stands unless some file is known to lack it, and then it is taken back. The user may
    /// have edited the files since.
    fn settle(&self, plan: &Entry) -> Result<Recovery> {
        let mut changes = plan.changes();
        changes.retain(|change| change.before != change.after);
        let mut written = Vec::new();
        let mut unclear = Vec::new();
        for change in &changes {
            match self.reverse(change) {
                Some(back) if back.before == back.after => {}
                Some(back) => written.push(back),
                None => unclear.push(&*change.path),
            }
        }
        let finished = written.len() + unclear.len() == changes.len();
        let kept = self.folder.join(format!("cut-short-{}.json", paths::digest(fs::read(self.plan())?)));
        if !unclear.is_empty() {
            plan.write(&kept)?;
        }
        if finished {
            plan.paths().iter().try_for_each(|path| files::tidy(self.project, path))?;
            self.commit(plan)?
        } else {
            self.roll_back(plan, written.into_iter())?
        }

        let undoing = plan.undoes.is_some();
        let name = plan.name();
        let is_in = finished != undoing;
        let mut report = format!(
            "aprt was stopped while it {} {name}; {}, and the patch is {} your files",
            if undoing { "undid" } else { "applied" },
            if finished { "that is finished now" } else { "that has been rolled back" },
            if is_in { "in" } else { "not in" },
        );
        if !unclear.is_empty() {
            report += &format!(
                "; you have since edited the same lines of {}, so check those against {}",
                unclear.join(", "),
                kept.display()
            );
        }
        Ok(Recovery { report, restored: (!is_in).then(|| plan.paths()) })
    }

    /// It can be done again after a crash.
    fn commit(&self, plan: &Entry) -> Result<()> {
        let taken_back = [(Turn::Undo, plan.undoes), (Turn::Redo, plan.redoes)];
        for entry in taken_back.into_iter().filter_map(|(turn, number)| Some(JournalEntry { turn, number: number? })) {
            files::remove(&self.path(entry))?;
        }
        let turn = if plan.undoes.is_some() { Turn::Redo } else { Turn::Undo };
        let number = self.numbers(turn)?.last().map_or(1, |last| last + 1);
        Ok(fs::rename(self.plan(), self.path(JournalEntry { turn, number }))?)
    }

    fn roll_back(&self, plan: &Entry, mut back: impl Iterator<Item = FileChange>) -> Result<()> {
        back.try_for_each(|change| files::write(self.project, &change))?;
        plan.paths().iter().try_for_each(|path| files::tidy(self.project, path))?;
        files::remove(&self.plan())
    }

    fn plan(&self) -> PathBuf {
        self.folder.join(PLAN)
    }

    fn stack(&self, turn: Turn) -> PathBuf {
        if turn == Turn::Undo { self.folder.clone() } else { self.folder.join("undone") }
    }

    fn path(&self, JournalEntry { turn, number }: JournalEntry) -> PathBuf {
        self.stack(turn).join(format!("{number}.json"))
    }

    /// Oldest first. An error must not pass for none, or a new entry would replace the first.
    fn numbers(&self, turn: Turn) -> Result<Vec<u64>> {
        let number = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_suffix(".json")?.parse::<u32>().ok();
        let entries = fs::read_dir(self.stack(turn))?.collect::<Result<Vec<_>, _>>()?;
        let mut numbers: Vec<u64> = entries.into_iter().filter_map(number).map(u64::from).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }
}

fn nothing_to(turn: Turn) -> anyhow::Error {
    match turn {
        Turn::Undo => {
            refuse("there is nothing to undo", "`aprt undo` reverts a patch that was accepted in this project")
        }
        Turn::Redo => refuse("there is nothing to redo", "`aprt redo` applies a patch again after `aprt undo`"),
    }
}
