//! Finds out which tests fail, and that they fail every time.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Worker;
use super::runner::{Report, Request, State, TestResult};
use crate::code::cut_middle;
use crate::error::refuse;
use crate::session::Baseline;
use crate::world::{Goal, Reproduction, TestRun};

/// Seconds of passing tests to run again with coverage, and seconds to spend on further tries of
/// the failing ones.
const COVERAGE_SECONDS: f64 = 3.0;
const RETRY_SECONDS: f64 = 0.4;
const MOST_RETRIES: usize = 5;
const RETRIED_TARGETS: usize = 30;

pub fn reproduce(worker: &mut Worker) -> Result<Reproduction> {
    let whole = Request { baseline: true, timeout: worker.timeout, ..Request::default() };
    let first = worker.run(&[], &whole)?;
    check(&first, worker)?;
    worker.first_log = first.log.clone();
    let wanted = |id: &str| {
        worker.patterns.is_empty()
            || worker.patterns.iter().any(|pattern| id == pattern || id.contains(pattern) && !is_id(&first, pattern))
    };
    let (mut targets, others): (Vec<&TestResult>, Vec<&TestResult>) =
        first.failed().partition(|result| wanted(&result.id));
    if let (true, Some(other)) = (targets.is_empty(), others.first()) {
        let cause = format!("{} tests fail, and --test matches none of them", others.len());
        return Err(refuse(cause, format!("give part of a failing test's name, such as `{}`", other.id)));
    }

    let mut again = Vec::new();
    if !targets.is_empty() {
        again = rerun(worker, &first, &targets, &whole)?;
    }
    // A target that passes even once would make any patch look good. A passing test counts as
    // flaky only if it fails under the user's own command: coverage can upset a healthy one.
    let passed_later: HashSet<&str> =
        again.iter().flat_map(|(_, report)| report.passed()).map(|result| &*result.id).collect();
    let failed_later: HashSet<&str> = again
        .iter()
        .filter(|(whole, _)| *whole)
        .flat_map(|(_, report)| report.failed())
        .map(|result| &*result.id)
        .collect();
    let flaky = first
        .failed()
        .filter(|result| passed_later.contains(&*result.id))
        .chain(first.passed().filter(|result| failed_later.contains(&*result.id)));
    let flaky: Vec<String> = flaky.map(|result| result.id.clone()).collect();
    let failed_once = !targets.is_empty();
    targets.retain(|result| !flaky.contains(&result.id));
    if failed_once && targets.is_empty() {
        let cause = format!("the failure is flaky: {} failed and then passed with no change", flaky.join(", "));
        return Err(refuse(
            cause,
            "any patch would look like a fix; make the test fail every time, or leave it out with --test",
        ));
    }

    let mut warnings: Vec<String> = flaky.iter().map(|id| format!("{id} is flaky, so it does not count")).collect();
    if let Some(hung) = targets.iter().find(|result| matches!(result.state, State::Hung(_))) {
        warnings.push(format!("{} counts as hanging; if it is only slow, raise --test-timeout", hung.id));
    }
    let denied =
        |result: &&&TestResult| result.failure().is_some_and(|failure| failure.report.contains("Permission denied"));
    if let Some(denied) = targets.iter().find(denied).filter(|_| worker.scratch.confined && *super::CAN_CONFINE) {
        warnings.push(format!(
            "{} may fail only because aprt confines where tests write; --no-confine lifts that",
            denied.id
        ));
    }
    let later =
        |id| again.iter().flat_map(|(_, report)| &report.results).filter(move |later: &&TestResult| later.id == id);
    let frames = |result: &TestResult| result.failure().map(|failure| failure.frames.clone());
    let is_timed = |result: &TestResult| matches!(result.state, State::Passed | State::Failed(_));
    let selectable = worker.runner.selects_tests()
        && targets
            .iter()
            .filter(|result| is_timed(result))
            .all(|result| later(&*result.id).next_back().is_some_and(|later| frames(later) == frames(result)));
    // Run by themselves, the targets pay for the fixtures that they would share.
    let alone = again.last().map_or(0.0, |(_, report)| {
        report.failed().filter(|result| is_timed(result)).map(|result| result.seconds).fold(0.0, f64::max)
    });
    let mut covered: HashMap<String, _> = again
        .into_iter()
        .take(1)
        .flat_map(|(_, report)| report.results)
        .map(|result| (result.id, result.lines))
        .collect();
    let mut run = |result: &TestResult| TestRun {
        id: result.id.clone(),
        seconds: is_timed(result).then(|| result.seconds.max(alone)),
        lines: covered.remove(&result.id).unwrap_or_default(),
        reached: result.failure().and_then(super::judge::reached),
    };
    let goal = Goal {
        targets: targets.iter().map(|result| run(result)).collect(),
        passing: first.passed().filter(|result| !flaky.contains(&result.id)).map(run).collect(),
        excused: others.iter().map(|result| result.id.clone()).chain(flaky.clone()).collect(),
        // A command that stops at its first failure says little about how long it takes to pass.
        seconds: targets
            .iter()
            .all(|result| is_timed(result))
            .then(|| first.seconds.max(if worker.suite.name() == "command" { 2.0 } else { 0.0 })),
        selectable,
    };
    let failures = |results: &[&TestResult]| results.iter().filter_map(|result| result.failure().cloned()).collect();
    let baseline = Baseline {
        runner: worker.suite.name().into(),
        command: worker.suite.command.clone(),
        targets: failures(&targets),
        others: failures(&others),
        flaky,
        passed: goal.passing.len(),
        log: cut_middle(&first.log, 400_000),
    };
    Ok(Reproduction { baseline, goal, warnings })
}

