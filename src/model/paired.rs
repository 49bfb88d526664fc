//! A chat API, with a local model for what that cannot do: to colour a patch, and to go on from a token.

use std::cell::LazyCell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;

use super::local::Local;
use super::store::{ModelStore, Wanted, catalogue};
use super::{Loaded, open};
use crate::config::Options;
use crate::session::{Prompt, Token, Tokens};
use crate::world::{Answer, Branch, Growth, Model, ModelError, Reply};

/// Larger models would keep the user waiting for colours.
const MOST_BILLIONS: f64 = 4.0;

type Load = Box<dyn FnOnce() -> Option<Local> + Send>;

struct Paired {
    server: Box<dyn Model + Send>,
    /// Loaded when it is first needed. None if that fails, which costs only the colours.
    local: LazyCell<Option<Local>, Load>,
}

impl Loaded {
    /// Only a model that is on this machine already is used.
    pub fn with_a_local_model(self, options: &Options, interrupt: Arc<AtomicBool>) -> Result<Self> {
        if !self.info.chat_only {
            return Ok(self);
        }
        let mut entries = catalogue::entries()?;
        entries.retain(|entry| entry.billions.is_none_or(|billions| billions <= MOST_BILLIONS));
        let Some(ready) = Wanted::Hub(entries).ready(&ModelStore::from_environment()) else { return Ok(self) };
        let options = options.clone();
        let load: Load = Box::new(move || open(&ready, &options, interrupt).ok().map(|(model, _)| model));
        Ok(Loaded { model: Box::new(Paired { server: self.model, local: LazyCell::new(load) }), ..self })
    }
}

impl Paired {
    fn local(&mut self) -> Reply<&mut Local> {
        self.local.as_mut().ok_or(ModelError::CannotScore)
    }
}

impl Model for Paired {
    fn score(&mut self, prompt: &Prompt, text: &str) -> Reply<Vec<Token>> {
        self.local()?.score(prompt, text)
    }

    fn extend(&mut self, prompt: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()> {
        self.local()?.extend(prompt, branches, sink)
    }

    fn weigh(&mut self, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        self.local()?.weigh(prompt, answers)
    }

    fn answer(&mut self, prompt: &Prompt, limit: usize, seed: Option<u64>) -> Reply<Answer> {
        self.server.answer(prompt, limit, seed)
    }

    /// The server's alone, since those are paid for and limited.
    fn take_tokens(&mut self) -> Tokens {
        self.server.take_tokens()
    }
}
