//! The calls and steps of one run, in the order in which they began.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use typed_index_collections::TiVec;

use super::map::{Map, ProbeSite, Routine, RoutineId, SiteId, SiteKind};
use super::value::Shared;

crate::ids::ids! {
    CallId;
    StepId;
}

#[derive(Debug, Default)]
pub struct Trace {
    pub test: String,
    pub map: Map,
    pub calls: TiVec<CallId, Call>,
    pub steps: TiVec<StepId, Step>,
    /// Some of the run is left out.
    pub is_cut: bool,
    /// The steps that wrote a variable of a call, or without a call, a field or global of that name.
    pub(super) writers: HashMap<(Option<CallId>, String), Vec<StepId>>,
}

#[derive(Debug, Default)]
pub struct Call {
    pub routine: RoutineId,
    pub caller: Option<StepId>,
    /// The test is at 0.
    pub depth: usize,
    /// One for each parameter, or none if the start of the call was left out.
    pub arguments: Vec<Option<Shared>>,
    pub steps: Vec<StepId>,
    pub returned: Option<Shared>,
    pub raised: Option<Shared>,
}

/// One execution of a site.
#[derive(Debug, Default)]
pub struct Step {
    pub call: CallId,
    /// Its place among the call's steps.
    pub nth: usize,
    pub site: SiteId,
    /// The values of the site's names. None is one that has no value, or cannot be read safely.
    pub before: Vec<Option<Shared>>,
    pub after: Vec<Option<Shared>>,
    /// What it returned or yielded.
    pub result: Option<Shared>,
    /// Whether its condition was true, or its loop took a turn.
    pub held: Option<bool>,
    pub calls: Vec<CallId>,
    /// Steps of its call may be missing just before it.
    pub after_gap: bool,
}

fn named<'a>(names: &'a [String], values: &'a [Option<Shared>]) -> impl Iterator<Item = (&'a str, &'a Shared)> {
    names.iter().zip(values).filter_map(|(name, value)| Some((&**name, value.as_ref()?)))
}

impl Trace {
    pub fn site(&self, step: StepId) -> &ProbeSite {
        &self.map.sites[self.steps[step].site]
    }

    pub fn line(&self, step: StepId) -> u32 {
        self.site(step).lines.start
    }

    pub fn routine(&self, call: CallId) -> &Routine {
        &self.map.routines[self.calls[call].routine]
    }

    pub fn routine_of(&self, step: StepId) -> &Routine {
        self.routine(self.steps[step].call)
    }

    pub fn lies_in(&self, step: StepId, file: &str, lines: &Range<u32>) -> bool {
        lines.contains(&self.line(step)) && self.routine_of(step).file == file
    }

    pub fn arguments(&self, call: CallId) -> impl Iterator<Item = (&str, &Shared)> {
        named(&self.routine(call).parameters, &self.calls[call].arguments)
    }

    /// As they were when the step began.
    pub fn read(&self, step: StepId) -> impl Iterator<Item = (&str, &Shared)> {
        named(&self.site(step).before, &self.steps[step].before)
    }

    pub fn written(&self, step: StepId) -> impl Iterator<Item = (&str, &Shared)> {
        named(&self.site(step).after, &self.steps[step].after)
    }

    /// What it changed and then what it only read, as they were after it ran.
    pub fn values(&self, step: StepId) -> Vec<(&str, &Shared)> {
        let mut values: Vec<_> = self.written(step).collect();
        values.sort_by_key(|value| self.read(step).any(|read| read == *value));
        values.extend(self.read(step).filter(|(name, _)| self.written(step).all(|(other, _)| other != *name)));
        values.sort_by_key(|(name, _)| ["self", "this"].contains(name));
        values
    }

    /// The error with which its call ended, if it came from this step and not from a `finally` after it.
    pub fn error_at(&self, step: StepId) -> Option<&Shared> {
        let call = &self.calls[self.steps[step].call];
        let error = call.raised.as_ref()?;
        let may_raise = |&&step: &&StepId| !self.site(step).in_handler || self.site(step).kind == SiteKind::Jump;
        (call.steps.iter().rfind(may_raise) == Some(&step)).then_some(error)
    }

    /// The step so many places on in the same call.
    pub fn beside(&self, step: StepId, by: isize) -> Option<StepId> {
        let Step { call, nth, .. } = self.steps[step];
        self.calls[call].steps.get(nth.checked_add_signed(by)?).copied()
    }

    /// The steps of the same call before it, latest first.
    pub fn earlier(&self, step: StepId) -> impl Iterator<Item = StepId> {
        let Step { call, nth, .. } = self.steps[step];
        self.calls[call].steps[..nth].iter().rev().copied()
    }

    /// Every step of its call at the same site: the turns of a loop.
    pub fn turns(&self, step: StepId) -> Vec<StepId> {
        let Step { call, site, .. } = self.steps[step];
        self.calls[call].steps.iter().copied().filter(|&other| self.steps[other].site == site).collect()
    }

    /// The steps that led to it, from the call that made it outwards.
    pub fn callers(&self, step: StepId) -> impl Iterator<Item = StepId> {
        let caller = |step: &StepId| self.calls[self.steps[*step].call].caller;
        std::iter::successors(caller(&step), caller)
    }

    /// The steps of a call that ran for one step of its caller. A generator's are spread over several.
    pub fn steps_for(&self, caller: StepId, call: CallId) -> &[StepId] {
        let steps = &self.calls[call].steps;
        let next = self.beside(caller, 1);
        let is_resumed =
            next.is_some() && self.calls[call].steps.iter().rev().skip(1).any(|&s| self.steps[s].result.is_some());
        let end = steps.partition_point(|&step| !is_resumed || Some(step) < next);
        &steps[steps.partition_point(|&step| step < caller).min(end)..end]
    }

    /// For each line that its call runs, the step there that is nearest in time: in the same turn of a
    /// loop, or else before this step, or else after.
    pub fn as_of(&self, step: StepId) -> BTreeMap<u32, StepId> {
        let (until, later) = self.calls[self.steps[step].call].steps.split_at(self.steps[step].nth + 1);
        let goes_down =
            |next: &&StepId| self.beside(**next, -1).is_some_and(|last| self.line(last) < self.line(**next));
        let steps = later.iter().rev().chain(until).chain(later.iter().take_while(goes_down));
        let mut nearest = BTreeMap::new();
        steps.for_each(|&step| _ = nearest.insert(self.line(step), step));
        nearest
    }
}
