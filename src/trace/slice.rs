//! The backward slice: the steps that the failure depends on, each by its shortest way there.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::Range;

use typed_index_collections::TiVec;

use super::map::{SiteId, SiteKind};
use super::run::{CallId, StepId, Trace};
use super::value::Shared;
use crate::weights::slicing as costs;

/// Of a step's calls and a call's effects, the last so many are followed.
const MOST_FOLLOWED: usize = 40;
const MOST_CHECKS: usize = 6;

#[derive(Debug, Default)]
pub struct Slice {
    /// Where the test failed.
    pub start: Option<StepId>,
    /// Nothing showed where, so `start` is just the last step.
    pub is_guess: bool,
    /// Back from there, the steps that handled the very value that the test saw. The last made it.
    pub carriers: Vec<StepId>,
    /// That value.
    pub wrong: Option<Shared>,
    links: BTreeMap<StepId, Link>,
}

#[derive(Clone, Copy, Debug)]
struct Link {
    distance: u32,
    /// The step that depends on this one.
    dependent: Option<StepId>,
    /// Somewhere on the way, a condition is all that connects them.
    by_control: bool,
}

/// What some code had to do with the failure.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// The test failed in it.
    Raised,
    Made(Shared),
    PassedOn,
    /// It computed something that went into the wrong value.
    Fed,
    /// It only affected which way a condition went.
    Steered,
    Unrelated,
}

impl Slice {
    /// `message` is the failure's, which often shows the wrong value.
    pub fn new(trace: &Trace, start: StepId, message: &str) -> Self {
        let (carriers, wrong) = carriers(trace, start, message);
        let mut slice = Slice { start: Some(start), is_guess: false, carriers, wrong, links: BTreeMap::new() };
        let mut queue = BinaryHeap::from([Reverse((0, false, start, None))]);
        while let Some(Reverse((distance, by_control, step, dependent))) = queue.pop() {
            if slice.links.contains_key(&step) {
                continue;
            }
            slice.links.insert(step, Link { distance, dependent, by_control });
            let carried = slice.carriers.iter().skip_while(|&&carrier| carrier != step).nth(1);
            let in_test = trace.routine_of(step).test;
            for (cost, cause) in
                causes(trace, step, step == start).into_iter().chain(carried.map(|&next| (costs::CARRIED, next)))
            {
                // A test's own `if` is how it checks.
                let by_control = by_control || cost >= costs::GOVERNS && !in_test;
                queue.push(Reverse((distance + cost, by_control, cause, Some(step))));
            }
        }
        slice
    }

    pub fn distance(&self, step: StepId) -> Option<u32> {
        self.links.get(&step).map(|link| link.distance)
    }

    pub fn steps(&self) -> impl DoubleEndedIterator<Item = StepId> {
        self.links.keys().copied()
    }

    /// From the failure back to a step of the slice.
    pub fn way_to(&self, step: StepId) -> Vec<StepId> {
        let mut way: Vec<_> = std::iter::successors(Some(step), |step| self.links.get(step)?.dependent).collect();
        way.reverse();
        way
    }

    /// The step to look at first in some lines: the last there that handled the wrong value, or
    /// else the nearest to the failure, or else the last that ran.
    pub fn focus(&self, trace: &Trace, file: &str, lines: &Range<u32>) -> Option<StepId> {
        let inside = |step: &StepId| trace.lies_in(*step, file, lines);
        let nearest = || self.steps().rev().filter(inside).min_by_key(|&step| self.distance(step));
        self.carriers.iter().copied().rfind(inside).or_else(nearest).or_else(|| trace.steps.keys().rfind(inside))
    }

    /// The sites that also ran for a step of the test which has nothing to do with its failure.
    pub fn sites_that_passed(&self, trace: &Trace) -> BTreeSet<SiteId> {
        let mut passed = TiVec::<CallId, bool>::new();
        for call in &trace.calls {
            let of_caller = |step: StepId| {
                if trace.routine_of(step).test { self.distance(step).is_none() } else { passed[trace.steps[step].call] }
            };
            passed.push(call.caller.is_some_and(of_caller));
        }
        trace.steps.iter().filter(|step| passed[step.call]).map(|step| step.site).collect()
    }

