//! Which candidates are screened together, and what becomes of those that need a build of their own.

use std::collections::{BTreeMap, BTreeSet};

use super::findings::Judgement;
use super::{Control, Phase};
use crate::assess::{Fate, Screened};
use crate::config::Part;
use crate::session::{Basis, Candidate, CandidateId, Event, FailureKind, SuspectId, TreeId, Way};
use crate::weights::priors::SET_ASIDE;

/// A batch's tests should take about this many seconds, since its builds take a few as well.
const SECONDS: f64 = 6.0;
/// Until one has shown how long a variant takes.
const FIRST: usize = 64;
/// With fewer, a schema's own runs cost more than it saves.
pub(super) const FEWEST: usize = 4;
const MOST: usize = 160;
/// So many batches may wait for each tester, since a step of a slow model takes as long; but no more candidates than this.
const QUEUED: (usize, usize) = (10, 640);

#[derive(Clone, Copy, PartialEq)]
enum Turn {
    First,
    Usual,
    /// When little else is left.
    Last,
}

/// Of the session's tree.
#[derive(Default)]
pub(super) struct Batches {
    apart: BTreeMap<CandidateId, Turn>,
    unswitchable: BTreeSet<SuspectId>,
    seconds_each: Option<f64>,
    /// The highest prior with which the model has proposed a candidate again.
    seconded: BTreeMap<CandidateId, f32>,
}

impl Batches {
    /// A candidate's prior, as it counts in the queue.
    pub fn urgency(&self, candidate: &Candidate) -> f32 {
        let prior = self.seconded.get(&candidate.id).map_or(candidate.prior, |again| again.max(candidate.prior));
        match self.apart.get(&candidate.id) {
            Some(Turn::First) => prior * 1e9,
            Some(Turn::Last) => prior * SET_ASIDE,
            _ => prior,
        }
    }

    /// For one that is proposed again, with more to speak for it.
    pub fn bring_back(&mut self, id: CandidateId, prior: f32) {
        self.seconded.entry(id).and_modify(|most| *most = most.max(prior)).or_insert(prior);
        self.apart.get_mut(&id).filter(|turn| **turn == Turn::Last).into_iter().for_each(|turn| *turn = Turn::Usual);
    }
}

impl Control {
    fn is_switchable(&self, suspect: SuspectId) -> bool {
        self.session.suspects[suspect].code.is_switchable()
            && !self.batches.unswitchable.contains(&suspect)
            && !self.job.in_lockstep()
            && !matches!(&self.phase, Phase::Ready(goal) if goal.outside.is_some())
            && !self.job.options.without.contains(&Part::Schemata)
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

    /// See `Desk::room`.
    pub fn room(&self) -> (usize, Vec<SuspectId>) {
        let left = self.budget.saturating_sub(self.session.tested() + self.session.pending().count());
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
        let (mut fates, mut digests) = (BTreeMap::from_iter(fates), BTreeMap::new());
        for &candidate in batch {
            let turn = match fates.remove(&candidate) {
                Some(Fate::Judged(verdict)) => {
                    let patch = self.session.whole_patch(candidate);
                    let patched =
                        digests.entry(patch.paths().join("\n")).or_insert_with(|| self.job.project.basis(&patch));
                    let basis = Basis { tree: Some(tree.clone()), patched: patched.clone() };
                    self.record(Judgement { candidate, verdict: *verdict, basis });
                    continue;
                }
                Some(Fate::Survives) => Some(Turn::First),
                Some(Fate::Doubtful) => Some(Turn::Last),
                Some(Fate::Apart) => Some(turn_of(&self.session.candidates[candidate])),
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

/// A slip that the model has not weighed was proposed only because it seemed to cost nothing.
fn turn_of(candidate: &Candidate) -> Turn {
    if candidate.origin.way == Way::Slips && candidate.origin.exchange.is_none() { Turn::Last } else { Turn::Usual }
}
