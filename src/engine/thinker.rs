//! The thread that owns the model.

use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::Result;

use super::preempt::Preemptible;
use super::{Mode, Shared, memory};
use crate::config::Part;
use crate::context::{Context, Step};
use crate::locate::Agent;
use crate::prompts::Prompts;
use crate::repair::Search;
use crate::session::{Event, Session, Stop};
use crate::world::{Model, ModelError, Reply};

/// Past this many untested candidates, the cores are better spent on testing.
const BACKLOG: usize = 24;

pub fn run(shared: &Shared, prompts: &Prompts) -> Result<()> {
    let Shared { board, job, .. } = shared;
    let mut model = None;
    if let Some(source) = &job.model {
        let loaded = source.load(&job.options, shared.interrupt.clone())?;
        loaded.notes.into_iter().for_each(|text| board.emit(Event::Warned { text }));
        board.emit(Event::ModelLoaded { model: loaded.info });
        model = Some(loaded.model);
    }
    shared.loaded.store(true, Ordering::SeqCst);
    shared.progress();
    board.wait_until(|_| shared.goal.get().is_some() || shared.is_over());
    let has = |part| !job.options.without.contains(&part);
    // What earlier runs left would change the prompts of a run that is to be repeatable.
    if model.is_some() && !shared.in_lockstep() {
        memory::recall(board, &job.project.root, has(Part::Docs));
    }

    match (&mut model, job.mode) {
        (Some(model), Mode::Fix | Mode::Interactive) => {
            return search(shared, prompts, &mut **model).map_err(ModelError::into_error);
        }
        (Some(model), Mode::Locate) if has(Part::Agentfl) => {
            locate(shared, prompts, &mut **model).map_err(ModelError::into_error)?
        }
        _ => {}
    }
    board.emit(Event::Stopped { why: Stop::Exhausted });
    Ok(())
}

/// AgentFL from its first task to its last, unless the time runs out.
fn locate(shared: &Shared, prompts: &Prompts, model: &mut dyn Model) -> Reply<()> {
    let mut agent = Agent::default();
    while shared.is_searching(&shared.board.session()) && !shared.is_over() {
        match work(shared, prompts, model, |cx| agent.step(cx)) {
            Ok(Step::Done) => break,
            Ok(_) | Err(ModelError::Interrupted) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Runs `task`, serving the user's requests whenever they come, and books the time.
fn work<T>(
    shared: &Shared,
    prompts: &Prompts,
    model: &mut dyn Model,
    task: impl FnOnce(&mut Context) -> Reply<T>,
) -> Reply<T> {
    *shared.busy_since.lock() = Some(Instant::now());
    let documented = shared.board.session().documented.len();
    let mut model = Preemptible::for_search(model, shared, prompts);
    let result = model.serve_user().and_then(|()| task(&mut model.context()));
    shared.book_model_time();
    if shared.board.session().documented.len() > documented {
        memory::keep_docs(&shared.board);
    }
    result
}

fn search(shared: &Shared, prompts: &Prompts, model: &mut dyn Model) -> Reply<()> {
    let Shared { board, job, .. } = shared;
    let mut search = Search::new(job.options.method.unwrap_or_default(), job.mode == Mode::Interactive);
    let backlog = if shared.in_lockstep() { 0 } else { BACKLOG * job.options.jobs() };
    let news = |session: &Session| (session.steered, session.pending().count(), session.tested());
    // What the search last found nothing to do about.
    let mut idle = None;
    loop {
        let spent =
            |session: &Session| session.tested() + session.pending().count() >= shared.budget.load(Ordering::SeqCst);
        let ready = |session: &Session| {
            let pending = session.pending().count();
            shared.is_searching(session)
                && (pending == 0 || !spent(session) && pending <= backlog && idle != Some(news(session)))
        };
        if !ready(&board.session()) {
            board.emit(Event::Working { on: String::new() });
        }
        board.wait_until(|session| shared.is_over() || !shared.urgent.lock().is_empty() || ready(session));
        if shared.is_over() {
            return Ok(());
        }
        let session = board.session();
        let (go, spent, before) = (ready(&session), spent(&session), news(&session));
        drop(session);
        let stop = |why| {
            board.decide(|session| {
                ((session.stopped.is_none() && news(session) == before).then_some(Event::Stopped { why }), ())
            });
            shared.progress();
        };
        match work(shared, prompts, model, |cx| if go && !spent { search.step(cx).map(Some) } else { Ok(None) }) {
            Ok(None) if go => stop(Stop::Budget),
            Ok(Some(Step::Done)) if before.1 == 0 => stop(Stop::Exhausted),
            Ok(Some(Step::Done | Step::Waiting)) => idle = Some(before),
            Ok(_) | Err(ModelError::Interrupted) => idle = None,
            Err(error) => return Err(error),
        }
    }
}
