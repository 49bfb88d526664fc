//! Everything that can happen in a session. `wire` has the form in which it is stored and printed.

use super::recordings::Explanation;
use std::path::PathBuf;
use std::sync::Arc;

use super::assessment::{Answer, Assessment, Dilemma};
use super::candidate::{Proposal, Site};
use super::diagnosis::{BasePatch, Diagnosis};
use super::failure::{Baseline, Stage, Verdict};
use super::ids::{CandidateId, ExchangeId, QuestionId, SuspectId};
use super::origin::Origin;
use super::outside::Outside;
use super::reason::Reasons;
use super::recordings::RecordingKey;
use super::snapshot::{Basis, TreeId};
use super::suspect::{Analysis, Mark, Question, Suspect};
use super::token::Token;
use crate::code::Patch;
use crate::config::Options;
use crate::error::Refusal;
use crate::trace::Recording;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompt {
    pub system: String,
    /// The conversation so far: what was asked, and the model's reply.
    pub earlier: Vec<(String, String)>,
    pub user: String,
    /// The start of the reply, written for the model.
    pub opening: String,
}

impl Prompt {
    /// It has the code, which an edit repeats much of.
    pub fn first_message(&self) -> &str {
        self.earlier.first().map_or(&self.user, |(first, _)| first)
    }

    /// Roles and texts. For a model that has no system role, the system text opens the first message.
    pub fn messages(&self, has_system_role: bool) -> Vec<(&'static str, String)> {
        let earlier =
            self.earlier.iter().flat_map(|(asked, reply)| [("user", asked.clone()), ("assistant", reply.clone())]);
        let mut messages = Vec::from_iter(earlier.chain([("user", self.user.clone())]));
        match has_system_role {
            _ if self.system.is_empty() => {}
            true => messages.insert(0, ("system", self.system.clone())),
            false => messages[0].1.insert_str(0, &format!("{}\n\n", self.system)),
        }
        messages
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        let earlier: usize = self.earlier.iter().map(|(asked, reply)| asked.len() + reply.len()).sum();
        self.system.len() + earlier + self.user.len() + self.opening.len()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    pub prompt: Prompt,
    /// The questions in the prompt.
    pub questions: Vec<QuestionId>,
    pub replies: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ModelInfo {
    pub name: String,
    pub device: String,
    /// It runs behind a server, wherever that is.
    pub served: bool,
    /// The host that code is sent to, if that is not this machine.
    pub remote: Option<String>,
    /// Unless it is served, or the run is to be repeatable.
    pub pace: Option<Pace>,
    /// Its weights, if it or its server tells.
    pub billions: Option<f32>,
    /// It can only answer whole messages: it cannot score a text or continue a reply.
    pub chat_only: bool,
}

impl ModelInfo {
    /// Up to this size, a model gets fewer patches right when it is asked than when it guides a search.
    const MOST_BILLIONS_OF_A_SMALL_ONE: f32 = 9.5;

    pub fn is_small(&self) -> bool {
        self.billions.is_some_and(|billions| billions <= Self::MOST_BILLIONS_OF_A_SMALL_ONE)
    }
}

/// Tokens a second, as measured when the model was loaded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pace {
    pub reading: f32,
    /// In one branch.
    pub writing: f32,
}

/// Tokens that went through the model. Those that it found in its cache do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tokens {
    pub read: usize,
    pub written: usize,
}

/// Why the search is not running.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Green,
    Found,
    TimeLimit,
    Budget,
    Exhausted,
    Paused,
    Accepted,
    /// The diagnosis says that the code is not at fault.
    Diagnosed,
    /// To go on, patches would have to meet tests that cannot be isolated.
    NeedsConsent,
    TokenLimit,
}

/// An entry of the undo journal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JournalEntry {
    pub turn: Turn,
    pub number: u64,
}

