//! The work that the loop hands to a tester.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::examination::{Examination, Examined};
use super::job::Job;
use super::rebased::Rebased;
use super::survey::{self, Survey};
use super::takes::Plan;
use crate::assess::{Batch, Judge, Reach, Screened, Trial};
use crate::code::{Patch, Region};
use crate::context::{Run, Ticket};
use crate::diagnose::{Findings, Inquiry, investigate};
use crate::error::contain;
use crate::reproduce::prove_copy_runs;
use crate::session::{CandidateId, Failure, Outcome, Snapshot, Stage, Suspect, SuspectId, Take, TreeId, Verdict};
use crate::trace::Recording;
use crate::world::{Goal, Observation, Ran, Tester};

/// An inquiry has half of the time limit, and at most this many seconds.
const LONGEST_INQUIRY: f64 = 60.0;

pub enum Errand {
    /// Find the failures, and rank the suspects.
    Survey {
        tree: TreeId,
        thorough: bool,
    },
    /// Another errand, on the files as the groundwork leaves them.
    Rebased {
        groundwork: Patch,
        errand: Box<Errand>,
    },
    Investigate {
        tree: TreeId,
        goal: Arc<Goal>,
        failures: Vec<Failure>,
        suspects: Vec<(SuspectId, Suspect)>,
    },
    /// See `prove_copy_runs`.
    Prove {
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
        take: Take,
        plan: Box<Plan>,
    },
    Run {
        ticket: Ticket,
        run: Run,
    },
}

pub enum Finding {
    Surveyed {
        tree: TreeId,
        survey: Ran<Box<Survey>>,
    },
    Investigated {
        tree: TreeId,
        findings: Ran<Findings>,
    },
    Proved {
        tree: TreeId,
        proof: Ran<()>,
    },
    /// With the verdict comes `Basis::patched`.
    Judged {
        tree: TreeId,
        candidate: CandidateId,
        verdict: Ran<(Verdict, String)>,
    },
    Screened {
        tree: TreeId,
        batch: Vec<CandidateId>,
        screened: Ran<Screened>,
    },
    Examined {
        tree: TreeId,
        candidate: CandidateId,
        result: Ran<Examined>,
    },
    Recorded {
        tree: TreeId,
        take: Take,
        recording: Ran<Arc<Recording>>,
    },
    Ran {
        ticket: Ticket,
        observation: Ran<Observation>,
    },
}

/// A tester, and what it has learned of the tests.
pub struct Bench<'a> {
    job: Job,
    open: Box<dyn Fn() -> Result<Box<dyn Tester>> + 'a>,
    /// Opened for the first errand, since that copies the project.
    tester: Option<Box<dyn Tester>>,
    judge: Judge,
    /// Of the errand at hand.
    groundwork: Patch,
}

impl<'a> Bench<'a> {
    pub fn new(job: Job, open: impl Fn() -> Result<Box<dyn Tester>> + 'a) -> Self {
        Bench { job, open: Box::new(open), tester: None, judge: Judge::default(), groundwork: Patch::default() }
    }

    pub fn carry_out(&mut self, errand: Errand, reached: &dyn Fn(CandidateId, Stage)) -> Finding {
        match errand {
            Errand::Rebased { groundwork, errand } => {
                self.groundwork = groundwork;
                let finding = self.carry_out(*errand, reached);
                self.groundwork = Patch::default();
                finding
            }
            Errand::Investigate { tree, goal, failures, suspects } => {
                let findings = self.with_tester(|tester, job, _| {
                    let (start, snapshot) = (Instant::now(), &Snapshot::Tree(tree.clone()));
                    let has_time =
                        &|| start.elapsed().as_secs_f64() < (job.options.time_limit() / 2.0).min(LONGEST_INQUIRY);
                    let (goal, failures, suspects) = (&goal, &failures, &suspects);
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
                Finding::Investigated { tree, findings }
            }
            Errand::Survey { tree, thorough } => {
                let snapshot = Snapshot::Tree(tree.clone());
                let survey =
                    self.with_tester(|tester, job, _| survey::survey(tester, job, &snapshot, thorough).map(Box::new));
                Finding::Surveyed { tree, survey }
            }
            Errand::Prove { tree, suspects, log } => {
                let snapshot = Snapshot::Tree(tree.clone());
                let proof = self.with_tester(|tester, _, _| prove_copy_runs(tester, &snapshot, &suspects, &log));
                Finding::Proved { tree, proof }
            }
            Errand::Judge { tree, candidate, patch, reach, goal } => {
                let patched = self.job.project.basis(&self.groundwork.then(&patch));
                let verdict = self.with_tester(|tester, job, judge| {
                    let (snapshot, stage) = (&Snapshot::Tree(tree.clone()), &mut |stage| reached(candidate, stage));
                    let mut verdict =
                        judge.judge(Trial { tester, snapshot, patch: &patch, goal: &goal, reach, stage })?;
                    // What remains after a partial fix is the failure of the next prompt.
                    if let (Outcome::Partial, Some(failure)) = (verdict.outcome, &mut verdict.failure) {
                        failure.source = survey::find_test(&job.project, failure);
                    }
                    Ok((verdict, patched))
                });
                Finding::Judged { tree, candidate, verdict }
            }
            Errand::Screen { tree, candidates, goal, failures } => {
                let screened = self.with_tester(|tester, job, judge| {
                    let (snapshot, read) =
                        (&Snapshot::Tree(tree.clone()), &|path: &str| Some(job.project.file(path)?.text));
                    Batch { tester, snapshot, goal: &goal, failures: &failures, candidates: &candidates, read }
                        .screen(judge)
                });
                Finding::Screened { tree, batch: candidates.iter().map(|(id, _)| *id).collect(), screened }
            }
            Errand::Examine { tree, candidate, examination, goal } => {
                let snapshot = Snapshot::Tree(tree.clone());
                let result =
                    self.with_tester(|tester, job, judge| examination.run(tester, job, judge, &snapshot, &goal));
                Finding::Examined { tree, candidate, result }
            }
            Errand::Record { tree, take, plan } => {
                let recording =
                    self.with_tester(|tester, job, _| plan.record(tester, job, &Snapshot::Tree(tree.clone())));
                Finding::Recorded { tree, take, recording }
            }
            Errand::Run { ticket, run } => {
                let observation = self.with_tester(|tester, _, _| tester.run(&run.snapshot, &run.patch, &run.probe));
                Finding::Ran { ticket, observation }
            }
        }
    }

    /// A panic is an error like any other, so every errand has its finding.
    fn with_tester<T>(&mut self, work: impl FnOnce(&mut dyn Tester, &Job, &mut Judge) -> Ran<T>) -> Ran<T> {
        contain(|| {
            let mut tester = self.tester.take().map_or_else(&self.open, Ok)?;
            let rebased = &mut Rebased::on_patch(&mut *tester, &self.job, &self.groundwork);
            let result = work(rebased, &self.job.on(&self.groundwork), &mut self.judge);
            self.tester = Some(tester);
            Ok(result)
        })?
    }
}
