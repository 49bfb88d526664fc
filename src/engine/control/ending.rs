//! How long the search goes on once a patch passes, in case another is better or behaves differently.

use super::Control;
use super::state::{ModelStatus, Phase};
use crate::config::Part;
use crate::engine::job::Mode;
use crate::repair;
use crate::session::{Candidate, Confidence, Stop, Way};

/// Seconds after the first pass: in the interface, and in `aprt fix` for a strong patch.
const IN_THE_INTERFACE: f64 = 60.0;
const FOR_A_STRONG_PATCH: f64 = 4.0;
/// For a weak one, as long again as it took to find, within these bounds.
const FOR_A_WEAK_PATCH: (f64, f64) = (15.0, 40.0);
/// For one with a fault of its own, such as a value from the test, or that may only take code out of action.
/// The bug is then often in the next suspect.
const FOR_A_FAULTY_PATCH: (f64, f64) = (60.0, 120.0);
/// Or until so many more have been tested, for a strong patch and for a weak one.
const FURTHER_TESTS: [usize; 2] = [48, 480];

impl Control {
    /// Ends the search if enough has been tested.
    pub(super) fn conclude(&mut self) {
        let session = &self.session;
        let is_found = session.best().filter(|_| self.job.mode == Mode::Fix).is_some_and(|best| {
            let further = self.limits.first_pass.map_or(0, |(_, tested)| session.tested().saturating_sub(tested));
            // Without a model, nothing is left but the diagnosis's lesser guesses.
            let is_brief =
                matches!(self.model.status, ModelStatus::Absent) || self.job.options.leaves_out(Part::Assessment);
            // A guess at a constant or a function that it uses would rank higher.
            let has_rival = || {
                let used = session.used_by(best);
                session.pending().filter_map(Candidate::suspect).any(|id| used.contains(&id))
            };
            best.origin.way == Way::User
                || self.exams.answer.is_some_and(|answer| session.fixes().any(|fix| fix.id == answer))
                || is_brief && best.warnings.is_empty() && !has_rival()
                || further >= FURTHER_TESTS[usize::from(!self.is_convincing(best))]
        });
        if is_found && self.is_all_assessed() {
            self.stop(Stop::Found);
        } else if session.tested() >= self.limits.budget {
            self.stop(Stop::Budget);
        }
    }

    /// A strong patch may still only make up for the function or the constant that it uses.
    fn is_convincing(&self, pass: &Candidate) -> bool {
        pass.confidence() == Some(Confidence::Strong) && self.session.used_by(pass).is_empty()
    }

    fn is_all_assessed(&self) -> bool {
        let is_awaited = self.session.pending().any(|own| own.origin.moved || self.testing.wanted.contains(&own.id));
        !is_awaited && self.session.fixes().all(|pass| pass.assessment.is_some())
    }

    /// Ends it if enough time has passed, and else says when that will be.
    pub(super) fn limit_search_after_pass(&mut self, now: f64) {
        self.limits.cutoff = None;
        let session = &self.session;
        let has_pass = session.fixes().any(|pass| !session.varies_a_rejected(pass));
        if !has_pass {
            self.limits.first_pass = None;
        }
        if !has_pass || !session.is_searching() || !matches!(self.failures.phase, Phase::Ready(_)) {
            return;
        }
        // The repair loop says itself when it is done, and a reply that is on its way is paid for.
        let is_asking = session.working == repair::ASKING
            || self.exams.answer.is_none() && session.fixes().any(Candidate::is_reasoned)
            || session.pending().any(|own| own.origin.way == Way::Loop);
        if session.loop_leads(self.job.method()) && is_asking {
            self.limits.first_pass = None;
            return;
        }
        let (since, _) = *self.limits.first_pass.get_or_insert((now, session.tested()));
        let is_strong = session.fixes().any(|pass| self.is_convincing(pass));
        let (seconds, why) = match self.job.mode {
            // The user has asked for more.
            Mode::Interactive if self.limits.is_prolonged => return,
            Mode::Interactive => (IN_THE_INTERFACE, Stop::TimeLimit),
            _ if self.job.in_lockstep() || !self.is_all_assessed() => return,
            _ if is_strong => (FOR_A_STRONG_PATCH, Stop::Found),
            _ => {
                let is_faulty = session.best().is_some_and(|best| best.faults() > 0 || best.is_hollow());
                let (least, most) = if is_faulty { FOR_A_FAULTY_PATCH } else { FOR_A_WEAK_PATCH };
                ((since - self.epoch).clamp(least, most), Stop::Found)
            }
        };
        self.limits.cutoff = Some(since + seconds).filter(|&cutoff| cutoff > now);
        if self.limits.cutoff.is_none() {
            self.stop(why);
        }
    }
}
