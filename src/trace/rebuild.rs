//! Makes a trace of calls and steps that were read from a file, and so may be anything.

use typed_index_collections::TiVec;

use super::flow;
use super::map::Map;
use super::run::{Call, CallId, Step, StepId, Trace};

/// Of conditions and loops inside each other.
const DEEPEST: usize = 1_000;

impl Trace {
    /// `Call::steps` and `Step::nth` are filled in. None if anything refers to what is not there, or goes in a circle.
    pub fn rebuilt(
        test: String,
        map: Map,
        mut calls: TiVec<CallId, Call>,
        mut steps: TiVec<StepId, Step>,
    ) -> Option<Self> {
        for site in &map.sites {
            map.routines.get(site.routine)?;
            site.guard.iter().try_for_each(|guard| map.sites.get(guard.site).map(drop))?;
        }
        map.routines.iter().flat_map(|routine| &routine.sites).try_for_each(|&site| map.sites.get(site).map(drop))?;
        map.sites.keys().all(|site| map.guards(site).nth(DEEPEST).is_none()).then_some(())?;
        for (id, step) in steps.iter_mut_enumerated() {
            step.calls.iter().try_for_each(|&inner| calls.get(inner).map(drop))?;
            let call = calls
                .get_mut(step.call)
                .filter(|call| map.sites.get(step.site).is_some_and(|site| site.routine == call.routine))?;
            step.nth = call.steps.len();
            call.steps.push(id);
        }
        for (id, call) in calls.iter_enumerated() {
            map.routines.get(call.routine)?;
            call.caller.iter().try_for_each(|&caller| steps.get(caller).filter(|caller| caller.call < id).map(drop))?;
        }
        let is_cut = steps.iter().any(|step| step.after_gap);
        let mut trace = Trace { test, map, calls, steps, is_cut, ..Trace::default() };
        trace.writers = flow::writers(&trace);
        Some(trace)
    }
}
