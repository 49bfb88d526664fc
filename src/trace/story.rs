//! The few steps that tell how a failure came about.

use std::collections::BTreeMap;

use super::map::SiteKind;
use super::run::{StepId, Trace};
use super::slice::Slice;
use crate::weights::story as weights;

/// Lines of a story.
pub const STORY_LINES: usize = 12;
const MOST_AROUND: usize = 2;

/// What the story tells of one call.
#[derive(Clone, Debug, PartialEq)]
pub struct Scene {
    /// The one that matters most.
    pub step: StepId,
    /// All of them, latest first.
    pub steps: Vec<StepId>,
}

/// A suspect, as the story needs it.
pub struct Lead<'a> {
    /// The step to look at first.
    pub focus: StepId,
    /// Its score, as a share of the best suspect's.
    pub share: f32,
    /// From 0 to 1 for each line from `first_line`, by how few passing tests run it. Empty if unknown.
    pub heat: &'a [f32],
    pub first_line: u32,
}

impl Slice {
    /// Back from the failure, to where the wrong value was made and into the `leads`, which come best first. If the test
    /// failed inside the project, it begins with the test's own line.
    pub fn story(&self, trace: &Trace, leads: &[Lead], most: usize) -> Vec<Scene> {
        let Some(start) = self.start else { return Vec::new() };
        let in_test = |step: &StepId| trace.routine_of(*step).test;
        let opening = trace.callers(start).find(in_test).filter(|_| !in_test(&start));
        let mut offered = Vec::from_iter(opening.into_iter().chain([start]).map(|step| (step, weights::FAILURE)));
        let made = self.carriers.last().copied();
        offered.extend(
            self.carriers
                .iter()
                .map(|&step| (step, if Some(step) == made { weights::MAKER } else { weights::ON_THE_WAY })),
        );
        let mut weight = weights::CONDITION;
        for (index, &step) in self.conditions.iter().enumerate() {
            let is_end = self.conditions.get(index + 1).is_none_or(|&next| trace.site(next).kind.decides());
            let matters = is_end || trace.site(step).kind.decides();
            offered.push((step, if matters { weight } else { weights::ON_THE_WAY }));
            weight *= if matters { weights::EACH_CONDITION_FURTHER } else { 1.0 };
        }
        for inner in [start].into_iter().chain(made).filter(|step| !in_test(step)) {
            let around = std::iter::successors(trace.governor(inner), |&step| trace.governor(step));
            let around = around.filter(|&step| trace.site(step).kind != SiteKind::Loop).take(MOST_AROUND);
            offered.extend(around.map(|step| (step, weights::OUTER_CONDITION)));
        }
        for (rank, (lead, (focus, others))) in leads.iter().zip(weights::SUSPECTS).enumerate() {
            let way = if rank == 0 { self.way_to(lead.focus) } else { Vec::new() };
            offered.extend(way.into_iter().map(|step| (step, weights::ON_THE_WAY)));
            let is_aside = rank > 0 && self.distance(lead.focus).is_none() && self.maker(trace).is_some();
            let share = lead.share * if is_aside { weights::BESIDE_THE_POINT } else { 1.0 };
            offered.push((lead.focus, focus * share));
            // Any room that is left goes to the best suspect.
            let least = |weight: f32| if rank == 0 && weight > weights::FILLING { weights::LEAST } else { 0.0 };
            let lines = self.lines_of(trace, lead);
            offered.extend(lines.map(|(step, weight)| (step, (others * share * weight).max(least(weight)))));
        }
        offered.extend(trace.callers(start).take_while(|caller| !in_test(caller)).map(|step| (step, weights::LEAST)));

        // Of a loop or a recursion, one turn stands for all.
        let mut by_line = BTreeMap::<_, (usize, StepId, f32)>::new();
        for (order, &(step, weight)) in offered.iter().enumerate() {
            let known =
                by_line.entry((&trace.routine_of(step).file, trace.line(step))).or_insert((order, step, weight));
            *known = if weight > known.2 { (known.0, step, weight) } else { *known };
        }
        let mut chosen = Vec::from_iter(by_line.into_values().filter(|(.., weight)| *weight >= weights::LEAST));
        chosen.sort_by(|a, b| b.2.total_cmp(&a.2).then(a.0.cmp(&b.0)));
        chosen.truncate(most);
        let mut scenes: Vec<(usize, Scene)> = Vec::new();
        for (order, step, _) in chosen {
            match scenes.iter_mut().find(|(_, scene)| trace.steps[scene.step].call == trace.steps[step].call) {
                Some((first, scene)) => {
                    *first = order.min(*first);
                    scene.steps.push(step);
                }
                None => scenes.push((order, Scene { step, steps: vec![step] })),
            }
        }
        scenes.sort_by_key(|(order, _)| *order);
        scenes.iter_mut().for_each(|(_, scene)| scene.steps.sort_by(|a, b| b.cmp(a)));
        scenes.into_iter().map(|(_, scene)| scene).collect()
    }

    /// Each line of a suspect's call, with a weight of at most 1.
    fn lines_of(&self, trace: &Trace, lead: &Lead) -> impl Iterator<Item = (StepId, f32)> + use<> {
        let mut steps = Vec::from_iter(trace.as_of(lead.focus).into_values());
        steps.sort_by_key(|&step| (self.distance(step).unwrap_or(u32::MAX), std::cmp::Reverse(step)));
        let weigh = |(rank, step): (usize, StepId)| {
            let heat = trace.line(step).checked_sub(lead.first_line).and_then(|line| lead.heat.get(line as usize));
            let own = &trace.steps[step];
            let has_values = own.result.is_some() || own.held.is_some() || !trace.values(step).is_empty();
            let factors = [
                weights::COLD + (1.0 - weights::COLD) * heat.unwrap_or(&1.0),
                if self.distance(step).is_some() { 1.0 } else { weights::OFF_THE_SLICE },
                if has_values { 1.0 } else { weights::NO_VALUES },
                1.0 / (1.0 + weights::EACH_LINE_FURTHER * rank as f32),
            ];
            (step, factors.iter().product())
        };
        Vec::from_iter(steps.into_iter().enumerate().map(weigh)).into_iter()
    }
}
