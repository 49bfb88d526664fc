//! The threads that test candidates while the model goes on decoding.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::Result;

use super::{Mode, Shared, resume, survey};
use crate::config::Method;
use crate::session::{Candidate, CandidateId, Event, Origin, Outcome, Session, Stage, Status, Stop, Verdict};
use crate::testing::Worker;
use crate::world::{Goal, Tester};
use crate::{repair, repo};

/// After a pass that comes with a warning, `aprt fix` tests this many more in search of a better.
const SECOND_THOUGHTS: usize = 30;

/// Reproduces the failure and ranks the suspects, then tests with the others.
pub fn lead(shared: &Arc<Shared>) -> Result<()> {
    // A resumed session may have a patch applied, and then there is no failure to reproduce.
    resume::notice_undo(shared);
    shared.board.wait_until(|session| session.accepted.is_none() || shared.is_over());
    let (job, start) = (&shared.job, Instant::now());
    let suite = job.suite()?;
    let mut worker = Worker::open(&suite, &job.options, shared.shutdown.clone())?;
    let reproduction = worker.reproduce()?;
    shared.board.emit(Event::Spent { model: 0.0, tests: start.elapsed().as_secs_f64() });
    let Some(goal) = survey::survey(shared, reproduction)? else { return Ok(()) };
    let files: BTreeSet<String> =
        shared.board.session().suspects.iter().map(|suspect| suspect.function.file.clone()).collect();
    worker.prove_copy_runs(&files)?;
    let goal = shared.goal.get_or_init(|| goal);
    shared.board.nudge();
    shared.progress();
    if job.mode == Mode::Locate {
        return Ok(());
    }
    for _ in 1..job.options.jobs() {
        let suite = suite.clone();
        shared.spawn(move |shared| {
            let mut worker = Worker::open(&suite, &shared.job.options, shared.shutdown.clone())?;
            shared.goal.get().map_or(Ok(()), |goal| serve(shared, &mut worker, goal))
        });
    }
    serve(shared, &mut worker, goal)
}

/// The user's candidates first, whether or not the search is running. Then moved edits, and
/// then the most promising.
fn next(shared: &Shared, session: &Session) -> Option<CandidateId> {
    let queued = || session.pending().filter(|candidate| candidate.status == Status::Queued);
    let for_user = |candidate: &&Candidate| candidate.proposal.origin == Origin::User || !candidate.basis.is_empty();
    let started = session.candidates.iter().filter(|candidate| candidate.status != Status::Queued).count();
    let promise = |candidate: &Candidate| {
        candidate.proposal.prior * session.suspects[candidate.proposal.site.suspect].score.max(0.05)
    };
    let own = || match shared.is_searching(session) && started < shared.budget.load(Ordering::SeqCst) {
        false => None,
        true if let Some(moved) = queued().find(|candidate| repair::is_moved(candidate)) => Some(moved),
        true if shared.in_lockstep() => queued().next(),
        true => queued().min_by(|a, b| promise(b).total_cmp(&promise(a))),
    };
    queued().find(for_user).or_else(own).filter(|_| session.accepted.is_none()).map(|candidate| candidate.id)
}

fn serve(shared: &Shared, tester: &mut dyn Tester, goal: &Goal) -> Result<()> {
    let Shared { board, job, .. } = shared;
    loop {
        board.wait_until(|session| shared.is_over() || next(shared, session).is_some());
        if shared.is_over() {
            return Ok(());
        }
        let claimed = board.decide(|session| {
            let id = next(shared, session);
            (
                id.map(|candidate| Event::Testing { candidate, stage: Some(Stage::Targets) }),
                id.map(|id| (id, session.edits(id))),
            )
        });
        let Some((candidate, edits)) = claimed else { continue };
        let start = Instant::now();
        let mut stage = |stage| board.emit(Event::Testing { candidate, stage: Some(stage) });
        let (mut verdict, basis) = match job.project.changes(&edits) {
            Ok(changes) => (tester.judge(&changes, goal, &mut stage)?, repo::basis(&changes)),
            Err(error) => (Verdict::conflict(format!("{error:#}")), String::new()),
        };
        survey::describe(shared, &mut verdict);
        board.emit(Event::Spent { model: 0.0, tests: start.elapsed().as_secs_f64() });
        let mends = !verdict.fixed.is_empty() && verdict.outcome != Outcome::Breaks;
        board.decide(|session| {
            let mended = session.candidate(candidate).filter(|_| mends).map(|patch| patch.proposal.site.suspect);
            (mended.and_then(|suspect| session.implicated(suspect, 1.3, "a patch here fixes a test")), ())
        });
        if !verdict.fixed.is_empty() && job.options.method.unwrap_or_default() == Method::Auto {
            // In a run that is to be repeatable, these must not come amid the model's proposals.
            let is_idle =
                |session: &Session| shared.is_over() || session.error.is_some() || shared.busy_since.lock().is_none();
            board.wait_until(|session| !shared.in_lockstep() || is_idle(session));
            repair::follow_up(board, candidate, &verdict);
        }
        board.emit(Event::Judged { candidate, verdict, basis });
        if board.decide(|session| {
            conclude(shared, session).map_or((None, false), |why| (Some(Event::Stopped { why }), true))
        }) {
            shared.wake();
        }
        shared.progress();
    }
}

fn conclude(shared: &Shared, session: &Session) -> Option<Stop> {
    let good_enough = |best: &Candidate| {
        best.warnings.is_empty()
            || session.candidates[best.id..].iter().filter(|later| later.verdict().is_some()).count() >= SECOND_THOUGHTS
    };
    if session.stopped.is_some() {
        None
    } else if shared.job.mode == Mode::Fix
        && session.best().is_some_and(good_enough)
        && !session.pending().any(repair::is_moved)
    {
        Some(Stop::Found)
    } else {
        (session.tested() >= shared.budget.load(Ordering::SeqCst)).then_some(Stop::Budget)
    }
}
