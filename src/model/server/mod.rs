//! `Model` on a server: llama.cpp, vLLM, or Ollama as far as its API allows.

mod client;
mod lanes;
mod llama_cpp;
mod ollama;
mod redacted;
#[cfg(test)]
mod tests;
mod vllm;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::Regex;
use serde_json::Value as Json;

use self::client::Client;
use self::lanes::Lanes;
use self::redacted::Redacted;
use super::text::{Owed, Piece, Transcript};
use super::{Loaded, http};
use crate::error::refuse;
use crate::seed;
use crate::session::{ModelInfo, Prompt, Token};
use crate::world::{Branch, Growth, Model, ModelError, Reply};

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

struct Remote {
    api: Box<dyn Api>,
    lanes: Lanes,
}

/// `name` picks one of the server's models; without it, the first that is loaded, or else the first.
pub fn connect(url: &str, name: Option<&str>, interrupt: Arc<AtomicBool>) -> Result<Loaded> {
    let client = Client::new(url, interrupt.clone())?;
    let listing = client.get("/v1/models")?;
    let models = listing["data"].as_array().map_or(&[][..], Vec::as_slice);
    let id = |model: &Json| model["id"].as_str().unwrap_or_default().to_owned();
    let is_called = |model: &Json, name: &str| {
        let mut aliases = model["aliases"].as_array().into_iter().flatten();
        id(model) == name || id(model) == format!("{name}:latest") || aliases.any(|alias| alias.as_str() == Some(name))
    };
    // Without a router llama.cpp has one model, whose name is often just its file's.
    let only = models.first().filter(|first| first["owned_by"] == "llamacpp" && first["status"].is_null());
    let is_ollama = !models.iter().any(|model| model["owned_by"] == "llamacpp" || model["owned_by"] == "vllm")
        && client.get("/api/version").is_ok_and(|reply| reply["version"].is_string());
    let chosen = match name {
        Some(name) => models.iter().find(|&model| is_called(model, name)).or(only),
        None if is_ollama => models.iter().find(|model| ollama::is_local_chat(&client, &id(model))),
        // A llama.cpp router also lists the models that it could load.
        None => models.iter().find(|model| model["status"]["value"] == "loaded").or(models.first()),
    };
    let Some(model) = chosen else {
        let offered: Vec<String> = models.iter().map(id).collect();
        let hint = if offered.is_empty() {
            "load a model into the server".into()
        } else {
            format!("give --model one of: {}", offered.join(", "))
        };
        return Err(refuse(
            format!(
                "{} has no model {}",
                http::host(url),
                name.unwrap_or(if is_ollama { "that writes text on this machine" } else { "at all" })
            ),
            hint,
        ));
    };
    let other = name.filter(|name| !is_called(model, name));
    let mut notes =
        Vec::from_iter(other.map(|name| format!("the server has only {}, so that runs, not {name}", id(model))));
    let cloud = is_ollama.then(|| ollama::cloud_host(&client, &id(model))).flatten();
    let (api, kind): (Box<dyn Api>, _) = match model["owned_by"].as_str() {
        Some("llamacpp") => (Box::new(llama_cpp::LlamaCpp::new(client, id(model))), "llama.cpp"),
        Some("vllm") => (Box::new(vllm::Vllm::new(client, id(model), model["max_model_len"].as_u64())), "vLLM"),
        _ if is_ollama => {
            notes.push(
                "Ollama cannot score a given text, so the branch method is off and your code has no colours".into(),
            );
            (Box::new(ollama::Ollama::new(client, id(model))), "Ollama")
        }
        _ => {
            return Err(refuse(
                format!("{} is not llama.cpp, vLLM or Ollama", http::host(url)),
                "aprt needs token probabilities, which it can get from those three",
            ));
        }
    };
    let remote = cloud.or_else(|| (!http::is_loopback(url)).then(|| http::host(url).to_owned()));
    notes.extend(remote.iter().map(|host| format!("your code is sent to {host}")));
    Ok(Loaded {
        model: Box::new(Redacted::new(Remote { api, lanes: Lanes::new(interrupt) })),
        info: ModelInfo { name: id(model), device: kind.into(), served: true, remote, pace: None },
        notes,
    })
}

impl Model for Remote {
    fn score(&mut self, prompt: &Prompt, text: &str) -> Reply<Vec<Token>> {
        Ok(align(text, self.api.score(prompt, text)?))
    }

    /// A server knows no stopping rule but a fixed string, so each branch is grown in runs of
    /// tokens and judged here. The server's own cache makes the next run cheap.
    fn extend(&mut self, prompt: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()> {
        let api = &*self.api;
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

    fn weigh(&mut self, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        match self.api.weigh(&self.lanes, prompt, answers) {
            // Answers of one token each can be read from the alternatives to the first token.
            Err(ModelError::CannotScore) => {
                let top = self
                    .api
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

/// A special token ends the reply, and so has no text.
fn piece(text: &str, logprob: &Json) -> Piece {
    let text = if MARKER.is_match(text) || text.contains('\u{fffd}') { "" } else { text };
    Piece { bytes: text.into(), p: logprob.as_f64().map_or(0.0, |logprob| logprob.min(0.0).exp() as f32) }
}

/// From the list that llama.cpp and Ollama both use: `token`, `logprob` and `top_logprobs`.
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
