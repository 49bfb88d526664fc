//! Takes in what the testers have found. What is about an earlier tree is dropped here.

use super::state::Judgement;
use std::sync::Arc;

use super::state::Asked;
use super::state::{Phase, TesterId};
use super::{Control, MOST_VOIDED, suspects};
use crate::config::Method;
use crate::engine::survey::Survey;
use crate::engine::test_job::TestJobResult;
use crate::engine::triage::Triage;
use crate::error::refuse;
use crate::session::{Baseline, Basis, CandidateId, Event, Kind, Outcome, Reason, RecordingKey, Stop, TreeId, Verdict};
use crate::trace::Recording;
use crate::weights::findings::{CALL_PATCHED, PATCH_HELPS};
use crate::world::{RunError, RunResult};
use crate::{diagnose, record, repair};

impl Control {
    pub(super) fn found(&mut self, tester: TesterId, job_result: TestJobResult) {
        let since = self.testing.busy.remove(&tester);
        if self.closed {
            return;
        }
        let spent = since.map_or(0.0, |since| self.clock.now() - since);
        self.emit(Event::Spent { model: 0.0, tests: spent });
        self.take_in(job_result, spent);
    }

    pub(super) fn take_in(&mut self, job_result: TestJobResult, spent: f64) {
        match job_result {
            TestJobResult::Early(job_result) => self.found_early(*job_result, spent),
            TestJobResult::Surveyed { tree, survey } if matches!(self.failures.phase, Phase::Surveying) => {
                self.failures.phase = Phase::Unknown;
                if !self.session.working.is_empty() {
                    self.emit(Event::Working { on: String::new() });
                }
                if let (Err(RunError::Failed(error)), true) = (&survey, self.job.diagnoses()) {
                    let missing = diagnose::of_build_tool(&error.to_string());
                    missing.into_iter().for_each(|diagnosis| self.emit(Event::Diagnosed { diagnosis }));
                }
                if let Some(survey) = self.current(&tree, survey) {
                    self.failures.phase = Phase::Surveyed(survey);
                }
            }
            TestJobResult::Investigated { tree, findings } if let Phase::Diagnosing(goal) = &self.failures.phase => {
                let goal = goal.clone();
                self.failures.phase = Phase::Undiagnosed(goal.clone());
                if let Some(findings) = self.current(&tree, findings) {
                    self.limits.time_left =
                        Some(self.limits.time_left.unwrap_or(self.job.options.time_limit()) - spent);
                    self.investigated(goal, findings);
                }
            }
            TestJobResult::CopyChecked { tree, proof } if let Phase::CheckingCopy(goal) = &self.failures.phase => {
                let goal = goal.clone();
                self.failures.phase = Phase::CopyUnchecked(goal.clone());
                if self.current(&tree, proof).is_some() {
                    (self.failures.phase, self.failures.uses_the_copy) = (Phase::Ready(goal), true);
                }
            }
            TestJobResult::Previewed
            | TestJobResult::Surveyed { .. }
            | TestJobResult::Investigated { .. }
            | TestJobResult::CopyChecked { .. } => {}
            TestJobResult::Judged { tree, candidate, verdict } => match self.current(&tree, verdict) {
                Some((verdict, patched)) => {
                    self.judged(Judgement { candidate, verdict, basis: Basis { tree: Some(tree), patched } })
                }
                None => self.emit(Event::Testing { candidate, stage: None }),
            },
            TestJobResult::Screened { tree, batch, screened } => {
                let screened = self.current(&tree, screened).unwrap_or_default();
                self.screened(tree, &batch, screened);
            }
            TestJobResult::Examined { tree, candidate, result } => {
                let result = self.current(&tree, result);
                self.examined(candidate, result);
            }
            TestJobResult::Recorded { tree, key, recording } => {
                self.recordings.running.retain(|&other| other != key);
                self.current(&tree, recording)
                    .into_iter()
                    .for_each(|recording| self.emit(Event::Recorded { key, recording }));
            }
            TestJobResult::Ran { ticket, observation } => {
                let moved = matches!(observation, Err(RunError::Moved));
                self.tickets.open.entry(ticket).and_modify(|asked| *asked = Asked::Done(Box::new(observation)));
                if moved {
                    self.look();
                }
            }
        }
    }