    /// How far the nearest step in some lines is from the failure.
    pub fn distance_to(&self, trace: &Trace, file: &str, lines: &Range<u32>) -> Option<u32> {
        self.steps().filter(|&step| trace.lies_in(step, file, lines)).filter_map(|step| self.distance(step)).min()
    }

    /// None if the lines did not run in the recording.
    pub fn role(&self, trace: &Trace, file: &str, lines: &Range<u32>) -> Option<Role> {
        let start = self.start?;
        let focus = self.focus(trace, file, lines)?;
        let own = || self.links.iter().filter(|(step, _)| trace.lies_in(**step, file, lines));
        let is_carrier = |step: &StepId| self.carriers.contains(step);
        // As in `return list(inner(x))`: calls and names, and nothing that computes.
        let wraps = |(step, _): (&StepId, _)| {
            let site = trace.site(*step);
            let is_plain = |letter: char| letter.is_alphanumeric() || "_.,:&*=() ".contains(letter);
            site.forwards
                && site.text.chars().all(is_plain)
                && !trace.steps[*step].calls.is_empty()
                && trace.routine_of(*step).sites.len() == 1
        };
        Some(match &self.wrong {
            _ if trace.lies_in(start, file, lines) && !self.is_guess => Role::Raised,
            _ if own().next().is_none() => Role::Unrelated,
            _ if own().all(wraps) => Role::PassedOn,
            Some(value) if self.carriers.last() == Some(&focus) => Role::Made(value.clone()),
            _ if own().all(|(step, _)| is_carrier(step)) => Role::PassedOn,
            _ if own().all(|(_, link)| link.by_control) => Role::Steered,
            _ => Role::Fed,
        })
    }
}

/// The steps that one depends on, each with the cost of that link.
fn causes(trace: &Trace, step: StepId, is_start: bool) -> Vec<(u32, StepId)> {
    let origins = trace.site(step).reads.iter().filter_map(|name| trace.origin(step, name));
    let mut causes: Vec<_> = origins.map(|origin| (costs::READ, origin)).collect();
    // What `with raises(…) as caught` binds is filled in by its block.
    let heads = causes.iter().filter(|(_, origin)| trace.site(*origin).kind == SiteKind::Enclosure);
    let blocks: Vec<_> = heads.filter_map(|(_, head)| trace.beside(*head, 1).filter(|&first| first < step)).collect();
    causes.extend(blocks.into_iter().map(|first| (costs::READ, first)));
    for &call in trace.steps[step].calls.iter().rev().take(MOST_FOLLOWED) {
        let steps = trace.steps_for(step, call);
        let yields = steps.iter().rev().skip(1).filter(|&&inner| trace.steps[inner].result.is_some());
        causes.extend(steps.last().into_iter().chain(yields.take(MOST_FOLLOWED)).map(|&result| (costs::READ, result)));
        let effects = steps.iter().rev().filter(|&&inner| trace.has_effect(inner)).take(MOST_FOLLOWED);
        causes.extend(effects.map(|&effect| (costs::EFFECT, effect)));
    }
    let reads_nothing = causes.is_empty();
    causes.extend(trace.governor(step).map(|governor| (costs::GOVERNS, governor)));
    if !trace.routine_of(step).test {
        // A call that is made for its effect might have raised an error.
        let might_turn = |kind: SiteKind| kind.decides() || kind == SiteKind::Effect;
        let decision = trace.earlier(step).find(|&earlier| might_turn(trace.site(earlier).kind));
        causes.extend(decision.map(|decision| (costs::MIGHT_HAVE_CHANGED, decision)));
    } else if is_start && reads_nothing {
        // A test that gives up, having read nothing, does so because of what it called last.
        let last_call = trace.earlier(step).find(|&earlier| !trace.steps[earlier].calls.is_empty());
        causes.extend(last_call.map(|last| (costs::READ, last)));
    }
    causes.extend(trace.calls[trace.steps[step].call].caller.map(|caller| (costs::CALLED, caller)));
    causes
}

