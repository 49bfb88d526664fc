//! Runs the failing tests in the last commit, to learn whether the uncommitted work is at fault.

use std::task::Poll;

use crate::code::Patch;
use crate::context::{Context, Step, TestRequest, Ticket};
use crate::session::{Reason, Session, Snapshot, SuspectId};
use crate::weights::findings;
use crate::world::{Observation, Probe, State, TestResult};

/// In a compiled language the runs cost builds, so the likeliest candidates get their turn first.
const TESTED_FIRST: usize = 12;
const MOST_TESTS: usize = 6;
const SECONDS: f64 = 10.0;

#[derive(Default)]
pub enum History {
    #[default]
    Unasked,
    /// The same tests are run on the tree too, since they may fail only among the others.
    OnTree(Ticket),
    InCommit(Ticket, Box<Observation>),
    Known,
}

impl History {
    /// Needs no model, and never waits.
    pub fn step(&mut self, cx: &Context) -> Step {
        let session = cx.engine.session();
        let (changed, runs) = (uncommitted(&session), runs(&session));
        let is_open = session.tested() >= TESTED_FIRST && session.best().is_none();
        let is_telling = !changed.is_empty() && changed.len() < session.suspects.len();
        drop(session);
        let Some([on_tree, in_commit]) = runs else { return Step::Done };
        *self = match std::mem::take(self) {
            History::Unasked if is_open && is_telling => History::OnTree(cx.engine.request(on_tree)),
            History::OnTree(ticket) => match cx.engine.collect(ticket) {
                Poll::Pending => History::OnTree(ticket),
                Poll::Ready(Ok(now)) => History::InCommit(cx.engine.request(in_commit), Box::new(now)),
                Poll::Ready(Err(_)) => History::Known,
            },
            History::InCommit(ticket, now) => match cx.engine.collect(ticket) {
                Poll::Pending => History::InCommit(ticket, now),
                Poll::Ready(then) => {
                    if let Some((factor, reason)) = then.ok().and_then(|then| compare(&now, &then)) {
                        changed.into_iter().for_each(|id| cx.engine.rescore(id, factor, Some(reason.clone())));
                    }
                    History::Known
                }
            },
            same => same,
        };
        if matches!(self, History::Unasked | History::Known) { Step::Done } else { Step::Waiting }
    }
}

fn uncommitted(session: &Session) -> Vec<SuspectId> {
    session.suspects.keys().filter(|&id| session.suspects[id].reasons.has(&Reason::Uncommitted)).collect()
}

fn runs(session: &Session) -> Option<[TestRequest; 2]> {
    let only = Some(session.targets().iter().take(MOST_TESTS).map(|target| target.id.clone()).collect());
    let probe = Probe { only, outside: true, timeout: SECONDS, ..Probe::default() };
    let snapshots =
        [Snapshot::Tree(session.tree.clone()?), Snapshot::Commit(session.baseline.as_ref()?.commit.clone()?)];
    Some(snapshots.map(|snapshot| TestRequest { snapshot, patch: Patch::default(), probe: probe.clone() }))
}

/// A test that the commit lacks, or that fails there in another way, says nothing.
fn compare(now: &Observation, then: &Observation) -> Option<(f32, Reason)> {
    let earlier = |id: &str| then.results.iter().find(|result| result.id == id);
    let pairs = now.failed().map(|result| Some((result, earlier(&result.id)?))).collect::<Option<Vec<_>>>()?;
    let message = |result: &TestResult| result.failure().map(|failure| failure.message.clone());
    if pairs.is_empty() {
        None
    } else if pairs.iter().all(|(_, then)| then.state == State::Passed) {
        Some((findings::BROKEN_SINCE_COMMIT, Reason::BrokenSinceCommit))
    } else {
        let alike = pairs.iter().all(|(now, then)| message(now) == message(then));
        alike.then_some((findings::BROKEN_IN_COMMIT, Reason::BrokenInCommit))
    }
}
