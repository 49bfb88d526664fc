//! Plain data: a session is a fold over events.

mod assessment;
mod candidate;
mod diagnosis;
mod disclosure;
mod event;
mod failure;
mod fit;
#[cfg(test)]
pub mod fixture;
mod fold;
mod ids;
mod lineage;
mod origin;
mod outside;
mod ranking;
mod reason;
mod recordings;
mod review;
mod snapshot;
mod suspect;
pub mod token;

use std::path::PathBuf;
use std::sync::Arc;

pub use assessment::{Answer, Assessment, Bearing, Confidence, Dilemma, Evidence, Side, Sign};
pub use candidate::{Body, Candidate, Draft, Proposal, Site, Status};
pub use diagnosis::{BasePatch, Diagnosis, Kind};
pub use event::{Event, Exchange, JournalEntry, ModelInfo, Pace, Prompt, Record, Stop, Tokens, Turn};
pub use failure::{Baseline, Excerpt, Failure, FailureKind, Frame, Locals, Outcome, PROGRAM, Stage, Verdict};
pub use fit::Fit;
pub use ids::{CandidateId, ExchangeId, QuestionId, SessionId, SuspectId};
pub use origin::{Origin, Way};
pub use outside::Outside;
pub use reason::{Reason, Reasons};
pub use recordings::{Explanation, RecordingKey};
pub use review::{Effect, Review};
pub use snapshot::{Basis, CommitId, Snapshot, TreeId};
pub use suspect::{Analysis, Mark, Question, Seen, Suspect};
pub use token::{Choice, Token};
use typed_index_collections::TiVec;

use crate::config::Method;
use crate::error::Refusal;
use crate::trace::Recording;

#[derive(Clone, Default)]
pub struct Session {
    pub root: PathBuf,
    pub seconds: f64,
    pub model_seconds: f64,
    pub model_tokens: Tokens,
    pub test_seconds: f64,
    /// The user's files when they were last looked at. Every pass is for this tree.
    pub tree: Option<TreeId>,
    pub baseline: Option<Baseline>,
    pub diagnosis: Option<Diagnosis>,
    pub base_patch: BasePatch,
    /// Of the session's tree, oldest first. They are never stored.
    pub recordings: Vec<(RecordingKey, Arc<Recording>)>,
    pub model: Option<ModelInfo>,
    pub suspects: TiVec<SuspectId, Suspect>,
    pub analyses: Vec<Analysis>,
    pub explanations: Vec<Explanation>,
    /// The suspects whose docs are the model's.
    pub documented: Vec<SuspectId>,
    pub questions: TiVec<QuestionId, Question>,
    /// Learned in earlier sessions.
    pub templates: Vec<String>,
    pub hints: Vec<String>,
    pub exchanges: TiVec<ExchangeId, Exchange>,
    pub candidates: TiVec<CandidateId, Candidate>,
    /// Those of them that are rejected, to be found without a pass over all.
    pub rejected: Vec<CandidateId>,
    /// How often a candidate has entered the queue.
    pub queued: usize,
    /// The question that would tell the best passes apart, and the user's answers to earlier ones.
    pub dilemma: Option<Dilemma>,
    pub answers: Vec<Answer>,
    /// The candidate that the user chose to go on from.
    pub base: Option<CandidateId>,
    pub accepted: Option<CandidateId>,
    /// The tests for which the user's consent has been asked.
    pub outside: Option<Outside>,
    pub working: String,
    pub stopped: Option<Stop>,
    pub warnings: Vec<String>,
    pub error: Option<Refusal>,
    /// Counts the user's changes to what the search should do next, and to their files.
    pub steered: usize,
}

impl Session {
    pub fn fit(&self) -> Fit {
        self.model.as_ref().and_then(|model| model.pace).map_or(Fit::USUAL, Fit::of)
    }

    /// What a server has said that it read and wrote.
    pub fn served_tokens(&self) -> usize {
        let is_served = self.model.as_ref().is_some_and(|model| model.served);
        if is_served { self.model_tokens.read.saturating_add(self.model_tokens.written) } else { 0 }
    }

    /// Whether the model is asked for the fix, rather than only guiding a search.
    pub fn loop_leads(&self, method: Method) -> bool {
        let can_lead = |model: &ModelInfo| model.chat_only || !model.is_small();
        method == Method::Loop || method == Method::Auto && self.model.as_ref().is_some_and(can_lead)
    }

    pub fn targets(&self) -> &[Failure] {
        self.baseline.as_ref().map_or(&[], |baseline| &baseline.targets)
    }

    pub fn candidate(&self, id: CandidateId) -> Option<&Candidate> {
        self.candidates.get(id)
    }

    pub fn tested(&self) -> usize {
        self.candidates.iter().filter(|candidate| candidate.verdict().is_some()).count()
    }

    /// Those that wait for a verdict.
    pub fn pending(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(|candidate| !candidate.rejected && candidate.verdict().is_none())
    }

