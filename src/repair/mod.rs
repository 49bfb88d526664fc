//! The methods that propose patches, and the search that shares the model among them.

mod branch;
mod brief;
mod fork;
mod rewrite;
mod rounds;
mod search;
mod steer;
#[cfg(test)]
mod tests;
mod tokenrepair;
mod uncertainty;
mod vet;
mod warnings;

pub use fork::suspicious_tokens;
pub use search::Search;
pub use steer::{ask_again, branch_at, submit_edit};

use crate::prompts::Prompts;
use crate::session::{Board, CandidateId, Event, Exchange, Prompt};
use crate::world::{Model, Reply};

pub struct Context<'a> {
    pub model: &'a mut dyn Model,
    pub board: &'a Board,
    pub prompts: &'a Prompts,
    pub seed: u64,
}

impl Context<'_> {
    /// Puts a prompt on record, once, and returns its index.
    fn record(&self, prompt: &Prompt, questions: &[usize]) -> usize {
        self.board.decide(|session| match session.exchanges.iter().position(|exchange| exchange.prompt == *prompt) {
            Some(index) => (None, index),
            None => {
                let exchange = Exchange { prompt: prompt.clone(), questions: questions.into(), replies: Vec::new() };
                (Some(Event::Prompted { exchange }), session.exchanges.len())
            }
        })
    }

    fn working(&self, on: String) {
        self.board.emit(Event::Working { on });
    }

    fn awaits(&self, candidates: &[CandidateId]) -> bool {
        self.board.session().pending().any(|pending| candidates.contains(&pending.id))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Worked,
    /// Nothing can be done before a verdict comes in.
    Waiting,
    Done,
}

/// One method at work on one site. A step that is interrupted can be taken again.
trait Stream {
    fn step(&mut self, cx: &mut Context, brief: &brief::Brief) -> Reply<Step>;
}