/// A pattern that is a test's whole name means that test alone.
fn is_id(report: &Report, pattern: &str) -> bool {
    report.failed().any(|result| result.id == pattern)
}

fn check(report: &Report, worker: &Worker) -> Result<()> {
    if let Some(leak) = report.leaks.first() {
        let cause = format!(
            "the tests use {leak} from your tree rather than from aprt's copy of it, so no patch would change anything"
        );
        return Err(refuse(cause, "remove the absolute path to the project from the tests or their configuration"));
    }
    if report.passed().count() + report.failed().count() > 0 {
        return Ok(());
    }
    let command = worker.suite.command.join(" ");
    if report.complete {
        let cause = if report.results.is_empty() { "found no tests" } else { "skipped every test" };
        return Err(refuse(
            format!("`{command}` {cause}"),
            "write a test that shows the bug, or give the right test command after --",
        ));
    }
    let lines: Vec<&str> = report.log.trim().lines().collect();
    let output = cut_middle(&lines[lines.len().saturating_sub(12)..].join("\n"), 2_000);
    Err(refuse(format!("`{command}` ran no tests:\n{output}"), "make that command work, or give another after --"))
}

/// Further runs, each with whether it was the user's own command. The first has the coverage,
/// and the last is of the targets alone.
fn rerun(worker: &mut Worker, first: &Report, targets: &[&TestResult], whole: &Request) -> Result<Vec<(bool, Report)>> {
    let hangs = targets.iter().any(|result| matches!(result.state, State::Hung(_)));
    if !worker.runner.selects_tests() {
        return Ok(if hangs { Vec::new() } else { vec![(true, worker.run(&[], whole)?)] });
    }
    // Tests in the targets' files come first: they tell the most about the same code.
    let file = |result: &TestResult| result.id.split("::").next().unwrap_or_default().to_owned();
    let files: HashSet<String> = targets.iter().map(|result| file(result)).collect();
    let mut passing: Vec<&TestResult> = first.passed().collect();
    passing.sort_by_key(|result| !files.contains(&file(result)));
    let mut left = COVERAGE_SECONDS;
    passing.retain(|result| {
        let cost = result.seconds + 0.002;
        left -= if cost <= left { cost } else { return false };
        true
    });
    let chosen: HashSet<&str> = targets.iter().chain(&passing).map(|result| &*result.id).collect();
    let finished =
        first.results.iter().filter(|result| chosen.contains(&*result.id) && !matches!(result.state, State::Hung(_)));
    let timeout = (1.0 + 20.0 * finished.map(|result| result.seconds).fold(0.0, f64::max)).min(3.0 * whole.timeout);
    let ids =
        first.results.iter().filter(|result| chosen.contains(&*result.id)).map(|result| result.id.clone()).collect();
    let mut runs =
        vec![(false, worker.run(&[], &Request { only: Some(ids), coverage: true, timeout, ..whole.clone() })?)];

    let again = Request {
        only: Some(targets.iter().take(RETRIED_TARGETS).map(|result| result.id.clone()).collect()),
        timeout,
        ..whole.clone()
    };
    let mut left = if hangs { 0.0 } else { RETRY_SECONDS };
    while left > 0.0 && runs.len() <= MOST_RETRIES {
        let report = worker.run(&[], &again)?;
        left -= report.seconds;
        runs.push((false, report));
    }

    let was: HashMap<&str, bool> =
        first.results.iter().map(|result| (&*result.id, result.failure().is_some())).collect();
    let differs =
        |result: &TestResult| was.get(&*result.id).is_some_and(|&failed| failed != result.failure().is_some());
    let differing: Vec<usize> =
        runs.iter().map(|(_, report)| report.results.iter().filter(|result| differs(result)).count()).collect();
    if differing.iter().any(|&count| count > 0) {
        // A target that passes in every run of a few tests, and fails in every run of them all,
        // depends on the tests before it. That is a real failure.
        let passes_always = |id: &str| {
            let mut results =
                runs.iter().flat_map(|(_, report)| &report.results).filter(|result| result.id == id).peekable();
            results.peek().is_some() && results.all(|result| result.state == State::Passed)
        };
        let order_dependent: HashSet<String> =
            targets.iter().map(|result| result.id.clone()).filter(|id| runs.len() > 1 && passes_always(id)).collect();
        for (_, report) in &mut runs {
            report
                .results
                .iter_mut()
                .filter(|result| order_dependent.contains(&result.id))
                .for_each(|result| result.state = State::Skipped);
        }
        for _ in 0..if order_dependent.is_empty() { 1 } else { 3 } {
            runs.insert(1, (true, worker.run(&[], &Request { exact: true, ..whole.clone() })?));
        }
    }
    Ok(runs)
}
