//! How a method reaches the loop that owns the session.

use std::sync::Arc;
use std::task::Poll;

use crate::assess::Unfit;
use crate::code::Patch;
use crate::session::{CandidateId, Event, Evidence, Origin, Proposal, Reason, Session, Snapshot, SuspectId};
use crate::world::{Goal, Observation, Probe, Repository, RunResult};

/// Stands for a test run that a method has asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

impl Ticket {
    pub fn next(self) -> Self {
        Ticket(self.0 + 1)
    }
}

/// The arguments of `Tester::run`.
#[derive(Clone, Debug)]
pub struct TestRequest {
    pub snapshot: Snapshot,
    pub patch: Patch,
    pub probe: Probe,
}

/// Each call sees the effect of those before it. None waits for a test or for the user.
pub trait EngineHandle {
    /// The session as it is now. Drop it before the next call, or the loop has to copy the session.
    fn session(&self) -> Arc<Session>;

    /// None while the failures are not known.
    fn goal(&self) -> Option<Arc<Goal>>;

    /// The model's change to a question that the user has had a say in is ignored.
    fn emit(&self, event: Event);

    /// See `Session::rescored`.
    fn rescore(&self, suspect: SuspectId, factor: f32, because: Option<Reason>);

    /// Makes it a candidate, if it is worth a test.
    fn propose(&self, proposal: Proposal) -> Result<CandidateId, Unfit>;

    /// The same for a whole patch. Gives the reason if it cannot be written to the files.
    fn offer(&self, patch: Patch, origin: Origin) -> Result<CandidateId, String>;

    /// Gives what the model's own tests of a pass have shown, and whether the repair loop leaves it at that.
    fn reviewed(&self, pass: CandidateId, findings: Option<Evidence>, is_last_word: bool);

    /// The project, as the base patch and then this patch leave it.
    fn repository(&self, patch: Patch) -> Option<Box<dyn Repository + Send>>;

    /// How many more candidates could be screened together at little cost, and the suspects for which that works.
    fn room(&self) -> (usize, Vec<SuspectId>);

    /// Queues a test run. A method that needs its result answers `Step::Waiting`, so that the model
    /// goes on with others, and is stepped again when the run has ended.
    fn request(&self, run: TestRequest) -> Ticket;

    /// Gives the result once. A change to the user's files voids every open ticket, with `Moved`.
    fn collect(&self, ticket: Ticket) -> Poll<RunResult<Observation>>;
}

/// Several runs that are waited for together.
#[derive(Default)]
pub struct Awaited {
    tickets: Vec<Ticket>,
    seen: Vec<Observation>,
}

impl Awaited {
    pub fn new(tickets: impl IntoIterator<Item = Ticket>) -> Self {
        Awaited { tickets: tickets.into_iter().collect(), seen: Vec::new() }
    }

    /// In their order, and once. A run that went wrong has shown nothing.
    pub fn poll(&mut self, engine: &dyn EngineHandle) -> Poll<Vec<Observation>> {
        while let Some(&ticket) = self.tickets.get(self.seen.len()) {
            self.seen.push(std::task::ready!(engine.collect(ticket)).unwrap_or_default());
        }
        Poll::Ready(std::mem::take(self).seen)
    }
}