/// What can be done with an entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Turn {
    Undo,
    Redo,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// `folder` is where aprt was started, relative to `root`.
    Started {
        version: u32,
        root: PathBuf,
        folder: PathBuf,
        options: Box<Options>,
    },
    /// The user's files are like this now. Verdicts on any other tree no longer hold.
    Looked {
        tree: TreeId,
    },
    /// What follows is of the files with these edits made.
    BasePatched {
        base_patch: BasePatch,
    },
    /// Replaces any earlier diagnosis.
    Diagnosed {
        diagnosis: Diagnosis,
    },
    Reproduced {
        baseline: Baseline,
    },
    Recorded {
        key: RecordingKey,
        recording: Arc<Recording>,
    },
    ModelLoaded {
        model: ModelInfo,
    },
    Suspected {
        suspect: Box<Suspect>,
    },
    /// A suspect's code is the same in a new tree, but its place or its coverage is not.
    Remeasured {
        suspect: SuspectId,
        line: u32,
        heat: Vec<f32>,
        targets: Vec<usize>,
        passing: usize,
    },
    Rescored {
        suspect: SuspectId,
        score: f32,
        reasons: Reasons,
    },
    /// Replaces any earlier analysis of the same tests.
    Analysed {
        analysis: Analysis,
    },
    Explained {
        explanation: Explanation,
    },
    /// The model has written or improved a suspect's docs.
    Documented {
        suspect: SuspectId,
        doc: String,
    },
    /// Question templates that led to accepted patches in this project.
    Recalled {
        templates: Vec<String>,
    },
    Marked {
        suspect: SuspectId,
        mark: Mark,
    },
    Read {
        suspect: SuspectId,
        exchange: ExchangeId,
        tokens: Vec<Token>,
    },
    /// Adds a question, or replaces the one at `index`.
    Questioned {
        index: Option<QuestionId>,
        question: Question,
    },
    Hinted {
        text: String,
    },
    /// The user wants the search to go on from this candidate.
    Based {
        candidate: CandidateId,
    },
    Prompted {
        exchange: Exchange,
    },
    Replied {
        exchange: ExchangeId,
        text: String,
    },
    /// What the model is doing now.
    Working {
        on: String,
    },
    /// The first tokens of a branch that the user asked for.
    Growing {
        site: Site,
        at: usize,
        tokens: Vec<Token>,
    },
    Proposed {
        id: CandidateId,
        proposal: Proposal,
        warnings: Vec<String>,
    },
    /// A candidate that needs no suspect.
    Offered {
        id: CandidateId,
        patch: Patch,
        origin: Origin,
        warnings: Vec<String>,
    },
    /// Without a stage, the candidate waits to be tested again.
    Testing {
        candidate: CandidateId,
        stage: Option<Stage>,
    },
    Judged {
        candidate: CandidateId,
        verdict: Verdict,
        basis: Basis,
    },
    /// The new text of one of a candidate's changes, with a model's doubt.
    Coloured {
        candidate: CandidateId,
        tokens: Vec<Token>,
    },
    /// How much likelier than the old code the model finds a patch that passes, as a logarithm.
    Weighed {
        candidate: CandidateId,
        gain: f32,
    },
    /// Replaces any earlier one. Without one, the pass is being examined.
    Assessed {
        candidate: CandidateId,
        assessment: Option<Assessment>,
    },
    /// Replaces or withdraws any earlier one.
    Posed {
        dilemma: Option<Dilemma>,
    },
    Answered {
        answer: Answer,
    },
    Rejected {
        candidate: CandidateId,
    },
    /// The user asked for a patch that exists already.
    Pointed {
        candidate: CandidateId,
    },
    Accepted {
        candidate: CandidateId,
    },
    /// With `earlier`, it was not the patch that this session has accepted.
    Undone {
        files: Vec<String>,
        earlier: bool,
    },
    Redone {
        files: Vec<String>,
    },
    /// The user has to agree before another session's work is undone or redone.
    Confirming {
        question: String,
        entry: JournalEntry,
    },
    /// Patches can meet these tests only if the user allows them to reach outside the copy.
    ConsentAsked {
        outside: Outside,
    },
    Computed {
        tokens: Tokens,
    },
    /// Seconds to add to the time spent in the model and in tests.
    Spent {
        model: f64,
        tests: f64,
    },
    Searching,
    Stopped {
        why: Stop,
    },
    /// Holds for the whole session.
    Warned {
        text: String,
    },
    /// The answer to a command.
    Noted {
        text: String,
    },
    /// The search cannot go on.
    Failed {
        error: Refusal,
    },
}

impl Event {
    /// Whether a log keeps it.
    pub fn is_lasting(&self) -> bool {
        !matches!(
            self,
            Event::Working { .. }
                | Event::Growing { .. }
                | Event::Confirming { .. }
                | Event::ConsentAsked { .. }
                | Event::Recorded { .. }
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Seconds since the session began.
    pub at: f64,
    pub event: Event,
}
