//! What the clients of all servers share: the trait that they implement, and the reading of tokens.

use super::lanes::Lanes;
use crate::model::text::{Piece, Transcript};
use crate::session::{Prompt, Token};
use crate::world::Reply;
use anyhow::Result;
use regex::Regex;
use serde_json::{Value as Json, json};
use std::sync::LazyLock;

/// A token, and the likeliest tokens at its position.
pub type Position = (Piece, Vec<Piece>);

pub struct Completion {
    pub positions: Vec<Position>,
    /// The model ended its reply.
    pub ended: bool,
}

impl Completion {
    /// For a server whose tokens lack the characters that take several of them.
    pub fn of_text(text: &str, positions: Vec<Position>, ended: bool) -> Self {
        let piece = |text: String, p| Piece { bytes: text.into(), p };
        let position = |token: Token| {
            (piece(token.text, token.p), token.top.into_iter().map(|choice| piece(choice.text, choice.p)).collect())
        };
        Completion {
            positions: align(text.trim_end_matches('\u{fffd}'), positions).into_iter().map(position).collect(),
            ended,
        }
    }
}

pub trait Api: Send + Sync {
    /// Up to `limit` tokens after the prompt and `reply`. Without a seed, the likeliest.
    fn complete(&self, prompt: &Prompt, reply: &str, limit: usize, seed: Option<u64>) -> Reply<Completion>;

    /// The tokens of `text` as the reply. One whose text is unknown may be left out.
    fn score(&self, prompt: &Prompt, text: &str) -> Reply<Vec<Position>>;

    /// The logarithm of each answer's probability.
    fn weigh(&self, lanes: &Lanes, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        let weight = |positions: Vec<Position>| -> f32 {
            positions.iter().map(|(piece, _)| piece.p.max(f32::MIN_POSITIVE).ln()).sum()
        };
        lanes.each(prompt, answers, |answer| self.score(prompt, answer).map(weight))
    }
}

/// Lays a server's tokens over the text, so that the result is the text whatever they say. What
/// no token accounts for, such as a character in several tokens, gets no colour.
pub fn align(text: &str, positions: Vec<Position>) -> Vec<Token> {
    let mut transcript = Transcript::default();
    for (piece, top) in positions {
        let rest = &text[transcript.text.len()..];
        let word = std::str::from_utf8(&piece.bytes).ok().filter(|word| !word.is_empty());
        let skips_little =
            |&at: &usize| rest[..at].len() <= 64 && rest[..at].chars().filter(char::is_ascii).count() <= 2;
        if let Some(at) = word.and_then(|word| rest.find(word)).filter(skips_little) {
            transcript.push_given(&rest[..at]);
            transcript.push(piece, top);
        }
    }
    transcript.push_given(&text[transcript.text.len()..]);
    transcript.tokens
}

static MARKER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<([|｜][^<>\s]{1,40}[|｜]>|/?s>|[be]os>|\w+_of_turn>)").expect("a valid pattern"));

/// For a server that cannot be told that text is only text: a zero-width space breaks up
/// whatever looks like a special token.
pub fn defuse(text: &str) -> String {
    MARKER.replace_all(text, "<\u{200b}$1").into()
}

/// A conversation as a chat API takes it.
pub fn messages(prompt: &Prompt, has_system_role: bool) -> Json {
    let message = |(role, text): (&str, String)| json!({"role": role, "content": defuse(&text)});
    prompt.messages(has_system_role).into_iter().map(message).collect()
}

/// A special token ends the reply, and so has no text.
pub fn piece(text: &str, logprob: &Json) -> Piece {
    let text = if MARKER.is_match(text) || text.contains('\u{fffd}') { "" } else { text };
    Piece { bytes: text.into(), p: logprob.as_f64().map_or(0.0, |logprob| logprob.min(0.0).exp() as f32) }
}

/// From the list that llama.cpp, Ollama and chat APIs all use: `token`, `logprob` and `top_logprobs`.
pub fn positions(list: &Json) -> Vec<Position> {
    let one = |entry: &Json| piece(entry["token"].as_str().unwrap_or_default(), &entry["logprob"]);
    let all = |list: &Json| list.as_array().cloned().unwrap_or_default();
    all(list).iter().map(|entry| (one(entry), all(&entry["top_logprobs"]).iter().map(one).collect())).collect()
}

/// Remembers the rendering of the last prompt, which every branch shares.
#[derive(Default)]
pub struct LastPrompt<T>(parking_lot::Mutex<Option<(Prompt, T)>>);

impl<T: Clone> LastPrompt<T> {
    pub fn get(&self, prompt: &Prompt, render: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut last = self.0.lock();
        match &*last {
            Some((known, rendered)) if known == prompt => Ok(rendered.clone()),
            _ => Ok(last.insert((prompt.clone(), render()?)).1.clone()),
        }
    }
}
