//! Finds out which tests fail, and that they fail every time.

mod copy;
mod spectrum;

use self::copy::LONGEST_LOG;
use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

pub use self::copy::prove_copy_runs;
use crate::code::{Patch, cut_middle, identifiers};
use crate::error::refuse;
use crate::session::{Baseline, Diagnosis, Failure, Kind, Outside, Snapshot};
use crate::world::{
    Abilities, Coverage, Goal, Lines, Observation, Probe, RunResult, State, TestResult, TestRun, Tester, denied,
    find_outside,
};

/// Seconds to spend on further tries of the failing tests.
const RETRY_SECONDS: f64 = 0.4;
const MOST_RETRIES: usize = 5;
const RETRIED_TARGETS: usize = 30;
/// A flaky test is run this often, or for this long.
const COUNTED_RUNS: usize = 10;
const COUNTING_SECONDS: f64 = 3.0;

/// Whether it was the user's own command, and what came of it.
type Rerun = (bool, Observation);

pub struct Reproduction {
    pub baseline: Baseline,
    pub goal: Goal,
    pub warnings: Vec<String>,
    /// If every failure is flaky, so that there are no targets.
    pub flakiness: Option<Diagnosis>,
}

/// Runs the snapshot's tests with no patch.
type Unpatched<'a> = &'a mut dyn FnMut(&Probe) -> RunResult<Observation>;

fn whole(abilities: &Abilities) -> Probe {
    Probe { outside: true, baseline: true, timeout: abilities.timeout, ..Probe::default() }
}

/// The user's own command, refused if it shows nothing. `patterns` say which failures to repair, or if they
/// `may_pass`, which test to show.
pub fn first_run(
    tester: &mut dyn Tester,
    snapshot: &Snapshot,
    patterns: &[String],
    may_pass: bool,
) -> RunResult<Observation> {
    let first = tester.run(snapshot, &Patch::default(), &whole(tester.abilities()))?;
    expect_tests(&first, tester.abilities())?;
    let (targets, others) = split(&first, patterns);
    let is_shown = may_pass && first.passed().any(|result| is_wanted(&first, patterns, &result.id));
    if let (true, Some(other)) = (targets.is_empty() && !is_shown, others.first()) {
        let cause = format!("{} tests fail, and --test matches none of them", others.len());
        return Err(refuse(cause, format!("give part of a failing test's name, such as `{}`", other.id)).into());
    }
    Ok(first)
}

/// For a run in which no test fails. A driver leaves out some of what the user's command checks, such as coverage.
pub fn expect_green_command(tester: &mut dyn Tester, snapshot: &Snapshot, first: &Observation) -> RunResult<()> {
    let probe = Probe { verbatim: true, outside: true, timeout: 120.0 + 10.0 * first.seconds, ..Probe::default() };
    let seen = tester.run(snapshot, &Patch::default(), &probe)?;
    if seen.complete || seen.found_no_tests() {
        return Ok(());
    }
    let cause =
        format!("no test fails, but `{}` does not exit with 0:\n{}", tester.abilities().command.join(" "), seen.end(6));
    Err(refuse(cause, "aprt repairs failing tests; fix what the command reports, such as its coverage").into())
}

pub fn is_wanted(report: &Observation, patterns: &[String], id: &str) -> bool {
    patterns.is_empty()
        || patterns.iter().any(|pattern| id == pattern || id.contains(pattern) && !is_id(report, pattern))
}

/// The failures to repair, and the others.
fn split<'a>(report: &'a Observation, patterns: &[String]) -> (Vec<&'a TestResult>, Vec<&'a TestResult>) {
    report.failed().partition(|result| is_wanted(report, patterns, &result.id))
}

