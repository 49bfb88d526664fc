//! Turns what a program reported, a line at a time, into calls and steps.
//!
//! Reports may be missing, torn or out of order, since the program may be killed and long runs are
//! thinned out. One that fits nothing is dropped.

use std::collections::HashMap;

use super::flow;
use super::map::{Arm, Map, RoutineId, SiteId, SiteKind};
use super::run::{Call, CallId, Step, StepId, Trace};
use super::value::Shared;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    /// A call begins or is resumed, with its arguments.
    Call,
    /// A statement is about to run.
    Step,
    /// A statement has run.
    Wrote,
    /// A loop's body is about to run.
    Turn,
    Returned,
    Raised,
    /// A call is over, or suspended.
    End,
    /// Reports are left out here.
    Gap,
}

impl Mark {
    pub const ALL: [Mark; 8] =
        [Mark::Call, Mark::Step, Mark::Wrote, Mark::Turn, Mark::Returned, Mark::Raised, Mark::End, Mark::Gap];

    /// How a report begins.
    pub fn letter(self) -> char {
        ['c', 's', 'w', 't', 'r', 'x', 'e', 'g'][self as usize]
    }
}

pub struct Report {
    pub mark: Mark,
    /// Only a call's first report needs one.
    pub thread: String,
    /// Tells calls of one routine apart.
    pub call: u64,
    /// A site's number in a step, a write or a turn, and else a routine's.
    pub place: usize,
    pub values: Vec<Option<Shared>>,
}

pub struct Assembler {
    trace: Trace,
    known: HashMap<(RoutineId, u64), CallId>,
    /// For each thread, the call that is running.
    running: HashMap<String, CallId>,
    /// For each call that has been seen in this process.
    states: HashMap<CallId, State>,
}

#[derive(Default)]
struct State {
    thread: String,
    /// Where its thread goes on when it ends.
    resumer: Option<CallId>,
    interrupted: bool,
    ended: bool,
}

impl Assembler {
    pub fn new(test: &str, map: Map) -> Self {
        let trace = Trace { test: test.into(), map, ..Trace::default() };
        Assembler { trace, known: HashMap::new(), running: HashMap::new(), states: HashMap::new() }
    }

    /// The reports that follow are another process's.
    pub fn next_process(&mut self) {
        (self.known, self.running, self.states) = Default::default();
    }

    pub fn steps(&self) -> usize {
        self.trace.steps.len()
    }

    pub fn add(&mut self, report: Report) -> Option<()> {
        let site = SiteId::from(report.place);
        let routine = match report.mark {
            Mark::Gap => return self.interrupt(&report),
            Mark::Step | Mark::Wrote | Mark::Turn => self.trace.map.sites.get(site)?.routine,
            _ => Some(RoutineId::from(report.place)).filter(|&id| self.trace.map.routines.get(id).is_some())?,
        };
        let call = match self.known.get(&(routine, report.call)).copied() {
            Some(call) if report.mark != Mark::Call => call,
            known => self.enter(routine, known, &report),
        };
        let state = self.states.get_mut(&call)?;
        state.ended = report.mark == Mark::End;
        match (report.mark, state.resumer) {
            (Mark::End, None) => self.running.remove(&state.thread),
            (Mark::End, Some(resumer)) => self.running.insert(state.thread.clone(), resumer),
            _ => self.running.insert(state.thread.clone(), call),
        };
        let last = self.trace.calls[call].steps.last().copied();
        // After a gap, the last step is still the one that is running only if no loop can have repeated it.
        let interrupted = state.interrupted;
        let map = &self.trace.map;
        let repeats = |site: SiteId| map.guards(site).any(|guard| map.sites[guard.site].kind == SiteKind::Loop);
        let open = last.filter(|&last| self.trace.steps[last].site == site && !(interrupted && repeats(site)));
        let returning = last.filter(|&last| !interrupted || self.trace.site(last).kind == SiteKind::Return);
        match report.mark {
            Mark::Step => {
                let step = self.step(call, site);
                self.trace.steps[step].before = report.values;
            }
            Mark::Wrote => {
                let ends_a_block =
                    !interrupted && last.is_some_and(|last| map.sites[site].has_within(self.trace.site(last)));
                let step = open.or_else(|| ends_a_block.then(|| self.step(call, site)))?;
                self.trace.steps[step].after = report.values;
            }
            Mark::Turn => {
                let unturned = open.filter(|&open| self.trace.steps[open].held.is_none() && !interrupted);
                let step = unturned.unwrap_or_else(|| self.step(call, site));
                (self.trace.steps[step].after, self.trace.steps[step].held) = (report.values, Some(true));
            }
            Mark::Returned => {
                let value = report.values.into_iter().next().flatten();
                // A generator ends by returning nothing, which says less than what it last yielded.
                let returned = &mut self.trace.calls[call].returned;
                if returned.is_none() || value.as_ref().is_some_and(|value| !value.is_nothing()) {
                    returned.clone_from(&value);
                }
                self.trace.steps[returning?].result = value;
            }
            Mark::Raised => self.trace.calls[call].raised = report.values.into_iter().next().flatten(),
            Mark::Call | Mark::End | Mark::Gap => {}
        }
        Some(())
    }

