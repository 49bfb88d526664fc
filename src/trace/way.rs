//! Follows one value back through the steps that handed it on, to the one that made it.

use std::collections::BTreeSet;

use super::map::{ProbeSite, SiteKind};
use super::run::{StepId, Trace};
use super::value::{Shared, unquoted};
use crate::code::identifiers;

/// Steps to look through for one that put a value somewhere, or gave it.
const MOST_SEARCHED: usize = 5_000;
/// Methods that take an item from a collection.
const TAKERS: [&str; 14] = [
    "get",
    "pop",
    "popleft",
    "peek",
    "poll",
    "shift",
    "at",
    "remove",
    "first",
    "last",
    "next",
    "take",
    "unwrap",
    "pop_front",
];
/// Words of a statement that waits for what other code has worked out.
const WAITERS: [&str; 6] = ["result", "await", "join", "recv", "get", "map"];

/// A value that a step took in, and the step that it came from.
pub(super) struct Input<'a> {
    /// None for what a call gave.
    name: Option<&'a str>,
    pub value: &'a Shared,
    pub from: StepId,
}

#[derive(Debug, Default)]
pub struct Way {
    /// Latest first. The last made the value, unless it only `takes_an_item`.
    pub steps: Vec<StepId>,
    /// Some step is on it only because it gave an equal value.
    pub is_guess: bool,
}

/// How the value lies in the collection that is being followed.
#[derive(Clone, Copy)]
struct Inside<'a> {
    key: Option<&'a str>,
    times: usize,
}

impl ProbeSite {
    /// Its code without the names that it assigns.
    fn expression(&self) -> &str {
        let assigns = self.kind == SiteKind::Plain && !self.writes.is_empty();
        self.text.split_once("= ").filter(|_| assigns).map_or(&*self.text, |(_, right)| right)
    }

    /// As in `xs[i]`, `queue.pop()` or the head of a loop over a collection: it computes nothing.
    pub fn takes_an_item(&self) -> bool {
        let code = self.expression();
        let is_plain = code.chars().all(|letter| letter.is_alphanumeric() || "_.[]()'\"&?! ".contains(letter));
        let is_taker = |call: &str| call.rsplit_once('.').is_some_and(|(_, name)| TAKERS.contains(&name));
        let is_call = self.forwards && code.rsplit_once('(').is_some_and(|(callee, _)| is_taker(callee));
        let is_index = (is_plain || code.ends_with("[-1]") && !code.contains(' ')) && code.ends_with(']');
        self.kind == SiteKind::Loop || is_call || is_index && !code.starts_with('[')
    }

    /// As in `xs[i] = name` or `xs.push(name)`.
    fn ends_with(&self, name: &str) -> bool {
        let rest = self.text.trim_end_matches([')', ';']).strip_suffix(name);
        rest.is_some_and(|rest| rest.trim_end().ends_with(['=', '(', ',']))
    }
}

