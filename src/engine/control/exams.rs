//! What is known of the passes, and which of them wait to be examined.

use crate::assess::{ExamResults, Pass, RankedPasses};
use crate::session::{Candidate, CandidateId, Evidence, Outcome, Session};
use std::collections::{BTreeMap, BTreeSet};

/// Behaviours may hold secrets, so none of this is stored, and a resumed session examines again.
#[derive(Default)]
pub struct Exams {
    pub results: BTreeMap<CandidateId, ExamResults>,
    /// For a pass, the candidate that is the same without what it does not need.
    pub smaller: BTreeMap<CandidateId, CandidateId>,
    /// Those that have been through trimming, or have come of it.
    pub trimmed: BTreeSet<CandidateId>,
    /// What the model's own tests of a pass have shown.
    pub reviews: BTreeMap<CandidateId, Evidence>,
    /// The pass that the repair loop has nothing to add to.
    pub answer: Option<CandidateId>,
    pub running: BTreeSet<CandidateId>,
    /// The passes that wait for a step, most urgent first.
    pub due: Vec<CandidateId>,
    pub is_stale: bool,
}

impl Exams {
    pub fn open(&self) -> usize {
        self.due.len() + self.running.len()
    }

    /// Something has happened that may change an assessment.
    pub fn outdate(&mut self) {
        self.is_stale = true;
    }

    /// It has a new verdict.
    pub fn forget(&mut self, id: CandidateId) {
        self.results.remove(&id);
        self.reviews.remove(&id);
        self.outdate();
    }

    pub fn smaller<'a>(&self, session: &'a Session, id: CandidateId) -> Option<&'a Candidate> {
        let smaller = session.candidate(*self.smaller.get(&id)?)?;
        (smaller.is(Outcome::Passes) || !smaller.rejected && smaller.verdict().is_none()).then_some(smaller)
    }

    pub fn field<'a>(&'a self, session: &'a Session) -> RankedPasses<'a> {
        let whole = session.passes().filter(|candidate| self.smaller(session, candidate.id).is_none());
        RankedPasses::new(
            session,
            whole.filter_map(|candidate| {
                Some(Pass {
                    candidate,
                    exam_results: self.results.get(&candidate.id)?,
                    review: self.reviews.get(&candidate.id),
                })
            }),
        )
    }
}
