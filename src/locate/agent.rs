//! AgentFL: seven tasks, in which the model reranks the short list that the evidence gives.
//!
//! A task takes away at most its weight from a suspect's score, so no choice is fatal and no
//! suspect is removed. One step is one task, so that the search can go on in between.

use super::test_group::TestGroup;
use std::collections::VecDeque;

use super::{comprehend, confirm, navigate};
use crate::config::Part;
use crate::context::{Context, Step};
use crate::session::{Analysis, Event, Mark, Session, SuspectId};
use crate::weights;
use crate::world::{ModelError, Reply};

/// Classes or files of failing tests, and tests of each.
const MOST_GROUPS: usize = 3;
const MOST_TESTS: usize = 5;
/// Suspects on the short list.
const SHORT_LIST: usize = 5;

/// A group is an index into `Agent::groups`.
#[derive(Clone, Copy)]
enum Task {
    Behaviour(usize),
    Causes(usize),
    Class(usize),
    Document(usize),
    Methods(usize),
    Review(usize, SuspectId),
    Pick,
}

#[derive(Default)]
pub struct Agent {
    /// None before the first step.
    tasks: Option<VecDeque<Task>>,
    groups: Vec<TestGroup>,
    reviews: Vec<confirm::Review>,
}

impl Agent {
    /// A step that is interrupted can be taken again.
    pub fn step(&mut self, cx: &mut Context) -> Reply<Step> {
        let tasks = self.tasks.get_or_insert_with(|| {
            self.groups = groups(&cx.engine.session());
            plan(cx, &self.groups)
        });
        let Some(&task) = tasks.front() else { return Ok(Step::Done) };
        let done = match task {
            Task::Behaviour(group) => comprehend::behaviour(cx, &mut self.groups[group]),
            Task::Causes(group) => comprehend::causes(cx, &mut self.groups[group]),
            Task::Class(group) => navigate::class(cx, &self.groups[group]),
            Task::Document(group) => navigate::document(cx, &self.groups[group]),
            Task::Methods(group) => navigate::methods(cx, &self.groups[group]),
            Task::Review(group, suspect) => {
                confirm::review(cx, &self.groups[group], suspect).map(|review| self.reviews.push(review))
            }
            Task::Pick => confirm::pick(cx, &self.groups[0], &self.reviews),
        };
        match done {
            Err(error @ (ModelError::TooLong(_) | ModelError::CannotScore)) => cx
                .engine
                .emit(Event::Warned { text: format!("the model could not finish ranking the suspects: {error}") }),
            done => done?,
        }
        tasks.pop_front();
        Ok(Step::Worked)
    }
}

/// None in a resumed session that has its analysis, whose scores must not be weighed twice.
fn groups(session: &Session) -> Vec<TestGroup> {
    let mut indices: Vec<Vec<usize>> = Vec::new();
    for (index, target) in session.targets().iter().enumerate().filter(|_| session.analyses.is_empty()) {
        match indices.iter_mut().find(|group| session.targets()[group[0]].group() == target.group()) {
            Some(group) => group.extend((group.len() < MOST_TESTS).then_some(index)),
            None => indices.push(vec![index]),
        }
    }
    indices.truncate(MOST_GROUPS);
    let share = 1.0 / indices.len() as f32;
    let group = |targets: Vec<usize>| {
        let covering = |least: usize| {
            let covers = |id: &SuspectId| {
                let suspect = &session.suspects[*id];
                let count = targets.iter().filter(|target| suspect.targets.contains(target)).count();
                suspect.mark != Mark::Dismissed && (suspect.targets.is_empty() || count >= least)
            };
            session.ranked_suspects().into_iter().filter(covers).collect::<Vec<_>>()
        };
        // Those that all the tests run, unless the tests fail for several reasons.
        let mut suspects = covering(targets.len());
        let any = covering(1);
        if suspects.first() != any.first() {
            suspects = any;
        }
        let best = suspects.first().map_or(0.0, |&id| session.suspects[id].score);
        suspects.retain(|&id| session.suspects[id].score >= weights::agentfl::SHORT_LIST * best);
        suspects.truncate(SHORT_LIST);
        TestGroup { analysis: Analysis { targets, ..Analysis::default() }, suspects, share }
    };
    indices.into_iter().map(group).collect()
}

fn plan(cx: &Context, groups: &[TestGroup]) -> VecDeque<Task> {
    let mut tasks = VecDeque::new();
    let mut reviewed = Vec::new();
    for (index, group) in groups.iter().enumerate() {
        let choice = group.suspects.len() > 1;
        let wanted = [
            (Task::Behaviour(index), cx.has(Part::Behaviour)),
            (Task::Causes(index), cx.has(Part::Causes)),
            (Task::Class(index), choice),
            (Task::Document(index), choice && cx.has(Part::Docs)),
            (Task::Methods(index), choice),
        ];
        tasks.extend(wanted.into_iter().filter_map(|(task, wanted)| wanted.then_some(task)));
        for &suspect in &group.suspects {
            if !reviewed.contains(&suspect) {
                reviewed.push(suspect);
                tasks.push_back(Task::Review(index, suspect));
            }
        }
    }
    tasks.extend((reviewed.len() > 1).then_some(Task::Pick));
    tasks
}
