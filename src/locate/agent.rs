//! AgentFL: seven tasks, in which the model reranks the short list that the evidence gives.
//!
//! A task takes away at most its weight from a suspect's score, so no choice is fatal and no
//! suspect is removed. One step is one task, so that the search can go on in between.

use std::collections::VecDeque;

use super::{comprehend, confirm, navigate};
use crate::config::Part;
use crate::context::{Context, Desk, Step};
use crate::prompts::Variables;
use crate::session::{Analysis, Event, Mark, Session, SuspectId};
use crate::weights;
use crate::world::{ModelError, Reply};

/// Classes or files of failing tests, and tests of each.
const MOST_RUNS: usize = 3;
const MOST_TESTS: usize = 5;
/// Suspects on the short list.
const SHORT_LIST: usize = 5;

/// A run is an index into `Agent::runs`.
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

/// The work on the failing tests of one class or file.
pub struct Run {
    pub analysis: Analysis,
    /// Best first.
    pub suspects: Vec<SuspectId>,
    /// Its part of each task's weight.
    pub share: f32,
}

#[derive(Default)]
pub struct Agent {
    /// None before the first step.
    tasks: Option<VecDeque<Task>>,
    runs: Vec<Run>,
    reviews: Vec<confirm::Review>,
}

impl Agent {
    /// A step that is interrupted can be taken again.
    pub fn step(&mut self, cx: &mut Context) -> Reply<Step> {
        let tasks = self.tasks.get_or_insert_with(|| {
            self.runs = runs(&cx.desk.session());
            plan(cx, &self.runs)
        });
        let Some(&task) = tasks.front() else { return Ok(Step::Done) };
        let done = match task {
            Task::Behaviour(run) => comprehend::behaviour(cx, &mut self.runs[run]),
            Task::Causes(run) => comprehend::causes(cx, &mut self.runs[run]),
            Task::Class(run) => navigate::class(cx, &self.runs[run]),
            Task::Document(run) => navigate::document(cx, &self.runs[run]),
            Task::Methods(run) => navigate::methods(cx, &self.runs[run]),
            Task::Review(run, suspect) => {
                confirm::review(cx, &self.runs[run], suspect).map(|review| self.reviews.push(review))
            }
            Task::Pick => confirm::pick(cx, &self.runs[0], &self.reviews),
        };
        match done {
            Err(error @ (ModelError::TooLong(_) | ModelError::CannotScore)) => {
                cx.desk.emit(Event::Warned { text: format!("the model's view of the suspects is incomplete: {error}") })
            }
            done => done?,
        }
        tasks.pop_front();
        Ok(Step::Worked)
    }
}

/// None in a resumed session that has its analysis, whose scores must not be weighed twice.
fn runs(session: &Session) -> Vec<Run> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (index, target) in session.targets().iter().enumerate().filter(|_| session.analyses.is_empty()) {
        match groups.iter_mut().find(|group| session.targets()[group[0]].group() == target.group()) {
            Some(group) => group.extend((group.len() < MOST_TESTS).then_some(index)),
            None => groups.push(vec![index]),
        }
    }
    groups.truncate(MOST_RUNS);
    let share = 1.0 / groups.len() as f32;
    let run = |targets: Vec<usize>| {
        let covering = |least: usize| {
            let covers = |id: &SuspectId| {
                let suspect = &session.suspects[*id];
                let count = targets.iter().filter(|target| suspect.targets.contains(target)).count();
                suspect.mark != Mark::Dismissed && (suspect.targets.is_empty() || count >= least)
            };
            session.ranked_suspects().into_iter().filter(covers).collect::<Vec<_>>()
        };
        // Those that all the tests run, unless the tests fail for several reasons.
        let (mut suspects, any) = (covering(targets.len()), covering(1));
        if suspects.first() != any.first() {
            suspects = any;
        }
        let best = suspects.first().map_or(0.0, |&id| session.suspects[id].score);
        suspects.retain(|&id| session.suspects[id].score >= weights::agentfl::SHORT_LIST * best);
        suspects.truncate(SHORT_LIST);
        Run { analysis: Analysis { targets, ..Analysis::default() }, suspects, share }
    };
    groups.into_iter().map(run).collect()
}

fn plan(cx: &Context, runs: &[Run]) -> VecDeque<Task> {
    let (mut tasks, mut reviewed) = (VecDeque::new(), Vec::new());
    for (index, run) in runs.iter().enumerate() {
        let choice = run.suspects.len() > 1;
        let wanted = [
            (Task::Behaviour(index), cx.has(Part::Behaviour)),
            (Task::Causes(index), cx.has(Part::Causes)),
            (Task::Class(index), choice),
            (Task::Document(index), choice && cx.has(Part::Docs)),
            (Task::Methods(index), choice),
        ];
        tasks.extend(wanted.into_iter().filter_map(|(task, wanted)| wanted.then_some(task)));
        for &suspect in &run.suspects {
            if !reviewed.contains(&suspect) {
                reviewed.push(suspect);
                tasks.push_back(Task::Review(index, suspect));
            }
        }
    }
    tasks.extend((reviewed.len() > 1).then_some(Task::Pick));
    tasks
}

impl Run {
    /// Its first failure, and what is known of it so far.
    pub fn variables(&self, session: &Session) -> Variables {
        let Analysis { targets, behaviour, causes } = self.analysis.clone();
        Variables { behaviour, causes, ..Variables::of(&session.targets()[targets[0]], session) }
    }
}

/// The likeliest suspect keeps its score. The others lose up to `weight` of theirs, and one that
/// was not among the answers loses all of that.
pub fn reweigh(desk: &dyn Desk, weight: f32, probability: impl Fn(SuspectId) -> Option<f32>) {
    let suspects: Vec<SuspectId> = desk.session().suspects.keys().collect();
    let most = suspects.iter().filter_map(|&id| probability(id)).fold(f32::MIN_POSITIVE, f32::max);
    for id in suspects {
        desk.rescore(id, 1.0 - weight + weight * probability(id).unwrap_or(0.0) / most, None);
    }
}
