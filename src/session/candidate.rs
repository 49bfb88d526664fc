//! A patch that might be the fix.

use std::ops::Range;

use super::assessment::{Assessment, Confidence, Evidence};
use super::failure::{Outcome, Stage, Verdict};
use super::ids::{CandidateId, SuspectId};
use super::origin::{Origin, Way};
use super::outside::Outside;
use super::snapshot::Basis;
use super::token::{Token, text_of};
use crate::code::Patch;

/// One suspect's code as the candidate `parent` has it, or as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub suspect: SuspectId,
    pub parent: Option<CandidateId>,
}

/// A change to a site. It keeps whatever the parent changed elsewhere.
#[derive(Clone, Debug, PartialEq)]
pub struct Proposal {
    pub site: Site,
    /// The bytes of the site's text that `tokens` replace.
    pub range: Range<usize>,
    pub tokens: Vec<Token>,
    pub origin: Origin,
    /// How promising it is, up to 1. Higher is tested sooner.
    pub prior: f32,
}

impl Proposal {
    /// The site's new text, if the range lies within `old` and the result is whole lines.
    pub fn apply(&self, old: &str) -> Option<String> {
        old.get(self.range.clone())?;
        let text = [&old[..self.range.start], &text_of(&self.tokens), &old[self.range.end..]].concat();
        text.ends_with('\n').then_some(text)
    }
}

/// A suspect's code with some tokens replaced, which can be coloured by doubt and branched from.
#[derive(Clone, Debug)]
pub struct Draft {
    pub site: Site,
    pub range: Range<usize>,
    pub tokens: Vec<Token>,
    /// All of the suspect's new code.
    pub text: String,
    /// Of its syntax tree.
    pub fingerprint: u64,
}

#[derive(Clone, Debug)]
pub enum Body {
    Draft(Draft),
    /// A patch to any files. Where an edit is of a whole suspect, that can be branched from too.
    Patch(Patch),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Queued,
    Testing(Stage),
    Judged(Box<Verdict>),
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub id: CandidateId,
    pub body: Body,
    pub origin: Origin,
    pub prior: f32,
    /// Reasons to distrust it even if it passes.
    pub warnings: Vec<String>,
    pub status: Status,
    /// What its last verdict was given on.
    pub basis: Basis,
    /// Its verdict is of files that have changed since. That is never so of a pass.
    pub outdated: bool,
    /// It passed on files that have changed since, and has no new verdict yet.
    pub retesting: bool,
    pub rejected: bool,
    /// See `Event::Coloured`.
    pub colours: Vec<Vec<Token>>,
    /// See `Event::Weighed`.
    pub gain: Option<f32>,
    /// Only while it passes.
    pub assessment: Option<Assessment>,
}

impl Candidate {
    pub fn verdict(&self) -> Option<&Verdict> {
        match &self.status {
            Status::Judged(verdict) => Some(verdict),
            _ => None,
        }
    }

    /// It passes the failing tests and those that run its code, and has yet to meet the others.
    pub fn awaits_the_suite(&self) -> bool {
        self.status == Status::Testing(Stage::Suite)
    }

    pub fn is(&self, outcome: Outcome) -> bool {
        !self.rejected && self.verdict().is_some_and(|verdict| verdict.outcome == outcome)
    }

    pub fn confidence(&self) -> Option<Confidence> {
        Some(self.assessment.as_ref()?.confidence)
    }

    /// The evidence against it that is about itself, and not about its tests or rivals.
    pub fn faults(&self) -> usize {
        let count = |assessment: &Assessment| assessment.evidence.iter().filter(|one| one.kind.is_fault()).count();
        self.assessment.as_ref().map_or(self.warnings.len(), count)
    }

    /// The tests that it has not met, since they cannot be isolated.
    pub fn unmet(&self) -> Option<&Outside> {
        self.verdict()?.unmet.as_deref()
    }

    pub fn is_refuted(&self) -> bool {
        self.confidence() == Some(Confidence::Refuted)
    }

    pub fn evidence(&self) -> impl Iterator<Item = &Evidence> {
        self.assessment.iter().flat_map(|assessment| &assessment.evidence)
    }

    /// What shows that it is wrong, or gets round the tests.
    pub fn objections(&self) -> impl Iterator<Item = &Evidence> {
        self.evidence().filter(|one| one.kind.is_objection())
    }

    /// The model gave it as its answer, and there is no objection to it.
    pub fn is_reasoned(&self) -> bool {
        self.origin.way == Way::Loop && self.objections().next().is_none()
    }

    /// It only puts back lines that the guilty change took out.
    pub fn restores_lines(&self) -> bool {
        self.origin.way == Way::Revert && self.draft().is_some_and(|draft| draft.range.is_empty())
    }

    /// See `Sign::is_hollow`.
    pub fn is_hollow(&self) -> bool {
        self.evidence().any(|one| one.kind.is_hollow())
    }

    /// The targets that were seen to pass with it.
    pub fn fixed(&self) -> &[String] {
        self.verdict().map_or(&[], |verdict| &verdict.fixed)
    }

    /// It adds nothing to the session's base patch.
    pub fn is_base_patch(&self) -> bool {
        matches!(&self.body, Body::Patch(patch) if patch.changes.is_empty())
    }

    pub fn draft(&self) -> Option<&Draft> {
        match &self.body {
            Body::Draft(draft) => Some(draft),
            Body::Patch(_) => None,
        }
    }

    pub fn suspect(&self) -> Option<SuspectId> {
        Some(self.draft()?.site.suspect)
    }

    pub fn parent(&self) -> Option<CandidateId> {
        self.draft()?.site.parent
    }

    /// One of its new texts with a model's doubt, if it has been given that.
    pub fn coloured(&self, text: &str) -> Option<&Vec<Token>> {
        self.colours.iter().rfind(|tokens| text_of(tokens) == text)
    }

    /// Its own text, as a place to go on from.
    pub fn site(&self) -> Option<Site> {
        Some(Site { suspect: self.suspect()?, parent: Some(self.id) })
    }
}