/// Each value that a step took in, with the step that it came from.
fn inputs(trace: &Trace, step: StepId) -> Vec<(&Shared, StepId)> {
    let results = trace.results(step).filter_map(|result| Some((trace.steps[result].result.as_ref()?, result)));
    let origin = |name| trace.origin(step, name);
    results.chain(trace.read(step).filter_map(|(name, value)| Some((value, origin(name)?)))).collect()
}

impl Trace {
    /// From `from`, the steps that one value passed through unchanged, latest first. The last made it.
    pub fn way_of(&self, value: &Shared, from: StepId) -> Vec<StepId> {
        let mut steps = vec![from];
        let mut seen = BTreeSet::from([from]);
        while let Some(&step) = steps.last() {
            let site = self.site(step);
            let may_pass = site.forwards || !value.is_commonplace() && site.kind != SiteKind::Effect;
            // Several results come as one tuple.
            let holds = |input: &Shared| {
                input == value || input.text.starts_with('(') && input.children.iter().any(|(_, item)| item == value)
            };
            let same = inputs(self, step).into_iter().filter(|(input, _)| holds(input)).map(|(_, from)| from);
            let same: Vec<StepId> = same.filter(|_| may_pass).collect();
            let further = same.iter().copied().filter(|from| !seen.contains(from)).max();
            // A function that gives back its argument has not made it.
            match (further, steps.iter().position(|giver| same.contains(giver) && *giver < step)) {
                (Some(next), _) => {
                    seen.insert(next);
                    steps.push(next);
                }
                (None, Some(giver)) if giver + 1 < steps.len() => steps.truncate(giver + 1),
                (None, _) => break,
            }
        }
        steps
    }
}

/// A value that the test itself gave is not the code's doing; what is, is that it came back.
fn follow(trace: &Trace, value: &Shared, from: StepId) -> Vec<StepId> {
    let mut steps = trace.way_of(value, from);
    steps.truncate(steps.iter().rposition(|&step| !trace.routine_of(step).test).map_or(0, |last| last + 1));
    steps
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

/// Of the values that the failing step took in from the project's code, the one that the message
/// shows, or else the first.
fn carriers(trace: &Trace, start: StepId, message: &str) -> (Vec<StepId>, Option<Shared>) {
    let inputs = checks(trace, start)
        .into_iter()
        .flat_map(|check| inputs(trace, check).into_iter().map(move |input| (check, input)));
    let ways = inputs.take(MOST_FOLLOWED).map(|(check, (value, from))| (check, value, follow(trace, value, from)));
    let is_shown = |value: &Shared| {
        let text = value.text.split('…').next().unwrap_or_default().trim_matches(['"', '\'']);
        let is_word = |(at, _): (usize, &str)| {
            let beside = message[..at].chars().next_back().into_iter().chain(message[at + text.len()..].chars().next());
            !value.is_commonplace() || !beside.into_iter().any(char::is_alphanumeric)
        };
        !text.is_empty() && message.match_indices(text).any(is_word)
    };
    // A table of cases holds results where no name leads to them, so they are found by their value.
    let by_value = trace.read(start).filter(|(_, value)| is_shown(value)).filter_map(|(_, value)| {
        let gives = |&step: &StepId| {
            step < start && trace.steps[step].result.as_ref() == Some(value) && !trace.routine_of(step).test
        };
        let giver = trace.steps.keys().rfind(gives).filter(|_| !value.is_commonplace())?;
        let outermost = trace.callers(giver).take_while(gives).last().unwrap_or(giver);
        Some((start, value, follow(trace, value, outermost)))
    });
    let ways = ways.chain(by_value.take(usize::from(trace.routine_of(start).test)));
    // Of an error inside the project, a value is the cause only if the message or its emptiness says so.
    let ways = ways.filter(|(_, value, _)| {
        trace.routine_of(start).test || is_shown(value) || value.is_nothing() || value.text == "null"
    });
    match ways.filter(|(.., way)| !way.is_empty()).min_by_key(|(_, value, _)| !is_shown(value)) {
        Some((check, value, way)) => {
            let head = if check == start { vec![start] } else { vec![start, check] };
            ([head, way].concat(), Some(value.clone()))
        }
        None => (vec![start], None),
    }
}
