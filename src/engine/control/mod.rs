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
mod ending;
mod files;
mod findings;
mod methods;
mod offers;
mod recordings;
mod suspects;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;

use self::assessments::Exams;
use self::batches::Batches;
use self::findings::Judgement;
use self::methods::Asked;
pub use self::methods::Attention;
use super::command::{Command, Wish};
use super::errand::{Errand, Finding};
use super::job::{Job, Mode};
use super::log::Log;
use super::survey::Survey;
use super::thinker::Task;
use crate::context::{Step, Ticket};
use crate::error::Refusal;
use crate::repo::Tree;
use crate::session::{CandidateId, Diagnosis, Event, ModelInfo, Record, Session, Stage, Status, Stop, Take, TreeId};
use crate::wire::LOG_VERSION;
use crate::world::{Clock, Goal, Reply};

pub enum Input {
    User(Command),
    /// The model and what the user should know of it, or None if the job has no model.
    Loaded(Result<Option<(ModelInfo, Vec<String>)>>),
    /// The model has ended its task.
    Thought(Reply<Step>),
    Reached(CandidateId, Stage),
    /// A tester has ended its errand.
    Found(TesterId, Box<Finding>),
}

pub enum Order {
    /// Have the model stop between two layers, and ask for `Attention`.
    Interrupt,
    Think(Task),
    Test(TesterId, Errand),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TesterId(usize);

/// After this many runs in a row have been voided, no verdict is to be had.
const MOST_VOIDED: u32 = 6;

/// How much is known of the tests in the session's tree.
enum Phase {
    Unknown,
    Surveying,
    /// The survey waits for the model, whose task may refer to the failures that it replaces.
    Surveyed(Box<Survey>),
    Undiagnosed(Arc<Goal>),
    Diagnosing(Arc<Goal>),
    Unproved(Arc<Goal>),
    Proving(Arc<Goal>),
    Ready(Arc<Goal>),
    /// No test fails, or the tests cannot be run.
    Resting,
}

enum Mind {
    Loading,
    /// The job has no model.
    Absent,
    /// It did not load.
    Broken,
    Idle,
    Busy {
        since: f64,
        task: Task,
        before: News,
    },
}

/// What a search that has nothing to do waits for a change in.
#[derive(Clone, Copy, PartialEq)]
struct News {
    steered: usize,
    /// Candidates, tickets, recordings and exams.
    pending: usize,
    tested: usize,
}

pub struct Control {
    job: Job,
    tree: Tree,
    clock: Arc<dyn Clock>,
    /// What the clock would have read when the session began.
    epoch: f64,
    session: Arc<Session>,
    log: Log,
    front_end: Box<dyn Fn(Record)>,

    phase: Phase,
    /// The tests are known to use the copy.
    proved: bool,
    /// The diagnosis has ended the search.
    is_settled: bool,
    /// The user wants a search all the same.
    thorough: bool,
    /// Why there are no suspects, which is an error unless the diagnosis has an answer.
    nowhere: Option<anyhow::Error>,
    /// The diagnoses that these candidates would bear out.
    if_it_passes: BTreeMap<CandidateId, Diagnosis>,
    /// When each busy tester began.
    busy: BTreeMap<TesterId, f64>,
    tickets: BTreeMap<Ticket, Asked>,
    last_ticket: Ticket,
    /// Candidates that the user is waiting for.
    wanted: BTreeSet<CandidateId>,
    /// Recordings that are wanted, oldest first, and those that are being made.
    takes: Vec<Take>,
    taking: Vec<Take>,
    /// A candidate to apply as soon as it has passed again.
    accepting: Option<CandidateId>,
    /// How often that has been put off because an ignored file of the patch had changed.
    put_off: u32,
    /// Verdicts that wait for the model to be idle.
    held: Vec<Judgement>,
    exams: Exams,
    batches: Batches,
    /// Runs in a row that a change to the files has voided.
    voided: u32,

