//! The state of the loop: the session, and what the model and each tester are doing for it.
//!
//! It hears of one thing at a time, through `hear` or a `Link`, and is then asked for `orders`.
//! It never waits for a test or for the model. The user's files it reads and writes itself.

mod assessments;
mod batches;
mod commands;
mod consent;
mod diagnosis;
mod dispatch;
mod early;
mod ending;
mod exams;
mod files;
mod findings;
mod methods;
mod offers;
mod preview;
mod recordings;
mod state;
mod suspects;

use self::exams::Exams;
use self::state::{
    Acceptance, Batches, EarlyStage, Failures, Limits, ModelStatus, ModelWork, Phase, Recordings, Testing, Tickets,
};
use std::sync::Arc;

use anyhow::Result;

pub use self::state::TesterId;
use super::command::Command;
use super::command::Task;
use super::job::{Job, Mode};
use super::log::Log;
use super::test_job::{News, TestJob, TestJobResult};
use crate::context::Step;
use crate::error::Refusal;
use crate::repo::Tree;
use crate::session::{Event, ModelInfo, Record, Session, Status, Stop, TreeId};
use crate::wire::LOG_VERSION;
use crate::world::{Clock, Reply};

pub enum Input {
    User(Command),
    /// The model and what the user should know of it, or None if the job has no model.
    Loaded(Result<Option<(ModelInfo, Vec<String>)>>),
    /// The model has ended its task.
    Thought(Reply<Step>),
    News(News),
    /// A tester has ended its test job.
    Found(TesterId, Box<TestJobResult>),
}

pub enum Order {
    /// Have the model stop between two layers, and ask for `Attention`.
    Interrupt,
    Think(Task),
    Test(TesterId, TestJob),
}

/// After this many runs in a row have been voided, no verdict is to be had.
const MOST_VOIDED: u32 = 6;

pub struct Control {
    job: Job,
    tree: Tree,
    clock: Arc<dyn Clock>,
    /// What the clock would have read when the session began.
    epoch: f64,
    session: Arc<Session>,
    log: Log,
    front_end: Box<dyn Fn(Record)>,
    failures: Failures,
    testing: Testing,
    tickets: Tickets,
    recordings: Recordings,
    acceptance: Acceptance,
    exams: Exams,
    batches: Batches,
    model: ModelWork,
    limits: Limits,
    closed: bool,
}

impl Control {
    /// `front_end` gets every event, in the order in which they were folded.
    pub fn new(job: Job, tree: Tree, log: Log, clock: Arc<dyn Clock>, front_end: Box<dyn Fn(Record)>) -> Self {
        Control {
            job,
            tree,
            epoch: clock.now(),
            clock,
            session: Arc::default(),
            log,
            front_end,
            failures: Failures::default(),
            testing: Testing::default(),
            tickets: Tickets::default(),
            recordings: Recordings::default(),
            acceptance: Acceptance::default(),
            exams: Exams::default(),
            batches: Batches::default(),
            model: ModelWork::default(),
            limits: Limits::default(),
            closed: false,
        }
    }

    /// `history` is the log of a session to go on with, or empty.
    pub fn begin(&mut self, history: Vec<Record>) {
        if history.is_empty() {
            let root = self.job.project.root.clone();
            let folder = self.job.project.folder.clone();
            let options = Box::new(self.job.options.clone());
            self.emit(Event::Started { version: LOG_VERSION, root, folder, options });
        }
        // Before the history, so that no old pass is on screen while the files are read.
        let tree = self.tree.look().id;
        for record in history {
            Arc::make_mut(&mut self.session).apply(&record);
            (self.front_end)(record);
        }
        self.epoch -= self.session.seconds;
        self.renew_budget();
        self.take_up(tree);
        for text in Vec::from_iter(self.job.recovery.clone().into_iter().chain(self.job.options.unknown_parts())) {
            self.emit(Event::Warned { text });
        }
    }

    /// Squares a saved session with the files as they are now.
    fn take_up(&mut self, tree: TreeId) {
        let cut_short =
            self.session.candidates.iter().filter(|candidate| matches!(candidate.status, Status::Testing(_)));
        for candidate in cut_short.map(|candidate| candidate.id).collect::<Vec<_>>() {
            self.emit(Event::Testing { candidate, stage: None });
        }
        if self.session.is_preview() {
            self.requeue_judged(|_, _| true);
        }
        // Its passes stand unless another test fails by now.
        self.job.is_fresh |= self.session.baseline.is_some();
        if self.session.error.is_some()
            || matches!(self.session.stopped, Some(Stop::Green | Stop::Diagnosed | Stop::NeedsConsent))
        {
            self.emit(Event::Searching);
        }
        let reviews = self
            .session
            .passes()
            .filter_map(|pass| Some((pass.id, pass.evidence().find(|one| one.kind.is_of_a_review())?.clone())));
        self.exams.reviews = reviews.collect();
        if self.job.allows_outside() {
            self.retest_unverified();
        }
        // `aprt undo` or git may have taken its patch back.
        let accepted = self.session.accepted.map(|id| self.session.whole_patch(id));
        if let Some(patch) = accepted.filter(|patch| self.job.project.lacks(patch)) {
            self.emit(Event::Undone { files: patch.paths().into_iter().map(Into::into).collect(), earlier: false });
        }
        self.see(tree);
    }

