//! Plain data: a session is a fold over events.

mod board;
mod candidate;
mod event;
mod failure;
#[cfg(test)]
pub mod fixture;
mod fold;
mod suspect;
pub mod token;

use std::path::PathBuf;

pub use board::Board;
pub use candidate::{Candidate, CandidateId, Origin, Proposal, Site, Status};
pub use event::{Event, Exchange, LOG_VERSION, ModelInfo, Prompt, Record, Stop};
pub use failure::{Baseline, Excerpt, Failure, Frame, Locals, Outcome, Stage, Verdict};
pub use suspect::{Analysis, Mark, Question, Suspect, SuspectId};
pub use token::{Choice, Token};

use crate::code::{Edit, edit_size};
use crate::error::Refusal;

#[derive(Clone, Default)]
pub struct Session {
    pub root: PathBuf,
    pub seconds: f64,
    pub model_seconds: f64,
    pub test_seconds: f64,
    pub baseline: Option<Baseline>,
    pub model: Option<ModelInfo>,
    pub suspects: Vec<Suspect>,
    pub analyses: Vec<Analysis>,
    /// The suspects whose docs are the model's.
    pub documented: Vec<SuspectId>,
    pub questions: Vec<Question>,
    /// Learned in earlier sessions.
    pub templates: Vec<String>,
    pub hints: Vec<String>,
    pub exchanges: Vec<Exchange>,
    pub candidates: Vec<Candidate>,
    /// The candidate that the user chose to go on from.
    pub base: Option<CandidateId>,
    pub accepted: Option<CandidateId>,
    pub working: String,
    pub stopped: Option<Stop>,
    pub warnings: Vec<String>,
    pub error: Option<Refusal>,
    /// Counts the user's changes to what the search should do next.
    pub steered: usize,
}

impl Session {
    pub fn targets(&self) -> &[Failure] {
        self.baseline.as_ref().map_or(&[], |baseline| &baseline.targets)
    }

    pub fn candidate(&self, id: CandidateId) -> Option<&Candidate> {
        self.candidates.get(id.checked_sub(1)?)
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
        let mut ids: Vec<SuspectId> = (0..self.suspects.len()).collect();
        ids.sort_by(|&a, &b| {
            let (a, b) = (&self.suspects[a], &self.suspects[b]);
            a.mark.cmp(&b.mark).then(b.score.total_cmp(&a.score))
        });
        ids
    }

    /// The event that multiplies a suspect's score, and adds a reason unless it has that one.
    pub fn rescored(&self, suspect: SuspectId, factor: f32, because: &str) -> Event {
        let old = &self.suspects[suspect];
        Event::Rescored { suspect, score: (old.score * factor).min(1.0), reason: old.reason_with(because) }
    }

    /// The event for evidence that the search has found. Each kind counts once.
    pub fn implicated(&self, suspect: SuspectId, factor: f32, because: &str) -> Option<Event> {
        (!self.suspects[suspect].reason.contains(because)).then(|| self.rescored(suspect, factor, because))
    }

    /// The candidate and those that it came from, nearest first.
    pub fn lineage(&self, id: Option<CandidateId>) -> impl Iterator<Item = &Candidate> {
        let find = |id: Option<CandidateId>| self.candidate(id?);
        std::iter::successors(find(id), move |candidate| find(candidate.proposal.site.parent))
    }

    /// The site's parent, if it is this function that the parent changed.
    pub fn author(&self, site: Site) -> Option<&Candidate> {
        self.candidate(site.parent?).filter(|parent| parent.site() == site)
    }

    fn versions(&self, site: Site) -> impl Iterator<Item = &Candidate> {
        self.lineage(site.parent).filter(move |candidate| candidate.proposal.site.suspect == site.suspect)
    }

    pub fn text(&self, site: Site) -> &str {
        let original = || self.suspects.get(site.suspect).map_or("", |suspect| &suspect.function.text);
        self.versions(site).next().map_or_else(original, |candidate| &candidate.text)
    }

    /// The site's text, each token with the doubt that it had where it was written.
    pub fn tokens(&self, site: Site) -> Vec<Token> {
        let Some(suspect) = self.suspects.get(site.suspect) else { return Vec::new() };
        let original =
            if suspect.reading.is_empty() { token::words(&suspect.function.text) } else { suspect.reading.clone() };
        let versions: Vec<&Candidate> = self.versions(site).collect();
        versions.iter().rev().fold(original, |tokens, candidate| {
            token::splice(&tokens, &candidate.proposal.range, &candidate.proposal.tokens)
        })
    }

    /// Every function that the candidate changes, its own first.
    pub fn edits(&self, id: CandidateId) -> Vec<Edit> {
        let mut seen = Vec::new();
        let mut edits = Vec::new();
        for candidate in self.lineage(Some(id)) {
            let suspect = candidate.proposal.site.suspect;
            if !seen.contains(&suspect) {
                seen.push(suspect);
                edits.push(Edit { function: self.suspects[suspect].function.clone(), text: candidate.text.clone() });
            }
        }
        edits
    }

    pub fn best(&self) -> Option<&Candidate> {
        self.passing().first().copied()
    }

    /// The patches that pass, most natural first: without warnings, likely, and small.
    pub fn passing(&self) -> Vec<&Candidate> {
        let cost = |candidate: &Candidate| {
            let size: usize =
                self.edits(candidate.id).iter().map(|edit| edit_size(&edit.function.text, &edit.text)).sum();
            // Until the model has weighed a patch, it ranks as one that reads no better than the bug.
            100.0 * candidate.warnings.len() as f32 + (1.0 + size as f32).ln()
                - 0.3 * candidate.gain.unwrap_or(0.0)
                - 0.1 * candidate.proposal.prior.clamp(1e-6, 1.0).ln()
        };
        let passing = self.candidates.iter().filter(|candidate| candidate.is(Outcome::Passes));
        let mut ranked: Vec<_> = passing.map(|candidate| (cost(candidate), candidate)).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.into_iter().map(|(_, candidate)| candidate).collect()
    }

    /// The earliest of the patches that fix the most targets and break nothing.
    pub fn best_partial(&self) -> Option<&Candidate> {
        let partial = self.candidates.iter().rev().filter(|candidate| candidate.is(Outcome::Partial));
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

    /// The earliest of the patches that fix no test but take one furthest.
    pub fn furthest(&self) -> Option<&Candidate> {
        let failing = self
            .candidates
            .iter()
            .rev()
            .filter(|candidate| candidate.is(Outcome::Fails) && candidate.warnings.is_empty());
        failing.filter(|candidate| self.headway(candidate) > 0).max_by_key(|candidate| self.headway(candidate))
    }

    /// The templates of the questions that were in a candidate's prompts.
    pub fn templates_behind(&self, id: CandidateId) -> impl Iterator<Item = &String> {
        let exchanges = self.lineage(Some(id)).filter_map(|candidate| self.exchanges.get(candidate.proposal.exchange?));
        exchanges
            .flat_map(|exchange| &exchange.questions)
            .filter_map(|&index| self.questions.get(index)?.template.as_ref())
    }

    /// Whether the user has had a say in the questions.
    pub fn answered(&self) -> bool {
        self.questions.iter().any(|question| question.by_user)
    }

    /// The relevant questions about a suspect, as indices. The user's own choices apply to all.
    pub fn relevant_questions(&self, suspect: SuspectId) -> Vec<usize> {
        let applies =
            |question: &Question| question.relevant && (question.by_user || question.suspect == Some(suspect));
        (0..self.questions.len()).filter(|&index| applies(&self.questions[index])).collect()
    }
}
