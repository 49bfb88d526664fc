//! The last word on a patch: it is not luck, every test runs and passes, and the user's command exits with 0.

use super::tally::tally;
use super::trial::Trial;
use crate::code::{Patch, cut_middle, says_the_same};
use crate::error::refuse;
use crate::session::{Failure, Outcome, Snapshot, Stage, Verdict};
use crate::world::{Goal, Probe, Ran, Tester};

/// A flaky test fails so often without a patch, and then passes so often with it, at most once in
/// 200 times: pⁿ(1 − p)ᵐ⁻¹ is largest at p = 5/8. The first pass does not count, as it was sought.
const FAILING_RUNS: usize = 5;
const PASSING_RUNS: usize = 4;
const MOST_TARGETS: usize = 30;
/// Seconds, where the suite has never been seen to run to its end.
const LONGEST_SUITE: f64 = 1800.0;

/// Runs without a patch, beyond those of the reproduction, that have failed as they should.
#[derive(Default)]
pub struct Luck {
    failing_runs: usize,
}

impl Trial<'_> {
    pub(super) fn confirm(&mut self, luck: &mut Luck) -> Ran<Verdict> {
        let (goal, patch) = (self.goal, self.patch);
        (self.stage)(Stage::Suite);
        // The screening and the whole command are two of the runs.
        if let Some(verdict) = self.repeat(2, luck)? {
            return Ok(verdict);
        }
        let usual = self.tester.abilities().timeout;
        let slowest = goal.passing.iter().filter_map(|test| test.seconds).fold(0.0, f64::max);
        let timeout = if goal.selectable { usual.max(2.0 * slowest) } else { self.time_for_all().max(usual) };
        // A test that hung before, and is excused, must not end the run.
        let verdict =
            self.whole(&Probe { timeout, exact: true, baseline: !goal.excused.is_empty(), ..Probe::default() })?;
        if verdict.outcome != Outcome::Passes {
            let is_in_doubt = self.may_be_luck() && verdict.fixed.len() < goal.targets.len();
            self.expect_failures(if is_in_doubt { FAILING_RUNS } else { 0 })?;
            return Ok(verdict);
        }
        heed_the_command(self.tester, self.snapshot, patch, goal, verdict)
    }

    /// A build does not fail by chance, and a hang takes too long to repeat.
    fn may_be_luck(&self) -> bool {
        !self.goal.targets.is_empty() && self.goal.targets.iter().all(|target| target.seconds.is_some())
    }

    /// Makes the runs that are wanted beside so many that pass. Gives the verdict of one that fails.
    pub(super) fn repeat(&mut self, passing_runs: usize, luck: &mut Luck) -> Ran<Option<Verdict>> {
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
        let lacking = FAILING_RUNS.saturating_sub(self.goal.failing_runs + luck.failing_runs);
        self.expect_failures(lacking)?;
        luck.failing_runs += lacking;
        Ok(None)
    }

    fn targets(&mut self, patch: &Patch, hash_seed: Option<usize>) -> Ran<Verdict> {
        let (goal, usual) = (self.goal, self.tester.abilities().timeout);
        let targets = Vec::from_iter(goal.targets.iter().take(MOST_TARGETS));
        let only = goal.selectable.then(|| targets.iter().map(|test| test.id.clone()).collect());
        let timeout = if goal.selectable { usual } else { self.time_for_all().max(usual) };
        let mut seen =
            self.tester.run(self.snapshot, patch, &Probe { only, timeout, hash_seed, ..Probe::default() })?;
        let is_other = |id: &String| goal.targets.iter().skip(MOST_TARGETS).any(|target| target.id == *id);
        seen.results.retain(|result| !is_other(&result.id));
        Ok(tally(&seen, &targets, &[], goal))
    }

    fn expect_failures(&mut self, runs: usize) -> Ran<()> {
        for _ in 0..runs {
            if let Verdict { outcome: Outcome::Passes, fixed, .. } = self.targets(&Patch::default(), None)? {
                let cause = format!("the failure is flaky: {} failed and then passed with no change", fixed.join(", "));
                let hint =
                    "any patch would look like a fix; make the test fail every time, or leave it out with --test";
                return Err(refuse(cause, hint).into());
            }
        }
        Ok(())
    }
}

/// The pass of a patch, unless the user's command fails with it all the same. That is not asked where
/// other tests are known to fail.
pub fn heed_the_command(
    tester: &mut dyn Tester,
    on: &Snapshot,
    patch: &Patch,
    goal: &Goal,
    pass: Verdict,
) -> Ran<Verdict> {
    if !goal.excused.is_empty() {
        return Ok(pass);
    }
    // The driver has just run the same tests, but with no coverage.
    let timeout = goal.seconds.map_or(LONGEST_SUITE, |seconds| 120.0 + 10.0 * seconds);
    let probe = Probe { verbatim: true, exact: true, timeout, ..Probe::default() };
    let seen = tester.run(on, patch, &probe)?;
    // Without the driver, a project that names its own absolute path runs the user's tree whatever the patch.
    // And Jest finds no tests if it is told to ignore a folder that the copy lies under.
    let title = |id: &'_ str| id.rsplit("::").next().unwrap_or_default().to_owned();
    let may_be_blind =
        seen.log.contains("No tests found") || goal.targets.iter().any(|target| seen.log.contains(&title(&target.id)));
    let ruined = patch.then(&Patch::ruining(patch.edits().map(|edit| &*edit.region.file)));
    if seen.complete || may_be_blind && says_the_same(&seen.log, &tester.run(on, &ruined, &probe)?.log) {
        return Ok(pass);
    }
    let command = tester.abilities().command.join(" ");
    let lines: Vec<&str> = seen.log.trim().lines().collect();
    let end = cut_middle(&lines[lines.len().saturating_sub(6)..].join("\n"), 1_000);
    let message = format!("the tests pass, but `{command}` does not exit with 0:\n{end}");
    let failure = Failure { id: command, message, report: cut_middle(&seen.log, 4_000), ..Failure::default() };
    Ok(Verdict { outcome: Outcome::Breaks, failed: 1, failure: Some(failure), ..pass })
}
