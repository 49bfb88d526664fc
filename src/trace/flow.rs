//! Where a value came from, and what kept a line from running.
//!
//! Variables are followed by name. A field is followed by its own name and its value, whichever
//! object has it, so aliases cost nothing and are sometimes confused.

use std::collections::HashMap;

use super::map::{SiteId, SiteKind, Write, WriteKind};
use super::run::{CallId, StepId, Trace};
use super::value::Shared;

/// Writes to a field of the same name to look through, for one of the same value.
const NAMESAKES: usize = 50;

fn parts(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split('[').next().unwrap_or(name).split(['.', '-', '>']).filter(|part| !part.is_empty())
}

fn root(name: &str) -> &str {
    parts(name).next().unwrap_or_default()
}

fn field(name: &str) -> &str {
    parts(name).next_back().unwrap_or_default()
}

pub(super) fn writers(trace: &Trace) -> HashMap<(Option<CallId>, String), Vec<StepId>> {
    let mut writers = HashMap::<_, Vec<StepId>>::new();
    for step in trace.steps.keys() {
        for Write { name, .. } in trace.changes(step) {
            writers.entry((Some(trace.steps[step].call), root(name).into())).or_default().push(step);
            if !trace.is_local(step, name) {
                writers.entry((None, field(name).into())).or_default().push(step);
            }
        }
    }
    writers
}

impl Trace {
    fn is_local(&self, step: StepId, name: &str) -> bool {
        self.routine_of(step).locals.iter().any(|local| local == name)
    }

    pub fn value_read(&self, step: StepId, name: &str) -> Option<&Shared> {
        self.read(step).find(|(other, _)| *other == name).map(|(_, value)| value)
    }

    pub fn value_written(&self, step: StepId, name: &str) -> Option<&Shared> {
        self.written(step).find(|(other, _)| *other == name).map(|(_, value)| value)
    }

    /// The site's writes, less those that this step is seen not to have made.
    pub fn changes(&self, step: StepId) -> impl Iterator<Item = &Write> {
        let site = self.site(step);
        site.writes.iter().filter(move |write| {
            let seen = self.value_read(step, &write.name).zip(self.value_written(step, &write.name));
            match (write.kind, seen) {
                // The loop's last look at its condition binds nothing.
                _ if site.kind == SiteKind::Loop && self.steps[step].held == Some(false) => false,
                (WriteKind::Whole | WriteKind::Part, _) => true,
                (_, Some((old, new))) if old != new => true,
                (_, Some((old, _))) if old.is_whole() => false,
                _ => site.kind == SiteKind::Effect,
            }
        })
    }

    /// Whether it changed something that outlives its call.
    pub(super) fn has_effect(&self, step: StepId) -> bool {
        let is_given = |name: &String| self.routine_of(step).parameters.contains(name);
        self.changes(step)
            .any(|Write { name, kind }| !self.is_local(step, name) || *kind != WriteKind::Whole && is_given(name))
    }

    /// Latest first.
    fn writers_before(&self, step: StepId, call: Option<CallId>, name: &str) -> impl Iterator<Item = StepId> + use<'_> {
        let writers = self.writers.get(&(call, name.into())).map_or(&[][..], Vec::as_slice);
        writers[..writers.partition_point(|&writer| writer < step)].iter().rev().copied()
    }

    /// Where a name got the value that it had when the step began: the step that wrote it, or that
    /// passed it as an argument.
    pub fn origin(&self, step: StepId, name: &str) -> Option<StepId> {
        let touches = |writer: &StepId| {
            self.changes(*writer).any(|write| {
                let shared = parts(&write.name).zip(parts(name)).all(|(written, read)| written == read);
                shared && (write.kind == WriteKind::Whole || parts(&write.name).count() >= parts(name).count())
            })
        };
        let in_call = |call| self.writers_before(step, Some(call), root(name)).find(touches);
        let call = self.steps[step].call;
        let value = self.value_read(step, name);
        let could_be = |writer: &StepId| {
            let mut namesakes = self.changes(*writer).filter(|write| field(&write.name) == field(name));
            namesakes.any(|write| match (value, self.value_written(*writer, &write.name)) {
                (Some(read), Some(written)) => read == written || !read.is_whole() || !written.is_whole(),
                _ => true,
            })
        };
        let is_local = self.is_local(step, name);
        let anywhere =
            self.writers_before(step, None, field(name)).filter(|_| !is_local).take(NAMESAKES).find(could_be);
        // An object that is only bound to a name here got its fields elsewhere.
        let here = in_call(call)
            .filter(|&here| anywhere.is_none() || self.changes(here).any(|w| field(&w.name) == field(name)));
        if let Some(writer) = here.max(anywhere) {
            return Some(writer);
        }
        let routine = self.routine(call);
        if routine.parameters.iter().any(|parameter| parameter == root(name)) {
            return self.calls[call].caller;
        }
        // A closure reads the variables of the function around it.
        let encloses = |outer: &CallId| {
            let outer = self.routine(*outer);
            outer.file == routine.file && outer.lines.contains(&routine.lines.start) && outer.lines != routine.lines
        };
        let earlier = (0..usize::from(call)).rev().map(CallId::from).take(NAMESAKES);
        let outer = self.callers(step).map(|caller| self.steps[caller].call).chain(earlier).find(encloses)?;
        in_call(outer).or(self.calls[outer].caller)
    }

    /// The step at which a call's result was made, for each call that a step made.
    pub fn results(&self, step: StepId) -> impl DoubleEndedIterator<Item = StepId> {
        self.steps[step].calls.iter().filter_map(move |&call| self.steps_for(step, call).last().copied())
    }

    /// The latest execution of the condition or loop around a step.
    pub fn governor(&self, step: StepId) -> Option<StepId> {
        let guard = self.site(step).guard?;
        self.earlier(step).find(|&earlier| self.steps[earlier].site == guard.site)
    }

    /// For a site that a call never reached: the condition that turned away from it, or else the
    /// step at which the call left early, or the condition that made it leave.
    pub fn blocker(&self, call: CallId, site: SiteId) -> Option<StepId> {
        let steps = &self.calls[call].steps;
        let latest = |site: SiteId| steps.iter().rev().copied().find(|&step| self.steps[step].site == site);
        let mut missed = site;
        for guard in self.map.guards(site) {
            let Some(decision) = latest(guard.site) else {
                missed = guard.site;
                continue;
            };
            // It went the right way if anything under the same arm has run.
            let same_arm = |step: &StepId| self.map.guards(self.steps[*step].site).any(|other| other == guard);
            if self.map.sites[guard.site].kind == SiteKind::Switch || !steps.iter().any(same_arm) {
                return Some(decision);
            }
            break;
        }
        let line = self.map.sites[missed].lines.start;
        let jumps = |step: &StepId| matches!(self.site(*step).kind, SiteKind::Return | SiteKind::Jump);
        let mut above = steps.iter().rev().copied().filter(|&step| self.line(step) < line);
        let left = above.clone().find(jumps).or_else(|| above.next())?;
        Some(self.governor(left).filter(|_| jumps(&left)).unwrap_or(left))
    }
}