    /// The result of a test job, if it has one and is about the session's tree.
    fn current<T>(&mut self, tree: &TreeId, result: RunResult<T>) -> Option<T> {
        if self.session.tree.as_ref() != Some(tree) || self.session.accepted.is_some() && result.is_err() {
            return None;
        }
        let error = match result {
            Ok(found) => return Some(found),
            Err(RunError::Failed(error)) => error,
            Err(RunError::Conflict(why)) => anyhow::anyhow!(why),
            Err(RunError::Moved) => {
                self.look();
                self.testing.voided += 1;
                if self.testing.voided < MOST_VOIDED {
                    return None;
                }
                let cause = format!("{} kept changing while the tests ran", self.changed_files());
                refuse(
                    cause,
                    "run aprt when your files have stopped changing; if a program writes them, have git ignore them",
                )
            }
        };
        self.failures.phase = Phase::Resting;
        self.fail(&error);
        None
    }

    /// Takes in what had to wait until the model was idle.
    pub(super) fn catch_up(&mut self) {
        std::mem::take(&mut self.testing.held).into_iter().for_each(|judgement| self.record(judgement));
        if matches!(self.failures.phase, Phase::Surveyed(_))
            && self.session.accepted.is_none()
            && let Phase::Surveyed(survey) = std::mem::replace(&mut self.failures.phase, Phase::Resting)
        {
            let searched_meanwhile = self.failures.early.is_some();
            self.end_early_search(Some(&survey));
            // Tests that are flaky or left out do not count. Neither the search's load nor a stale run may make them so.
            let Baseline { flaky, others, .. } = &survey.baseline;
            let is_stale = survey.is_recalled && !flaky.is_empty();
            self.job.is_fresh |= is_stale;
            match is_stale || searched_meanwhile && !(flaky.is_empty() && others.is_empty()) {
                true => self.failures.phase = Phase::Unknown,
                false => self.surveyed(*survey),
            }
        }
    }

    fn surveyed(&mut self, Survey { triage, baseline, goal, warnings, recording, suspects, is_recalled }: Survey) {
        self.failures.is_recalled = is_recalled;
        self.model.search_is_current &= std::mem::take(&mut self.failures.keeps_search);
        let Triage { base_patch, diagnosis, proven, guess, is_settled } = triage;
        if let Some(diagnosis) = diagnosis.clone().filter(|diagnosis| diagnosis.kind == Kind::Flaky) {
            let cause =
                format!("the failure is flaky: {} failed and then passed with no change", baseline.flaky.join(", "));
            let hint = "any patch would look like a fix; make the test fail every time, or leave it out with --test";
            self.emit(Event::Diagnosed { diagnosis });
            return self.fail(&refuse(cause, hint));
        }
        // Whoever brings a patch knows better.
        let guess = guess
            .filter(|_| self.job.patch.is_none())
            .map(|guess| format!("the cause may lie outside the code: {guess}"));
        warnings.into_iter().chain(guess).for_each(|text| self.emit(Event::Warned { text }));
        if base_patch != self.session.base_patch {
            self.emit(Event::BasePatched { base_patch });
        }
        let was_preview = self.session.is_preview();
        // The user may be stepping through the preview's recording.
        let is_shown = |own: &Arc<Recording>| {
            was_preview
                && !baseline.targets.is_empty()
                && self.session.recording(RecordingKey::FIRST).is_some_and(|shown| {
                    shown.trace.test == own.trace.test && shown.trace.map.files == own.trace.map.files
                })
        };
        let recording = match recording {
            None if was_preview => Some(record::unrecorded("there is no run to show".into()).into()),
            recording => recording.filter(|own| !is_shown(own)),
        };
        self.emit(Event::Reproduced { baseline });
        if self.session.targets().is_empty() {
            self.acceptance.candidate = None;
            recording
                .into_iter()
                .for_each(|recording| self.emit(Event::Recorded { key: RecordingKey::FIRST, recording }));
            return self.emit(Event::Stopped { why: Stop::Green });
        }
        if std::mem::take(&mut self.failures.is_settled) || self.session.stopped == Some(Stop::Green) {
            self.emit(Event::Searching);
        }
        let in_general = || diagnose::general(self.session.targets()).filter(|_| self.job.diagnoses());
        diagnosis.or_else(in_general).into_iter().for_each(|diagnosis| self.emit(Event::Diagnosed { diagnosis }));
        proven.into_iter().for_each(|proven| self.proven(proven));
        if is_settled {
            return self.settle(Arc::new(goal));
        }
        recording.into_iter().for_each(|recording| self.emit(Event::Recorded { key: RecordingKey::FIRST, recording }));
        let inquires = self.job.follows_diagnosis();
        let suspects = match suspects {
            Err(error) if self.session.suspects.is_empty() && inquires => {
                self.failures.nowhere = Some(error);
                Vec::new()
            }
            Err(error) if self.session.suspects.is_empty() && self.job.patch.is_none() => return self.fail(&error),
            suspects => suspects.unwrap_or_default(),
        };
        let mut events = if was_preview { suspects::rescore(&self.session, &suspects) } else { Vec::new() };
        events.extend(suspects::square(&self.session, suspects, &self.job.on(&self.session.base_patch.patch)));
        events.into_iter().for_each(|event| self.emit(event));
        self.follow_recording();
        self.job.patch.take().into_iter().for_each(|patch| self.offer_own(patch));
        self.failures.phase = match Arc::new(goal) {
            goal if inquires => Phase::Undiagnosed(goal),
            goal if self.failures.uses_the_copy => Phase::Ready(goal),
            goal => Phase::CopyUnchecked(goal),
        };
    }