/// Runs the failures of the first run again, with coverage.
pub fn reproduce(
    tester: &mut dyn Tester,
    snapshot: &Snapshot,
    first: &Observation,
    patterns: &[String],
) -> RunResult<Reproduction> {
    let abilities = &tester.abilities().clone();
    let run = &mut |probe: &Probe| tester.run(snapshot, &Patch::default(), probe);
    let (targets, _) = split(first, patterns);
    let Reruns { mut runs, dependent } =
        if targets.is_empty() { Reruns::default() } else { rerun(run, abilities, first, &targets, &whole(abilities))? };
    let unsteady = flaky(first, &runs);
    let is_flaky = !targets.is_empty() && targets.iter().all(|result| unsteady.contains(&result.id));
    let flakiness = is_flaky.then(|| how_often(run, abilities, &targets[0].id, &mut runs)).transpose()?;
    let fails_alone = runs.last().is_some_and(|(_, alone)| alone.failed().next().is_some());
    let mut reproduction = Reproduction { flakiness, ..from_runs(abilities, first, runs, patterns) };
    if let Some(target) = targets.iter().find(|result| dependent.contains(&result.id)).filter(|_| !fails_alone) {
        // Not every runner lists its tests in the order in which they ran.
        let ids: Vec<String> = first.results.iter().map(|result| result.id.clone()).collect();
        let (before, after) = ids.split_at(ids.iter().position(|id| *id == target.id).unwrap_or(0));
        reproduction.goal.leading_up = [&after[1..], before, &after[..1]].concat();
    }
    Ok(reproduction)
}

/// From one run of some tests, or of those with these parts in their name. None unless one that is to be repaired fails.
pub fn of_a_few(
    tester: &mut dyn Tester,
    snapshot: &Snapshot,
    tests: Vec<String>,
    patterns: &[String],
) -> RunResult<Option<Reproduction>> {
    let abilities = &tester.abilities().clone();
    let run = &mut |probe: &Probe| tester.run(snapshot, &Patch::default(), probe);
    let coverage = abilities.coverage == Coverage::OfEachTest;
    let mut first = run(&Probe { only: Some(tests), by_part: abilities.finds_by_part, coverage, ..whole(abilities) })?;
    // A runner may have run more than was asked.
    first.results = first.results.iter().filter(|result| is_wanted(&first, patterns, &result.id)).cloned().collect();
    let targets = Vec::from_iter(first.failed());
    let is_plain = |result: &&TestResult| matches!(result.state, State::Failed(_));
    if targets.is_empty()
        || !targets.iter().all(is_plain)
        || !first.leaks.is_empty()
        || denied(first.failed()).is_some()
    {
        return Ok(None);
    }
    let covered = match coverage {
        true => first.clone(),
        false => {
            spectrum::measure(
                run,
                abilities.coverage,
                &Observation { results: vec![targets[0].clone()], ..Observation::default() },
                &targets[..1],
                &whole(abilities),
            )?
            .0
        }
    };
    let mut reproduction = from_runs(abilities, &first, vec![(false, covered)], patterns);
    reproduction.baseline.is_partial = true;
    Ok(Some(reproduction).filter(|own| !own.baseline.targets.is_empty()))
}

/// Which of the failures to repair end differently when they are isolated.
pub fn outside_targets(
    tester: &mut dyn Tester,
    snapshot: &Snapshot,
    first: &Observation,
    goal: &Goal,
) -> RunResult<Option<Outside>> {
    let targets = Vec::from_iter(first.failed().filter(|result| goal.targets.iter().any(|own| own.id == result.id)));
    if targets.is_empty() {
        return Ok(None);
    }
    let mut probe = whole(tester.abilities());
    let tried = &targets[..targets.len().min(RETRIED_TARGETS)];
    if goal.selectable {
        probe.only = Some(tried.iter().map(|result| result.id.clone()).collect());
        // The start of a hang shows as much as the rest of it.
        if goal.targets.iter().any(|target| target.seconds.is_none()) {
            probe.timeout = 2.0 + 8.0 * goal.targets.iter().filter_map(|target| target.seconds).fold(0.0, f64::max);
        }
    }
    find_outside(&mut |probe| tester.run(snapshot, &Patch::default(), probe), &probe, tried)
}

