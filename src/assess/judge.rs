//! Tests a patch in stages, cheapest first. Only the user's own command can pass it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use super::confirm::Controls;
use super::tally::{tally, tally_whole};
use super::trial::Trial;
use crate::code::{Change, Edit, Patch, Region, differing};
use crate::session::{Failure, Outcome, Snapshot, Stage, Verdict};
use crate::trace::Behaviour;
use crate::world::{Coverage, Goal, Observation, Probe, RunError, RunResult, State, TestRun};

/// Targets in the first stage, and passing tests in the second.
const FIRST_TARGETS: usize = 6;
const MOST_RELATED: usize = 300;

/// What earlier trials have shown of the tests.
#[derive(Default)]
pub struct Judge {
    /// How many candidates each test has failed. The deadliest runs first.
    kills: HashMap<String, usize>,
    /// For each passing test that has failed a candidate: whether it passes unpatched when run in
    /// a selection, away from the tests before it.
    stands_alone: HashMap<String, bool>,
    /// Passing tests that have been found not to pass in isolation.
    outside: HashSet<String>,
    controls: Controls,
    /// The functions, by file and line, that have been seen to heed a schema's switch.
    switched: HashSet<(String, u32)>,
    /// What some functions do without a patch.
    unpatched: Vec<(Vec<Region>, Behaviour)>,
    /// The snapshot that all this is true of.
    snapshot: Option<Snapshot>,
}

impl Judge {
    /// A patch that fails, hangs, does not build or does not fit gets a verdict.
    pub fn judge(&mut self, mut trial: Trial) -> RunResult<Verdict> {
        let verdict = self.screen(&mut trial)?;
        if verdict.outcome == Outcome::Passes { or_conflict(trial.confirm(&mut self.controls)) } else { Ok(verdict) }
    }

    /// For a patch that has passed the whole suite once. Gives the verdict of a run in which it fails.
    pub fn rule_out_luck(&mut self, trial: &mut Trial) -> RunResult<Option<Verdict>> {
        trial.repeat(1, &mut self.controls)
    }

    /// As `judge` without the last stage, so its pass is only likely.
    pub fn screen(&mut self, trial: &mut Trial) -> RunResult<Verdict> {
        self.turn_to(trial.snapshot);
        if let Some(outside) = trial.goal.outside.as_ref().filter(|_| !trial.is_outside()) {
            return Ok(Verdict::conflict(format!("it was not tested: {}", outside.describe())));
        }
        or_conflict(match trial.goal.selectable && !trial.goal.targets.is_empty() {
            true => self.in_stages(trial),
            false => self.all_at_once(trial),
        })
    }

    /// Whether a test that could speak against a patch cannot, since it does not work in isolation.
    pub(super) fn is_blind_to(&self, goal: &Goal, patch: &Patch) -> bool {
        let is_related = |test: &TestRun| test.lines.is_empty() || touches(test, patch);
        goal.passing.iter().any(|test| self.outside.contains(&test.id) && is_related(test))
    }

    fn all_at_once(&mut self, trial: &mut Trial) -> RunResult<Verdict> {
        let probe = Probe { timeout: trial.time_for_all(), ..Probe::default() };
        let seen = trial.run(trial.patch, probe.clone())?;
        let verdict = tally_whole(&seen, trial.goal);
        if verdict.outcome != Outcome::Breaks || trial.is_outside() {
            return Ok(verdict);
        }
        let outside = trial.outside_passing(&probe, &mut self.controls)?.unwrap_or_default();
        self.outside.extend(outside.tests.iter().cloned());
        Ok(tally_whole(&seen, &trial.goal.excusing(&outside.tests)))
    }

    fn turn_to(&mut self, snapshot: &Snapshot) {
        if self.snapshot.as_ref() != Some(snapshot) {
            *self = Judge { snapshot: Some(snapshot.clone()), ..Judge::default() };
        }
    }

    pub(super) fn has_switched(&mut self, snapshot: &Snapshot) -> &mut HashSet<(String, u32)> {
        self.turn_to(snapshot);
        &mut self.switched
    }

    pub(super) fn unpatched(&mut self, snapshot: &Snapshot) -> &mut Vec<(Vec<Region>, Behaviour)> {
        self.turn_to(snapshot);
        &mut self.unpatched
    }

