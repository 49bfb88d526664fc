//! Shows one red test with its values, before a slow suite has ended.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::job::Job;
use super::kept_run::{self, KeptRun};
use super::memory::{self, LastRun};
use super::survey::{self, Survey};
use crate::code::Patch;
use crate::reproduce::of_a_few;
use crate::session::{Failure, Snapshot};
use crate::world::{Abilities, Observation, Probe, RunError, RunResult, State, Tester, Watcher, denied};

/// A suite whose tests take longer than this is worth getting ahead of.
const SLOW: Duration = Duration::from_secs(1);
/// So is one of quick tests, if starting and building them makes the user wait this long for the first values.
const LONG_WAIT: Duration = Duration::from_secs(4);
/// A quicker one is run again by every session.
const WORTH_KEEPING: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(50);
const BETWEEN_REPORTS: Duration = Duration::from_millis(500);
/// Of the tests that failed last time.
const MOST_TRIED: usize = 3;

/// How far the first run of a slow suite has come.
pub struct Progress {
    pub ended: usize,
    /// The first failure that is to be repaired.
    pub red: Option<String>,
}

/// Whether a pattern is the whole name of another test, only a run of them all can say.
fn may_be_wanted(patterns: &[String], id: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| id.contains(pattern))
}

/// The tests, or the parts of their names, that are probably red. None if the suite is known to be quick.
pub fn guess(job: &Job, abilities: &Abilities) -> Vec<String> {
    if let Some(id) = &job.was_red {
        return vec![id.clone()];
    }
    let last = memory::last_run(job, &abilities.command);
    if last.as_ref().is_some_and(|last| !last.is_slow) {
        return Vec::new();
    }
    let mut known = [abilities.last_failures.clone(), last.unwrap_or_default().failures].concat();
    known.retain(|id| may_be_wanted(&job.options.test, id));
    known.truncate(MOST_TRIED);
    if abilities.finds_by_part && !job.options.test.is_empty() { job.options.test.clone() } else { known }
}

/// None unless one of the tests runs and fails. Whatever goes wrong here, the whole suite will show again.
pub fn preview(tester: &mut dyn Tester, job: &Job, snapshot: &Snapshot, tests: Vec<String>) -> Option<Box<Survey>> {
    if tests.is_empty() || !tester.abilities().selects_tests() {
        return None;
    }
    job.project.learn_secrets();
    let reproduction = of_a_few(tester, snapshot, tests, &job.options.test).ok()??;
    let survey = survey::locate(tester, job, snapshot, Default::default(), reproduction).ok()?;
    let has_values = survey.recording.as_ref().is_some_and(|recording| recording.slice.start.is_some());
    (has_values && survey.suspects.is_ok()).then(|| survey.into())
}

/// A search with this tester would be in vain unless the tests fail with it as they did in the preview.
pub fn expect_failures(tester: &mut dyn Tester, snapshot: &Snapshot, failures: &[Failure]) -> RunResult<()> {
    let before = Vec::from_iter(failures.iter().map(kept_run::fingerprint));
    let again = kept_run::fail_again(tester, snapshot, &before)?;
    again.map(drop).ok_or_else(|| RunError::Conflict("the tests fail differently in the sandbox".into()))
}

/// Reports on the first run of the whole suite, and remembers it for the next session.
pub struct Watched<'a> {
    tester: &'a mut dyn Tester,
    job: &'a Job,
    /// Until that run.
    report: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// That run was an earlier session's.
    pub is_recalled: bool,
    has_quick_tests: bool,
}

impl<'a> Watched<'a> {
    pub fn new(tester: &'a mut dyn Tester, job: &'a Job, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Watched { tester, job, report: Some(Arc::new(report)), is_recalled: false, has_quick_tests: false }
    }

    /// Has the next session begin with a preview, or not, by how long this one's survey took.
    pub fn remember_wait(&self, wait: Duration) {
        let command = &self.tester.abilities().command;
        if let Some(last) = memory::last_run(self.job, command).filter(|_| self.has_quick_tests) {
            memory::keep_run(self.job, command, &LastRun { is_slow: wait > LONG_WAIT, ..last });
        }
    }
}

#[derive(Default)]
struct Seen {
    ended: usize,
    red: Option<String>,
    /// When the first test ended. A build comes before that, and does not count.
    since: Option<Instant>,
    reported: Option<Instant>,
}

impl Tester for Watched<'_> {
    fn abilities(&self) -> &Abilities {
        self.tester.abilities()
    }

    fn run(&mut self, snapshot: &Snapshot, patch: &Patch, probe: &Probe) -> RunResult<Observation> {
        let Some(report) = self.report.take() else { return self.tester.run(snapshot, patch, probe) };
        let command = &self.tester.abilities().command.clone();
        let options = &self.job.options;
        // With an expected value, a test fails that otherwise passes.
        let may_keep = !self.job.in_lockstep() && options.expectation.is_none();
        let last = memory::last_run(self.job, command).unwrap_or_default();
        if let Some(kept) = last.kept.filter(|_| may_keep && !self.job.is_fresh)
            && kept.failures.iter().any(|(id, _)| may_be_wanted(&options.test, id))
            && let Some(first) = kept.recall(self.tester, snapshot)?
        {
            self.is_recalled = true;
            return Ok(first);
        }
        let (patterns, seen) = (self.job.options.test.clone(), Mutex::new(Seen::default()));
        let watcher = Watcher::new(move |ended, failed| {
            let seen = &mut *seen.lock();
            seen.ended += ended;
            seen.since = seen.since.or((ended > 0).then(Instant::now));
            let failed = failed.filter(|id| may_be_wanted(&patterns, id));
            seen.red = seen.red.take().or(failed.map(Into::into));
            let is_due = seen.reported.is_none_or(|reported| reported.elapsed() > BETWEEN_REPORTS);
            if is_due && seen.since.is_some_and(|since| since.elapsed() > SLOW) {
                seen.reported = Some(Instant::now());
                report(Progress { ended: seen.ended, red: seen.red.clone() });
            }
        });
        let probe = &Probe { watcher, ..probe.clone() };
        let first = std::thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            // No test may end for a long time after the one that fails.
            scope.spawn(move || {
                while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    probe.watcher.tell(0, None);
                }
            });
            self.tester.run(snapshot, patch, probe)
        })?;
        let failures =
            first.failed().filter(|own| matches!(own.state, State::Failed(_)) && denied([*own].into_iter()).is_none());
        let failures = failures.take(MOST_TRIED).map(|result| result.id.clone()).collect();
        let seconds = first.results.iter().map(|result| result.seconds).sum::<f64>().min(first.seconds);
        let kept = KeptRun::of(&first, snapshot).filter(|_| may_keep && seconds > WORTH_KEEPING.as_secs_f64());
        self.has_quick_tests = seconds <= SLOW.as_secs_f64();
        memory::keep_run(
            self.job,
            command,
            &LastRun { is_slow: last.is_slow || !self.has_quick_tests, failures, kept },
        );
        Ok(first)
    }
}
