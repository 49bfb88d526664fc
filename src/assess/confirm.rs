//! The last word on a patch: it is not luck, every test runs and passes, and the user's command exits with 0.

use super::tally::{tally, tally_whole};
use super::trial::{Reach, Trial};
use crate::code::{Language, Patch, cut_middle, says_the_same};
use crate::error::refuse;
use crate::session::{Failure, Outcome, Outside, Stage, Verdict};
use crate::world::{Probe, RunResult, State, TestResult, TestRun, denied};

/// A flaky test fails so often without a patch, and then passes so often with it, at most once in
/// 200 times: pⁿ(1 − p)ᵐ⁻¹ is largest at p = 5/8. The first pass does not count, as it was sought.
const FAILING_RUNS: usize = 5;
const PASSING_RUNS: usize = 4;
const MOST_TARGETS: usize = 30;
/// Seconds, where the suite has never been seen to run to its end.
const LONGEST_SUITE: f64 = 1800.0;

/// What further runs without a patch have shown.
#[derive(Default)]
pub struct Controls {
    /// Those beyond the reproduction that have failed as they should.
    failing_runs: usize,
    /// The passing tests that cannot be isolated, once that has been looked into.
    outside: Option<Option<Outside>>,
}

impl Trial<'_> {
    pub(super) fn confirm(&mut self, controls: &mut Controls) -> RunResult<Verdict> {
        let goal = self.goal;
        (self.stage)(Stage::Suite);
        // The screening and the whole command are two of the runs.
        if let Some(verdict) = self.repeat(2, controls)? {
            return Ok(verdict);
        }
        let usual = self.tester.abilities().timeout;
        let slowest = goal.passing.iter().filter_map(|test| test.seconds).fold(0.0, f64::max);
        let timeout = if goal.selectable { usual.max(2.0 * slowest) } else { self.time_for_all().max(usual) };
        // A test that hung before, and is excused, must not end the run.
        let whole = Probe { timeout, exact: true, baseline: !goal.excused.is_empty(), ..Probe::default() };
        let verdict = self.meet_all(whole, controls)?;
        if verdict.outcome == Outcome::Unverified {
            return Ok(verdict);
        }
        if verdict.outcome != Outcome::Passes {
            let is_in_doubt = self.may_be_luck() && verdict.fixed.len() < goal.targets.len();
            self.expect_failures(if is_in_doubt { FAILING_RUNS } else { 0 })?;
            return Ok(verdict);
        }
        self.heed_the_command(verdict)
    }

    /// The verdict of the user's whole command. If an isolated patch does not pass, the isolation may be why.
    fn meet_all(&mut self, whole: Probe, controls: &mut Controls) -> RunResult<Verdict> {
        let seen = self.run(self.patch, whole.clone())?;
        let verdict = tally_whole(&seen, self.goal);
        if verdict.outcome == Outcome::Passes || self.is_outside() {
            return Ok(verdict);
        }
        let known = self.outside_passing(&whole, controls)?;
        // Tests that did not build before have no run to be compared with.
        let is_new = |result: &&TestResult| !self.goal.knows(&result.id);
        let outside = known.or_else(|| denied(seen.failed().filter(is_new)));
        let Some(outside) = outside else { return Ok(verdict) };
        let verdict = tally_whole(&seen, &self.goal.excusing(&outside.tests)).without(&outside);
        if verdict.outcome == Outcome::Unverified && self.reach == Reach::AsNeeded {
            self.reach = Reach::Outside;
            return self.whole(whole);
        }
        Ok(verdict)
    }

    /// The passing tests that cannot be isolated. It is found out once, and only when that matters.
    pub(super) fn outside_passing(&mut self, whole: &Probe, controls: &mut Controls) -> RunResult<Option<Outside>> {
        if controls.outside.is_none() {
            let control = Probe { baseline: true, ..whole.clone() };
            controls.outside = Some(self.outside_among(&Vec::from_iter(&self.goal.passing), &control)?);
        }
        Ok(controls.outside.clone().flatten())
    }

    /// A build does not fail by chance.
    fn may_be_luck(&self) -> bool {
        self.goal.targets.iter().any(|target| target.seconds.is_some() || target.hung)
    }

    /// Makes the runs that are wanted beside so many that pass. Gives the verdict of one that fails.
    pub(super) fn repeat(&mut self, passing_runs: usize, controls: &mut Controls) -> RunResult<Option<Verdict>> {
        if !self.may_be_luck() {
            return Ok(None);
        }
        for run in passing_runs..PASSING_RUNS {
            let verdict = self.targets(self.patch, Some(run))?;
            if verdict.outcome != Outcome::Passes {
                self.expect_failures(FAILING_RUNS)?;
                return Ok(Some(verdict));
            }
        }
        let lacking = FAILING_RUNS.saturating_sub(self.goal.failing_runs + controls.failing_runs);
        self.expect_failures(lacking)?;
        controls.failing_runs += lacking;
        Ok(None)
    }

    fn targets(&mut self, patch: &Patch, hash_seed: Option<usize>) -> RunResult<Verdict> {
        let goal = self.goal;
        let usual = self.tester.abilities().timeout;
        // A hang takes too long to repeat, and a build is no test to be chosen.
        let is_repeated = |test: &&TestRun| test.seconds.is_some() || test.hung && !patch.changes.is_empty();
        let targets = Vec::from_iter(goal.targets.iter().filter(is_repeated).take(MOST_TARGETS));
        let only = goal.selectable.then(|| targets.iter().map(|test| test.id.clone()).collect());
        let timeout = if goal.selectable { usual } else { self.time_for_all().max(usual) };
        let mut seen = self.run(patch, Probe { only, timeout, hash_seed, ..Probe::default() })?;
        let is_other = |id: &String| {
            goal.targets.iter().any(|target| target.id == *id) && targets.iter().all(|target| target.id != *id)
        };
        seen.results.retain(|result| !is_other(&result.id));
        Ok(tally(&seen, &targets, &[], goal))
    }

    fn expect_failures(&mut self, runs: usize) -> RunResult<()> {
        let is_quick = |target: &TestRun| !target.hung;
        let can_repeat = if self.goal.selectable {
            self.goal.targets.iter().any(|target| target.seconds.is_some())
        } else {
            self.goal.targets.iter().all(is_quick)
        };
        for _ in (0..runs).filter(|_| can_repeat) {
            if let Verdict { outcome: Outcome::Passes, fixed, .. } = self.targets(&Patch::default(), None)? {
                let cause = format!("the failure is flaky: {} failed and then passed with no change", fixed.join(", "));
                let hint =
                    "any patch would look like a fix; make the test fail every time, or leave it out with --test";
                return Err(refuse(cause, hint).into());
            }
        }
        Ok(())
    }

    /// The pass of a patch that mends a program, unless one of the project's tests passes only without it.
    fn heed_the_suite(&mut self, pass: Verdict) -> RunResult<Verdict> {
        let probe = Probe { suite: true, baseline: true, exact: true, timeout: LONGEST_SUITE, ..Probe::default() };
        let now = self.run(self.patch, probe.clone())?;
        let passed = pass.passed + now.passed().count();
        let before = if now.failed().next().is_some() {
            self.run(&Patch::default(), probe)?
        } else {
            return Ok(Verdict { passed, ..pass });
        };
        let broken = Vec::from_iter(now.failed().filter(|result| before.failed().all(|old| old.id != result.id)));
        Ok(match broken.first() {
            Some(first) => {
                Verdict { outcome: Outcome::Breaks, passed, failed: broken.len(), failure: first.to_failure(), ..pass }
            }
            None => Verdict { passed, ..pass },
        })
    }

    /// The pass of a patch, unless the user's command fails with it all the same. That is not asked where
    /// other tests are known to fail.
    pub fn heed_the_command(&mut self, pass: Verdict) -> RunResult<Verdict> {
        let goal = self.goal;
        let patch = self.patch;
        if self.tester.abilities().is_program {
            return self.heed_the_suite(pass);
        }
        if !goal.excused.is_empty() {
            return Ok(pass);
        }
        // The driver has just run the same tests, but with no coverage.
        let timeout = goal.seconds.map_or(LONGEST_SUITE, |seconds| 120.0 + 10.0 * seconds);
        let probe = Probe { verbatim: true, exact: true, timeout, ..Probe::default() };
        let seen = self.run(patch, probe.clone())?;
        if seen.complete {
            return Ok(pass);
        }
        // Without the driver, a project that names its own absolute path runs the user's tree whatever the patch.
        let title = |id: &'_ str| id.rsplit("::").next().unwrap_or_default().to_owned();
        let may_be_blind =
            seen.found_no_tests() || goal.targets.iter().any(|target| seen.log.contains(&title(&target.id)));
        let ruin =
            Patch::ruining(patch.edits().map(|edit| &*edit.region.file).filter(|file| Language::of(file).is_some()));
        if may_be_blind
            && !ruin.changes.is_empty()
            && says_the_same(&seen.log, &self.run(&patch.then(&ruin), probe)?.log)
        {
            return Ok(pass);
        }
        let command = self.tester.abilities().command.join(" ");
        let end = seen.end(6);
        let message = format!("the tests pass, but `{command}` does not exit with 0:\n{end}");
        let failure = Failure { id: command, message, report: cut_middle(&seen.log, 4_000), ..Failure::default() };
        // It may do more than the driver does, such as fetch a package.
        let failed = TestResult::new(&failure.id, State::Failed(failure.clone()));
        match denied([&failed].into_iter()).filter(|_| !self.is_outside()) {
            None => Ok(Verdict { outcome: Outcome::Breaks, failed: 1, failure: Some(failure), ..pass }),
            Some(outside) if self.reach == Reach::Isolated => Ok(pass.without(&outside)),
            Some(_) => {
                self.reach = Reach::Outside;
                self.heed_the_command(pass)
            }
        }
    }
}
