//! The work that the loop hands to a tester.

use std::sync::Arc;

use anyhow::Result;

use super::job::Job;
use super::survey::{self, Survey};
use super::takes::Plan;
use crate::assess::{Judge, Trial};
use crate::code::{Patch, Region};
use crate::context::{Run, Ticket};
use crate::error::contain;
use crate::reproduce::prove_copy_runs;
use crate::session::{CandidateId, Outcome, Snapshot, Stage, Take, TreeId, Verdict};
use crate::trace::Recording;
use crate::world::{Goal, Observation, Ran, Tester};

pub enum Errand {
    /// Find the failures, and rank the suspects.
    Survey {
        tree: TreeId,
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
}

impl<'a> Bench<'a> {
    pub fn new(job: Job, open: impl Fn() -> Result<Box<dyn Tester>> + 'a) -> Self {
        Bench { job, open: Box::new(open), tester: None, judge: Judge::default() }
    }

    pub fn carry_out(&mut self, errand: Errand, reached: &dyn Fn(CandidateId, Stage)) -> Finding {
        match errand {
            Errand::Survey { tree } => {
                let snapshot = Snapshot::Tree(tree.clone());
                let survey = self.with_tester(|tester, job, _| survey::survey(tester, job, &snapshot).map(Box::new));
                Finding::Surveyed { tree, survey }
            }
            Errand::Prove { tree, suspects, log } => {
                let snapshot = Snapshot::Tree(tree.clone());
                let proof = self.with_tester(|tester, _, _| prove_copy_runs(tester, &snapshot, &suspects, &log));
                Finding::Proved { tree, proof }
            }
            Errand::Judge { tree, candidate, patch, goal } => {
                let verdict = self.with_tester(|tester, job, judge| {
                    let (snapshot, stage) = (&Snapshot::Tree(tree.clone()), &mut |stage| reached(candidate, stage));
                    let patched = job.project.basis(&patch);
                    let mut verdict = judge.judge(Trial { tester, snapshot, patch: &patch, goal: &goal, stage })?;
                    // What remains after a partial fix is the failure of the next prompt.
                    if let (Outcome::Partial, Some(failure)) = (verdict.outcome, &mut verdict.failure) {
                        failure.source = survey::find_test(&job.project, failure);
                    }
                    Ok((verdict, patched))
                });
                Finding::Judged { tree, candidate, verdict }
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
            let result = work(&mut *tester, &self.job, &mut self.judge);
            self.tester = Some(tester);
            Ok(result)
        })?
    }
}
