//! Owns the workers, and joins them through one session.
//!
//! One thread owns the model, one thread for each job owns a scratch copy, and one takes the
//! user's commands. They share a `Board`, whose events go to the log and to the front end.

mod control;
mod job;
pub mod log;
mod memory;
mod preempt;
mod resume;
mod survey;
mod testers;
mod thinker;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Instant;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

pub use self::job::{Job, Mode};
use self::log::Log;
use crate::code::Function;
use crate::error::{Refusal, contain};
use crate::prompts::Prompts;
use crate::repo::{Journal, Project};
use crate::session::{Board, CandidateId, Event, LOG_VERSION, Mark, Question, Record, Session, Site, SuspectId};
use crate::world::Goal;

/// What a front end can ask for.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Accept(CandidateId),
    Reject(CandidateId),
    Undo,
    /// Put `text` in place of the token at `old`, and go on from there.
    Branch {
        site: Site,
        old: Range<usize>,
        text: String,
    },
    Edit {
        site: Site,
        text: String,
    },
    ContinueFrom(CandidateId),
    Question {
        index: Option<usize>,
        question: Question,
    },
    AskAgain(SuspectId),
    Hint(String),
    Mark(SuspectId, Mark),
    /// Pin a function that may not be a suspect yet.
    Suspect(Function),
    Pause,
    /// Go on, with the time limit and the budget renewed.
    Resume,
}

enum Message {
    User(Command),
    /// Something happened that may start or stop the clock, or let an accept go ahead.
    Progress,
    Shutdown,
}

struct Shared {
    job: Job,
    board: Board,
    control: mpsc::Sender<Message>,
    /// Set once the tests are reproduced and the suspects ranked.
    goal: OnceLock<Goal>,
    loaded: AtomicBool,
    /// The user's requests for the model, which go before the search.
    urgent: Mutex<VecDeque<Command>>,
    /// Makes the model stop between two layers and look up.
    interrupt: Arc<AtomicBool>,
    shutdown: Arc<AtomicBool>,
    /// When the model began the work that it is doing.
    busy_since: Mutex<Option<Instant>>,
    /// How many candidates may be tested.
    budget: AtomicUsize,
}

impl Shared {
    fn is_over(&self) -> bool {
        self.shutdown.load(Ordering::Relaxed)
    }

    fn is_searching(&self, session: &Session) -> bool {
        session.stopped.is_none() && session.error.is_none()
    }

    /// With a budget and one job, each step waits for all verdicts, so the run can be repeated.
    fn in_lockstep(&self) -> bool {
        self.job.options.budget.is_some() && self.job.options.jobs() == 1
    }

    /// Has every thread look at the session again.
    fn wake(&self) {
        self.interrupt.store(true, Ordering::SeqCst);
        self.board.nudge();
    }

    fn book_model_time(&self) {
        let since = self.busy_since.lock().take();
        since.inspect(|since| self.board.emit(Event::Spent { model: since.elapsed().as_secs_f64(), tests: 0.0 }));
    }

    fn progress(&self) {
        let _ = self.control.send(Message::Progress);
    }

    /// A thread whose failure, or panic, ends the search with a message.
    fn spawn(
        self: &Arc<Self>,
        work: impl FnOnce(&Arc<Shared>) -> Result<()> + Send + 'static,
    ) -> std::thread::JoinHandle<()> {
        let shared = self.clone();
        std::thread::spawn(move || {
            if let (Err(error), false) = (contain(|| work(&shared)), shared.is_over()) {
                shared.board.emit(Event::Failed { error: Refusal::from(&error) });
                shared.wake();
            }
        })
    }
}

/// Dropping it ends the search. A write to the user's files that has begun is finished first.
pub struct Engine {
    shared: Arc<Shared>,
    control: Option<std::thread::JoinHandle<()>>,
    pub events: UnboundedReceiver<Record>,
}

impl Engine {
    /// Returns at once. `saved` is a session to go on with, whose events come first.
    pub fn start(job: Job, saved: Option<(Log, Vec<Record>)>) -> Result<Self> {
        let prompts = Prompts::load()?;
        let ((sender, events), (control, messages)) = (unbounded_channel(), mpsc::channel());
        let (mut log, history) = saved.unwrap_or_else(|| (Log::create(&job.project.root), Vec::new()));
        let (mut session, resumed) = (Session::default(), !history.is_empty());
        for record in history {
            session.apply(&record);
            let _ = sender.send(record);
        }
        let budget = job.options.budget().map_or(usize::MAX, |budget| budget + session.tested());
        let board = Board::new(session, move |record| {
            if let Some(text) = log.append(&record) {
                let _ = sender.send(Record { at: record.at, event: Event::Warned { text } });
            }
            let _ = sender.send(record);
        });
        if !resumed {
            let Project { root, folder } = job.project.clone();
            board.emit(Event::Started { version: LOG_VERSION, root, folder, options: Box::new(job.options.clone()) });
        }
        let (goal, loaded, urgent, interrupt, shutdown, busy_since) = Default::default();
        let shared = Arc::new(Shared {
            job,
            board,
            control,
            goal,
            loaded,
            urgent,
            interrupt,
            shutdown,
            busy_since,
            budget: budget.into(),
        });
        shared.spawn(|shared| {
            // Opening the journal mends a write that a crash cut short.
            drop(Journal::open(&shared.job.project)?);
            testers::lead(shared)
        });
        shared.spawn(move |shared| thinker::run(shared, &prompts));
        let control = Some(shared.spawn(move |shared| control::run(shared, &messages)));
        Ok(Engine { shared, control, events })
    }

    pub fn send(&self, command: Command) {
        let _ = self.shared.control.send(Message::User(command));
    }

    /// Seconds since the session began.
    pub fn age(&self) -> f64 {
        self.shared.board.age()
    }

    /// Ends the search, and returns the events that have not been read.
    pub fn finish(mut self) -> Vec<Record> {
        self.shut_down();
        std::iter::from_fn(|| self.events.try_recv().ok()).collect()
    }

    fn shut_down(&mut self) {
        let _ = self.shared.control.send(Message::Shutdown);
        let _ = self.control.take().map(std::thread::JoinHandle::join);
        self.shared.shutdown.store(true, Ordering::SeqCst);
        self.shared.wake();
        self.shared.book_model_time();
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.shut_down();
    }
}
