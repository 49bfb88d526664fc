//! Stops the search where it would need tests that cannot be isolated, and goes on if the user agrees.

use anyhow::Result;

use super::Control;
use super::state::Phase;
use crate::session::{Candidate, Event, Outcome, Outside, Stop};

impl Control {
    /// The tests that stand between the search and a verdict.
    fn needed_outside(&self) -> Option<Outside> {
        let Phase::Ready(goal) = &self.failures.phase else { return None };
        if !self.job.repairs() || self.job.allows_outside() {
            return None;
        }
        let session = &self.session;
        let unverified = session.unverified().filter(|own| own.warnings.is_empty());
        let outside = unverified.and_then(Candidate::unmet).or(goal.outside.as_ref())?;
        let has_own = session.pending().any(|candidate| session.is_users_own(candidate.id));
        // A pass may be from an earlier run, which had consent.
        let is_settled = session.best().is_some_and(|best| goal.outside.is_none() || session.is_users_own(best.id));
        (!has_own && !is_settled).then(|| outside.clone())
    }

    pub(super) fn ask_for_consent(&mut self) {
        if self.session.is_searching() && self.needed_outside().is_some() {
            self.stop(Stop::NeedsConsent);
        }
    }

    /// Before the search stops. Gives the reason as it should be told.
    pub(super) fn before_stopping(&mut self, why: Stop) -> Stop {
        let is_final =
            matches!(why, Stop::NeedsConsent | Stop::TimeLimit | Stop::Budget | Stop::TokenLimit | Stop::Exhausted);
        let unverified = self.session.unverified().filter(|_| self.session.best().is_none());
        let unmet = unverified.and_then(Candidate::unmet).cloned();
        match unmet.or_else(|| self.needed_outside()).filter(|_| is_final && !self.job.allows_outside()) {
            Some(outside) => {
                self.emit(Event::ConsentAsked { outside });
                Stop::NeedsConsent
            }
            None => why,
        }
    }

    pub(super) fn allow_outside(&mut self) -> Result<()> {
        if let Err(error) = self.job.consent.give(&self.job.project.root) {
            self.emit(Event::Warned { text: format!("your answer applies only to this session: {error:#}") });
        }
        // The diagnosis may mend more now, and its first try has left out the same tests.
        self.failures.phase = Phase::Unknown;
        self.retest_unverified();
        self.resume()
    }

    pub(super) fn retest_unverified(&mut self) {
        let unverified = self.session.candidates.iter().filter(|candidate| candidate.is(Outcome::Unverified));
        for candidate in Vec::from_iter(unverified.map(|candidate| candidate.id)) {
            self.emit(Event::Testing { candidate, stage: None });
            self.testing.wanted.insert(candidate);
        }
    }
}
