//! From what one run showed to a verdict.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::code::cut_middle;
use crate::session::{Failure, Outcome, Verdict};
use crate::world::{Goal, Observation, State, TestRun};

/// For a run of the user's whole command.
pub fn tally_whole(report: &Observation, goal: &Goal) -> Verdict {
    let verdict = tally(report, &Vec::from_iter(&goal.targets), &Vec::from_iter(&goal.passing), goal);
    let cases: HashMap<&str, usize> = report.passed().map(|result| (&*result.id, result.cases)).collect();
    let shrunk = |test: &&TestRun| cases.get(&*test.id).is_some_and(|&now| now < test.cases);
    match goal.targets.iter().chain(&goal.passing).find(shrunk).filter(|_| verdict.outcome == Outcome::Passes) {
        Some(test) => {
            let message = format!("only {} of its {} cases ran", cases[&*test.id], test.cases);
            let failure = Some(Failure { id: test.id.clone(), message, ..Failure::default() });
            Verdict { outcome: Outcome::Breaks, failed: 1, failure, ..verdict }
        }
        None => verdict,
    }
}

/// A test counts only if it ran and passed: one that is skipped, or never reached, does not.
pub fn tally<'a>(report: &'a Observation, targets: &[&'a TestRun], passing: &[&'a TestRun], goal: &Goal) -> Verdict {
    let failed: Vec<_> = report.failed().filter(|result| !goal.excused.contains(&result.id)).collect();
    let mut passed: HashSet<&str> = report.passed().map(|result| &*result.id).collect();
    let count = passed.len();
    // A build that no longer fails is progress only if some test then ran.
    passed.extend(report.built.iter().map(String::as_str).filter(|_| count + failed.len() > 0));
    let is_skipped = |id: &&str| report.results.iter().any(|result| result.id == *id && result.state == State::Skipped);
    passed.extend(targets.iter().filter(|test| test.disabled).map(|test| &*test.id).filter(is_skipped));
    failed.iter().for_each(|result| _ = passed.remove(&*result.id));

    // A parameter such as a time or a random id renames a test in every run. Those are counted.
    let family = |id: &str| {
        static UNSTEADY: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"0x[0-9a-fA-F]+|\b[0-9A-F]{2}\b|\d+").expect("a valid pattern"));
        let subtest = || id.find("::").and_then(|at| Some(at + id[at..].find('/')?));
        let is_titled = id.contains(' ') && UNSTEADY.is_match(id);
        let titled = || is_titled.then(|| UNSTEADY.replace_all(id, "").into_owned());
        id.find('[').or_else(subtest).map(|at| id[..at].to_owned()).or_else(titled)
    };
    let mut spare: HashMap<String, isize> = HashMap::new();
    let seen =
        report.passed().map(|result| (&*result.id, 1)).chain(passing.iter().chain(targets).map(|test| (&*test.id, -1)));
    seen.filter_map(|(id, count)| Some((family(id)?, count)))
        .for_each(|(name, count)| *spare.entry(name).or_default() += count);
    let renamed = |id: &&'a str| failed.is_empty() && family(id).is_some_and(|name| spare[&name] >= 0);
    // A target that could be chosen by its name has kept that name.
    let renamable = passing.iter().chain(targets.iter().filter(|_| !goal.selectable));
    passed.extend(renamable.map(|test| &*test.id).filter(renamed));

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
        report: cut_middle(&report.log, 4_000),
        ..Failure::default()
    };
    let failure = match (first, missing) {
        (Some(result), _) => {
            result.to_failure().map(|failure| Failure { report: cut_middle(&failure.report, 4_000), ..failure })
        }
        (None, Some(test)) => Some(unexplained(&test.id, "the test was skipped, or never ran")),
        (None, None) => (!report.complete).then(|| unexplained("", "the test run did not finish")),
    };
    Verdict {
        outcome,
        fixed,
        passed: count,
        failed: failed.len().max(usize::from(failure.is_some())),
        failure,
        unmet: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::world::TestResult;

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
        let report = Observation {
            results: results.split_whitespace().map(result).collect(),
            complete,
            ..Observation::default()
        };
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

    #[test]
    fn a_test_may_change_its_name_but_not_lose_a_case() {
        let outcome = |before: &[(&str, usize)], now: &[(&str, usize)]| {
            let run = |&(id, cases): &(&str, usize)| TestRun { id: id.into(), cases, ..TestRun::default() };
            let result = |&(id, cases): &(&str, usize)| TestResult { cases, ..TestResult::new(id, State::Passed) };
            let report =
                Observation { results: now.iter().map(result).collect(), complete: true, ..Observation::default() };
            tally_whole(&report, &Goal { targets: before.iter().map(run).collect(), ..Goal::default() }).outcome
        };
        assert_eq!(outcome(&[("Sum/8-byte object <A0-1F>", 1)], &[("Sum/8-byte object <C4-22>", 1)]), Outcome::Passes);
        assert_eq!(outcome(&[("due at 1700", 1), ("due at 1701", 1)], &[("due at 1805", 1)]), Outcome::Fails);
        assert_eq!(outcome(&[("Prices::each", 3)], &[("Prices::each", 2)]), Outcome::Breaks);
    }
}
