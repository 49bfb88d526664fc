//! The few steps that tell how a failure came about.

use super::run::{StepId, Trace};
use super::slice::Slice;

/// A step of the story, and how many were passed over to get there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scene {
    pub step: StepId,
    pub skipped: usize,
}

impl Slice {
    /// Back from the failure to `goal`, or without one to where the wrong value was made, in at most
    /// `most` scenes. If the test failed inside the project, it begins with the test's own line.
    pub fn story(&self, trace: &Trace, goal: Option<StepId>, most: usize) -> Vec<Scene> {
        let Some(start) = self.start else { return Vec::new() };
        let in_test = |step: &StepId| trace.routine_of(*step).test;
        let opening = trace.callers(start).find(in_test).filter(|_| !in_test(&start));
        let goal = goal.filter(|&goal| self.distance(goal).is_some() && !self.carriers.contains(&goal));
        let way = goal.map_or_else(|| self.carriers.clone(), |goal| self.way_to(goal));
        let mut scenes: Vec<Scene> = Vec::new();
        for step in opening.into_iter().chain(way.into_iter().filter(|&step| Some(step) != opening)) {
            // Of a loop or a recursion, the turn that is furthest back stands for all.
            let again = scenes.iter().position(|scene| trace.steps[scene.step].site == trace.steps[step].site);
            let dropped = again.filter(|&at| at > 0).map(|at| scenes.split_off(at)).unwrap_or_default();
            scenes.push(Scene { step, skipped: dropped.iter().map(|scene| 1 + scene.skipped).sum() });
        }
        let head = most.div_ceil(3);
        if scenes.len() > most && head < most {
            let dropped: usize = scenes.drain(head..head + scenes.len() - most).map(|scene| 1 + scene.skipped).sum();
            scenes[head].skipped += dropped;
        }
        scenes
    }
}
