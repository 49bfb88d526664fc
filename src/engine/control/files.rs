//! Accept, undo and redo: all that changes the user's files.

use anyhow::{Context, Result, ensure};
use indicatif::HumanDuration;

use super::state::Phase;
use super::{Control, MOST_VOIDED};
use crate::code::{Change, Patch};
use crate::engine::memory;
use crate::repo::{Journal, Project};
use crate::session::{CandidateId, Event, JournalEntry, Outcome, Turn};

impl Control {
    /// A pass holds for the files that it was given on. If any has changed, it is tested again.
    pub(super) fn accept(&mut self, id: CandidateId) -> Result<()> {
        self.ensure_unapplied()?;
        let project = self.job.project.clone();
        // The lock comes before the look, or another aprt could write in between.
        let journal = self.journal(&project)?;
        self.look();
        let candidate = self.session.candidate(id).with_context(|| format!("there is no #{id}"))?;
        if candidate.is(Outcome::Passes) && candidate.basis.patched != project.basis(&self.session.whole_patch(id)) {
            self.acceptance.put_off += 1;
            ensure!(
                self.acceptance.put_off < MOST_VOIDED,
                "the files that #{id} patches keep changing, so it was not applied"
            );
            self.emit(Event::Testing { candidate: id, stage: None });
        }
        let candidate = &self.session.candidates[id];
        if candidate.retesting && !candidate.rejected {
            ensure!(
                !matches!(self.failures.phase, Phase::Resting),
                "#{id} cannot be tested again now, so it was not applied"
            );
            self.acceptance.candidate = Some(id);
            self.emit(Event::Noted {
                text: format!("your files have changed since #{id} passed, so it is tested again first"),
            });
            return Ok(());
        }
        ensure!(
            candidate.is(Outcome::Passes),
            "with your latest changes #{id} no longer passes, so it was not applied"
        );
        if !matches!(self.failures.phase, Phase::Ready(_) | Phase::Resting) {
            self.acceptance.candidate = Some(id);
            self.emit(Event::Noted {
                text: format!("#{id} will be applied once aprt confirms that the same tests still fail"),
            });
            return Ok(());
        }
        self.apply(&journal, id)
    }

    /// Goes on with an accept that had to wait for the tests.
    pub(super) fn finish_accepting(&mut self) {
        let is_known = matches!(self.failures.phase, Phase::Ready(_));
        if let Some(id) =
            self.acceptance.candidate.take_if(|id| is_known && self.session.candidates[*id].verdict().is_some())
        {
            self.accept(id).unwrap_or_else(|error| self.complain(&error));
        }
    }

    pub(super) fn force(&mut self, id: CandidateId) -> Result<()> {
        self.ensure_unapplied()?;
        self.session.candidate(id).with_context(|| format!("there is no #{id}"))?;
        let project = self.job.project.clone();
        let journal = self.journal(&project)?;
        self.apply(&journal, id)
    }

    fn apply(&mut self, journal: &Journal, id: CandidateId) -> Result<()> {
        let patch = self.session.whole_patch(id);
        let changes = self.job.project.changes(&patch)?;
        ensure!(!changes.is_empty(), "your files have this change already");
        journal.apply(&changes, title(&patch), &self.log.id, id)?;
        if let Err(error) = memory::learn(&self.job.project.root, self.session.templates_behind(id).cloned().collect())
        {
            self.emit(Event::Warned { text: format!("{error:#}") });
        }
        self.applied(id);
        Ok(())
    }

    fn applied(&mut self, candidate: CandidateId) {
        (self.acceptance.candidate, self.model.interrupt) = (None, true);
        self.emit(Event::Accepted { candidate });
    }

    pub(super) fn turn(&mut self, turn: Turn) -> Result<()> {
        let project = self.job.project.clone();
        let journal = self.journal(&project)?;
        let next = journal.next(turn, Some(&self.log.id))?;
        self.look();
        let is_own = next.session.as_ref() == Some(&self.log.id);
        let own = next.candidate.filter(|_| is_own).and_then(|id| self.session.candidate(id));
        let name = next.name;
        let ago = next.age.map(|age| format!(" {} ago,", HumanDuration(age))).unwrap_or_default();
        let question = match turn {
            Turn::Undo if !is_own => format!("Undo {name}? It was applied{ago} not in this session."),
            Turn::Redo if !is_own => format!("Apply {name} again? It was undone{ago} not in this session."),
            Turn::Redo if own.is_some_and(|own| !own.is(Outcome::Passes)) => {
                format!("Apply {name} again? It has not passed the tests on your files as they are now.")
            }
            _ => return self.carry_out(&journal, next.entry),
        };
        self.emit(Event::Confirming { question, entry: next.entry });
        Ok(())
    }

    pub(super) fn turn_confirmed(&mut self, entry: JournalEntry) -> Result<()> {
        let project = self.job.project.clone();
        let journal = self.journal(&project)?;
        self.carry_out(&journal, entry)
    }

    fn carry_out(&mut self, journal: &Journal, entry: JournalEntry) -> Result<()> {
        if entry.turn == Turn::Redo {
            self.ensure_unapplied()?;
        }
        let turned = journal.turn(entry, Some(&self.log.id))?;
        self.acceptance.candidate = None;
        match entry.turn {
            Turn::Undo => {
                // An entry from an older aprt, or one that `aprt redo` made, does not know its candidate.
                let is_gone =
                    |id| turned.candidate == Some(id) || self.job.project.lacks(&self.session.whole_patch(id));
                let earlier = !self.session.accepted.is_some_and(is_gone);
                self.emit(Event::Undone { files: turned.files, earlier });
            }
            Turn::Redo => {
                self.emit(Event::Redone { files: turned.files });
                turned.candidate.into_iter().for_each(|id| self.applied(id));
            }
        }
        self.look();
        Ok(())
    }

    fn journal<'a>(&mut self, project: &'a Project) -> Result<Journal<'a>> {
        let mut journal = Journal::open(project)?;
        journal.recovery.take().into_iter().for_each(|recovery| self.emit(Event::Warned { text: recovery.report }));
        Ok(journal)
    }
}

/// As in "add in calc.py".
fn title(patch: &Patch) -> String {
    let part = |change: &Change| match change {
        Change::Edit(edit) if let Some(name) = &edit.region.function => format!("{name} in {}", edit.region.file),
        change => change.path().into(),
    };
    let mut parts: Vec<String> = patch.changes.iter().map(part).collect();
    parts.dedup();
    match parts.len() {
        ..=3 => parts.join(", "),
        count => format!("{} and {} more", parts[..2].join(", "), count - 2),
    }
}
