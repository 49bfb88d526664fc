//! Which candidates are screened together, and what becomes of those that need a build of their own.

use super::state::Turn;
use std::collections::{BTreeMap, BTreeSet};

use super::Control;
use super::state::Judgement;
use super::state::Phase;
use crate::assess::{Screened, Screening};
use crate::config::Part;
use crate::session::{Basis, Candidate, CandidateId, Event, FailureKind, SuspectId, TreeId, Way};

/// A batch's tests should take about this many seconds, since its builds take a few as well.
const SECONDS: f64 = 6.0;
/// Until one has shown how long a variant takes.
const FIRST: usize = 64;
/// With fewer, a schema's own runs cost more than it saves.
pub(super) const FEWEST: usize = 4;
const MOST: usize = 160;
/// So many batches may wait for each tester, since a step of a slow model takes as long; but no more candidates than this.
const QUEUED: (usize, usize) = (10, 640);

impl Control {
    fn is_switchable(&self, suspect: SuspectId) -> bool {
        self.session.suspects[suspect].code.is_switchable()
            && !self.batches.unswitchable.contains(&suspect)
            && !self.job.in_lockstep()
            && !matches!(&self.failures.phase, Phase::Ready(goal) if goal.outside.is_some())
            && !self.job.options.leaves_out(Part::Schemata)
            && self.session.targets().first().is_some_and(|target| target.kind != FailureKind::Unbuilt)
    }

    pub(super) fn fits_a_batch(&self, candidate: &Candidate) -> bool {
        !self.batches.apart.contains_key(&candidate.id) && candidate.suspect().is_some_and(|id| self.is_switchable(id))
    }

    pub(super) fn batch_size(&self) -> usize {
        self.batches.seconds_each.map_or(FIRST, |each| ((SECONDS / each) as usize).clamp(4 * FEWEST, MOST))
    }

    /// How many of the candidates that wait need not hold up the model.
    pub(super) fn cheap_backlog(&self) -> usize {
        let last = self.session.pending().filter(|it| self.batches.apart.get(&it.id) == Some(&Turn::Last)).count();
        last + self.batched().min(self.capacity())
    }

    fn batched(&self) -> usize {
        self.session.pending().filter(|candidate| self.fits_a_batch(candidate)).count()
    }

    fn capacity(&self) -> usize {
        (QUEUED.0 * self.batch_size()).min(QUEUED.1) * self.job.options.jobs()
    }

    /// See `EngineHandle::room`.
    pub fn room(&self) -> (usize, Vec<SuspectId>) {
        let left = self.limits.budget.saturating_sub(self.session.tested() + self.session.pending().count());
        let suspects = self.session.suspects.keys().filter(|&id| self.is_switchable(id)).collect();
        (self.capacity().saturating_sub(self.batched()).min(left), suspects)
    }

    pub(super) fn screened(&mut self, tree: TreeId, batch: &[CandidateId], screened: Screened) {
        let Screened { fates, unswitchable, seconds } = screened;
        if seconds > 0.0 {
            self.batches.seconds_each = Some(seconds / fates.len().max(1) as f64);
        }
        let suspects = self.session.suspects.iter_enumerated();
        let deaf = BTreeSet::from_iter(suspects.filter(|(_, it)| unswitchable.contains(&it.code)).map(|(id, _)| id));
        let mut fates = BTreeMap::from_iter(fates);
        let mut digests = BTreeMap::new();
        for &candidate in batch {
            let turn = match fates.remove(&candidate) {
                Some(Screening::Judged(verdict)) => {
                    let patch = self.session.whole_patch(candidate);
                    let patched =
                        digests.entry(patch.paths().join("\n")).or_insert_with(|| self.job.project.basis(&patch));
                    let basis = Basis { tree: Some(tree.clone()), patched: patched.clone() };
                    self.record(Judgement { candidate, verdict: *verdict, basis });
                    continue;
                }
                Some(Screening::Survives) => Some(Turn::First),
                Some(Screening::Doubtful) => Some(Turn::Last),
                Some(Screening::Apart) => Some(turn_of(&self.session.candidates[candidate])),
                None => None,
            };
            self.batches.apart.extend(turn.map(|turn| (candidate, turn)));
            self.emit(Event::Testing { candidate, stage: None });
        }
        let stranded = self.session.pending().filter(|it| it.suspect().is_some_and(|id| deaf.contains(&id)));
        stranded.for_each(|candidate| _ = self.batches.apart.insert(candidate.id, turn_of(candidate)));
        self.batches.unswitchable.extend(deaf);
    }
}

/// A mutation that the model has not weighed was proposed only because it seemed to cost nothing.
fn turn_of(candidate: &Candidate) -> Turn {
    if candidate.origin.way == Way::Mutations && candidate.origin.exchange.is_none() { Turn::Last } else { Turn::Usual }
}
