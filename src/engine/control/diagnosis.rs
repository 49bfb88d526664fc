//! Takes in what the diagnosis has found: its words, its patches, and where it says to look.

use std::sync::Arc;

use super::Control;
use super::state::Phase;
use crate::code::Patch;
use crate::config::Part;
use crate::diagnose::{self, Findings, Guess};
use crate::engine::triage::Proven;
use crate::session::token::words;
use crate::session::{Basis, Body, CandidateId, Diagnosis, Event, Kind, Origin, Proposal, Reason, Site, Stop, Way};
use crate::weights::findings::BREAKS_IT;
use crate::world::Goal;

impl Control {
    /// What the base patch mends is said first.
    pub(super) fn diagnosed(&mut self, found: Diagnosis) {
        let diagnosis = match &self.session.base_patch.mends {
            Some(mends) => mends.then(found),
            None => found,
        };
        if self.session.diagnosis.as_ref() != Some(&diagnosis) {
            self.emit(Event::Diagnosed { diagnosis });
        }
    }

    /// The candidate with this patch, which is new unless an earlier survey offered the same.
    fn offer(&mut self, way: Way, patch: Patch) -> CandidateId {
        let is_duplicate = |body: &Body| matches!(body, Body::Patch(own) if *own == patch);
        if let Some(duplicate) =
            self.session.candidates.position(|own| own.origin.way == way && is_duplicate(&own.body))
        {
            self.emit(Event::Testing { candidate: duplicate, stage: None });
            return duplicate;
        }
        let warning = match way {
            Way::TakeBack => Some("this reverts your change; it does not fix it"),
            Way::TestUpdate => Some("this changes what the tests expect; accept it only if you meant your change"),
            _ => None,
        };
        let id = self.session.candidates.next_key();
        let warnings = warning.into_iter().map(String::from).collect();
        self.emit(Event::Offered { id, patch, origin: Origin::new(way, None), warnings });
        id
    }

    pub(super) fn proven(&mut self, Proven { way, patch, verdict, basis }: Proven) {
        let candidate = self.offer(way, patch);
        let tree = self.session.tree.clone();
        self.emit(Event::Judged { candidate, verdict, basis: Basis { tree, patched: basis } });
    }

    /// Ends the search before it has begun.
    pub(super) fn settle(&mut self, goal: Arc<Goal>) {
        (self.failures.phase, self.failures.is_settled) = (Phase::Ready(goal), true);
        self.stop(if self.session.best().is_some() { Stop::Found } else { Stop::Diagnosed });
    }

    /// Takes in the words, the guilty suspects, and the patches that are worth testing.
    pub(super) fn follow(&mut self, Findings { diagnosis, guesses, offers, guilty, .. }: Findings) {
        let is_open =
            |known: &Diagnosis| known.kind.is_general() || self.session.base_patch.mends.as_ref() == Some(known);
        let is_open = self.session.diagnosis.as_ref().is_none_or(is_open);
        diagnosis
            .or_else(|| diagnose::general(self.session.targets()))
            .filter(|_| is_open)
            .into_iter()
            .for_each(|found| self.diagnosed(found));
        guilty.into_iter().for_each(|id| self.rescore(id, BREAKS_IT, Some(Reason::BreaksIt)));
        if !self.job.options.leaves_out(Part::Mutations) {
            guesses.into_iter().for_each(|guess| self.guess(guess));
        }
        offers.into_iter().for_each(|(way, patch)| _ = self.offer(way, patch));
    }

    pub(super) fn investigated(&mut self, goal: Arc<Goal>, mut findings: Findings) {
        let is_settled = findings.is_settled && self.job.repairs() && !self.failures.thorough;
        if is_settled || !self.job.repairs() {
            (findings.guesses, findings.offers) = Default::default();
        }
        let has_offers = !findings.offers.is_empty();
        self.follow(findings);
        if is_settled {
            return self.settle(goal);
        }
        match self.failures.nowhere.take() {
            Some(error) if !has_offers => {
                self.failures.phase = Phase::Resting;
                self.fail(&error);
            }
            _ => {
                self.failures.phase =
                    if self.failures.uses_the_copy { Phase::Ready(goal) } else { Phase::CopyUnchecked(goal) }
            }
        }
    }

    fn guess(&mut self, Guess { suspect, range, text, prior, way, diagnosis }: Guess) {
        let site = Site { suspect, parent: None };
        let origin = Origin::new(way, None);
        if let (Ok(id), Some(diagnosis)) =
            (self.propose(Proposal { site, range, tokens: words(&text), origin, prior }), diagnosis)
        {
            self.failures.if_it_passes.insert(id, diagnosis);
        }
    }

    /// A patch that fixes tests shows what kind of fault it was.
    pub(super) fn learn_from(&mut self, candidate: CandidateId) {
        let session = &self.session;
        let is_plain =
            |known: &Diagnosis| known.kind.is_general() || matches!(known.kind, Kind::WrongData | Kind::Several);
        let of_data = || {
            let own = session.best().filter(|best| best.id == candidate)?;
            self.failures
                .if_it_passes
                .get(&candidate)
                .cloned()
                .or_else(|| diagnose::of_data(&session.suspects[own.suspect()?]))
        };
        let found = match &session.diagnosis {
            Some(known) if is_plain(known) => diagnose::several(session).or_else(of_data),
            Some(known) if matches!(known.kind, Kind::Uncommitted | Kind::Regression) => {
                diagnose::several(session).filter(|_| session.best().is_some())
            }
            _ => None,
        };
        found.into_iter().for_each(|found| self.diagnosed(found));
    }
}