    mind: Mind,
    wishes: Vec<Wish>,
    /// The methods' state is of failures or files that have changed since.
    search_is_stale: bool,
    /// What the search last found nothing to do about.
    idle: Option<News>,
    recalled: bool,
    interrupt: bool,

    /// How many candidates may be tested.
    budget: usize,
    /// How many tokens a server may have read and written.
    token_budget: usize,
    deadline: Option<f64>,
    /// The seconds that are left, while the tests of a new tree are run.
    time_left: Option<f64>,
    /// When the first patch passed, and how many had been tested by then.
    first_pass: Option<(f64, usize)>,
    /// The pass has brought the deadline forward to this.
    cutoff: Option<f64>,
    /// The user has had the search go on after a pass.
    is_prolonged: bool,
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
            phase: Phase::Unknown,
            proved: false,
            is_settled: false,
            thorough: false,
            nowhere: None,
            if_it_passes: BTreeMap::new(),
            busy: BTreeMap::new(),
            tickets: BTreeMap::new(),
            last_ticket: Ticket::default(),
            wanted: BTreeSet::new(),
            takes: Vec::new(),
            taking: Vec::new(),
            accepting: None,
            put_off: 0,
            held: Vec::new(),
            exams: Exams::default(),
            batches: Batches::default(),
            voided: 0,
            mind: Mind::Loading,
            wishes: Vec::new(),
            search_is_stale: true,
            idle: None,
            recalled: false,
            interrupt: false,
            budget: 0,
            token_budget: 0,
            deadline: None,
            time_left: None,
            first_pass: None,
            cutoff: None,
            is_prolonged: false,
            closed: false,
        }
    }

    /// `history` is the log of a session to go on with, or empty.
    pub fn begin(&mut self, history: Vec<Record>) {
        if history.is_empty() {
            let (root, folder) = (self.job.project.root.clone(), self.job.project.folder.clone());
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
        self.job.recovery.clone().into_iter().for_each(|text| self.emit(Event::Warned { text }));
    }

    /// Squares a saved session with the files as they are now.
    fn take_up(&mut self, tree: TreeId) {
        let cut_short =
            self.session.candidates.iter().filter(|candidate| matches!(candidate.status, Status::Testing(_)));
        for candidate in cut_short.map(|candidate| candidate.id).collect::<Vec<_>>() {
            self.emit(Event::Testing { candidate, stage: None });
        }
        if self.session.error.is_some()
            || matches!(self.session.stopped, Some(Stop::Green | Stop::Diagnosed | Stop::NeedsConsent))
        {
            self.emit(Event::Searching);
        }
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
            Input::Reached(candidate, stage) => self.emit(Event::Testing { candidate, stage: Some(stage) }),
            Input::Found(tester, finding) => self.found(tester, *finding),
        }
    }

    /// Hands out no more work, and has the model give up its task.
    pub fn close(&mut self) {
        self.book_model_time();
        (self.closed, self.interrupt) = (true, true);
    }

    pub fn is_testing(&self) -> bool {
        !self.busy.is_empty()
    }

    pub fn is_thinking(&self) -> bool {
        matches!(self.mind, Mind::Busy { .. })
    }

    /// When `orders` is to be called even if nothing has happened, by the clock.
    pub fn deadline(&self) -> Option<f64> {
        self.deadline.into_iter().chain(self.cutoff).reduce(f64::min).filter(|_| !self.closed)
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    /// The search cannot go on.
    pub fn fail(&mut self, error: &anyhow::Error) {
        self.emit(Event::Failed { error: error.into() });
        (self.accepting, self.interrupt) = (None, true);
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
            self.interrupt = true;
        }
    }

    fn renew_budget(&mut self) {
        self.token_budget = self.session.served_tokens().saturating_add(self.job.options.token_limit());
        self.budget = self.job.options.budget().map_or(usize::MAX, |budget| self.session.tested() + budget);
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
        self.emit(Event::Looked { tree });
        self.tickets.clear();
        self.takes.clear();
        (self.first_pass, self.batches) = (None, Batches::default());
        (self.phase, self.interrupt) = (Phase::Unknown, true);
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
