//! Carries out the user's commands.

use anyhow::{Result, bail, ensure};

use super::Control;
use super::state::{ModelStatus, Phase};
use crate::assess::Unfit;
use crate::code::Region;
use crate::engine::command::{Command, ModelRequest};
use crate::repair;
use crate::session::{Event, Mark, Reason, Site, Stop};

impl Control {
    pub(super) fn obey(&mut self, command: Command) -> Result<()> {
        if matches!(command, Command::ModelRequest(ModelRequest::Branch { .. }) | Command::Edit { .. }) {
            self.ensure_unapplied()?;
        }
        match command {
            Command::Accept(id) => {
                self.acceptance.put_off = 0;
                self.accept(id)?
            }
            Command::Force(id) => self.force(id)?,
            Command::Turn(turn) => self.turn(turn)?,
            Command::Confirmed(entry) => self.turn_confirmed(entry)?,
            Command::Reject(candidate) => {
                self.acceptance.candidate.take_if(|id| *id == candidate);
                match self.session.accepted.is_none() {
                    true => self.steer(Event::Rejected { candidate })?,
                    false => self.emit(Event::Rejected { candidate }),
                }
            }
            Command::ModelRequest(request) => {
                ensure!(!matches!(self.model.status, ModelStatus::Absent), "that needs a model, and none is in use");
                self.model.requests.push(request);
                self.model.interrupt = true;
            }
            Command::Edit { site, text } => self.edit(site, &text),
            Command::ContinueFrom(candidate) => self.steer(Event::Based { candidate })?,
            Command::Question { index, question } => self.steer(Event::Questioned { index, question })?,
            Command::Hint(text) => self.steer(Event::Hinted { text })?,
            Command::Answer(answer) => self.answer(answer)?,
            Command::Mark(suspect, mark) => self.steer(Event::Marked { suspect, mark })?,
            Command::Suspect(code) => self.pin(code)?,
            Command::Record(key) => self.want(key),
            Command::AllowOutside => self.allow_outside()?,
            Command::Pause => self.stop(Stop::Paused),
            Command::Resume => self.resume()?,
        }
        Ok(())
    }

    pub(super) fn ensure_unapplied(&self) -> Result<()> {
        self.session.accepted.map_or(Ok(()), |id| bail!("#{id} is applied; undo it first"))
    }

    /// After an error, this tries again.
    pub(super) fn resume(&mut self) -> Result<()> {
        ensure!(self.session.accepted.is_none(), "a patch is applied; undo it to continue the search");
        ensure!(!matches!(self.model.status, ModelStatus::Broken), "the model did not load; restart to try again");
        self.failures.thorough |= self.failures.is_settled;
        if std::mem::take(&mut self.failures.is_settled) || matches!(self.failures.phase, Phase::Resting) {
            self.failures.phase = Phase::Unknown;
        }
        self.look();
        self.renew_budget();
        self.limits.is_prolonged |= self.limits.first_pass.is_some();
        (self.limits.deadline, self.limits.time_left, self.testing.voided) = (None, None, 0);
        self.emit(Event::Searching);
        Ok(())
    }

    /// Steering restarts a search that ran out. A hint, a question or a rejection also wakes one that the user paused.
    pub(super) fn steer(&mut self, event: Event) -> Result<()> {
        let wakes = matches!(event, Event::Hinted { .. } | Event::Questioned { .. } | Event::Rejected { .. });
        self.emit(event);
        (self.model.interrupt, self.model.idle) = (true, None);
        let ran_out = matches!(self.session.stopped, Some(Stop::TimeLimit | Stop::Budget | Stop::Exhausted));
        if ran_out || wakes && self.session.stopped == Some(Stop::Paused) { self.resume() } else { Ok(()) }
    }

    fn edit(&mut self, site: Site, text: &str) {
        let event = match self.propose(repair::edited(&self.session, site, text)) {
            Err(Unfit::Duplicate(id)) if self.session.candidates[id].rejected => {
                Event::Noted { text: format!("that is #{id}, which you rejected") }
            }
            Ok(candidate) | Err(Unfit::Duplicate(candidate)) => Event::Pointed { candidate },
            Err(_) => Event::Noted { text: "that changes no code".into() },
        };
        self.emit(event);
    }

    fn pin(&mut self, code: Region) -> Result<()> {
        let suspect = self.suspect_for(code, Reason::Chosen);
        self.steer(Event::Marked { suspect, mark: Mark::Pinned })
    }
}