    pub(super) fn first_targets<'a>(&self, goal: &'a Goal, patch: &Patch) -> Vec<&'a TestRun> {
        let quick = goal.quick_targets();
        let is_reached = quick.iter().any(|test| touches(test, patch));
        let slow = goal.targets.iter().filter(|test| !is_reached && quick.iter().all(|own| own.id != test.id));
        let slow = Vec::from_iter(slow.filter(|test| touches(test, patch)));
        self.deadliest([quick, slow].concat(), patch, FIRST_TARGETS)
    }

    fn in_stages(&mut self, trial: &mut Trial) -> RunResult<Verdict> {
        let patch = trial.patch;
        let targets = Vec::from_iter(&trial.goal.targets);
        let first = self.first_targets(trial.goal, patch);
        let mut verdict = self.some(trial, patch, &first, &[])?;
        if verdict.fixed.is_empty() {
            return Ok(verdict);
        }
        (trial.stage)(Stage::Related);
        if let Some(regression) = self.regression(trial)? {
            return Ok(Verdict { fixed: verdict.fixed, ..regression });
        }
        if first.len() < targets.len() {
            verdict = self.some(trial, patch, &targets, &[])?;
        }
        Ok(verdict)
    }

    /// The verdict of the passing tests that run the changed lines, if the patch breaks one.
    fn regression(&mut self, trial: &mut Trial) -> RunResult<Option<Verdict>> {
        let patch = trial.patch;
        let trusted = |test: &&TestRun| {
            let is_kept_out = self.outside.contains(&test.id) && !trial.is_outside();
            touches(test, patch) && self.stands_alone.get(&test.id) != Some(&false) && !is_kept_out
        };
        let related = self.deadliest(trial.goal.passing.iter().filter(trusted).collect(), patch, MOST_RELATED);
        if related.is_empty() {
            return Ok(None);
        }
        let verdict = self.some(trial, patch, &[], &related)?;
        let Some(Failure { id, .. }) = &verdict.failure else { return Ok(None) };
        if !self.stands_alone.contains_key(id) {
            let unpatched = self.some(trial, &Patch::default(), &[], &related)?;
            if unpatched.outcome != Outcome::Passes && !trial.is_outside() {
                let only = Some(related.iter().map(|test| test.id.clone()).collect());
                let probe =
                    Probe { only, timeout: trial.tester.abilities().timeout, baseline: true, ..Probe::default() };
                let known = self.outside.len();
                self.outside.extend(trial.outside_among(&related, &probe)?.unwrap_or_default().tests);
                if self.outside.len() > known {
                    return self.regression(trial);
                }
            }
            self.stands_alone.insert(id.clone(), unpatched.outcome == Outcome::Passes);
        }
        Ok(self.stands_alone[id].then_some(verdict))
    }

    fn some(
        &mut self,
        trial: &mut Trial,
        patch: &Patch,
        targets: &[&TestRun],
        passing: &[&TestRun],
    ) -> RunResult<Verdict> {
        let abilities = trial.tester.abilities();
        let goal = trial.goal;
        let tests = || targets.iter().chain(passing);
        // Without a driver a hang has no stack, which would show whether it is only slow.
        let least = if abilities.coverage == Coverage::OfTheRun { 2.0 } else { 0.5 };
        let needs = |test: &&TestRun| test.seconds.map_or(2.0, |seconds| least + 8.0 * seconds);
        let timeout = tests().map(needs).fold(abilities.least_timeout, f64::max);
        let longer = abilities.timeout / 2.0;
        let only = Some(tests().map(|test| test.id.clone()).collect());
        let probe = Probe { only, stop: targets.is_empty(), timeout, ..Probe::default() };
        let mut seen = trial.run(patch, probe.clone())?;
        if timeout < longer && may_be_slow(&seen, &tests().copied().collect::<Vec<_>>(), patch) {
            seen = trial.run(patch, Probe { timeout: longer, ..probe })?;
        }
        // A runner may have run more than was asked, and other targets are expected to fail.
        let asked =
            |id: &String| tests().any(|test| test.id == *id) || goal.targets.iter().all(|target| target.id != *id);
        seen.results.retain(|result| asked(&result.id) || matches!(result.state, State::Unbuilt(_)));
        seen.failed().for_each(|result| *self.kills.entry(result.id.clone()).or_default() += 1);
        Ok(tally(&seen, targets, passing, goal))
    }

    fn deadliest<'a>(&self, mut tests: Vec<&'a TestRun>, patch: &Patch, most: usize) -> Vec<&'a TestRun> {
        tests.sort_by_cached_key(|test| (!touches(test, patch), Reverse(self.kills.get(&test.id).copied())));
        tests.truncate(most);
        tests
    }
}

fn or_conflict(verdict: RunResult<Verdict>) -> RunResult<Verdict> {
    match verdict {
        Err(RunError::Conflict(why)) => Ok(Verdict::conflict(why)),
        verdict => verdict,
    }
}

/// A test that failed early says little about how long the rest of it takes. One that hangs now
/// gets more time if it got further, or if it was stopped outside the patched files.
fn may_be_slow(seen: &Observation, tests: &[&TestRun], patch: &Patch) -> bool {
    let patched = patch.paths();
    let mut states = seen.results.iter().map(|result| &result.state);
    states.any(|state| {
        let State::Hung(failure) = state else { return false };
        let got_further = tests
            .iter()
            .any(|test| test.id == failure.id && test.reached.is_some() && failure.reached() > test.reached);
        got_further || !failure.frames.is_empty() && !failure.frames.iter().any(|frame| patched.contains(&&*frame.file))
    })
}

/// Whether the test executed a changed line, one next to it, or a file that goes away.
fn touches(test: &TestRun, patch: &Patch) -> bool {
    patch.changes.iter().any(|change| match change {
        Change::Edit(edit) => test.lines.get(&edit.region.file).is_some_and(|lines| {
            let changed = changed_lines(edit);
            lines.iter().any(|line| changed.contains(line))
        }),
        Change::Remove(file) => test.lines.contains_key(&file.path),
        Change::Rename { from, .. } => test.lines.contains_key(from),
        Change::Add(_) => false,
    })
}

fn changed_lines(Edit { region, text }: &Edit) -> RangeInclusive<u32> {
    let (changed, _) = differing(&region.text, text);
    let line = |at: usize| region.line.saturating_add(region.text[..at].matches('\n').count() as u32);
    line(changed.start).saturating_sub(2)..=line(changed.end).saturating_add(1)
}
