//! Runs the tests before there is a model, to see whether one is worth downloading.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::job::Job;
use super::memory;
use super::preview::Watched;
use super::rebased::Rebased;
use super::triage::triage;
use crate::diagnose;
use crate::reproduce::reproduce;
use crate::session::Snapshot;
use crate::world::{RunError, Tester};

/// Whether a test may fail in a way that takes a search. A slow suite is given up at its first failure.
pub fn may_need_a_model(job: &Job) -> Result<bool> {
    let tree = job.tree();
    let snapshot = Snapshot::Tree(tree.look().id);
    let (cancel, red) = (Arc::<AtomicBool>::default(), Arc::<OnceLock<String>>::default());
    let mut worker = job.worker(tree, cancel.clone())?;
    let seen = red.clone();
    let mut worker = Watched::new(&mut worker, job, move |progress| {
        if progress.red.is_some_and(|test| seen.set(test).is_ok()) {
            cancel.store(true, Ordering::SeqCst);
        }
    });
    let needs = triage(&mut worker, job, &snapshot, false).and_then(|(triage, seen)| {
        let tester = &mut Rebased::on_patch(&mut worker, job, &triage.base_patch.patch);
        Ok(!triage.is_settled && !reproduce(tester, &snapshot, &seen, &job.options.test)?.baseline.targets.is_empty())
    });
    if let Some(test) = red.get() {
        memory::keep_red_test(job, &worker.abilities().command, test);
        return Ok(true);
    }
    match needs {
        Ok(needs) => Ok(needs),
        // The session says what is missing.
        Err(RunError::Failed(error)) if diagnose::of_build_tool(&error.to_string()).is_some() => Ok(false),
        Err(RunError::Failed(error)) => Err(error),
        Err(RunError::Moved | RunError::Conflict(_)) => Ok(true),
    }
}
