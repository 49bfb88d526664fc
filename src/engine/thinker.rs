//! The work that the loop hands to the model.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::job::{Job, Mode};
use super::link::Link;
use super::preempt::{Preemptible, Setting};
use crate::config::Part;
use crate::context::Step;
use crate::error::contain;
use crate::locate::Agent;
use crate::prompts::Prompts;
use crate::repair::Search;
use crate::world::{Model, Reply};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    /// The user's wishes, and no more.
    Serve,
    /// Those, and then one step. With `afresh`, the methods first forget what they have tried.
    Search { afresh: bool },
}

/// The methods, with what they remember from one step to the next.
pub struct Thinker {
    setting: Setting,
    search: Search,
    agent: Agent,
}

impl Thinker {
    /// `interrupt` is the flag that the model was loaded with.
    pub fn new(job: Job, prompts: Prompts, interrupt: Arc<AtomicBool>) -> Self {
        Thinker { setting: Setting { job, prompts, interrupt }, search: Search::default(), agent: Agent::default() }
    }

    /// A panic is an error like any other, so every task has its end.
    pub fn carry_out(&mut self, task: Task, model: &mut dyn Model, link: &impl Link) -> Reply<Step> {
        contain(|| Ok(self.work(task, model, link)))?
    }

    fn work(&mut self, task: Task, model: &mut dyn Model, link: &impl Link) -> Reply<Step> {
        let Job { options, mode, .. } = &self.setting.job;
        if let Task::Search { afresh: true } = task {
            self.search = Search::new(options.method.unwrap_or_default(), *mode == Mode::Interactive);
            self.agent = Agent::default();
        }
        let mut model = Preemptible { model, link, setting: &self.setting, serving: task == Task::Serve };
        model.serve_user()?;
        match (task, mode) {
            (Task::Serve, _) => Ok(Step::Worked),
            (_, Mode::Locate | Mode::Explain) if options.without.contains(&Part::Agentfl) => Ok(Step::Done),
            (_, Mode::Locate | Mode::Explain) => self.agent.step(&mut model.context()),
            (_, Mode::Fix | Mode::Interactive) => self.search.step(&mut model.context()),
        }
    }
}
