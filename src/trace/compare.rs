//! Sets a call beside the most similar call of the same function in a run that passed.

use std::cmp::Reverse;

use super::run::{CallId, StepId, Trace};

/// Calls of the function to consider.
const MOST_COMPARED: usize = 500;

/// The call of the passing run, and the first place where the two part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parting {
    pub other: CallId,
    /// The last step that both took, in the failing call and in the other, after which they go
    /// different ways. None if they run the same lines throughout.
    pub fork: Option<(StepId, StepId)>,
}

impl Trace {
    /// The calls, in this trace, of the function that `call` is of in `from`.
    pub fn counterparts<'a>(&'a self, from: &'a Trace, call: CallId) -> impl Iterator<Item = CallId> + 'a {
        let wanted = from.routine(call);
        let is_same = move |&other: &CallId| {
            (&self.routine(other).file, &self.routine(other).name) == (&wanted.file, &wanted.name)
        };
        self.calls.keys().filter(is_same)
    }

    /// How alike the arguments of two calls are, from 0 to their number.
    fn likeness(&self, call: CallId, other: &Trace, theirs: CallId) -> f64 {
        let pairs = self.arguments(call).zip(other.arguments(theirs));
        pairs.map(|((_, own), (_, theirs))| strsim::sorensen_dice(&own.text, &theirs.text)).sum()
    }

    /// The same call in a run of the same test with a patch: the one with the most similar arguments,
    /// and of those the nearest in order.
    pub fn twin(&self, call: CallId, patched: &Trace) -> Option<CallId> {
        let nth = self.counterparts(self, call).take_while(|&other| other != call).count();
        let others = patched
            .counterparts(self, call)
            .enumerate()
            .skip(nth.saturating_sub(MOST_COMPARED / 2))
            .take(MOST_COMPARED);
        let nearness = |&(at, other): &(usize, CallId)| {
            ((1e3 * self.likeness(call, patched, other)) as u64, Reverse(at.abs_diff(nth)))
        };
        others.max_by_key(nearness).map(|(_, other)| other)
    }

    /// Nearest is the call that runs the same lines for longest, and then that has the most similar
    /// arguments. `passed` says which calls of `passing` may be taken. One that is the same in all
    /// that it took and gave has nothing to tell, and comes last.
    pub fn parting(&self, call: CallId, passing: &Trace, passed: impl Fn(CallId) -> bool) -> Option<Parting> {
        let own = &self.calls[call];
        let shared = |other: CallId| {
            let pairs = own.steps.iter().zip(&passing.calls[other].steps);
            pairs.take_while(|(own, theirs)| self.line(**own) == passing.line(**theirs)).count()
        };
        let nearness = |&other: &CallId| {
            let theirs = &passing.calls[other];
            let differs = (&own.arguments, &own.returned) != (&theirs.arguments, &theirs.returned);
            (differs, shared(other), (1e3 * self.likeness(call, passing, other)) as u64, Reverse(other))
        };
        let finished = |other: &CallId| passed(*other) && !passing.calls[*other].steps.is_empty();
        let other = passing.counterparts(self, call).filter(finished).take(MOST_COMPARED).max_by_key(nearness)?;
        let shared = shared(other);
        let theirs = &passing.calls[other].steps;
        let parts =
            shared < own.steps.len().max(theirs.len()) || own.raised.is_some() != passing.calls[other].raised.is_some();
        let fork = shared.checked_sub(1).filter(|_| parts).map(|last| (own.steps[last], theirs[last]));
        Some(Parting { other, fork })
    }
}
