//! The work that the loop hands to a tester.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::examination::{Examination, Examined};
use super::expecting::Expecting;
use super::job::Job;
use super::memory;
use super::preview::{self, Progress, Watched, preview};
use super::rebased::Rebased;
use super::recording_plan::Plan;
use super::survey::{self, Survey};
use crate::assess::{Batch, Judge, Reach, Screened, Trial};
use crate::code::{Patch, Region};
use crate::context::{TestRequest, Ticket};
use crate::diagnose::{Findings, Inquiry, investigate};
use crate::error::contain;
use crate::reproduce::prove_copy_runs;
use crate::session::{
    CandidateId, Failure, Outcome, RecordingKey, Snapshot, Stage, Suspect, SuspectId, TreeId, Verdict,
};
use crate::trace::Recording;
use crate::world::{Goal, Observation, RunResult, Tester};

/// An inquiry has half of the time limit, and at most this many seconds.
const LONGEST_INQUIRY: f64 = 60.0;
/// See `Batch::patience`.
const PATIENCE: f64 = 0.15;

pub enum TestJob {
    /// Find the failures, and rank the suspects.
    Survey {
        tree: TreeId,
        thorough: bool,
        /// Begin with a preview, if a red test can be guessed.
        guesses: bool,
        /// See `Job::is_fresh`.
        is_fresh: bool,
    },
    /// Of a test that the survey's run has just seen to fail.
    Preview {
        tree: TreeId,
        test: String,
    },
    /// Another test job, in isolation, while the survey's run goes on. A patch stops short of the whole suite, so its
    /// pass is no verdict.
    Early(Box<TestJob>),
    /// Another test job, on the files as the base patch leaves them.
    Rebased {
        base_patch: Patch,
        test_job: Box<TestJob>,
    },
    Investigate {
        tree: TreeId,
        goal: Arc<Goal>,
        failures: Vec<Failure>,
        suspects: Vec<(SuspectId, Suspect)>,
    },
    /// See `prove_copy_runs`.
    CheckCopy {
        tree: TreeId,
        suspects: Vec<Region>,
        log: String,
    },
    Judge {
        tree: TreeId,
        candidate: CandidateId,
        patch: Patch,
        reach: Reach,
        goal: Arc<Goal>,
    },
    Screen {
        tree: TreeId,
        candidates: Vec<(CandidateId, Patch)>,
        goal: Arc<Goal>,
        failures: Vec<Failure>,
    },
    Examine {
        tree: TreeId,
        candidate: CandidateId,
        examination: Box<Examination>,
        goal: Arc<Goal>,
    },
    Record {
        tree: TreeId,
        key: RecordingKey,
        plan: Box<Plan>,
    },
    Run {
        ticket: Ticket,
        run: Box<TestRequest>,
    },
}

/// What a tester says before its test job has ended.
pub enum News {
    Reached(CandidateId, Stage),
    Progress(TreeId, Progress),
    Previewed(TreeId, Box<Survey>),
}

pub type Reporter = Arc<dyn Fn(News) + Send + Sync>;

pub enum TestJobResult {
    /// The preview itself is `News`.
    Previewed,
    Early(Box<TestJobResult>),
    Surveyed {
        tree: TreeId,
        survey: RunResult<Box<Survey>>,
    },
    Investigated {
        tree: TreeId,
        findings: RunResult<Findings>,
    },
    CopyChecked {
        tree: TreeId,
        proof: RunResult<()>,
    },
    /// With the verdict comes `Basis::patched`.
    Judged {
        tree: TreeId,
        candidate: CandidateId,
        verdict: RunResult<(Verdict, String)>,
    },
    Screened {
        tree: TreeId,
        batch: Vec<CandidateId>,
        screened: RunResult<Screened>,
    },
    Examined {
        tree: TreeId,
        candidate: CandidateId,
        result: RunResult<Examined>,
    },
    Recorded {
        tree: TreeId,
        key: RecordingKey,
        recording: RunResult<Arc<Recording>>,
    },
    Ran {
        ticket: Ticket,
        observation: RunResult<Observation>,
    },
}

/// A tester, and what it has learned of the tests.
pub struct TestWorker<'a> {
    job: Job,
    open: Box<dyn Fn() -> Result<Box<dyn Tester>> + 'a>,
    /// Opened for the first test job, since that copies the project.
    tester: Option<Box<dyn Tester>>,
    judge: Judge,
    /// Of the test job at hand.
    base_patch: Patch,
    is_early: bool,
}

impl<'a> TestWorker<'a> {
    pub fn new(job: Job, open: impl Fn() -> Result<Box<dyn Tester>> + 'a) -> Self {
        TestWorker {
            job,
            open: Box::new(open),
            tester: None,
            judge: Judge::default(),
            base_patch: Patch::default(),
            is_early: false,
        }
    }

