//! A language model, in terms of text and probabilities.

use std::fmt;

use crate::session::{Prompt, Token, Tokens};

/// One continuation to grow from a prompt.
#[derive(Clone)]
pub struct Branch<'a> {
    /// Text that follows the prompt's opening, as if the model had written it.
    pub prefix: String,
    /// The prefix ends with a token that the model offered. Any other may end anywhere, even inside
    /// what would be one token, and the model goes on as if it had not been cut there.
    pub ends_in_choice: bool,
    /// Says, of the text grown so far, whether it is complete.
    pub until: &'a dyn Fn(&str) -> bool,
    /// The most tokens to grow.
    pub limit: usize,
    /// Samples at temperature 1 from this seed; without one, takes the likeliest token.
    pub seed: Option<u64>,
    /// Text that the reply probably repeats. It changes the speed, never the result.
    pub draft: Option<&'a str>,
}

impl<'a> Branch<'a> {
    pub fn greedy(prefix: String, until: &'a dyn Fn(&str) -> bool, limit: usize) -> Self {
        Branch { prefix, ends_in_choice: false, until, limit, seed: None, draft: None }
    }

    /// For a prefix that ends with these tokens.
    pub fn after(self, tokens: &[Token]) -> Self {
        Branch {
            ends_in_choice: tokens.last().is_some_and(|last| last.top.iter().any(|own| own.text == last.text)),
            ..self
        }
    }
}

/// A branch's tokens so far, without its prefix.
pub struct Growth<'a> {
    pub branch: usize,
    pub tokens: &'a [Token],
    pub done: bool,
}

/// A whole reply. Its tokens have no alternatives if the model gives no probabilities.
#[derive(Default)]
pub struct Answer {
    pub tokens: Vec<Token>,
    /// It ran out of tokens.
    pub is_cut: bool,
}

impl Answer {
    /// From a model that grows its replies as branches.
    pub fn grown(model: &mut (impl Model + ?Sized), prompt: &Prompt, limit: usize, seed: Option<u64>) -> Reply<Self> {
        let mut tokens = Vec::new();
        let branch =
            Branch { seed, draft: Some(prompt.first_message()), ..Branch::greedy(String::new(), &|_| false, limit) };
        model.extend(prompt, &[branch], &mut |growth| {
            if growth.done {
                tokens = growth.tokens.to_vec();
            }
        })?;
        Ok(Answer { is_cut: tokens.len() >= limit, tokens })
    }
}

#[derive(Debug)]
pub enum ModelError {
    /// Something more urgent came up. What was computed stays cached, so a retry is cheap.
    Interrupted,
    /// The prompt does not fit the context. Nothing is ever cut silently.
    TooLong(String),
    /// This model's server cannot give the probabilities of a given text, or continue one.
    CannotScore,
    Failed(anyhow::Error),
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interrupted => f.write_str("interrupted"),
            Self::TooLong(why) => f.write_str(why),
            Self::CannotScore => f.write_str("this server cannot score a given text"),
            Self::Failed(error) => write!(f, "{error:#}"),
        }
    }
}

impl From<anyhow::Error> for ModelError {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

impl ModelError {
    pub fn too_long(tokens: usize, context: usize) -> Self {
        Self::TooLong(format!("the prompt needs {tokens} tokens and the model's context holds {context}"))
    }

    pub fn into_error(self) -> anyhow::Error {
        match self {
            Self::Failed(error) => error,
            other => anyhow::anyhow!("{other}"),
        }
    }
}

pub type Reply<T> = Result<T, ModelError>;

pub trait Model {
    /// The tokens of `text`, had the model written it after the prompt's opening.
    fn score(&mut self, prompt: &Prompt, text: &str) -> Reply<Vec<Token>>;

    /// Grows all branches together. `sink` hears of each as it grows, and once when it is done.
    fn extend(&mut self, prompt: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()>;

    /// The natural logarithm of each answer's probability as the start of the reply, plus one constant.
    fn weigh(&mut self, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>>;

    /// Its reply to the prompt's last message, without its thoughts. Every model can do this.
    fn answer(&mut self, prompt: &Prompt, limit: usize, seed: Option<u64>) -> Reply<Answer> {
        Answer::grown(self, prompt, limit, seed)
    }

    /// What it has computed since it was last asked. A server says that only of whole replies.
    fn take_tokens(&mut self) -> Tokens {
        Tokens::default()
    }
}
