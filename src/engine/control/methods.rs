//! Answers the methods while the model works, and hears how each task ended.

use super::state::Asked;
use crate::engine::command::Attention;
use std::sync::Arc;
use std::task::Poll;

use anyhow::Result;

use super::Control;
use super::state::{ModelStatus, Phase};
use crate::assess::{self, Unfit};
use crate::code::Patch;
use crate::context::{Step, TestRequest, Ticket};
use crate::engine::command::Task;
use crate::engine::memory;
use crate::repo::Project;
use crate::session::{CandidateId, Event, ModelInfo, Proposal, Reason, Stop, SuspectId, Way};
use crate::world::{Goal, ModelError, Observation, Reply, RunError, RunResult};

impl Control {
    pub(super) fn loaded(&mut self, loaded: Result<Option<(ModelInfo, Vec<String>)>>) {
        self.model.status = match loaded {
            Ok(Some((model, notes))) => {
                notes.into_iter().for_each(|text| self.emit(Event::Warned { text }));
                let pace = model.pace.filter(|_| !self.job.in_lockstep());
                self.emit(Event::ModelLoaded { model: ModelInfo { pace, ..model } });
                ModelStatus::Idle
            }
            Ok(None) => ModelStatus::Absent,
            Err(error) => {
                self.fail(&error);
                ModelStatus::Broken
            }
        };
    }

    pub(super) fn thought(&mut self, step: Reply<Step>) {
        self.book_model_time();
        let ModelStatus::Busy { task, before, .. } = std::mem::replace(&mut self.model.status, ModelStatus::Idle)
        else {
            return;
        };
        match step {
            _ if self.closed => {}
            Err(ModelError::Interrupted) => self.model.idle = None,
            Err(error) => self.fail(&error.into_error()),
            Ok(_) if task == Task::Serve => {}
            Ok(Step::Worked) => self.model.idle = None,
            Ok(Step::Done) if before.pending == 0 && self.activity() == before => self.stop(Stop::Exhausted),
            Ok(Step::Done | Step::Waiting) => self.model.idle = Some(before),
        }
    }

    pub(super) fn book_model_time(&mut self) {
        let now = self.clock.now();
        if let (ModelStatus::Busy { since, .. }, false) = (&mut self.model.status, self.closed) {
            let model = now - std::mem::replace(since, now);
            self.emit(Event::Spent { model, tests: 0.0 });
        }
    }

    /// `serving` says that the work at hand is a request of the user's, which no steering cancels.
    pub fn attention(&mut self, serving: bool) -> Attention {
        let is_steered =
            matches!(self.model.status, ModelStatus::Busy { before, .. } if before.steered != self.session.steered);
        // The newest request is the one that the user is looking at.
        match self.model.requests.pop() {
            _ if self.closed => Attention::GiveUp,
            Some(request) => Attention::Serve(request),
            None if !serving && (is_steered || !self.session.is_searching() || self.waits_for_the_suite()) => {
                Attention::GiveUp
            }
            None => Attention::GoOn,
        }
    }

    pub fn goal(&self) -> Option<Arc<Goal>> {
        match &self.failures.phase {
            Phase::Ready(goal) => Some(goal.clone()),
            _ => self.failures.early.as_ref().map(|early| early.goal.clone()),
        }
    }

    /// See `EngineHandle::emit`.
    pub fn note(&mut self, event: Event) {
        match &event {
            Event::Questioned { index: Some(id), .. }
                if self.session.questions.get(*id).is_none_or(|old| old.by_user) =>
            {
                return;
            }
            // The line shows how far the suite has come.
            Event::Working { .. } if self.failures.early.is_some() => return,
            Event::Documented { suspect, doc } => memory::keep_doc(&self.session, *suspect, doc),
            _ => {}
        }
        self.emit(event);
    }

    pub fn rescore(&mut self, suspect: SuspectId, factor: f32, because: Option<Reason>) {
        self.session.rescored(suspect, factor, because).into_iter().for_each(|event| self.emit(event));
    }

    /// A duplicate whose verdict is of an earlier tree is tested again.
    pub fn propose(&mut self, proposal: Proposal) -> Result<CandidateId, Unfit> {
        let vetted = assess::vet(&self.session, &proposal);
        if let Err(Unfit::Duplicate(duplicate)) = vetted {
            self.testing.wanted.extend((proposal.origin.way == Way::User).then_some(duplicate));
            if proposal.origin.exchange.is_some() {
                self.batches.bring_back(duplicate, proposal.prior);
            }
            if self.session.candidate(duplicate).is_some_and(|duplicate| duplicate.outdated && !duplicate.rejected) {
                self.emit(Event::Testing { candidate: duplicate, stage: None });
            }
        }
        let id = self.session.candidates.next_key();
        self.emit(Event::Proposed { id, proposal, warnings: vetted? });
        Ok(id)
    }

    /// See `EngineHandle::repository`.
    pub fn project(&self, patch: &Patch) -> Project {
        self.job.project.supposing(&self.session.base_patch.patch.then(patch))
    }

    pub fn request(&mut self, run: TestRequest) -> Ticket {
        self.tickets.last = self.tickets.last.next();
        self.tickets.open.insert(self.tickets.last, Asked::Waiting(run));
        self.tickets.last
    }

    pub fn collect(&mut self, ticket: Ticket) -> Poll<RunResult<Observation>> {
        match self.tickets.open.remove(&ticket) {
            None => Poll::Ready(Err(RunError::Moved)),
            Some(Asked::Done(observation)) => Poll::Ready(*observation),
            Some(open) => {
                self.tickets.open.insert(ticket, open);
                Poll::Pending
            }
        }
    }
}
