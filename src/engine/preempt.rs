//! Lets the user's requests go first, in the middle of whatever the model is doing.
//!
//! The model stops between two layers, the request is served, and the call that was interrupted
//! is made again. Its work so far is cached, so a method never notices.

use std::sync::atomic::Ordering;

use super::{Command, Shared};
use crate::context::Context;
use crate::prompts::Prompts;
use crate::repair;
use crate::session::{Event, Prompt, Token};
use crate::world::{Branch, Growth, Model, ModelError, Reply};

pub struct Preemptible<'a> {
    model: &'a mut dyn Model,
    shared: &'a Shared,
    prompts: &'a Prompts,
    /// For the search's own work, which is given up when the user steers or stops it.
    steered: Option<usize>,
}

impl<'a> Preemptible<'a> {
    pub fn for_search(model: &'a mut dyn Model, shared: &'a Shared, prompts: &'a Prompts) -> Self {
        Preemptible { model, shared, prompts, steered: Some(shared.board.session().steered) }
    }

    pub fn context(&mut self) -> Context<'_> {
        let (shared, prompts) = (self.shared, self.prompts);
        let options = &shared.job.options;
        Context {
            model: self,
            board: &shared.board,
            prompts,
            seed: options.seed.unwrap_or(0),
            without: &options.without,
            repeatable: shared.in_lockstep(),
        }
    }

    /// Fails with `Interrupted` if the work at hand is no longer wanted.
    pub fn serve_user(&mut self) -> Reply<()> {
        let shared = self.shared;
        shared.interrupt.store(false, Ordering::SeqCst);
        // The newest request is the one that the user is looking at.
        while let Some(command) = { shared.urgent.lock().pop_back() } {
            let mut model = Preemptible { model: self.model, shared, prompts: self.prompts, steered: None };
            let served = match command {
                Command::Branch { site, old, text } => repair::branch_at(&mut model.context(), site, old, &text),
                Command::AskAgain(suspect) => repair::ask_again(&mut model.context(), suspect),
                _ => Ok(()),
            };
            match served {
                Err(error @ (ModelError::TooLong(_) | ModelError::CannotScore)) => {
                    shared.board.emit(Event::Noted { text: error.to_string() })
                }
                other => other?,
            }
        }
        let session = shared.board.session();
        let unwanted = self.steered.is_some_and(|steered| steered != session.steered || !shared.is_searching(&session));
        if unwanted || shared.is_over() { Err(ModelError::Interrupted) } else { Ok(()) }
    }

    fn persist<T>(&mut self, mut call: impl FnMut(&mut dyn Model) -> Reply<T>) -> Reply<T> {
        loop {
            match call(self.model) {
                Err(ModelError::Interrupted) => self.serve_user()?,
                result => return result,
            }
        }
    }
}

impl Model for Preemptible<'_> {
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

    fn weigh(&mut self, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        self.persist(|model| model.weigh(prompt, answers))
    }
}
