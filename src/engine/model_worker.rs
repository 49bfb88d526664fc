//! The work that the loop hands to the model.

use super::command::Task;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::job::{Job, Mode};
use super::link::Link;
use super::preempt::{Preemptible, Setting};
use crate::config::{Method, Part};
use crate::context::{EngineHandle, Step};
use crate::error::{contain, refuse};
use crate::locate::Agent;
use crate::prompts::Prompts;
use crate::repair::{self, Progress, RepairLoop, Search};
use crate::world::{Model, Reply};

/// The methods, with what they remember from one step to the next.
pub struct ModelWorker {
    setting: Setting,
    repair_loop: RepairLoop,
    search: Search,
    agent: Agent,
    has_explained: bool,
}

impl ModelWorker {
    /// `interrupt` is the flag that the model was loaded with.
    pub fn new(job: Job, prompts: Prompts, interrupt: Arc<AtomicBool>) -> Self {
        ModelWorker {
            setting: Setting { without: job.options.parts_left_out(), job, prompts, interrupt },
            repair_loop: RepairLoop::default(),
            search: Search::default(),
            agent: Agent::default(),
            has_explained: false,
        }
    }

    /// A panic is an error like any other, so every task has its end.
    pub fn carry_out(&mut self, task: Task, model: &mut dyn Model, link: &impl Link) -> Reply<Step> {
        contain(|| Ok(self.work(task, model, link)))?
    }

    fn work(&mut self, task: Task, model: &mut dyn Model, link: &impl Link) -> Reply<Step> {
        let Job { options, mode, .. } = &self.setting.job;
        let method = self.setting.job.method();
        if let Task::Search { afresh: true } = task {
            self.search = Search::new(method, *mode == Mode::Interactive);
            self.agent = Agent::default();
            self.repair_loop = RepairLoop::default();
            self.has_explained = false;
        }
        let mut model = Preemptible { model, link, setting: &self.setting, serving: task == Task::Serve };
        model.serve_user()?;
        let session = link.session();
        let loop_leads = session.loop_leads(method);
        let is_chat_only = session.model.as_ref().is_some_and(|model| model.chat_only);
        let is_capable = session.model.as_ref().is_some_and(|model| !model.is_small());
        drop(session);
        match (task, mode) {
            (Task::Serve, _) => Ok(Step::Worked),
            (_, Mode::Locate | Mode::Explain) => {
                let ranks = !is_chat_only && !options.leaves_out(Part::Agentfl);
                let step = if ranks { self.agent.step(&mut model.context())? } else { Step::Done };
                if step == Step::Done && *mode == Mode::Explain && is_capable && !self.has_explained {
                    repair::explain(&mut model.context(), None)?;
                    self.has_explained = true;
                }
                Ok(step)
            }
            _ if loop_leads => match self.repair_loop.step(&mut model.context())? {
                Progress::GaveUp if method == Method::Auto && !is_chat_only => self.search.step(&mut model.context()),
                Progress::GaveUp | Progress::Passed => Ok(Step::Done),
                Progress::Worked => Ok(Step::Worked),
                Progress::Waiting => Ok(Step::Waiting),
            },
            _ if is_chat_only => {
                let cause = "that method needs to prefill the model's reply, which a chat API cannot do";
                Err(refuse(cause, "leave out --method, or use llama-server, vLLM or Ollama").into())
            }
            (_, Mode::Fix | Mode::Interactive) => self.search.step(&mut model.context()),
        }
    }
}
