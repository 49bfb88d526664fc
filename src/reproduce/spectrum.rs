//! Measures which lines the failing tests run, and which lines some of the passing ones do.

use std::collections::HashSet;

use super::Unpatched;
use crate::world::{Coverage, Observation, Probe, RunResult, State, TestResult};

/// Seconds to spend on the coverage of passing tests.
const SECONDS: f64 = 3.0;
/// How much longer a test takes where a driver traces it.
const TRACING_COST: f64 = 3.0;
/// Where coverage is of a whole run, failing tests and passing ones are each measured in up to this many groups.
const MOST_GROUPS: usize = 12;
/// The first group is one of so many.
const FIRST_GROUPS: usize = 6;

pub fn measure(
    run: Unpatched,
    coverage: Coverage,
    first: &Observation,
    targets: &[&TestResult],
    whole: &Probe,
) -> RunResult<(Observation, f64)> {
    // Tests in the targets' files come first: they tell the most about the same code. Then come the quickest.
    let file = |result: &TestResult| result.id.split("::").next().unwrap_or_default().to_owned();
    let files: HashSet<String> = targets.iter().map(|result| file(result)).collect();
    let mut passing: Vec<&TestResult> = first.passed().collect();
    // In steps of a tenth of a second, so that noise does not decide.
    passing.sort_by_cached_key(|result| (!files.contains(&file(result)), (10.0 * result.seconds) as u64));
    let slowdown = if coverage == Coverage::OfEachTest { TRACING_COST } else { 1.0 };
    let mut left = SECONDS;
    passing.retain(|result| {
        let cost = slowdown * result.seconds + 0.002;
        left -= if cost <= left { cost } else { return false };
        true
    });
    let chosen: HashSet<&str> = targets.iter().chain(&passing).map(|result| &*result.id).collect();
    let chosen: Vec<&TestResult> = first.results.iter().filter(|result| chosen.contains(&*result.id)).collect();
    let finished = chosen.iter().filter(|result| !matches!(result.state, State::Hung(_)));
    let timeout = (1.0 + 20.0 * finished.map(|result| result.seconds).fold(0.0, f64::max)).min(3.0 * whole.timeout);

    let ids = |results: &[&TestResult]| results.iter().map(|result| result.id.clone()).collect::<Vec<_>>();
    let probe = |only| Probe { only: Some(only), coverage: true, timeout, ..whole.clone() };
    if coverage == Coverage::OfEachTest {
        return Ok((run(&probe(ids(&chosen)))?, timeout));
    }
    let mut measure = |group: &[&TestResult]| {
        let start = std::time::Instant::now();
        let mut report = run(&probe(ids(group)))?;
        report.results.retain(|result| group.iter().any(|wanted| wanted.id == result.id));
        let lines = std::mem::take(&mut report.lines);
        report.cover(&ids(group), lines);
        RunResult::Ok((report, start.elapsed().as_secs_f64()))
    };
    // The first failure is the one that is recorded. Its run pays for the build.
    let (first, others) = targets.split_at(targets.len().min(1));
    let (mut all, _) = measure(first)?;
    let is_measured = all.results.iter().any(|result| !result.lines.is_empty());
    // What the failures have in common shows only if they are measured apart.
    let passing = if is_measured { &passing[..] } else { &[] };
    for mut rest in [others, passing] {
        // Each run shows how many more the time allows.
        let mut groups = if is_measured { rest.len().clamp(1, FIRST_GROUPS) } else { 1 };
        let mut left = SECONDS;
        for done in 0..MOST_GROUPS {
            let Some(group) = rest.split_off(..rest.len().div_ceil(groups)).filter(|group| !group.is_empty()) else {
                break;
            };
            let (report, seconds) = measure(group)?;
            all.results.extend(report.results);
            left -= seconds;
            groups = ((left / seconds) as usize).min(MOST_GROUPS - done - 1).max(1);
        }
    }
    Ok((all, timeout))
}
