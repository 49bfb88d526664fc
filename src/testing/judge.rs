//! Tests a patch in stages, cheapest first. Only the user's own command can pass it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use anyhow::Result;

use super::Worker;
use super::runner::{Coverage, Report, Request, State};
use crate::session::{Failure, Outcome, Stage, Verdict};
use crate::world::{FileChange, Goal, TestRun};

/// Targets in the first stage, and passing tests in the second.
const FIRST_TARGETS: usize = 6;
const MOST_RELATED: usize = 300;

pub fn judge(worker: &mut Worker, patch: &[FileChange], goal: &Goal, stage: &mut dyn FnMut(Stage)) -> Result<Verdict> {
    let (targets, passing): (Vec<&TestRun>, Vec<&TestRun>) =
        (goal.targets.iter().collect(), goal.passing.iter().collect());
    if !goal.selectable {
        let timeout =
            goal.seconds.map_or(worker.timeout.min(20.0), |seconds| 2.0 + 4.0 * seconds).max(worker.least_timeout);
        let verdict = tally(&worker.run(patch, &Request { timeout, ..Request::default() })?, &targets, &passing, goal);
        return if verdict.outcome == Outcome::Passes {
            confirm(worker, patch, goal, stage, timeout.max(worker.timeout))
        } else {
            Ok(verdict)
        };
    }

    let first = deadliest(worker, targets.clone(), patch, FIRST_TARGETS);
    let mut verdict = some(worker, patch, &first, &[], goal)?;
    if verdict.fixed.is_empty() {
        return Ok(verdict);
    }
    stage(Stage::Related);
    let trusted = |test: &&TestRun| touches(test, patch) && worker.stands_alone.get(&test.id) != Some(&false);
    let related = deadliest(worker, passing.into_iter().filter(trusted).collect(), patch, MOST_RELATED);
    if !related.is_empty() {
        let regression = some(worker, patch, &[], &related, goal)?;
        if let Some(Failure { id, .. }) = &regression.failure {
            if !worker.stands_alone.contains_key(id) {
                let unpatched = some(worker, &[], &[], &related, goal)?;
                worker.stands_alone.insert(id.clone(), unpatched.outcome == Outcome::Passes);
            }
            if worker.stands_alone[id] {
                return Ok(Verdict { fixed: verdict.fixed, ..regression });
            }
        }
    }
    if first.len() < targets.len() {
        verdict = some(worker, patch, &targets, &[], goal)?;
    }
    if verdict.outcome == Outcome::Passes { confirm(worker, patch, goal, stage, worker.timeout) } else { Ok(verdict) }
}

/// The last word: a clean copy of the tree as it is now, and the user's own command.
fn confirm(
    worker: &mut Worker,
    patch: &[FileChange],
    goal: &Goal,
    stage: &mut dyn FnMut(Stage),
    timeout: f64,
) -> Result<Verdict> {
    stage(Stage::Suite);
    // A test that hung before, and is excused, must not end the run.
    let report = worker
        .run(patch, &Request { timeout, exact: true, baseline: !goal.excused.is_empty(), ..Request::default() })?;
    Ok(tally(&report, &goal.targets.iter().collect::<Vec<_>>(), &goal.passing.iter().collect::<Vec<_>>(), goal))
}

fn some(
    worker: &mut Worker,
    patch: &[FileChange],
    targets: &[&TestRun],
    passing: &[&TestRun],
    goal: &Goal,
) -> Result<Verdict> {
    let tests = || targets.iter().chain(passing);
    // Without a driver a hang has no stack, which would show whether it is only slow.
    let least = if worker.runner.coverage() == Coverage::OfTheRun { 2.0 } else { 0.5 };
    let timeout = tests()
        .map(|test| test.seconds.map_or(2.0, |seconds| least + 8.0 * seconds))
        .fold(worker.least_timeout, f64::max);
    let request = Request {
        only: Some(tests().map(|test| test.id.clone()).collect()),
        stop: targets.is_empty(),
        timeout,
        ..Request::default()
    };
    let mut report = worker.run(patch, &request)?;
    // A test that failed early says little about how long the rest of it takes. It gets more time
    // if it got further, or if it was stopped outside the patched files.
    let may_be_slow = |failure: &Failure| {
        let got_further =
            tests().any(|test| test.id == failure.id && test.reached.is_some() && failure.reached() > test.reached);
        got_further
            || !failure.frames.is_empty()
                && !failure.frames.iter().any(|frame| patch.iter().any(|change| change.path == frame.file))
    };
    if timeout < worker.timeout / 2.0
        && report.results.iter().any(|result| matches!(&result.state, State::Hung(failure) if may_be_slow(failure)))
    {
        report = worker.run(patch, &Request { timeout: worker.timeout / 2.0, ..request })?;
    }
    // A runner may have run more than was asked, and other targets are expected to fail.
    let asked = |id: &String| tests().any(|test| test.id == *id) || goal.targets.iter().all(|target| target.id != *id);
    report.results.retain(|result| asked(&result.id) || matches!(result.state, State::Unbuilt(_)));
    report.failed().for_each(|result| *worker.kills.entry(result.id.clone()).or_default() += 1);
    Ok(tally(&report, targets, passing, goal))
}

fn deadliest<'a>(worker: &Worker, mut tests: Vec<&'a TestRun>, patch: &[FileChange], most: usize) -> Vec<&'a TestRun> {
    tests.sort_by_cached_key(|test| (!touches(test, patch), Reverse(worker.kills.get(&test.id).copied())));
    tests.truncate(most);
    tests
}

/// Whether the test executed a changed line, or one next to it.
fn touches(test: &TestRun, patch: &[FileChange]) -> bool {
    patch.iter().any(|change| {
        test.lines.get(&change.path).is_some_and(|lines| {
            let changed = changed_lines(change);
            lines.iter().any(|line| changed.contains(line))
        })
    })
}

