//! The first run of a slow suite, kept so that the next session on the same files need not wait for it.
//!
//! It never passes a patch: that takes a run of the whole suite with the patch. It holds no output of the tests.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::code::Patch;
use crate::session::{Failure, Snapshot};
use crate::world::{Observation, Probe, RunResult, State, TestResult, Tester, signature};
use crate::{paths, secrets};

/// A package, an ignored file or a database may change while the snapshot does not.
const LIFETIME: Duration = Duration::from_secs(3600);
/// They are all run again.
const MOST_FAILURES: usize = 30;
/// Shells change these from one command to the next.
const VOLATILE: [&str; 3] = ["_", "OLDPWD", "SHLVL"];

/// A failing test's id, and a digest of how it fails.
pub type Fingerprint = (String, String);

#[derive(Deserialize, Serialize)]
pub struct KeptRun {
    /// Of the snapshot and the environment.
    key: String,
    ended: SystemTime,
    /// In the order in which they ran.
    tests: Vec<KeptTest>,
    pub failures: Vec<Fingerprint>,
    built: Vec<String>,
    complete: bool,
    seconds: f64,
}

#[derive(Deserialize, Serialize)]
struct KeptTest {
    id: String,
    is_skipped: bool,
    seconds: f64,
    cases: usize,
    disabled: bool,
}

fn key(snapshot: &Snapshot) -> String {
    let mut variables = Vec::from_iter(std::env::vars_os().filter(|(name, _)| VOLATILE.iter().all(|own| name != own)));
    variables.sort();
    paths::digest(format!("{snapshot:?}{variables:?}"))
}

pub fn fingerprint(failure: &Failure) -> Fingerprint {
    (failure.id.clone(), paths::digest(signature(failure)))
}

fn failures(run: &Observation) -> Vec<Fingerprint> {
    run.failed().filter_map(TestResult::failure).map(fingerprint).collect()
}

/// A run of these tests alone, if each fails as it did.
pub fn fail_again(tester: &mut dyn Tester, on: &Snapshot, before: &[Fingerprint]) -> RunResult<Option<Observation>> {
    let only = Some(before.iter().map(|(id, _)| id.clone()).collect());
    let probe = Probe { only, outside: true, baseline: true, timeout: tester.abilities().timeout, ..Probe::default() };
    let seen = tester.run(on, &Patch::default(), &probe)?;
    let now = failures(&seen);
    Ok(before.iter().all(|failure| now.contains(failure)).then_some(seen))
}

impl KeptRun {
    /// Only a red run is kept, since its failures can show that it still holds.
    pub fn of(run: &Observation, snapshot: &Snapshot) -> Option<Self> {
        let is_plain = run.failed().all(|result| matches!(result.state, State::Failed(_))) && run.leaks.is_empty();
        let has_secret = run.results.iter().any(|result| !secrets::find(&result.id).is_empty());
        let test = |result: &TestResult| KeptTest {
            id: result.id.clone(),
            is_skipped: result.state == State::Skipped,
            seconds: result.seconds,
            cases: result.cases,
            disabled: result.disabled,
        };
        (is_plain && !has_secret && (1..=MOST_FAILURES).contains(&run.failed().count())).then(|| KeptRun {
            key: key(snapshot),
            ended: SystemTime::now(),
            tests: run.results.iter().map(test).collect(),
            failures: failures(run),
            built: run.built.clone(),
            complete: run.complete,
            seconds: run.seconds,
        })
    }

    /// The whole run, with its failures as they are now. None unless it still holds.
    pub fn recall(self, tester: &mut dyn Tester, snapshot: &Snapshot) -> RunResult<Option<Observation>> {
        let is_recent = self.ended.elapsed().is_ok_and(|age| age < LIFETIME);
        if !is_recent || self.key != key(snapshot) || !tester.abilities().selects_tests() {
            return Ok(None);
        }
        let Some(again) = fail_again(tester, snapshot, &self.failures)? else { return Ok(None) };
        let mut failed = HashMap::<_, _>::from_iter(again.failed().map(|result| (result.id.clone(), result.clone())));
        let result = |KeptTest { id, is_skipped, seconds, cases, disabled }| {
            let state = if is_skipped { State::Skipped } else { State::Passed };
            failed.remove(&id).unwrap_or(TestResult { seconds, cases, disabled, ..TestResult::new(&id, state) })
        };
        let results = self.tests.into_iter().map(result).collect();
        let KeptRun { built, complete, seconds, .. } = self;
        Ok(Some(Observation { results, built, complete, seconds, ..again }).filter(|_| failed.is_empty()))
    }
}
