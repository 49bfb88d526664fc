//! The order of the patches that pass.

use super::{Candidate, Confidence, Outcome, Session, Way};
use crate::weights::ranking;

impl Session {
    pub fn best(&self) -> Option<&Candidate> {
        self.passing().first().copied()
    }

    /// Every patch that passes and is meant as a fix, in no order.
    pub fn fixes(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates
            .iter()
            .filter(|candidate| candidate.is(Outcome::Passes) && !candidate.origin.way.needs_consent())
    }

    /// The same, strongest first, and without those that have been trimmed.
    pub fn passing(&self) -> Vec<&Candidate> {
        let is_trimmed = |candidate: &Candidate| {
            let smaller = candidate.assessment.as_ref().and_then(|assessment| self.candidate(assessment.trimmed_to?));
            smaller.is_some_and(|smaller| smaller.is(Outcome::Passes))
        };
        let rank = |candidate: &Candidate| {
            (
                (
                    !candidate.is_reasoned() || self.is_superseded(candidate),
                    candidate.confidence() != Some(Confidence::Strong),
                ),
                self.cost(candidate, candidate.faults(), candidate.is_hollow()),
            )
        };
        let mut ranked: Vec<_> = self.fixes().filter(|fix| !is_trimmed(fix)).map(|fix| (rank(fix), fix)).collect();
        ranked.sort_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        ranked.into_iter().map(|(_, candidate)| candidate).collect()
    }

    /// The best pass of each group that behaves alike, best first.
    pub fn distinct(&self) -> Vec<&Candidate> {
        let (mut passing, mut seen) = (self.passing(), std::collections::BTreeSet::new());
        passing.retain(|pass| seen.insert(pass.assessment.as_ref().map_or(pass.id, |assessment| assessment.group)));
        passing
    }

    /// The model has heard more since, and given another answer that passes.
    fn is_superseded(&self, candidate: &Candidate) -> bool {
        self.fixes().any(|other| other.id > candidate.id && other.is_reasoned())
    }

    /// Lower for a pass with fewer faults, and then for one that is small and reads naturally.
    pub fn cost(&self, candidate: &Candidate, faults: usize, is_hollow: bool) -> f32 {
        let is_answer = candidate.origin.way == Way::Loop && !self.is_superseded(candidate);
        let unreasoned = if is_answer { 0.0 } else { ranking::UNREASONED };
        // Until the model has weighed a patch, it ranks as one that reads no better than the bug.
        unreasoned
            + ranking::FAULT * faults as f32
            + if is_hollow { ranking::HOLLOW } else { 0.0 }
            + if candidate.origin.way == Way::Values { ranking::FITTED_VALUE } else { 0.0 }
            + (1.0 + self.patch(candidate.id).size() as f32).ln()
            - ranking::NATURALNESS * candidate.gain.unwrap_or(0.0)
            - ranking::PRIOR * candidate.prior.clamp(1e-6, 1.0).ln()
    }
}
