//! Searches from a preview's one red test, on the preview's tester, while the first run of a slow suite goes on.
//!
//! Nothing passes here. A candidate that passes its own tests waits for the suite, and the search waits with it.

use std::sync::Arc;

use super::state::{Early, EarlyStage, Phase, Turn};
use super::{Control, Order};
use crate::diagnose::Findings;
use crate::engine::survey::Survey;
use crate::engine::test_job::{TestJob, TestJobResult};
use crate::session::{Candidate, CandidateId, Event, Outcome, Session, Stage};
use crate::world::Goal;

impl Control {
    fn waiting_for_the_suite(&self) -> impl Iterator<Item = &Candidate> {
        self.session.pending().filter(|candidate| candidate.awaits_the_suite())
    }

    /// The search has begun early, and has nothing more to do before the suite ends.
    pub(super) fn waits_for_the_suite(&self) -> bool {
        let is_over = |early: &Early| early.stage != EarlyStage::Searching;
        self.failures
            .early
            .as_ref()
            .is_some_and(|early| is_over(early) || self.waiting_for_the_suite().next().is_some())
    }

    pub(super) fn searches_early(&self) -> bool {
        self.failures.early.is_some() && matches!(self.failures.phase, Phase::Surveying) && !self.waits_for_the_suite()
    }

    pub(super) fn order_early(&mut self) -> Option<Order> {
        let (tester, tree) = (self.preview_tester(), self.session.tree.clone()?);
        let is_free = !self.testing.busy.contains_key(&tester) && self.session.accepted.is_none();
        let early = self.failures.early.as_ref().filter(|_| is_free)?;
        let goal = early.goal.clone();
        let test_job = match early.stage {
            EarlyStage::Undiagnosed => {
                self.failures.early.as_mut()?.stage = EarlyStage::Diagnosing;
                self.investigation(tree, goal)
            }
            _ if self.searches_early() => self.next_test_job(tree, goal)?,
            _ => return None,
        };
        self.testing.busy.insert(tester, self.clock.now());
        Some(Order::Test(tester, TestJob::Early(Box::new(test_job))))
    }

    pub(super) fn found_early(&mut self, job_result: TestJobResult, spent: f64) {
        let is_current = self.failures.early.is_some();
        match job_result {
            TestJobResult::Investigated { findings, .. } if is_current => {
                // Whether the code is blameless, or the tests cannot be isolated, only the whole suite can say.
                let findings = findings.ok().filter(|findings| !findings.is_settled);
                let stage = if findings.is_some() { EarlyStage::Searching } else { EarlyStage::Over };
                self.failures.early.iter_mut().for_each(|early| early.stage = stage);
                findings.into_iter().for_each(|findings| self.follow(Findings { offers: Vec::new(), ..findings }));
            }
            TestJobResult::Investigated { .. } => {}
            TestJobResult::Judged { candidate, .. } if !is_current => {
                self.emit(Event::Testing { candidate, stage: None })
            }
            TestJobResult::Judged { candidate, verdict: Ok((verdict, _)), .. }
                if verdict.outcome == Outcome::Passes =>
            {
                self.emit(Event::Testing { candidate, stage: Some(Stage::Suite) });
                self.model.interrupt = true;
            }
            TestJobResult::Screened { tree, batch, .. } if !is_current => {
                self.screened(tree, &batch, Default::default())
            }
            job_result => self.take_in(job_result, spent),
        }
    }

    /// Puts what waits for the suite back into the queue, and with it every verdict that the survey does not bear out.
    pub(super) fn end_early_search(&mut self, survey: Option<&Survey>) {
        let Some(early) = self.failures.early.take() else { return };
        let ids = |goal: &Goal| Vec::from_iter(goal.targets.iter().map(|test| test.id.clone()));
        let holds = survey.is_some_and(|Survey { triage, goal, .. }| {
            let is_plain = triage.base_patch.patch.changes.is_empty() && goal.selectable && goal.outside.is_none();
            is_plain && ids(&early.goal) == ids(goal)
        });
        for candidate in Vec::from_iter(self.waiting_for_the_suite().map(|candidate| candidate.id)) {
            self.batches.apart.insert(candidate, Turn::First);
            self.emit(Event::Testing { candidate, stage: None });
        }
        // The user's own patches have been kept in isolation, which they may not work in.
        self.requeue_judged(|session, id| !holds || session.is_users_own(id));
        // The repair loop goes on with its conversation. The other methods start from the new ranking.
        self.failures.keeps_search =
            holds && early.stage != EarlyStage::Over && self.session.loop_leads(self.job.method());
        self.model.idle = None;
    }

    pub(super) fn requeue_judged(&mut self, is_due: impl Fn(&Session, CandidateId) -> bool) {
        let judged = self.session.candidates.iter().filter(|own| !own.rejected && own.verdict().is_some());
        for candidate in Vec::from_iter(judged.map(|own| own.id).filter(|&id| is_due(&self.session, id))) {
            self.emit(Event::Testing { candidate, stage: None });
        }
    }

    pub(super) fn begin_early_search(&mut self, goal: Goal) {
        if self.job.repairs() && self.job.patch.is_none() && goal.selectable {
            self.failures.early = Some(Early { goal: Arc::new(goal), stage: EarlyStage::Undiagnosed });
        }
    }
}
