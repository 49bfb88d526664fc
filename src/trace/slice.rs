//! The backward slice: the steps that the failure depends on, each by its shortest way there.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::Range;

use typed_index_collections::TiVec;

use super::map::{SiteId, SiteKind};
use super::run::{CallId, StepId, Trace};
use super::value::Shared;
use super::way::Way;
use super::wrong::{conditions, wrong_value};
use crate::weights::slicing as costs;

/// Of a step's calls and a call's effects, the last so many are followed.
const MOST_FOLLOWED: usize = 40;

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
    /// The message does not show that value, or its way is known only from equal values.
    pub is_wrong_a_guess: bool,
    /// On from the last carrier: the conditions that led to it, and the way of their values.
    pub conditions: Vec<StepId>,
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
    /// It made the call that raised the error, and has no handler. Nothing else in it counts.
    CalledIt,
    /// It only adds up what other functions have worked out.
    Summed,
    /// It computed something that went into the wrong value.
    Fed,
    /// It only affected which way a condition went.
    Steered,
    Unrelated,
}

impl Slice {
    /// `message` is the failure's, which often shows the wrong value.
    pub fn new(trace: &Trace, start: StepId, message: &str) -> Self {
        let (way, wrong) = wrong_value(trace, start, message);
        Slice::along(trace, start, way, wrong)
    }

    /// For a value that the user has said to be wrong, which `start` read or made, or a part of that.
    pub fn of_value(trace: &Trace, start: StepId, value: &Shared) -> Self {
        let is_made = trace.steps[start].result.as_ref() == Some(value)
            || trace
                .values(start)
                .iter()
                .any(|(name, own)| *own == value && trace.value_read(start, name) != Some(own));
        let read = trace.inputs(start).into_iter().find(|input| input.value == value && !is_made);
        let mut way = match read {
            Some(input) => trace.way_of(value, input.from),
            None if is_made => trace.way_of(value, start),
            None => trace.way_of_part(value, start),
        };
        if way.steps.first() != Some(&start) {
            way.steps.insert(0, start);
        }
        Slice::along(trace, start, way, Some(value.clone()))
    }

    fn along(trace: &Trace, start: StepId, way: Way, wrong: Option<Shared>) -> Self {
        let mut slice = Slice {
            start: Some(start),
            conditions: way.steps.last().map(|&last| conditions(trace, last)).unwrap_or_default(),
            carriers: way.steps,
            wrong,
            is_wrong_a_guess: way.is_guess,
            ..Slice::default()
        };
        let chain = Vec::from_iter(slice.carriers.iter().chain(&slice.conditions).copied());
        let mut queue = BinaryHeap::from([Reverse((0, false, start, None))]);
        while let Some(Reverse((distance, by_control, step, dependent))) = queue.pop() {
            if slice.links.contains_key(&step) {
                continue;
            }
            slice.links.insert(step, Link { distance, dependent, by_control });
            let cost = |next| if slice.carriers.contains(next) { costs::CARRIED } else { costs::READ };
            let next = chain.iter().skip_while(|&&own| own != step).nth(1).map(|next| (cost(next), *next));
            let in_test = trace.routine_of(step).test;
            for (cost, cause) in causes(trace, step, step == start).into_iter().chain(next) {
                // A test's own `if` is how it checks.
                let by_control = by_control || cost >= costs::GOVERNS && !in_test;
                queue.push(Reverse((distance + cost, by_control, cause, Some(step))));
            }
        }
        slice
    }

    /// The step that worked out the wrong value, if that is in the recording.
    pub fn maker(&self, trace: &Trace) -> Option<StepId> {
        self.carriers.last().copied().filter(|&last| self.wrong.is_some() && !trace.site(last).takes_an_item())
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
        // As in `return subtotal(items) + tax(items)`.
        let adds_up = || {
            let is_plain = |letter: char| letter.is_alphanumeric() || "_.,:&=()+ ".contains(letter);
            let is_number = |word: &str| word.starts_with(|letter: char| letter.is_ascii_digit());
            let texts = || own().map(|(step, _)| trace.site(*step)).map(|site| (site.kind, &site.text));
            texts().all(|(kind, text)| {
                !kind.decides() && text.chars().all(is_plain) && !text.split([' ', '(']).any(is_number)
            }) && texts().map(|(_, text)| text.matches('+').count() + 1).max()
                <= Some(own().map(|(step, _)| trace.steps[*step].calls.len()).sum())
                && texts().any(|(_, text)| text.contains('+'))
        };
        let only_calls = || {
            let mut sites = trace.routine_of(focus).sites.iter();
            let is_on_the_stack = |step: StepId| trace.callers(start).any(|caller| caller == step);
            !sites.any(|&site| trace.map.sites[site].in_handler)
                && own().all(|(&step, _)| is_on_the_stack(step) || trace.site(step).kind.decides())
                && own().any(|(&step, _)| is_on_the_stack(step) && self.maker(trace) != Some(step))
        };
        let has_raised = self.wrong.is_none() || trace.error_at(start).is_some() || trace.routine_of(start).test;
        Some(match &self.wrong {
            _ if trace.lies_in(start, file, lines) && !self.is_guess && has_raised => Role::Raised,
            _ if own().next().is_none() => Role::Unrelated,
            _ if own().all(wraps) => Role::PassedOn,
            _ if only_calls() => Role::CalledIt,
            _ if adds_up() => Role::Summed,
            Some(value) if self.maker(trace) == Some(focus) => Role::Made(value.clone()),
            _ if own().all(|(step, _)| is_carrier(step)) => Role::PassedOn,
            _ if own().all(|(_, link)| link.by_control) => Role::Steered,
            _ => Role::Fed,
        })
    }
}

/// The steps that one depends on, each with the cost of that link.
fn causes(trace: &Trace, step: StepId, is_start: bool) -> Vec<(u32, StepId)> {
    let origins = trace.site(step).reads.iter().filter_map(|name| trace.origin(step, name));
    // However often a loop turns, what came before it is no further away.
    let is_earlier_turn = |origin: StepId| trace.steps[origin].site == trace.steps[step].site;
    let cost = |origin| if is_earlier_turn(origin) { costs::CARRIED } else { costs::READ };
    let mut causes: Vec<_> = origins.map(|origin| (cost(origin), origin)).collect();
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
    let within = trace.beside(step, -1).filter(|&last| trace.site(step).has_within(trace.site(last)));
    causes.extend(within.into_iter().chain(trace.caught(step)).map(|last| (costs::READ, last)));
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