    pub fn carry_out(&mut self, test_job: TestJob, report: &Reporter) -> TestJobResult {
        let is_early = self.is_early;
        match test_job {
            TestJob::Early(test_job) => {
                self.is_early = true;
                let job_result = self.carry_out(*test_job, report);
                self.is_early = false;
                TestJobResult::Early(Box::new(job_result))
            }
            TestJob::Rebased { base_patch, test_job } => {
                self.base_patch = base_patch;
                let job_result = self.carry_out(*test_job, report);
                self.base_patch = Patch::default();
                job_result
            }
            TestJob::Investigate { tree, goal, failures, suspects } => {
                let findings = self.with_tester(|tester, job, _| {
                    let start = Instant::now();
                    let snapshot = &Snapshot::Tree(tree.clone());
                    if is_early {
                        preview::expect_failures(tester, snapshot, &failures)?;
                    }
                    if !job.follows_diagnosis() {
                        return Ok(Findings::default());
                    }
                    let has_time =
                        &|| start.elapsed().as_secs_f64() < (job.options.time_limit() / 2.0).min(LONGEST_INQUIRY);
                    let goal = &goal;
                    let failures = &failures;
                    let suspects = &suspects;
                    investigate(Inquiry {
                        repository: &job.project,
                        tester,
                        snapshot,
                        goal,
                        failures,
                        suspects,
                        has_time,
                    })
                });
                TestJobResult::Investigated { tree, findings }
            }
            TestJob::Survey { tree, thorough, guesses, is_fresh } => {
                self.job.is_fresh = is_fresh;
                let snapshot = Snapshot::Tree(tree.clone());
                let survey = self.with_tester(|tester, job, _| {
                    let red =
                        if guesses && job.previews() { preview::guess(job, tester.abilities()) } else { Vec::new() };
                    if let Some(survey) = preview(tester, job, &snapshot, red) {
                        report(News::Previewed(tree.clone(), survey));
                    }
                    let (tree, report) = (tree.clone(), report.clone());
                    let tester =
                        &mut Watched::new(tester, job, move |progress| report(News::Progress(tree.clone(), progress)));
                    let start = Instant::now();
                    let survey = survey::survey(tester, job, &snapshot, thorough)?;
                    tester.remember_wait(start.elapsed());
                    Ok(Box::new(Survey { is_recalled: tester.is_recalled, ..survey }))
                });
                TestJobResult::Surveyed { tree, survey }
            }
            TestJob::Preview { tree, test } => {
                let snapshot = Snapshot::Tree(tree.clone());
                let survey = self.with_tester(|tester, job, _| {
                    memory::keep_red_test(job, &tester.abilities().command, &test);
                    Ok(preview(&mut Rebased::in_isolation(tester), job, &snapshot, vec![test]))
                });
                survey.into_iter().flatten().for_each(|survey| report(News::Previewed(tree.clone(), survey)));
                TestJobResult::Previewed
            }
            TestJob::CheckCopy { tree, suspects, log } => {
                let snapshot = Snapshot::Tree(tree.clone());
                let proof = self.with_tester(|tester, _, _| prove_copy_runs(tester, &snapshot, &suspects, &log));
                TestJobResult::CopyChecked { tree, proof }
            }
            TestJob::Judge { tree, candidate, patch, reach, goal } => {
                let patched = self.job.project.basis(&self.base_patch.then(&patch));
                let verdict = self.with_tester(|tester, job, judge| {
                    let snapshot = &Snapshot::Tree(tree.clone());
                    let stage = &mut |stage| report(News::Reached(candidate, stage));
                    let mut trial = Trial { tester, snapshot, patch: &patch, goal: &goal, reach, stage };
                    let mut verdict = if is_early { judge.screen(&mut trial) } else { judge.judge(trial) }?;
                    // What remains after a partial fix is the failure of the next prompt.
                    if let (Outcome::Partial, Some(failure)) = (verdict.outcome, &mut verdict.failure) {
                        failure.source = survey::find_test(&job.project, failure);
                    }
                    Ok((verdict, patched))
                });
                TestJobResult::Judged { tree, candidate, verdict }
            }
            TestJob::Screen { tree, candidates, goal, failures } => {
                let screened = self.with_tester(|tester, job, judge| {
                    let snapshot = &Snapshot::Tree(tree.clone());
                    let read = &|path: &str| Some(job.project.file(path)?.text);
                    Batch {
                        tester,
                        snapshot,
                        goal: &goal,
                        failures: &failures,
                        candidates: &candidates,
                        read,
                        patience: PATIENCE,
                    }
                    .screen(judge)
                });
                TestJobResult::Screened { tree, batch: candidates.iter().map(|(id, _)| *id).collect(), screened }
            }
            TestJob::Examine { tree, candidate, examination, goal } => {
                let snapshot = Snapshot::Tree(tree.clone());
                let result =
                    self.with_tester(|tester, job, judge| examination.run(tester, job, judge, &snapshot, &goal));
                TestJobResult::Examined { tree, candidate, result }
            }
            TestJob::Record { tree, key, plan } => {
                let recording =
                    self.with_tester(|tester, job, _| plan.record(tester, job, &Snapshot::Tree(tree.clone())));
                TestJobResult::Recorded { tree, key, recording }
            }
            TestJob::Run { ticket, run } => {
                let observation = self.with_tester(|tester, _, _| tester.run(&run.snapshot, &run.patch, &run.probe));
                TestJobResult::Ran { ticket, observation }
            }
        }
    }

    /// A panic is an error like any other, so every test job has its finding.
    fn with_tester<T>(&mut self, work: impl FnOnce(&mut dyn Tester, &Job, &mut Judge) -> RunResult<T>) -> RunResult<T> {
        contain(|| {
            let mut tester = self.tester.take().map_or_else(&self.open, Ok)?;
            let rebased = &mut match self.is_early {
                true => Rebased::in_isolation(&mut *tester),
                false => Rebased::on_patch(&mut *tester, &self.job, &self.base_patch),
            };
            let job = &self.job.on(&self.base_patch);
            let result = work(&mut Expecting { tester: rebased, job }, job, &mut self.judge);
            self.tester = Some(tester);
            Ok(result)
        })?
    }
}
