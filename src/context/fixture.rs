//! An engine with no loop behind it, for tests of one method.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Poll;

use super::engine::{EngineHandle, TestRequest, Ticket};
use crate::assess::{self, Unfit};
use crate::code::Patch;
use crate::session::{CandidateId, Event, Evidence, Origin, Proposal, Reason, Record, Session, SuspectId};
use crate::world::{Goal, Observation, Repository, RunResult};

#[derive(Default)]
pub struct FakeEngine {
    session: RefCell<Arc<Session>>,
    pub goal: Option<Arc<Goal>>,
    pub runs: RefCell<BTreeMap<Ticket, TestRequest>>,
    /// The test puts each run's result here.
    pub results: RefCell<BTreeMap<Ticket, Observation>>,
}

impl FakeEngine {
    pub fn new(session: Session) -> Self {
        FakeEngine { session: RefCell::new(Arc::new(session)), ..FakeEngine::default() }
    }

    pub fn copy(&self) -> Session {
        Session::clone(&self.session())
    }
}

impl EngineHandle for FakeEngine {
    fn session(&self) -> Arc<Session> {
        self.session.borrow().clone()
    }

    fn goal(&self) -> Option<Arc<Goal>> {
        self.goal.clone()
    }

    fn emit(&self, event: Event) {
        Arc::make_mut(&mut self.session.borrow_mut()).apply(&Record { at: 0.0, event });
    }

    fn rescore(&self, suspect: SuspectId, factor: f32, because: Option<Reason>) {
        let rescored = self.session().rescored(suspect, factor, because);
        rescored.into_iter().for_each(|event| self.emit(event));
    }

    fn propose(&self, proposal: Proposal) -> Result<CandidateId, Unfit> {
        let warnings = assess::vet(&self.session(), &proposal)?;
        let id = self.session().candidates.next_key();
        self.emit(Event::Proposed { id, proposal, warnings });
        Ok(id)
    }

    fn offer(&self, patch: Patch, origin: Origin) -> Result<CandidateId, String> {
        let id = self.session().candidates.next_key();
        self.emit(Event::Offered { id, patch, origin, warnings: Vec::new() });
        Ok(id)
    }

    fn reviewed(&self, _: CandidateId, _: Option<Evidence>, _: bool) {}

    fn repository(&self, _: Patch) -> Option<Box<dyn Repository + Send>> {
        None
    }

    fn room(&self) -> (usize, Vec<SuspectId>) {
        (0, Vec::new())
    }

    fn request(&self, run: TestRequest) -> Ticket {
        let ticket = self.runs.borrow().keys().last().copied().unwrap_or_default().next();
        self.runs.borrow_mut().insert(ticket, run);
        ticket
    }

    fn collect(&self, ticket: Ticket) -> Poll<RunResult<Observation>> {
        self.results.borrow_mut().remove(&ticket).map_or(Poll::Pending, |observation| Poll::Ready(Ok(observation)))
    }
}
