//! The way from the model's thread to the loop.

use std::sync::Arc;
use std::task::Poll;

use super::control::Control;
use crate::assess::Unfit;
use crate::code::Patch;
use crate::context::{EngineHandle, TestRequest, Ticket};
use crate::session::{CandidateId, Event, Evidence, Origin, Proposal, Reason, Session, SuspectId};
use crate::world::{Goal, Observation, Repository, RunResult};

/// Has the loop make calls, in the order given.
pub trait Link {
    fn ask<T: Send + 'static>(&self, call: impl FnOnce(&mut Control) -> T + Send + 'static) -> T;

    /// The same without waiting.
    fn tell(&self, call: impl FnOnce(&mut Control) + Send + 'static) {
        self.ask(call);
    }
}

impl<L: Link> EngineHandle for L {
    fn session(&self) -> Arc<Session> {
        self.ask(|control| control.session().clone())
    }

    fn goal(&self) -> Option<Arc<Goal>> {
        self.ask(|control| control.goal())
    }

    fn emit(&self, event: Event) {
        self.tell(|control| control.note(event));
    }

    fn rescore(&self, suspect: SuspectId, factor: f32, because: Option<Reason>) {
        self.tell(move |control| control.rescore(suspect, factor, because));
    }

    fn propose(&self, proposal: Proposal) -> Result<CandidateId, Unfit> {
        self.ask(|control| control.propose(proposal))
    }

    fn offer(&self, patch: Patch, origin: Origin) -> Result<CandidateId, String> {
        self.ask(move |control| control.offer_whole(patch, origin))
    }

    fn reviewed(&self, pass: CandidateId, findings: Option<Evidence>, is_last_word: bool) {
        self.tell(move |control| control.reviewed(pass, findings, is_last_word));
    }

    fn repository(&self, patch: Patch) -> Option<Box<dyn Repository + Send>> {
        Some(Box::new(self.ask(move |control| control.project(&patch))))
    }

    fn room(&self) -> (usize, Vec<SuspectId>) {
        self.ask(|control| control.room())
    }

    fn request(&self, run: TestRequest) -> Ticket {
        self.ask(|control| control.request(run))
    }

    fn collect(&self, ticket: Ticket) -> Poll<RunResult<Observation>> {
        self.ask(move |control| control.collect(ticket))
    }
}
