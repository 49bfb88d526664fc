//! Which value a failure is about, and the conditions that brought it about.

use super::map::SiteKind;
use super::run::{StepId, Trace};
use super::value::{Shared, unquoted};
use super::way::{Input, Way};

const MOST_CHECKS: usize = 6;
const MOST_INPUTS: usize = 40;
/// Conditions that are followed, each to the value that it was about.
const MOST_CONDITIONS: usize = 3;

/// A value that the test itself gave is not the code's doing; what is, is that it came back.
fn follow(trace: &Trace, value: &Shared, from: StepId) -> Way {
    let mut way = trace.way_of(value, from);
    way.steps.truncate(way.steps.iter().rposition(|&step| !trace.routine_of(step).test).map_or(0, |last| last + 1));
    way
}

/// The failing step, and the steps of the test's own code through which it came to its verdict.
fn checks(trace: &Trace, start: StepId) -> Vec<StepId> {
    let mut checks = vec![start];
    let mut done = 0;
    while let Some(&check) = checks.get(done).filter(|&&check| done < MOST_CHECKS && trace.routine_of(check).test) {
        let origins = trace.site(check).reads.iter().filter_map(|name| trace.origin(check, name));
        let is_new = |step: &StepId| trace.routine_of(*step).test && !checks.contains(step);
        let more: Vec<StepId> = trace.governor(check).into_iter().chain(origins).filter(is_new).collect();
        checks.extend(more);
        done += 1;
    }
    checks
}

fn is_shown(value: &Shared, message: &str) -> bool {
    let text = unquoted(value.text.split('…').next().unwrap_or_default());
    let is_word = |(at, _): (usize, &str)| {
        let beside = message[..at].chars().next_back().into_iter().chain(message[at + text.len()..].chars().next());
        !value.is_commonplace() || !beside.into_iter().any(char::is_alphanumeric)
    };
    !text.is_empty() && message.match_indices(text).any(is_word)
}

/// Of the values that the failing step took in from the project's code, the one that the message
/// shows, or else the first. Its way begins at that step.
pub fn wrong_value(trace: &Trace, start: StepId, message: &str) -> (Way, Option<Shared>) {
    let is_shown = |value: &Shared| is_shown(value, message);
    let is_test = trace.routine_of(start).test;
    let inputs =
        checks(trace, start).into_iter().flat_map(|check| trace.inputs(check).into_iter().map(move |own| (check, own)));
    let ways =
        inputs.take(MOST_INPUTS).map(|(check, Input { value, from, .. })| (check, value, follow(trace, value, from)));
    // A table of cases holds results where no name leads to them, so they are found by their value.
    let is_in_a_table = |name| trace.origin(start, name).is_none_or(|origin| trace.steps[origin].calls.is_empty());
    let by_value =
        trace.read(start).filter(|(name, value)| is_shown(value) && is_in_a_table(name)).filter_map(|(_, value)| {
            let gives = |&step: &StepId| {
                step < start && trace.steps[step].result.as_ref() == Some(value) && !trace.routine_of(step).test
                // What the test has put in, and a function gives back, is no result.
                && trace.arguments(trace.steps[step].call).all(|(_, given)| given != value)
            };
            let giver =
                trace.steps.keys().rfind(gives).filter(|_| !value.is_commonplace() && !value.is_placeholder())?;
            let outermost = trace.callers(giver).take_while(gives).last().unwrap_or(giver);
            Some((start, value, follow(trace, value, outermost)))
        });
    let ways = ways.chain(by_value.take(usize::from(is_test)));
    // Of an error inside the project, a value is the cause only if the message or its emptiness says so.
    // What a `raise` reads, it reads for its message.
    let lowercase = message.to_lowercase();
    let speaks_of_nothing = ["none", "null", "nil", "undefined"].iter().any(|word| lowercase.contains(word));
    let is_cause = |value: &Shared| {
        if is_test {
            return is_shown(value) || value.text != "Ok(())";
        }
        let is_empty = speaks_of_nothing && (value.is_nothing() || value.text == "null");
        trace.site(start).kind != SiteKind::Jump && (is_shown(value) || is_empty)
    };
    let ways = Vec::from_iter(ways.filter(|(_, value, way)| is_cause(value) && !way.steps.is_empty()));
    let has_others = ways.iter().any(|(_, value, _)| *value != ways[0].1);
    // Of `check(outer(inner(x)))`, the test looks only at what `outer` gives.
    let is_handed_in = |check: StepId, value: &Shared| {
        let mut calls = trace.steps[check].calls.iter();
        calls.any(|&call| trace.arguments(call).any(|(_, given)| given == value))
    };
    let doubt = |check, value: &Shared| if is_shown(value) { 0 } else { 1 + u8::from(is_handed_in(check, value)) };
    match ways.into_iter().min_by_key(|(check, value, _)| doubt(*check, value)) {
        Some((check, value, Way { steps, is_guess })) => {
            let head = if check == start { vec![start] } else { vec![start, check] };
            let is_guess = is_guess || has_others && !is_shown(value);
            (Way { steps: [head, steps].concat(), is_guess }, Some(value.clone()))
        }
        None => (Way { steps: vec![start], is_guess: false }, None),
    }
}

/// An error that is raised, or a fixed answer such as `true`, says nothing by itself. These steps lead on from
/// one: to the condition that let it run, and to where that condition's value was made.
pub fn conditions(trace: &Trace, from: StepId) -> Vec<StepId> {
    let mut steps: Vec<StepId> = Vec::new();
    for _ in 0..MOST_CONDITIONS {
        let step = steps.last().copied().unwrap_or(from);
        let site = trace.site(step);
        let is_fixed = site.kind == SiteKind::Jump || trace.steps[step].calls.is_empty() && site.reads.is_empty();
        let has_failed = steps.is_empty() && trace.error_at(step).is_some() && !is_fixed;
        let last_decision = || trace.earlier(step).find(|&earlier| trace.site(earlier).kind.decides());
        let cause = match () {
            () if trace.routine_of(step).test => None,
            () if has_failed => Some(step),
            () if is_fixed => trace.governor(step).or_else(|| trace.caught(step)).or_else(last_decision),
            () if site.kind == SiteKind::Return && !site.forwards && is_verdict(trace, step) => Some(step),
            () => trace.governor(step).filter(|_| site.kind == SiteKind::Return),
        };
        let Some(cause) = cause else { break };
        steps.extend((cause != step).then_some(cause));
        let inputs = trace.inputs(cause);
        let latest = inputs.iter().filter(|input| !trace.routine_of(input.from).test).max_by_key(|input| input.from);
        let way = latest.map(|input| follow(trace, input.value, input.from).steps).unwrap_or_default();
        if way.is_empty() || way.iter().any(|step| steps.contains(step) || *step == from) {
            break;
        }
        steps.extend(way);
    }
    steps
}

/// As in `return compare(a, b) < 0`.
fn is_verdict(trace: &Trace, step: StepId) -> bool {
    trace.steps[step].result.as_ref().is_some_and(|result| ["true", "false"].contains(&&*result.text.to_lowercase()))
}
