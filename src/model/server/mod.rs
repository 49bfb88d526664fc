//! `Model` on a server: whole replies from any chat API, and all the rest from llama.cpp, vLLM, or Ollama as far
//! as its API allows.

mod chat;
mod client;
mod connect;
mod lanes;
mod llama_cpp;
mod ollama;
mod redacted;
#[cfg(test)]
mod tests;
mod vllm;

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::{Value as Json, json};

use self::chat::Chat;
pub use self::connect::connect;
use self::lanes::Lanes;
use super::text::{Owed, Piece, Transcript};
use crate::seed;
use crate::session::{Prompt, Token, Tokens};
use crate::world::{Answer, Branch, Growth, Model, ModelError, Reply};

/// A token, and the likeliest tokens at its position.
type Position = (Piece, Vec<Piece>);

struct Completion {
    positions: Vec<Position>,
    /// The model ended its reply.
    ended: bool,
}

impl Completion {
    /// For a server whose tokens lack the characters that take several of them.
    fn of_text(text: &str, positions: Vec<Position>, ended: bool) -> Self {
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

trait Api: Send + Sync {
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

/// It has one of the two, or both.
struct Remote {
    api: Option<Box<dyn Api>>,
    chat: Option<Chat>,
    lanes: Lanes,
}

impl Remote {
    fn api(&self) -> Reply<&dyn Api> {
        self.api.as_deref().ok_or(ModelError::CannotScore)
    }
}

impl Model for Remote {
    fn score(&mut self, prompt: &Prompt, text: &str) -> Reply<Vec<Token>> {
        Ok(align(text, self.api()?.score(prompt, text)?))
    }

    /// A server knows no stopping rule but a fixed string, so each branch is grown in runs of
    /// tokens and judged here. The server's own cache makes the next run cheap.
    fn extend(&mut self, prompt: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()> {
        let api = self.api()?;
        let cut: Vec<_> = branches.iter().map(|branch| (!branch.ends_in_choice).then_some(&*branch.prefix)).collect();
        let starts = self.lanes.each(prompt, &cut, |prefix| heal(api, prompt, prefix.unwrap_or_default()))?;
        let mut open: Vec<(usize, Transcript)> = starts.into_iter().enumerate().collect();
        open.retain(|(index, grown)| {
            let branch = &branches[*index];
            let done = !grown.tokens.is_empty() && (branch.limit <= 1 || (branch.until)(&grown.text));
            if done {
                sink(Growth { branch: *index, tokens: &grown.tokens, done });
            }
            !done
        });
        while !open.is_empty() {
            let request = |(index, grown): &(usize, Transcript)| {
                let (branch, count) = (&branches[*index], grown.tokens.len());
                let limit = count.clamp(12, 64).min(branch.limit.saturating_sub(count)).max(1);
                (
                    [&*branch.prefix, &grown.text].concat(),
                    limit,
                    branch.seed.map(|seed| seed::derive(seed, count as u64) >> 33),
                )
            };
            let requests: Vec<_> = open.iter().map(request).collect();
            let mut completions = self
                .lanes
                .each(prompt, &requests, |(reply, limit, seed)| api.complete(prompt, reply, *limit, *seed))?
                .into_iter();
            open.retain_mut(|(index, grown)| {
                let (branch, before) = (&branches[*index], grown.tokens.len());
                let Some(Completion { positions, ended }) = completions.next() else { return false };
                let complete = positions.into_iter().any(|(piece, top)| {
                    grown.push(piece, top);
                    grown.tokens.len() >= branch.limit || (branch.until)(&grown.text)
                });
                grown.drop_partial();
                let done = complete || ended || grown.tokens.len() == before;
                sink(Growth { branch: *index, tokens: &grown.tokens, done });
                !done
            });
        }
        Ok(())
    }

    fn answer(&mut self, prompt: &Prompt, limit: usize, seed: Option<u64>) -> Reply<Answer> {
        match &mut self.chat {
            Some(chat) => chat.answer(prompt, limit, seed),
            None => Answer::grown(self, prompt, limit, seed),
        }
    }

    fn take_tokens(&mut self) -> Tokens {
        self.chat.as_mut().map(|chat| std::mem::take(&mut chat.used)).unwrap_or_default()
    }

    fn weigh(&mut self, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        match self.api()?.weigh(&self.lanes, prompt, answers) {
            // Answers of one token each can be read from the alternatives to the first token.
            Err(ModelError::CannotScore) => {
                let top = self
                    .api()?
                    .complete(prompt, "", 1, None)?
                    .positions
                    .into_iter()
                    .next()
                    .map(|(_, top)| top)
                    .unwrap_or_default();
                let weight =
                    |answer: &&str| top.iter().find(|piece| piece.bytes == answer.as_bytes()).map(|piece| piece.p.ln());
                answers.iter().map(weight).collect::<Option<_>>().ok_or(ModelError::CannotScore)
            }
            weights => weights,
        }
    }
}

/// What the model adds to the last token of `prefix`, if anything.
fn heal(api: &dyn Api, prompt: &Prompt, prefix: &str) -> Reply<Transcript> {
    let (mut start, mut owed) = (Transcript::default(), Owed::at_end_of(prefix));
    while let Some(written) = prefix.get(..prefix.len() - owed.0.len()).filter(|_| !owed.is_paid()) {
        let Some((_, top)) = api.complete(prompt, written, 1, None)?.positions.into_iter().next() else { break };
        let Some(best) = top.iter().find(|piece| owed.admits(&piece.bytes)).cloned() else { break };
        owed.pay(best, top).into_iter().for_each(|(piece, top)| start.push(piece, top));
    }
    Ok(start)
}

/// Lays a server's tokens over the text, so that the result is the text whatever they say. What
/// no token accounts for, such as a character in several tokens, gets no colour.
fn align(text: &str, positions: Vec<Position>) -> Vec<Token> {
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
fn defuse(text: &str) -> String {
    MARKER.replace_all(text, "<\u{200b}$1").into()
}

/// A conversation as a chat API takes it.
fn messages(prompt: &Prompt, has_system_role: bool) -> Json {
    let message = |(role, text): (&str, String)| json!({"role": role, "content": defuse(&text)});
    prompt.messages(has_system_role).into_iter().map(message).collect()
}

/// A special token ends the reply, and so has no text.
fn piece(text: &str, logprob: &Json) -> Piece {
    let text = if MARKER.is_match(text) || text.contains('\u{fffd}') { "" } else { text };
    Piece { bytes: text.into(), p: logprob.as_f64().map_or(0.0, |logprob| logprob.min(0.0).exp() as f32) }
}

/// From the list that llama.cpp, Ollama and chat APIs all use: `token`, `logprob` and `top_logprobs`.
fn positions(list: &Json) -> Vec<Position> {
    let one = |entry: &Json| piece(entry["token"].as_str().unwrap_or_default(), &entry["logprob"]);
    let all = |list: &Json| list.as_array().cloned().unwrap_or_default();
    all(list).iter().map(|entry| (one(entry), all(&entry["top_logprobs"]).iter().map(one).collect())).collect()
}

/// Remembers the rendering of the last prompt, which every branch shares.
#[derive(Default)]
struct LastPrompt<T>(parking_lot::Mutex<Option<(Prompt, T)>>);

impl<T: Clone> LastPrompt<T> {
    fn get(&self, prompt: &Prompt, render: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut last = self.0.lock();
        match &*last {
            Some((known, rendered)) if known == prompt => Ok(rendered.clone()),
            _ => Ok(last.insert((prompt.clone(), render()?)).1.clone()),
        }
    }
}