/// Runs a flaky test for a little longer, to count its failures.
fn how_often(run: Unpatched, abilities: &Abilities, id: &str, runs: &mut Vec<Rerun>) -> RunResult<Diagnosis> {
    let alone = Probe { only: abilities.selects_tests().then(|| vec![id.into()]), ..whole(abilities) };
    while runs.len() < COUNTED_RUNS - 1 && runs.iter().map(|(_, report)| report.seconds).sum::<f64>() < COUNTING_SECONDS
    {
        runs.push((false, run(&alone)?));
    }
    let own = runs
        .iter()
        .flat_map(|(_, report)| &report.results)
        .filter(|result| result.id == id && result.state != State::Skipped);
    let (failed, all) =
        own.fold((1, 1), |(failed, all), result| (failed + usize::from(result.failure().is_some()), all + 1));
    Ok(Diagnosis::new(Kind::Flaky, format!("{id} is flaky: it failed in {failed} of {all} runs of the same code")))
}

/// From one run alone, for a failure that needs no search.
pub fn at_a_glance(abilities: &Abilities, first: &Observation, patterns: &[String]) -> Reproduction {
    from_runs(abilities, first, Vec::new(), patterns)
}

fn from_runs(abilities: &Abilities, first: &Observation, again: Vec<Rerun>, patterns: &[String]) -> Reproduction {
    let (mut targets, others) = split(first, patterns);
    let flaky = flaky(first, &again);
    targets.retain(|result| !flaky.contains(&result.id));
    let excused = others.iter().map(|result| result.id.clone()).chain(flaky.clone()).collect();
    let advice = again.iter().map(|(_, report)| report).chain([first]).flat_map(|report| report.advice.clone());
    let advice = advice.chain(abilities.advice.clone().filter(|_| abilities.selects_tests()));
    let warnings = warnings(abilities, &targets, &flaky).into_iter().chain(advice).collect();
    let goal = goal(abilities, first, again, &targets, excused);
    let failures = |results: &[&TestResult]| results.iter().filter_map(|result| result.to_failure()).collect();
    let baseline = Baseline {
        runner: abilities.runner.into(),
        command: abilities.command.clone(),
        targets: failures(&targets),
        others: failures(&others),
        flaky,
        passed: goal.passing.len(),
        log: cut_middle(&first.log, LONGEST_LOG),
        commit: None,
        is_partial: false,
    };
    Reproduction { baseline, goal, warnings, flakiness: None }
}

/// A target that passes even once would make any patch look good. A passing test counts as flaky
/// only if it fails under the user's own command: coverage can upset a healthy one.
fn flaky(first: &Observation, again: &[Rerun]) -> Vec<String> {
    let passed: HashSet<&String> =
        again.iter().flat_map(|(_, report)| report.passed()).map(|result| &result.id).collect();
    let whole_runs = again.iter().filter(|(whole, _)| *whole);
    let failed: HashSet<&String> =
        whole_runs.flat_map(|(_, report)| report.failed()).map(|result| &result.id).collect();
    let recovered = first.failed().filter(|result| passed.contains(&result.id));
    recovered
        .chain(first.passed().filter(|result| failed.contains(&result.id)))
        .map(|result| result.id.clone())
        .collect()
}