impl Trace {
    pub(super) fn inputs(&self, step: StepId) -> Vec<Input<'_>> {
        let given = |from: StepId| {
            let value = self.steps[from].result.as_ref().or_else(|| self.error_at(from))?;
            Some(Input { name: None, value, from })
        };
        let read = |(name, value)| Some(Input { name: Some(name), value, from: self.origin(step, name)? });
        let results = self.results(step).chain(self.caught(step).into_iter().flat_map(|tried| self.results(tried)));
        results.filter_map(given).chain(self.read(step).filter_map(read)).collect()
    }

    /// For a step in a handler, the one whose error led there.
    pub(super) fn caught(&self, step: StepId) -> Option<StepId> {
        self.site(step).in_handler.then(|| self.earlier(step).find(|&earlier| !self.site(earlier).in_handler))?
    }

    /// Whether an input that looks like the value is that value, and not one that the step worked it out from.
    fn hands_on(&self, step: StepId, input: &Input, value: &Shared, was_inside: bool) -> bool {
        let site = self.site(step);
        let is_named = match input.name {
            Some(name) => site.expression() == name || was_inside && site.ends_with(name),
            None => {
                let callee = site.expression().split('(').next().unwrap_or_default();
                (site.forwards || site.kind == SiteKind::Loop)
                    && callee.ends_with(self.routine_of(input.from).short_name())
            }
        };
        let is_error = self.error_at(input.from) == Some(value);
        let is_telling = !value.is_commonplace() && (was_inside || site.kind != SiteKind::Effect);
        // Several results come as one tuple.
        let is_part = input.value.text.starts_with('(') && input.value.children.iter().any(|(_, item)| item == value);
        let is_likely = site.forwards || is_telling || was_inside && input.name.is_none();
        (input.value == value || is_part) && (is_named || is_error || is_likely && !value.is_placeholder())
    }

    /// The collection that a step takes the value from.
    fn holder<'a>(&'a self, step: StepId, inputs: &[Input], value: &Shared) -> Option<Inside<'a>> {
        let index = self.site(step).expression().strip_suffix(']').and_then(|code| Some(code.rsplit_once('[')?.1));
        let key = index.map(|index| unquoted(self.value_read(step, index).map_or(index, |value| &value.text)));
        [key, None].into_iter().find_map(|key| {
            let times = inputs.iter().map(|input| input.value.count(value, key)).max()?;
            (times > 0 && !value.is_placeholder()).then_some(Inside { key, times })
        })
    }

    /// The last step within the calls of `step` after which some collection has the value once more.
    fn put_within(&self, step: StepId, value: &Shared, key: Option<&str>) -> Option<StepId> {
        let later = (usize::from(step) + 1..self.steps.len()).map(StepId::from).take(MOST_SEARCHED);
        let puts = |&inner: &StepId| {
            let had = |name| self.value_read(inner, name).map_or(0, |old| old.count(value, key));
            self.has_effect(inner) && self.written(inner).any(|(name, new)| new.count(value, key) > had(name))
        };
        later.take_while(|&inner| self.callers(inner).any(|caller| caller == step)).filter(puts).last()
    }

    /// What comes back from a pool or a callback has no call on its own line. This is the last to give an equal value.
    fn gave_alike(&self, step: StepId, value: &Shared) -> Option<StepId> {
        let site = self.site(step);
        let waits = identifiers(site.expression()).any(|word| WAITERS.contains(&word));
        let is_a_word = value.is_commonplace() && value.text.starts_with(char::is_alphabetic);
        let is_telling =
            !value.is_placeholder() && !value.is_nothing() && !is_a_word && (waits || !value.is_commonplace());
        let end = self.beside(step, 1).map_or(self.steps.len(), usize::from);
        let is_apart = |giver: StepId| {
            self.callers(giver).next().is_none_or(|caller| {
                !self.site(caller).text.contains(&format!("{}(", self.routine_of(giver).short_name()))
            })
        };
        let gives = |&giver: &StepId| {
            self.steps[giver].result.as_ref() == Some(value)
                && self.steps[giver].call != self.steps[step].call
                // An earlier run of this very line is no more the value's source than this one.
                && !std::ptr::eq(self.site(giver), site)
                && !self.callers(step).any(|caller| self.steps[caller].call == self.steps[giver].call)
                && is_apart(giver)
        };
        let steps = (0..end).rev().map(StepId::from).take(MOST_SEARCHED);
        steps.filter(|_| is_telling && (site.forwards || site.takes_an_item())).find(gives)
    }

    /// From `from`, the steps that one value passed through unchanged, by itself or within a collection.
    pub fn way_of(&self, value: &Shared, from: StepId) -> Way {
        self.follow(value, from, false)
    }

    /// The same for a value that is a part of what `from` read or made.
    pub fn way_of_part(&self, value: &Shared, from: StepId) -> Way {
        self.follow(value, from, true)
    }

    fn follow(&self, value: &Shared, from: StepId, is_part: bool) -> Way {
        let mut way = Way { steps: vec![from], is_guess: false };
        let mut seen = BTreeSet::from([from]);
        let mut inside: Option<Inside> = None;
        while let Some(&step) = way.steps.last() {
            let inputs = self.inputs(step);
            let may_take = self.site(step).takes_an_item() || is_part && step == from;
            let was_inside = inside.is_some() || is_part && step == from;
            let is_new = |input: &&Input| !seen.contains(&input.from);
            let same = Vec::from_iter(inputs.iter().filter(|input| self.hands_on(step, input, value, was_inside)));
            let further = same.iter().copied().filter(is_new).map(|input| input.from).max();
            inside = inside.or_else(|| self.holder(step, &inputs, value).filter(|_| may_take && further.is_none()));
            let holder = inside.and_then(|Inside { key, times }| {
                let holders = inputs.iter().filter(is_new).filter(|input| input.value.count(value, key) >= times);
                holders.map(|input| input.from).max().or_else(|| self.put_within(step, value, key))
            });
            let holder = holder.filter(|holder| !seen.contains(holder));
            inside = inside.filter(|_| holder.is_some());
            // A function that gives back its argument has not made it.
            let gave = |giver: &StepId| *giver < step && same.iter().any(|input| input.from == *giver);
            let giver = way.steps.iter().position(gave).filter(|giver| giver + 1 < way.steps.len());
            let next = match (holder.or(further), giver) {
                (Some(next), _) => next,
                (None, Some(giver)) => {
                    way.steps.truncate(giver + 1);
                    continue;
                }
                (None, None) => match self.gave_alike(step, value).filter(|giver| !seen.contains(giver)) {
                    Some(giver) => {
                        way.is_guess = true;
                        giver
                    }
                    None => break,
                },
            };
            seen.insert(next);
            way.steps.push(next);
        }
        way
    }
}