    /// Best first.
    pub fn ranked_suspects(&self) -> Vec<SuspectId> {
        let mut ids: Vec<SuspectId> = self.suspects.keys().collect();
        ids.sort_by(|&a, &b| {
            let (a, b) = (&self.suspects[a], &self.suspects[b]);
            a.mark.cmp(&b.mark).then(b.score.total_cmp(&a.score))
        });
        ids
    }

    /// The event that multiplies a suspect's score. None if its reason has counted already.
    pub fn rescored(&self, suspect: SuspectId, factor: f32, because: Option<Reason>) -> Option<Event> {
        let old = self.suspects.get(suspect)?;
        if because.as_ref().is_some_and(|because| old.reasons.has(because)) {
            return None;
        }
        let reasons = Reasons(old.reasons.0.iter().cloned().chain(because).collect());
        Some(Event::Rescored { suspect, score: (old.score * factor).min(1.0), reasons })
    }

    pub fn is_searching(&self) -> bool {
        self.stopped.is_none() && self.error.is_none()
    }

    /// One red test is shown, and the whole suite has not ended.
    pub fn is_preview(&self) -> bool {
        self.baseline.as_ref().is_some_and(|baseline| baseline.is_partial)
    }

    /// The search has ended. A patch that has come as far as the whole suite, or has passed before, gets its
    /// verdict, time or no time, and every pass its assessment.
    pub fn is_settled(&self) -> bool {
        let is_near = self.pending().any(|patch| patch.retesting || patch.awaits_the_suite());
        let is_assessed = self.fixes().all(|pass| pass.assessment.is_some());
        self.stopped.is_some() && is_assessed && (self.best().is_some() || !is_near)
    }

    /// A patch that passes and is no fix, such as the test's update.
    pub fn offer(&self, way: Way) -> Option<&Candidate> {
        self.candidates.iter().rfind(|candidate| candidate.origin.way == way && candidate.is(Outcome::Passes))
    }

    /// The first patch that passes every test that it could meet in isolation, best one with no warning.
    pub fn unverified(&self) -> Option<&Candidate> {
        let is_one = |own: &&Candidate| own.is(Outcome::Unverified) && !own.outdated && !own.origin.way.needs_consent();
        self.candidates.iter().filter(is_one).min_by_key(|own| own.warnings.len())
    }

    /// Whether a person wrote all of a candidate. In a branch that they asked for, the model has a part.
    pub fn is_users_own(&self, id: CandidateId) -> bool {
        self.lineage(Some(id)).all(|step| step.origin.way == Way::User && step.origin.exchange.is_none())
    }

    /// The earliest of the patches that fix the most targets and break nothing.
    pub fn best_partial(&self) -> Option<&Candidate> {
        // The base patch is a part of every patch already.
        let is_base = |candidate: &&Candidate| candidate.is(Outcome::Partial) && !candidate.is_base_patch();
        let partial = self.candidates.iter().rev().filter(is_base);
        partial.max_by_key(|candidate| {
            (candidate.warnings.is_empty(), candidate.verdict().map(|verdict| verdict.fixed.len()))
        })
    }

    /// How many lines further than before a test got with a candidate that it still fails.
    pub fn headway(&self, candidate: &Candidate) -> i64 {
        let lines = || {
            let now = candidate.verdict()?.failure.as_ref()?;
            let before = self.targets().iter().find(|target| target.id == now.id)?;
            Some(i64::from(now.reached()?) - i64::from(before.reached()?))
        };
        lines().unwrap_or(0)
    }

    /// Of the patches that fix no test, the earliest to take one to each later line, furthest first.
    pub fn closest(&self) -> Vec<&Candidate> {
        let is_closer = |own: &&Candidate| own.is(Outcome::Fails) && own.warnings.is_empty() && self.headway(own) > 0;
        let mut closer: Vec<&Candidate> = self.candidates.iter().filter(is_closer).collect();
        closer.sort_by_key(|candidate| -self.headway(candidate));
        closer.dedup_by_key(|candidate| self.headway(candidate));
        closer
    }

    /// Whether the user has had a say in the questions.
    pub fn answered(&self) -> bool {
        self.questions.iter().any(|question| question.by_user)
    }

    /// Whether the user has named the code that may be changed.
    pub fn is_confined(&self) -> bool {
        self.suspects.iter().any(|suspect| suspect.reasons.has(&Reason::Named))
    }

    /// Whether there are words of the user's for a prompt.
    pub fn is_guided(&self) -> bool {
        self.answered() || !self.hints.is_empty()
    }

    /// The relevant questions about a suspect. The user's own choices apply to all.
    pub fn relevant_questions(&self, suspect: SuspectId) -> Vec<QuestionId> {
        let applies =
            |question: &Question| question.relevant && (question.by_user || question.suspect == Some(suspect));
        self.questions.keys().filter(|&id| applies(&self.questions[id])).collect()
    }
}
