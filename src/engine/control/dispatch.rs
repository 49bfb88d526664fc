//! Decides what the testers and the model do next, and keeps the time limit and the budget.

use std::sync::Arc;

use super::batches::FEWEST;
use super::state::Asked;
use super::state::{Activity, ModelStatus, Phase, TesterId};
use super::{Control, Order};
use crate::assess::Reach;
use crate::engine::command::Task;
use crate::engine::memory;
use crate::engine::test_job::TestJob;
use crate::session::{Candidate, CandidateId, Event, Mark, Stage, Status, Stop, TreeId, Way};
use crate::weights::sites::LEAST_SCORE;
use crate::world::Goal;

/// Past this many untested candidates for each tester, the cores are better spent on testing.
const BACKLOG: usize = 24;
/// The tester that makes the first run. It keeps what a runner learns from the whole suite, such as which binary has which test.
const BASELINE_TESTER: TesterId = TesterId(0);

impl Control {
    pub fn orders(&mut self) -> Vec<Order> {
        let mut orders = Vec::new();
        if !self.closed {
            if !self.is_thinking() {
                self.catch_up();
            }
            if !matches!(self.failures.phase, Phase::Surveying | Phase::Surveyed(_)) {
                self.end_early_search(None);
            }
            self.reassess();
            self.finish_accepting();
            self.ask_for_consent();
            self.keep_time();
            for tester in (0..self.job.options.jobs()).map(TesterId) {
                orders.extend(self.assign_test_job(tester).map(|test_job| Order::Test(tester, test_job)));
            }
            orders.extend(self.order_preview().or_else(|| self.order_early()));
            orders.extend(self.assign_model_task().map(Order::Think));
        }
        std::mem::take(&mut self.model.interrupt).then_some(Order::Interrupt).into_iter().chain(orders).collect()
    }

    /// The clock runs only while the failures are known and the model is loaded.
    fn keep_time(&mut self) {
        let now = self.clock.now();
        self.limit_search_after_pass(now);
        if !self.session.is_searching() {
            (self.limits.deadline, self.limits.time_left) = (None, None);
            return;
        }
        if !matches!(self.failures.phase, Phase::Ready(_)) || matches!(self.model.status, ModelStatus::Loading) {
            self.limits.time_left =
                self.limits.deadline.take().map(|deadline| deadline - now).or(self.limits.time_left);
            return;
        }
        let left = self.limits.time_left.take().unwrap_or(self.job.options.time_limit());
        self.limits.deadline.get_or_insert(now + left);
        if self.limits.deadline.take_if(|deadline| *deadline <= now).is_some() {
            self.stop(Stop::TimeLimit);
        }
    }

    fn assign_test_job(&mut self, tester: TesterId) -> Option<TestJob> {
        if self.testing.busy.contains_key(&tester) || self.session.accepted.is_some() {
            return None;
        }
        let tree = self.session.tree.clone()?;
        let test_job = match &self.failures.phase {
            Phase::Unknown if tester == BASELINE_TESTER => {
                self.failures.phase = Phase::Surveying;
                TestJob::Survey {
                    tree,
                    thorough: self.failures.thorough,
                    guesses: self.session.baseline.is_none(),
                    is_fresh: self.job.is_fresh,
                }
            }
            Phase::Undiagnosed(goal) if tester == BASELINE_TESTER => {
                let goal = goal.clone();
                self.failures.phase = Phase::Diagnosing(goal.clone());
                self.investigation(tree, goal)
            }
            Phase::CopyUnchecked(goal) if tester == BASELINE_TESTER => {
                self.failures.phase = Phase::CheckingCopy(goal.clone());
                let suspects = self.session.suspects.iter().filter(|suspect| suspect.mark != Mark::Dismissed);
                let suspects = suspects.map(|suspect| suspect.code.clone()).collect();
                TestJob::CheckCopy { tree, suspects, log: self.session.baseline.as_ref()?.log.clone() }
            }
            Phase::Ready(goal) => self.next_test_job(tree, goal.clone())?,
            _ => return None,
        };
        self.testing.busy.insert(tester, self.clock.now());
        let base_patch = self.session.base_patch.patch.clone();
        let is_plain = base_patch.changes.is_empty() || matches!(test_job, TestJob::Survey { .. });
        Some(if is_plain { test_job } else { TestJob::Rebased { base_patch, test_job: Box::new(test_job) } })
    }

    pub(super) fn investigation(&self, tree: TreeId, goal: Arc<Goal>) -> TestJob {
        let suspects = self.session.ranked_suspects().into_iter().map(|id| (id, self.session.suspects[id].clone()));
        let suspects = suspects.filter(|(_, suspect)| suspect.mark != Mark::Dismissed).collect();
        TestJob::Investigate { tree, goal, failures: self.session.targets().into(), suspects }
    }

    pub(super) fn next_test_job(&mut self, tree: TreeId, goal: Arc<Goal>) -> Option<TestJob> {
        let urgent = self.urgent_candidate();
        if let Some(run) = urgent.is_none().then(|| self.before_candidates(&tree, &goal)).flatten() {
            return Some(run);
        }
        let batch = urgent.map_or_else(|| self.next_candidates(), |urgent| vec![urgent]);
        for &candidate in &batch {
            self.emit(Event::Testing { candidate, stage: Some(Stage::Targets) });
        }
        match batch[..] {
            [] => None,
            [candidate] => {
                let reach = if self.session.is_users_own(candidate) { Reach::Outside } else { self.job.reach() };
                Some(TestJob::Judge { tree, candidate, patch: self.session.patch(candidate), reach, goal })
            }
            _ => {
                let candidates = batch.iter().map(|&id| (id, self.session.patch(id))).collect();
                Some(TestJob::Screen { tree, candidates, goal, failures: self.session.targets().into() })
            }
        }
    }

