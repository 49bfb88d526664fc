//! Compares two runs of the whole suite, test by test.

use std::collections::{HashMap, HashSet};

use crate::session::{Effect, Evidence, Sign};
use crate::world::{Observation, State, TestResult};

const MOST_NAMED: usize = 3;

/// The tests that are `excused` do not count. Those that are `wanted` fail without the patch's changes to the code.
pub fn effect(before: &Observation, after: &Observation, wanted: &[String], excused: &[String]) -> Effect {
    fn by_id(seen: &Observation) -> HashMap<&str, &TestResult> {
        seen.results.iter().map(|result| (&*result.id, result)).collect()
    }
    let was = by_id(before);
    let now = by_id(after);
    let mut effect = Effect::default();
    let (wanted, excused) = (HashSet::<&String>::from_iter(wanted), HashSet::<&String>::from_iter(excused));
    let counts = |result: &&TestResult| !excused.contains(&result.id);
    for result in after.results.iter().filter(counts) {
        let id = result.id.clone();
        let old = was.get(&*result.id);
        let failed = old.is_some_and(|old| old.failure().is_some());
        let ran = old.is_some_and(|old| old.state != State::Skipped);
        effect.adds.extend((old.is_none() && !matches!(result.state, State::Unbuilt(_))).then(|| id.clone()));
        match result.state {
            State::Passed if failed || wanted.contains(&id) => effect.mends.push(id),
            State::Passed => {}
            State::Skipped if old.is_some_and(|old| old.disabled) => {}
            State::Skipped => effect.skips.extend(ran.then_some(id)),
            _ if failed => effect.still_failing.extend(result.to_failure()),
            _ => effect.breaks.extend(result.to_failure()),
        }
    }
    // After a build that fails or a run that ends early, most tests are missing, and not for being deleted.
    let has_ended = after.complete && !after.results.iter().any(|result| matches!(result.state, State::Unbuilt(_)));
    for gone in before.results.iter().filter(counts).filter(|old| !now.contains_key(&*old.id)) {
        match gone.state {
            _ if after.built.contains(&gone.id) => effect.mends.push(gone.id.clone()),
            State::Skipped => {}
            _ => effect.removes.extend(has_ended.then(|| gone.id.clone())),
        }
    }
    Effect { passed: after.passed().count(), ..effect }
}

/// As in "a, b, c and 2 more".
pub fn some_of(tests: &[String]) -> String {
    match tests.split_at(tests.len().min(MOST_NAMED)) {
        (all, []) => all.join(", "),
        (first, rest) => format!("{} and {} more", first.join(", "), rest.len()),
    }
}

/// Of the tests that no longer run, but for the `harmless`.
pub fn evasions(effect: &Effect, harmless: &[String]) -> Vec<Evidence> {
    let harmless = HashSet::<&String>::from_iter(harmless);
    let [skips, removes] = [&effect.skips, &effect.removes]
        .map(|tests| Vec::from_iter(tests.iter().filter(|id| !harmless.contains(id)).cloned()));
    let kinds = [(&skips, Sign::SkipsTests, "skips"), (&removes, Sign::DeletesTests, "no longer runs")];
    let named = kinds.into_iter().filter(|(tests, ..)| !tests.is_empty());
    named.map(|(tests, kind, verb)| Evidence::new(kind, format!("it {verb} {}", some_of(tests)))).collect()
}
