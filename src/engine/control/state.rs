//! The parts of the loop's state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::context::{TestRequest, Ticket};
use crate::engine::command::{ModelRequest, Task};
use crate::engine::survey::Survey;
use crate::session::{Basis, Candidate, CandidateId, Diagnosis, RecordingKey, SuspectId, Verdict};
use crate::weights::priors::SET_ASIDE;
use crate::world::{Goal, Observation, RunResult};

/// What is known of the failures in the session's tree.
#[derive(Default)]
pub struct Failures {
    pub phase: Phase,
    /// The first failure of a slow run that is still going on.
    pub red: Option<String>,
    /// A preview of one has been asked for.
    pub is_previewed: bool,
    pub early: Option<Early>,
    /// The methods go on where they were after the next survey, and do not start anew.
    pub keeps_search: bool,
    /// See `Survey::is_recalled`.
    pub is_recalled: bool,
    /// The tests are known to use the copy.
    pub uses_the_copy: bool,
    /// The diagnosis has ended the search.
    pub is_settled: bool,
    /// The user wants a search all the same.
    pub thorough: bool,
    /// Why there are no suspects, which is an error unless the diagnosis has an answer.
    pub nowhere: Option<anyhow::Error>,
    /// The diagnoses that these candidates would bear out.
    pub if_it_passes: BTreeMap<CandidateId, Diagnosis>,
}

/// The search that a preview has begun, until the survey is taken in.
pub struct Early {
    /// It has only the tests of the preview.
    pub goal: Arc<Goal>,
    pub stage: EarlyStage,
}

#[derive(Clone, Copy, PartialEq)]
pub enum EarlyStage {
    Undiagnosed,
    Diagnosing,
    Searching,
    Over,
}

/// How much is known of the tests in the session's tree.
#[derive(Default)]
pub enum Phase {
    #[default]
    Unknown,
    Surveying,
    /// The survey waits for the model, whose task may refer to the failures that it replaces.
    Surveyed(Box<Survey>),
    Undiagnosed(Arc<Goal>),
    Diagnosing(Arc<Goal>),
    CopyUnchecked(Arc<Goal>),
    CheckingCopy(Arc<Goal>),
    Ready(Arc<Goal>),
    /// No test fails, or the tests cannot be run.
    Resting,
}

#[derive(Default)]
pub struct Testing {
    /// When each busy tester began.
    pub busy: BTreeMap<TesterId, f64>,
    /// Candidates that the user is waiting for.
    pub wanted: BTreeSet<CandidateId>,
    /// Verdicts that wait for the model to be idle.
    pub held: Vec<Judgement>,
    /// Runs in a row that a change to the files has voided.
    pub voided: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TesterId(pub usize);

pub struct Judgement {
    pub candidate: CandidateId,
    pub verdict: Verdict,
    pub basis: Basis,
}

/// The test runs that the methods have asked for.
#[derive(Default)]
pub struct Tickets {
    pub open: BTreeMap<Ticket, Asked>,
    pub last: Ticket,
}

/// A run that a method has a ticket for.
pub enum Asked {
    Waiting(TestRequest),
    Running,
    Done(Box<RunResult<Observation>>),
}

#[derive(Default)]
pub struct Recordings {
    /// Oldest first.
    pub wanted: Vec<RecordingKey>,
    pub running: Vec<RecordingKey>,
}

#[derive(Default)]
pub struct Acceptance {
    /// To be applied as soon as it has passed again.
    pub candidate: Option<CandidateId>,
    /// How often that has been put off because an ignored file of the patch had changed.
    pub put_off: u32,
}

#[derive(Default)]
pub struct ModelWork {
    pub status: ModelStatus,
    pub requests: Vec<ModelRequest>,
    /// The methods' state is of the failures and files as they are now.
    pub search_is_current: bool,
    /// What the search last found nothing to do about.
    pub idle: Option<Activity>,
    /// What earlier sessions have learned has been read.
    pub recalled: bool,
    pub interrupt: bool,
}

#[derive(Default)]
pub enum ModelStatus {
    #[default]
    Loading,
    /// The job has no model.
    Absent,
    /// It did not load.
    Broken,
    Idle,
    Busy {
        since: f64,
        task: Task,
        before: Activity,
    },
}

/// What a search that has nothing to do waits for a change in.
#[derive(Clone, Copy, PartialEq)]
pub struct Activity {
    pub steered: usize,
    /// Candidates, tickets, recordings and exams.
    pub pending: usize,
    pub tested: usize,
}

/// When the search ends. Times are by the clock.
#[derive(Default)]
pub struct Limits {
    /// How many candidates may be tested.
    pub budget: usize,
    /// How many tokens a server may have read and written.
    pub token_budget: usize,
    pub deadline: Option<f64>,
    /// The seconds that are left, while the tests of a new tree are run.
    pub time_left: Option<f64>,
    /// When the first patch passed, and how many had been tested by then.
    pub first_pass: Option<(f64, usize)>,
    /// The pass has brought the deadline forward to this.
    pub cutoff: Option<f64>,
    /// The user has had the search go on after a pass.
    pub is_prolonged: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    First,
    Usual,
    /// When little else is left.
    Last,
}

/// Of the session's tree.
#[derive(Default)]
pub struct Batches {
    pub apart: BTreeMap<CandidateId, Turn>,
    pub unswitchable: BTreeSet<SuspectId>,
    pub seconds_each: Option<f64>,
    /// The highest prior with which the model has proposed a candidate again.
    pub seconded: BTreeMap<CandidateId, f32>,
}

impl Batches {
    /// A candidate's prior, as it counts in the queue.
    pub fn urgency(&self, candidate: &Candidate) -> f32 {
        let prior = self.seconded.get(&candidate.id).map_or(candidate.prior, |again| again.max(candidate.prior));
        match self.apart.get(&candidate.id) {
            Some(Turn::First) => prior * 1e9,
            Some(Turn::Last) => prior * SET_ASIDE,
            _ => prior,
        }
    }

    /// For one that is proposed again, with more to speak for it.
    pub fn bring_back(&mut self, id: CandidateId, prior: f32) {
        self.seconded.entry(id).and_modify(|most| *most = most.max(prior)).or_insert(prior);
        self.apart.get_mut(&id).filter(|turn| **turn == Turn::Last).into_iter().for_each(|turn| *turn = Turn::Usual);
    }
}