    fn before_candidates(&mut self, tree: &TreeId, goal: &Arc<Goal>) -> Option<TestJob> {
        let examine = |(candidate, examination)| TestJob::Examine {
            tree: tree.clone(),
            candidate,
            examination: Box::new(examination),
            goal: goal.clone(),
        };
        self.next_recording(tree, goal).or_else(|| self.next_exam().map(examine)).or_else(|| self.next_run())
    }

    fn queued(&self) -> impl Iterator<Item = &Candidate> {
        self.session.pending().filter(|candidate| candidate.status == Status::Queued)
    }

    /// One that the user waits for, whether or not the search is running.
    fn urgent_candidate(&self) -> Option<CandidateId> {
        let is_urgent = |candidate: &&Candidate| {
            matches!(candidate.origin.way, Way::User | Way::Loop)
                || candidate.retesting
                || self.testing.wanted.contains(&candidate.id)
        };
        let accepting = self.queued().find(|candidate| self.acceptance.candidate == Some(candidate.id));
        accepting.or_else(|| self.queued().find(is_urgent)).map(|candidate| candidate.id)
    }

    fn next_run(&mut self) -> Option<TestJob> {
        let mut tickets = self.tickets.open.iter_mut().filter(|_| self.session.is_searching());
        let (&ticket, asked) = tickets.find(|(_, asked)| matches!(asked, Asked::Waiting(_)))?;
        let Asked::Waiting(run) = std::mem::replace(asked, Asked::Running) else { return None };
        Some(TestJob::Run { ticket, run: run.into() })
    }

    /// First the edits that fixed a test and are tried on another version of the code, and then the most promising, with the next best that can share its build.
    fn next_candidates(&self) -> Vec<CandidateId> {
        let session = &self.session;
        let started = session.candidates.iter().filter(|candidate| candidate.status != Status::Queued).count();
        if !session.is_searching() || started >= self.limits.budget {
            return Vec::new();
        }
        let score = |candidate: &Candidate| candidate.suspect().map_or(1.0, |id| session.suspects[id].score);
        let promise = |candidate: &Candidate| match candidate.origin.way {
            Way::TakeBack => 0.0,
            _ if session.varies_a_rejected(candidate) => 0.0,
            _ => self.batches.urgency(candidate) * score(candidate).max(LEAST_SCORE),
        };
        let next = match self.queued().find(|candidate| candidate.origin.moved) {
            Some(moved) => Some(moved),
            None if self.job.in_lockstep() => self.queued().next(),
            None => self.queued().min_by(|a, b| promise(b).total_cmp(&promise(a))),
        };
        let is_batched = next.is_some_and(|next| !next.origin.moved && self.fits_a_batch(next));
        let mut batch = Vec::from_iter(self.queued().filter(|candidate| is_batched && self.fits_a_batch(candidate)));
        batch.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
        batch.truncate(self.batch_size().min(self.limits.budget - started));
        if batch.len() < FEWEST { Vec::from_iter(next) } else { batch }.iter().map(|candidate| candidate.id).collect()
    }

    pub(super) fn activity(&self) -> Activity {
        let open = self.tickets.open.values().filter(|asked| !matches!(asked, Asked::Done(_))).count();
        Activity {
            steered: self.session.steered,
            pending: self.session.pending().count()
                + open
                + self.recordings.wanted.len()
                + self.recordings.running.len()
                + self.exams.open(),
            tested: self.session.tested(),
        }
    }

    fn assign_model_task(&mut self) -> Option<Task> {
        match self.model.status {
            ModelStatus::Absent if matches!(self.failures.phase, Phase::Ready(_)) && self.activity().pending == 0 => {
                self.stop(Stop::Exhausted)
            }
            ModelStatus::Idle => match self.next_task() {
                Some(task) => {
                    self.model.status = ModelStatus::Busy { since: self.clock.now(), task, before: self.activity() };
                    return Some(task);
                }
                None if matches!(self.failures.phase, Phase::Surveying) => {}
                None if !self.session.working.is_empty() => self.emit(Event::Working { on: String::new() }),
                None => {}
            },
            _ => {}
        }
        None
    }

    fn next_task(&mut self) -> Option<Task> {
        if !self.model.requests.is_empty() && self.session.baseline.is_some() {
            return Some(Task::Serve);
        }
        let is_ready = matches!(self.failures.phase, Phase::Ready(_)) || self.searches_early();
        if !is_ready || !self.session.is_searching() {
            return None;
        }
        // What earlier runs left would change the prompts of a run that is to be repeatable.
        if !std::mem::replace(&mut self.model.recalled, true) && !self.job.in_lockstep() {
            memory::recall(&self.session, &self.job).into_iter().for_each(|event| self.emit(event));
        }
        let activity = self.activity();
        let waiting = self.session.pending().count();
        let is_spent = self.session.served_tokens() >= self.limits.token_budget;
        if is_spent || activity.tested + waiting >= self.limits.budget {
            if waiting == 0 {
                self.stop(if is_spent { Stop::TokenLimit } else { Stop::Budget });
            }
            return None;
        }
        let backlog = if self.job.in_lockstep() { 0 } else { BACKLOG * self.job.options.jobs() + self.cheap_backlog() };
        let has_room = activity.pending == 0 || activity.pending <= backlog && self.model.idle != Some(activity);
        has_room.then(|| Task::Search { afresh: !std::mem::replace(&mut self.model.search_is_current, true) })
    }
}