fn goal(
    abilities: &Abilities,
    first: &Observation,
    again: Vec<Rerun>,
    targets: &[&TestResult],
    excused: Vec<String>,
) -> Goal {
    let is_timed = |result: &TestResult| matches!(result.state, State::Passed | State::Failed(_));
    let fails_alike = |result: &&TestResult| {
        let latest = again.iter().flat_map(|(_, report)| &report.results).rfind(|later| later.id == result.id);
        let [now, then] = [latest, Some(*result)].map(|result| {
            let Failure { frames, message, .. } = result?.failure()?;
            let is_an_error = |word: &&str| word.ends_with("Error") && *word != "AssertionError";
            Some((frames.last(), identifiers(message).next().filter(is_an_error)))
        });
        now == then
    };
    let selectable = abilities.selects_tests() && targets.iter().all(|result| !is_timed(result) || fails_alike(result));
    // Run by themselves, the targets pay for the fixtures that they would share.
    let by_themselves = again.last().into_iter().flat_map(|(_, report)| report.failed());
    let alone = by_themselves.filter(|result| is_timed(result)).map(|result| result.seconds).fold(0.0, f64::max);
    // A command that stops at its first failure says little about how long it takes to pass.
    let least = if abilities.selects_tests() { 0.0 } else { 2.0 };

    let fails = |report: &Observation| report.failed().any(|result| targets.iter().any(|it| it.id == result.id));
    let failing_runs = 1 + again.iter().filter(|(_, report)| fails(report)).count();
    let lines_in = |runs: &[Rerun]| {
        let results = runs.iter().flat_map(|(_, report)| report.failed());
        let lines = results
            .flat_map(|result| &*result.lines)
            .flat_map(|(file, all)| all.iter().map(move |line| (file.clone(), *line)));
        lines.collect::<BTreeSet<_>>()
    };
    let (in_the_suite, apart) = again.split_at(again.len().min(1));
    let mut earlier = Lines::new();
    for (file, line) in &lines_in(apart) - &lines_in(in_the_suite) {
        earlier.entry(file).or_default().push(line);
    }

    let with_coverage = again.into_iter().take(1).flat_map(|(_, report)| report.results);
    let mut covered: HashMap<String, _> = with_coverage.map(|result| (result.id, result.lines)).collect();
    let mut run = |result: &TestResult| TestRun {
        id: result.id.clone(),
        seconds: is_timed(result).then(|| result.seconds.max(alone)),
        cost: if is_timed(result) { result.seconds } else { f64::INFINITY },
        lines: covered.remove(&result.id).unwrap_or_default(),
        reached: result.failure().and_then(Failure::reached),
        cases: result.cases,
        hung: matches!(result.state, State::Hung(_)),
        disabled: result.disabled,
    };
    Goal {
        targets: targets.iter().map(|result| run(result)).collect(),
        passing: first.passed().filter(|result| !excused.contains(&result.id)).map(run).collect(),
        seconds: targets.iter().all(|result| is_timed(result)).then(|| first.seconds.max(least)),
        excused,
        selectable,
        failing_runs,
        earlier,
        leading_up: Vec::new(),
        outside: None,
    }
}

fn warnings(abilities: &Abilities, targets: &[&TestResult], flaky: &[String]) -> Vec<String> {
    let mut warnings: Vec<String> = flaky.iter().map(|id| format!("{id} is flaky, so it does not count")).collect();
    if let Some(TestResult { id, .. }) = targets.iter().find(|result| matches!(result.state, State::Hung(_))) {
        warnings.push(format!("{id} counts as hanging; if it is only slow, raise --test-timeout"));
    }
    if abilities.has_dropped_driver {
        warnings.push("some tests pass with your command but fail with aprt's test runner plugin, so only the command's exit code is used".into());
    }
    let denied = targets.iter().filter_map(|result| result.failure()).find(|failure| is_denied(&failure.report));
    if let Some(Failure { id, .. }) = denied.filter(|_| abilities.confined) {
        warnings.push(format!("{id} may fail only because aprt limits where tests can write; --no-confine lifts that"));
    }
    warnings
}

fn is_denied(output: &str) -> bool {
    ["ermission denied", "EACCES", "AccessDenied", "Could not create"].iter().any(|words| output.contains(words))
}

/// A pattern that is a test's whole name means that test alone.
fn is_id(report: &Observation, pattern: &str) -> bool {
    report.results.iter().any(|result| result.id == pattern)
}