    pub fn hear(&mut self, input: Input) {
        match input {
            Input::User(_) if self.closed => {}
            Input::User(command) => self.obey(command).unwrap_or_else(|error| self.complain(&error)),
            Input::Loaded(loaded) => self.loaded(loaded),
            Input::Thought(step) => self.thought(step),
            Input::News(News::Reached(candidate, stage)) => self.emit(Event::Testing { candidate, stage: Some(stage) }),
            Input::News(News::Progress(tree, progress)) => self.progressed(&tree, progress),
            Input::News(News::Previewed(tree, survey)) => self.previewed(&tree, *survey),
            Input::Found(tester, job_result) => self.found(tester, *job_result),
        }
    }

    /// Hands out no more work, and has the model give up its task.
    pub fn close(&mut self) {
        self.book_model_time();
        (self.closed, self.model.interrupt) = (true, true);
    }

    pub fn is_testing(&self) -> bool {
        !self.testing.busy.is_empty()
    }

    pub fn is_thinking(&self) -> bool {
        matches!(self.model.status, ModelStatus::Busy { .. })
    }

    /// When `orders` is to be called even if nothing has happened, by the clock.
    pub fn deadline(&self) -> Option<f64> {
        self.limits.deadline.into_iter().chain(self.limits.cutoff).reduce(f64::min).filter(|_| !self.closed)
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    /// The search cannot go on.
    pub fn fail(&mut self, error: &anyhow::Error) {
        self.emit(Event::Failed { error: error.into() });
        (self.acceptance.candidate, self.model.interrupt) = (None, true);
    }

    /// A command has failed. The interface can go on; `aprt fix --apply` cannot.
    fn complain(&mut self, error: &anyhow::Error) {
        let Refusal { cause, hint } = Refusal::from(error);
        self.emit(match (self.job.mode, error.is::<Refusal>()) {
            (Mode::Interactive, true) => Event::Noted { text: format!("{cause}; {hint}") },
            (Mode::Interactive, false) => Event::Noted { text: cause },
            (_, true) => Event::Failed { error: Refusal { cause, hint } },
            (_, false) => {
                Event::Failed { error: Refusal { cause, hint: "nothing was changed; run aprt again".into() } }
            }
        });
    }

    fn stop(&mut self, why: Stop) {
        // The rest of the suite may bring other suspects, and a diagnosis with a patch.
        if let Some(early) = self.failures.early.as_mut().filter(|_| why != Stop::Paused) {
            return early.stage = EarlyStage::Over;
        }
        // `aprt fix` is about to print its best patch, which must be for the files as they are.
        if self.job.mode == Mode::Fix && self.session.stopped.is_none() && self.session.best().is_some() {
            self.look();
            if self.session.best().is_none() && matches!(why, Stop::Found | Stop::Exhausted) {
                return;
            }
        }
        if self.session.stopped.is_none() {
            let why = self.before_stopping(why);
            self.emit(Event::Stopped { why });
            self.model.interrupt = true;
        }
    }

    fn renew_budget(&mut self) {
        self.limits.token_budget = self.session.served_tokens().saturating_add(self.job.options.token_limit());
        self.limits.budget = self.job.options.budget().map_or(usize::MAX, |budget| self.session.tested() + budget);
    }

    fn look(&mut self) {
        self.see(self.tree.look().id);
    }

    /// While a patch is applied, the session stays with the tree that the patch was for.
    fn see(&mut self, tree: TreeId) {
        if self.session.accepted.is_some() || self.session.tree.as_ref() == Some(&tree) {
            return;
        }
        let was_known = self.session.tree.is_some();
        self.end_early_search(None);
        self.failures.keeps_search = false;
        self.emit(Event::Looked { tree });
        self.tickets.open.clear();
        self.recordings.wanted.clear();
        (self.limits.first_pass, self.batches) = (None, Batches::default());
        (self.failures.phase, self.model.interrupt) = (Phase::Unknown, true);
        if was_known {
            self.emit(Event::Noted { text: format!("{} changed, so the tests are run again", self.changed_files()) });
        }
        for file in self.tree.newly_left_out() {
            let text =
                format!("{file} keeps changing and git does not track it, so aprt no longer notices its changes");
            self.emit(Event::Warned { text });
        }
    }

    fn changed_files(&self) -> String {
        match &self.tree.last_changed()[..] {
            [] => "your files".into(),
            [first, second, rest @ ..] if rest.len() > 1 => format!("{first}, {second} and {} more", rest.len()),
            few => few.join(", "),
        }
    }

    fn emit(&mut self, event: Event) {
        let record = Record { at: ((self.clock.now() - self.epoch) * 1e3).round() / 1e3, event };
        Arc::make_mut(&mut self.session).apply(&record);
        match record.event {
            Event::Judged { candidate, .. } => self.exams.forget(candidate),
            Event::Rejected { .. } | Event::Weighed { .. } | Event::Answered { .. } | Event::Testing { .. } => {
                self.exams.outdate()
            }
            _ => {}
        }
        if let Some(text) = self.log.append(&record) {
            (self.front_end)(Record { at: record.at, event: Event::Warned { text } });
        }
        // The front end may be showing the next session by now.
        if !self.closed {
            (self.front_end)(record);
        }
    }
}