fn changed_lines(FileChange { before, after, .. }: &FileChange) -> RangeInclusive<u32> {
    let start = before.iter().zip(after).take_while(|(old, new)| old == new).count();
    let tail =
        before[start..].iter().rev().zip(after[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let line = |at: usize| 1 + before[..at].iter().filter(|&&byte| byte == b'\n').count() as u32;
    line(start).saturating_sub(2)..=line(before.len() - tail) + 1
}

/// A test counts only if it ran and passed: one that is skipped, or never reached, does not.
fn tally<'a>(report: &'a Report, targets: &[&'a TestRun], passing: &[&'a TestRun], goal: &Goal) -> Verdict {
    let failed: Vec<_> = report.failed().filter(|result| !goal.excused.contains(&result.id)).collect();
    let mut passed: HashSet<&str> = report.passed().map(|result| &*result.id).collect();
    let count = passed.len();
    // A build that no longer fails is progress only if some test then ran.
    passed.extend(report.built.iter().map(String::as_str).filter(|_| count + failed.len() > 0));
    failed.iter().for_each(|result| _ = passed.remove(&*result.id));

    // A parameter such as a time or a random id renames a test in every run. Those are counted.
    let family = |id: &'a str| {
        let subtest = || id.find("::").and_then(|at| Some(at + id[at..].find('/')?));
        id.find('[').or_else(subtest).map(|at| &id[..at])
    };
    let mut spare: HashMap<&str, isize> = HashMap::new();
    let seen =
        report.passed().map(|result| (&*result.id, 1)).chain(passing.iter().chain(targets).map(|test| (&*test.id, -1)));
    seen.filter_map(|(id, count)| Some((family(id)?, count)))
        .for_each(|(name, count)| *spare.entry(name).or_default() += count);
    let renamed = |id: &&'a str| failed.is_empty() && family(id).is_some_and(|name| spare[name] >= 0);
    passed.extend(passing.iter().map(|test| &*test.id).filter(renamed));

    let fixed: Vec<String> =
        targets.iter().filter(|test| passed.contains(&*test.id)).map(|test| test.id.clone()).collect();
    let broken = passing.iter().find(|test| !passed.contains(&*test.id));
    let missing = targets.iter().chain(passing).find(|test| !passed.contains(&*test.id));
    let is_passing = |id: &str| passing.iter().copied().chain(&goal.passing).any(|test| test.id == id);
    let first = failed.iter().find(|result| is_passing(&result.id)).or(failed.first());
    let outcome = match first.map(|result| &result.state) {
        Some(State::Unbuilt(_)) if fixed.is_empty() => Outcome::Unbuildable,
        Some(State::Hung(_)) if fixed.is_empty() => Outcome::Hangs,
        _ if fixed.is_empty() && !targets.is_empty() => Outcome::Fails,
        _ if broken.is_some() || first.is_some_and(|result| is_passing(&result.id)) => Outcome::Breaks,
        None if missing.is_none() && report.complete => Outcome::Passes,
        None if missing.is_none() => Outcome::Fails,
        _ => Outcome::Partial,
    };
    let unexplained = |id: &str, message: &str| Failure {
        id: id.into(),
        message: message.into(),
        report: crate::code::cut_middle(&report.log, 4_000),
        ..Failure::default()
    };
    let failure = match (first, missing) {
        (Some(result), _) => result
            .failure()
            .map(|failure| Failure { report: crate::code::cut_middle(&failure.report, 4_000), ..failure.clone() }),
        (None, Some(test)) => Some(unexplained(&test.id, "the test was skipped, or never ran")),
        (None, None) => (!report.complete).then(|| unexplained("", "the run did not come to its end")),
    };
    Verdict { outcome, fixed, passed: count, failed: failed.len().max(usize::from(failure.is_some())), failure }
}

#[cfg(test)]
mod tests {
    use super::super::runner::TestResult;
    use super::*;

    /// `a` and `b` are targets, `p` passed before and `x` is excused. A result is an id and one of
    /// `+` passed, `-` failed, `s` skipped, `h` hung.
    fn check(results: &str, complete: bool, expected: Outcome) {
        let result = |word: &str| {
            let state = match &word[1..] {
                "+" => State::Passed,
                "-" => State::Failed(Failure::default()),
                "h" => State::Hung(Failure::default()),
                _ => State::Skipped,
            };
            TestResult::new(&word[..1], state)
        };
        let report =
            Report { results: results.split_whitespace().map(result).collect(), complete, ..Report::default() };
        let [a, b, p] = ["a", "b", "p"].map(|id| TestRun { id: id.into(), ..TestRun::default() });
        let verdict = tally(&report, &[&a, &b], &[&p], &Goal { excused: vec!["x".into()], ..Goal::default() });
        assert_eq!((verdict.outcome, verdict.failure.is_none()), (expected, expected == Outcome::Passes), "{results}");
    }

    #[test]
    fn only_running_and_passing_is_a_pass() {
        check("a+ b+ p+ x-", true, Outcome::Passes);
        check("a+ b+ p+", false, Outcome::Fails);
        check("", true, Outcome::Fails);
        check("as bs p+", true, Outcome::Fails);
        check("a+ bs p+", true, Outcome::Partial);
        check("a+ b- p+", true, Outcome::Partial);
        check("a+ b+ p+ n-", true, Outcome::Partial);
        check("a+ b+ p-", true, Outcome::Breaks);
        check("a+ b+ ps", true, Outcome::Breaks);
        check("a+ b+", true, Outcome::Breaks);
        check("ah", false, Outcome::Hangs);
    }
}
