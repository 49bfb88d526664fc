//! The order of the patches that pass.

use super::{Candidate, Confidence, Outcome, Session, SuspectId, Way};
use crate::code::{identifiers, in_word, words};
use crate::weights::ranking;

impl Session {
    pub fn best(&self) -> Option<&Candidate> {
        self.passing().first().copied()
    }

    /// Every patch that passes and is meant as a fix, in no order.
    pub fn passes(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates
            .iter()
            .filter(|candidate| candidate.is(Outcome::Passes) && !candidate.origin.way.needs_consent())
    }

    /// Those that are not refuted.
    pub fn fixes(&self) -> impl Iterator<Item = &Candidate> {
        self.passes().filter(|pass| !pass.is_refuted())
    }

    pub fn refuted(&self) -> impl Iterator<Item = &Candidate> {
        self.passes().filter(|pass| pass.is_refuted())
    }

    /// The fixes, strongest first, and without those that have been trimmed.
    pub fn passing(&self) -> Vec<&Candidate> {
        let is_trimmed = |candidate: &Candidate| {
            let smaller = candidate.assessment.as_ref().and_then(|assessment| self.candidate(assessment.trimmed_to?));
            smaller.is_some_and(|smaller| smaller.is(Outcome::Passes))
        };
        let rank = |candidate: &Candidate| {
            (
                (
                    self.varies_a_rejected(candidate),
                    !candidate.is_reasoned() || self.is_superseded(candidate),
                    self.goes_round(candidate),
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
        let mut passing = self.passing();
        let mut seen = std::collections::BTreeSet::new();
        passing.retain(|pass| seen.insert(pass.assessment.as_ref().map_or(pass.id, |assessment| assessment.group)));
        passing
    }

    /// The model has heard more since, and given another answer that passes.
    fn is_superseded(&self, candidate: &Candidate) -> bool {
        self.fixes().any(|other| other.id > candidate.id && other.is_reasoned())
    }

    /// Whether it differs from a rejected patch only in a number that the patch brought in.
    pub fn varies_a_rejected(&self, candidate: &Candidate) -> bool {
        // An answer rules out one number in favour of another.
        let is_guess = candidate.origin.way != Way::User && !candidate.is_reasoned() && self.answers.is_empty();
        let Some(draft) = candidate.draft().filter(|_| is_guess) else { return false };
        let is_like = |other: &str| without_numbers(other).eq(without_numbers(&draft.text));
        let mut rejected = self.rejected.iter().filter_map(|&id| self.candidates[id].draft());
        rejected.any(|other| other.site.suspect == draft.site.suspect && is_like(&other.text))
            && !is_like(self.text(draft.site))
    }

    /// The other suspects that are called, or read as data, on the lines which a candidate changes.
    pub fn used_by(&self, candidate: &Candidate) -> Vec<SuspectId> {
        let Some(draft) = candidate.draft() else { return Vec::new() };
        let kept = std::collections::HashSet::<&str>::from_iter(draft.text.lines());
        let changed = self.text(draft.site).lines().filter(|old| !kept.contains(old));
        let changed = Vec::from_iter(changed).join("\n");
        let is_called = |name: &str| {
            let mut calls = changed.match_indices(name).filter(|(at, _)| changed[at + name.len()..].starts_with('('));
            calls.any(|(at, _)| !changed[..at].ends_with(in_word))
        };
        let is_read = |definition: &str| {
            let name = definition.split_once(['=', ':']).and_then(|(declared, _)| identifiers(declared).last());
            name.is_some_and(|name| identifiers(&changed).any(|used| used == name))
        };
        let is_used = |&id: &SuspectId| {
            let suspect = &self.suspects[id];
            match suspect.reader() {
                Some(_) => suspect.code.text.lines().any(is_read),
                None => is_called(suspect.code.short_label()),
            }
        };
        self.suspects.keys().filter(|&id| id != draft.site.suspect).filter(is_used).collect()
    }

    /// It changes a use of a function or a constant, though the tests also pass with as sound a change to that itself.
    fn goes_round(&self, candidate: &Candidate) -> bool {
        let is_sound = |other: &&Candidate| {
            other.faults() <= candidate.faults() && !other.is_hollow() && !other.origin.way.is_fitted()
        };
        let mut elsewhere = self
            .fixes()
            .filter(is_sound)
            .filter_map(Candidate::suspect)
            .filter(|&id| Some(id) != candidate.suspect())
            .peekable();
        let used = if elsewhere.peek().is_some() { self.used_by(candidate) } else { Vec::new() };
        elsewhere.any(|id| used.contains(&id))
    }

    /// Lower for a pass with fewer faults, and then for one that is small and reads naturally.
    pub fn cost(&self, candidate: &Candidate, faults: usize, is_hollow: bool) -> f32 {
        let is_answer = candidate.origin.way == Way::Loop && !self.is_superseded(candidate);
        let unreasoned = if is_answer { 0.0 } else { ranking::UNREASONED };
        // Until the model has weighed a patch, it ranks as one that reads no better than the bug.
        unreasoned
            + ranking::FAULT * (faults + usize::from(self.varies_a_rejected(candidate))) as f32
            + if self.goes_round(candidate) { ranking::GOES_ROUND } else { 0.0 }
            - if candidate.restores_lines() { ranking::RESTORED } else { 0.0 }
            + if is_hollow { ranking::HOLLOW } else { 0.0 }
            + (1.0 + self.patch(candidate.id).size() as f32).ln()
            - ranking::NATURALNESS * candidate.gain.unwrap_or(0.0)
            - ranking::PRIOR * candidate.prior.clamp(1e-6, 1.0).ln()
    }
}

fn without_numbers(text: &str) -> impl Iterator<Item = &str> {
    words(text).map(|word| if word.starts_with(|c: char| c.is_ascii_digit()) { "0" } else { word })
}