    /// A gap is in one call. With call 0 it is in the stream that is its `place`.
    fn interrupt(&mut self, gap: &Report) -> Option<()> {
        self.trace.is_cut = true;
        if gap.call != 0 {
            self.states.get_mut(self.known.get(&(gap.place.into(), gap.call))?)?.interrupted = true;
            return Some(());
        }
        for (&call, state) in self.states.iter_mut().filter(|(_, state)| !state.ended) {
            state.interrupted |= self.trace.routine(call).stream == gap.place;
        }
        Some(())
    }

    fn enter(&mut self, routine: RoutineId, known: Option<CallId>, report: &Report) -> CallId {
        let is_start = report.mark == Mark::Call;
        // A call whose start was left out is taken to be of the thread that began first.
        let first = || self.running.iter().min_by_key(|(_, call)| **call).map(|(thread, _)| thread.clone());
        let thread = if is_start { report.thread.clone() } else { first().unwrap_or_default() };
        let resumer = self.running.get(&thread).copied().filter(|&running| Some(running) != known);
        // A new thread is taken to work for the step that was running when it began.
        let caller = match resumer {
            Some(resumer) => self.trace.calls[resumer].steps.last().copied(),
            None => self.running.values().filter_map(|&call| self.trace.calls[call].steps.last().copied()).max(),
        };
        let call = known.unwrap_or_else(|| {
            let above = caller.map(|caller| self.trace.calls[self.trace.steps[caller].call].depth + 1);
            let depth = above.unwrap_or(usize::from(!self.trace.map.routines[routine].test));
            let arguments = if is_start { report.values.clone() } else { Vec::new() };
            self.trace.calls.push_and_get_key(Call { routine, caller, depth, arguments, ..Call::default() })
        });
        if let Some(calls) = caller.map(|caller| &mut self.trace.steps[caller].calls)
            && calls.last() != Some(&call)
        {
            calls.push(call);
        }
        self.known.insert((routine, report.call), call);
        self.states.insert(call, State { thread, resumer, interrupted: !is_start, ended: false });
        call
    }

    fn step(&mut self, call: CallId, site: SiteId) -> StepId {
        let after_gap = self.states.get_mut(&call).is_some_and(|state| std::mem::take(&mut state.interrupted));
        let nth = self.trace.calls[call].steps.len();
        let step = self.trace.steps.push_and_get_key(Step { call, nth, site, after_gap, ..Step::default() });
        self.trace.calls[call].steps.push(step);
        step
    }

    pub fn finish(self) -> Trace {
        let mut trace = self.trace;
        for step in trace.steps.keys() {
            let is_cut = self.states.get(&trace.steps[step].call).is_some_and(|state| state.interrupted);
            trace.steps[step].held = trace.steps[step].held.or_else(|| outcome(&trace, step, is_cut));
        }
        trace.writers = flow::writers(&trace);
        trace
    }
}

/// A condition's outcome shows in the step that follows it.
fn outcome(trace: &Trace, step: StepId, is_cut: bool) -> Option<bool> {
    let map = &trace.map;
    let site = trace.steps[step].site;
    let call = &trace.calls[trace.steps[step].call];
    if !matches!(map.sites[site].kind, SiteKind::If | SiteKind::Loop) {
        return None;
    }
    let is_inside = |inner: SiteId| map.guards(inner).any(|guard| guard.site == site && guard.arm == Arm::Then);
    trace.routine_of(step).sites.iter().find(|&&inner| is_inside(inner))?;
    match trace.beside(step, 1).map(|next| &trace.steps[next]) {
        Some(next) if map.sites[next.site].in_handler && !map.sites[site].in_handler => None,
        Some(next) => (!next.after_gap).then(|| is_inside(next.site)),
        None => (call.raised.is_none() && !is_cut).then_some(false),
    }
}
