//! Finds the steps that have a name or a value.

use std::collections::BTreeSet;

use super::run::StepId;
use super::value::{Value, unquoted};
use super::words::Words;
use crate::code::identifiers;

impl Words<'_> {
    /// Those that make it come first, and each kind in the order of the run. What is hidden cannot be found.
    pub fn search(&self, wanted: &str) -> Vec<StepId> {
        let trace = self.trace;
        let wanted = unquoted(wanted.trim());
        let whole = Words { room: usize::MAX, ..*self };
        let is_word = |text: &str, at: usize| {
            let [before, after] = [text[..at].chars().next_back(), text[at + wanted.len()..].chars().next()];
            let is_number = wanted.parse::<f64>().is_ok();
            let joins = |letter: char| letter.is_alphanumeric() || is_number && letter == '.';
            !is_number || !before.is_some_and(|own| joins(own) || own == '-') && !after.is_some_and(joins)
        };
        let is_in = |text: &str| text.match_indices(wanted).any(|(at, _)| is_word(text, at));
        let has = |name: &str, value: &Value| is_in(&value.text) && is_in(&whole.value(name, value));
        let is_named = |name: &str| name == wanted || identifiers(name).last() == Some(wanted);
        let makes = |&step: &StepId| {
            let own = &trace.steps[step];
            let function = trace.routine_of(step);
            let had = |name| trace.value_read(step, name).is_some_and(|old| has(name, old));
            own.nth == 0 && (function.name == wanted || function.short_name() == wanted)
                || own
                    .result
                    .iter()
                    .chain(trace.error_at(step).filter(|_| !function.test))
                    .any(|result| has(function.short_name(), result))
                || trace.changes(step).any(|write| is_named(&write.name))
                || trace.written(step).any(|(name, value)| has(name, value) && !had(name))
        };
        let reads = |&step: &StepId| trace.read(step).any(|(name, value)| is_named(name) || has(name, value));
        let steps = || trace.steps.keys().filter(|_| !wanted.is_empty());
        let made = BTreeSet::from_iter(steps().filter(makes));
        made.iter().copied().chain(steps().filter(|step| !made.contains(step)).filter(reads)).collect()
    }
}