/// Refuses a run that shows nothing of the copy.
pub fn expect_tests(report: &Observation, abilities: &Abilities) -> Result<()> {
    if let Some(leak) = report.leaks.first() {
        let cause = format!(
            "the tests use {leak} from your tree rather than from aprt's copy of it, so no patch would change anything"
        );
        return Err(refuse(cause, "remove the absolute path to the project from the tests or their configuration"));
    }
    if report.passed().count() + report.failed().count() > 0 {
        return Ok(());
    }
    let command = abilities.command.join(" ");
    if report.complete {
        let cause = if report.results.is_empty() { "found no tests" } else { "skipped every test" };
        return Err(refuse(
            format!("`{command}` {cause}"),
            "write a test that shows the bug, or give the right test command after --",
        ));
    }
    let output = report.end(12);
    let hint = match abilities.confined && is_denied(&report.log) {
        true => "aprt limits where tests can write, which may be the cause; --no-confine lifts that",
        false => {
            "make that command work, or give another after --; to use another every time, set `command` in aprt.toml"
        }
    };
    Err(refuse(format!("`{command}` ran no tests:\n{output}"), hint))
}

#[derive(Default)]
struct Reruns {
    /// The first has the coverage, and the last is of the targets alone.
    runs: Vec<Rerun>,
    /// The targets that pass away from the other tests.
    dependent: HashSet<String>,
}

fn rerun(
    run: Unpatched,
    abilities: &Abilities,
    first: &Observation,
    targets: &[&TestResult],
    whole: &Probe,
) -> RunResult<Reruns> {
    let hangs = targets.iter().any(|result| matches!(result.state, State::Hung(_)));
    if !abilities.selects_tests() {
        return Ok(Reruns { runs: if hangs { Vec::new() } else { vec![(true, run(whole)?)] }, ..Reruns::default() });
    }
    let (covered, timeout) = spectrum::measure(run, abilities.coverage, first, targets, whole)?;
    let mut runs = vec![(false, covered)];

    let again = Probe {
        only: Some(targets.iter().take(RETRIED_TARGETS).map(|result| result.id.clone()).collect()),
        timeout,
        ..whole.clone()
    };
    let mut left = if hangs { 0.0 } else { RETRY_SECONDS };
    while left > 0.0 && runs.len() <= MOST_RETRIES {
        // By themselves, they also run what an earlier test had done for them.
        let coverage = runs.len() == 1 && abilities.coverage == Coverage::OfEachTest && first.passed().next().is_some();
        let report = run(&Probe { coverage, ..again.clone() })?;
        left -= report.seconds.max(0.01);
        runs.push((false, report));
    }

    let was: HashMap<&str, bool> =
        first.results.iter().map(|result| (&*result.id, result.failure().is_some())).collect();
    let differs =
        |result: &TestResult| was.get(&*result.id).is_some_and(|&failed| failed != result.failure().is_some());
    let differing: Vec<usize> =
        runs.iter().map(|(_, report)| report.results.iter().filter(|result| differs(result)).count()).collect();
    let mut dependent = HashSet::new();
    if differing.iter().any(|&count| count > 0) {
        // A target that passes in every run of the targets alone, and fails in every run of them all,
        // depends on the tests before it. That is a real failure.
        let passes_always = |id: &str| {
            let mut results =
                runs.iter().skip(1).flat_map(|(_, report)| &report.results).filter(|result| result.id == id).peekable();
            results.peek().is_some() && results.all(|result| result.state == State::Passed)
        };
        dependent =
            targets.iter().map(|result| result.id.clone()).filter(|id| runs.len() > 1 && passes_always(id)).collect();
        // A pass shows a test to be flaky only if it has failed when it was run in the same way. Coverage
        // changes its timing, and the first two runs may have that.
        let mut is_in_doubt = false;
        for (index, (_, report)) in runs.iter_mut().enumerate() {
            let is_no_proof = |result: &&mut TestResult| {
                dependent.contains(&result.id) || index < 2 && result.state == State::Passed && differs(result)
            };
            for result in report.results.iter_mut().filter(is_no_proof) {
                result.state = State::Skipped;
                is_in_doubt = true;
            }
        }
        for _ in 0..if is_in_doubt { 3 } else { 1 } {
            runs.insert(1, (true, run(&Probe { exact: true, ..whole.clone() })?));
        }
    }
    Ok(Reruns { runs, dependent })
}
