//! Lets the user's requests go first, in the middle of whatever the model is doing.
//!
//! The model stops between two layers, the request is served, and the call that was interrupted
//! is made again. Its work so far is cached, so a method never notices.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::command::Attention;
use super::command::ModelRequest;
use super::job::Job;
use super::link::Link;
use crate::config::Part;
use crate::context::{Context, EngineHandle};
use crate::prompts::Prompts;
use crate::repair;
use crate::session::{Event, Prompt, Token, Tokens};
use crate::world::{Answer, Branch, Growth, Model, ModelError, Reply};

/// What stays the same for all of the model's work.
pub struct Setting {
    pub job: Job,
    pub prompts: Prompts,
    pub without: Vec<Part>,
    pub interrupt: Arc<AtomicBool>,
}

pub struct Preemptible<'a, L> {
    pub model: &'a mut dyn Model,
    pub link: &'a L,
    pub setting: &'a Setting,
    /// The work is a request of the user's. The search's own is given up when they steer or stop it.
    pub serving: bool,
}

impl<L: Link> Preemptible<'_, L> {
    pub fn context(&mut self) -> Context<'_> {
        let engine = self.link;
        let Setting { job, prompts, without, .. } = self.setting;
        let seed = job.options.seed.unwrap_or(0);
        Context { model: self, engine, prompts, seed, without, repeatable: job.in_lockstep() }
    }

    /// Fails with `Interrupted` if the work at hand is no longer wanted.
    pub fn serve_user(&mut self) -> Reply<()> {
        self.setting.interrupt.store(false, Ordering::SeqCst);
        let serving = self.serving;
        loop {
            match self.link.ask(move |control| control.attention(serving)) {
                Attention::Serve(request) => self.serve(request)?,
                Attention::GoOn => return Ok(()),
                Attention::GiveUp => return Err(ModelError::Interrupted),
            }
        }
    }

    fn serve(&mut self, request: ModelRequest) -> Reply<()> {
        let mut model = Preemptible { model: self.model, link: self.link, setting: self.setting, serving: true };
        let served = match request {
            ModelRequest::Branch { site, old, text } => repair::branch_at(&mut model.context(), site, old, &text),
            ModelRequest::Explain(question) => repair::explain(&mut model.context(), Some(question)),
            ModelRequest::AskAgain(suspect) if self.link.session().loop_leads(self.setting.job.method()) => {
                repair::ask_about_intent(&mut model.context(), suspect)
            }
            ModelRequest::AskAgain(suspect) => repair::ask_again(&mut model.context(), suspect),
        };
        if let Err(error @ (ModelError::TooLong(_) | ModelError::CannotScore)) = served {
            self.link.emit(Event::Noted { text: error.to_string() });
            return Ok(());
        }
        served
    }

    fn persist<T>(&mut self, mut call: impl FnMut(&mut dyn Model) -> Reply<T>) -> Reply<T> {
        loop {
            let result = call(self.model);
            let tokens = self.model.take_tokens();
            if tokens != Tokens::default() {
                self.link.emit(Event::Computed { tokens });
            }
            match result {
                Err(ModelError::Interrupted) => self.serve_user()?,
                result => return result,
            }
        }
    }
}

impl<L: Link> Model for Preemptible<'_, L> {
    fn score(&mut self, prompt: &Prompt, text: &str) -> Reply<Vec<Token>> {
        self.persist(|model| model.score(prompt, text))
    }

    fn extend(&mut self, prompt: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()> {
        let mut done = vec![false; branches.len()];
        self.persist(|model| {
            let (indices, open): (Vec<usize>, Vec<Branch>) =
                branches.iter().cloned().enumerate().filter(|(index, _)| !done[*index]).unzip();
            model.extend(prompt, &open, &mut |growth| {
                done[indices[growth.branch]] = growth.done;
                sink(Growth { branch: indices[growth.branch], ..growth });
            })
        })
    }

    fn answer(&mut self, prompt: &Prompt, limit: usize, seed: Option<u64>) -> Reply<Answer> {
        self.persist(|model| model.answer(prompt, limit, seed))
    }

    fn weigh(&mut self, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        self.persist(|model| model.weigh(prompt, answers))
    }
}