    fn judged(&mut self, judgement: Judgement) {
        // In a run that is to be repeatable, what follows from it must not come amid the model's proposals.
        if self.job.in_lockstep() && !judgement.verdict.fixed.is_empty() {
            self.testing.held.push(judgement);
        } else {
            self.record(judgement);
        }
    }

    pub(super) fn record(&mut self, Judgement { candidate, mut verdict, basis }: Judgement) {
        if basis.tree != self.session.tree {
            return self.emit(Event::Testing { candidate, stage: None });
        }
        self.testing.voided = 0;
        // The test that it seems to break may have come to fail since that run.
        let is_of_the_suite = self.session.candidates[candidate].awaits_the_suite();
        if is_of_the_suite && verdict.outcome != Outcome::Passes && std::mem::take(&mut self.failures.is_recalled) {
            (self.failures.phase, self.job.is_fresh, self.failures.keeps_search) = (Phase::Unknown, true, true);
            self.testing.wanted.insert(candidate);
            return self.emit(Event::Testing { candidate, stage: None });
        }
        self.describe(&mut verdict);
        if !verdict.fixed.is_empty() {
            self.follow_up(candidate, &verdict);
        }
        self.emit(Event::Judged { candidate, verdict, basis });
        self.testing.wanted.remove(&candidate);
        if !self.session.candidates[candidate].fixed().is_empty() {
            self.learn_from(candidate);
        }
    }

    /// A target that now fails at another line may be shown in a prompt, so it gets its source.
    fn describe(&self, verdict: &mut Verdict) {
        if let Some(failure) = verdict.failure.as_mut().filter(|_| verdict.outcome != Outcome::Partial) {
            let mut targets = self.session.targets().iter();
            let before = targets.find(|target| target.id == failure.id && target.frames != failure.frames);
            failure.source = before.and_then(|target| target.source.clone());
        }
    }

    fn follow_up(&mut self, candidate: CandidateId, verdict: &Verdict) {
        if let Some(suspect) =
            self.session.candidates[candidate].suspect().filter(|_| verdict.outcome != Outcome::Breaks)
        {
            self.rescore(suspect, PATCH_HELPS, Some(Reason::PatchHelps));
        }
        if verdict.outcome == Outcome::Passes && !self.session.candidates[candidate].origin.way.is_of_the_loop() {
            let best = self.session.suspects.iter().map(|suspect| suspect.score).fold(0.0, f32::max);
            for used in self.session.used_by(&self.session.candidates[candidate]) {
                let factor = CALL_PATCHED * best / self.session.suspects[used].score.max(f32::EPSILON);
                self.rescore(used, factor, Some(Reason::CallPatched));
            }
        }
        if self.job.options.method.unwrap_or_default() == Method::Auto {
            repair::follow_up(&self.session, candidate, verdict).into_iter().for_each(|moved| _ = self.propose(moved));
        }
    }
}
