//! llama.cpp's server. It takes token ids, and scores a text when a grammar forces its tokens.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};

use super::api::{Api, Completion, LastPrompt, Position, positions};
use super::client::Client;
use crate::model::decoder::TOP;
use crate::model::text::{Part, parts_around};
use crate::session::{Prompt, Token};
use crate::world::{ModelError, Reply};

/// Forced tokens to a request. Each costs the server a decode step, and this bounds the wait.
const RUN: usize = 48;

pub struct LlamaCpp {
    client: Client,
    model: String,
    frame: LastPrompt<Vec<u64>>,
    /// It drafts tokens, and then has real probabilities only for the first of a reply.
    speculates: AtomicBool,
}

struct Word {
    id: u64,
    length: usize,
    /// Whole characters. The server aborts if a grammar forces any other token.
    forceable: bool,
}

impl LlamaCpp {
    pub fn new(client: Client, model: String) -> Self {
        LlamaCpp { client, model, frame: LastPrompt::default(), speculates: false.into() }
    }

    fn tokenize(&self, text: &str, markup: bool, first: bool) -> Result<Vec<Word>> {
        let request = json!({"model": self.model, "content": text, "with_pieces": true, "parse_special": markup, "add_special": first});
        let word = |token: &Json| {
            let text = token["piece"].as_str();
            let length = text.map(str::len).or(token["piece"].as_array().map(Vec::len))?;
            Some(Word {
                id: token["id"].as_u64()?,
                length,
                forceable: text.is_some_and(|text| !text.is_empty() && !text.contains('\0')),
            })
        };
        let reply = self.client.post("/tokenize", &request)?;
        reply["tokens"]
            .as_array()
            .and_then(|tokens| tokens.iter().map(word).collect())
            .context("the server's /tokenize gave no pieces; it may be too old")
    }

    /// The ids before the reply's opening, and the words from there on.
    fn encode(&self, prompt: &Prompt, reply: &str) -> Result<(Vec<u64>, Vec<Word>)> {
        let render = |messages| {
            let request =
                json!({"model": self.model, "messages": messages, "chat_template_kwargs": {"enable_thinking": false}});
            Ok(self.client.post("/apply-template", &request)?["prompt"]
                .as_str()
                .context("the server's /apply-template gave no prompt")?
                .into())
        };
        let frame = self.frame.get(prompt, || {
            let mut ids = Vec::new();
            for (index, part) in parts_around(prompt, render)?.iter().enumerate() {
                let (Part::Frame(text) | Part::Content(text)) = part;
                ids.extend(self.tokenize(text, matches!(part, Part::Frame(_)), index == 0)?.iter().map(|word| word.id));
            }
            Ok(ids)
        })?;
        Ok((frame, self.tokenize(&[&*prompt.opening, reply].concat(), false, false)?))
    }

    fn request(&self, ids: &[u64], limit: usize, seed: Option<u64>) -> Json {
        json!({
            "model": self.model, "prompt": ids, "n_predict": limit, "n_probs": Token::CHOICES, "cache_prompt": true,
            "temperature": u8::from(seed.is_some()), "seed": seed.unwrap_or(0), "top_k": TOP, "top_p": 1, "min_p": 0, "repeat_penalty": 1,
            "response_fields": ["stop_type", "truncated", "completion_probabilities"],
        })
    }

    fn run(&self, request: &Json) -> Reply<Completion> {
        let reply = self.client.infer("/completion", request)?;
        if reply["truncated"] == true {
            return Err(ModelError::TooLong("the server's context is full".into()));
        }
        let mut positions = positions(&reply["completion_probabilities"]);
        // A drafted token is reported as certain, and with no alternatives.
        let drafted = positions.iter().skip(1).position(|(_, top)| top.is_empty());
        if let Some(real) = drafted {
            positions.truncate(1 + real);
            self.speculates.store(true, Ordering::Relaxed);
        }
        Ok(Completion { positions, ended: drafted.is_none() && reply["stop_type"] != "limit" })
    }

    /// The tokens of which one request gets the probabilities, out of so many.
    fn stride(&self, wanted: usize) -> usize {
        if self.speculates.load(Ordering::Relaxed) { 1 } else { wanted }
    }
}

impl Api for LlamaCpp {
    fn complete(&self, prompt: &Prompt, reply: &str, limit: usize, seed: Option<u64>) -> Reply<Completion> {
        let (mut ids, words) = self.encode(prompt, reply)?;
        ids.extend(words.iter().map(|word| word.id));
        self.run(&self.request(&ids, self.stride(limit), seed))
    }

    fn score(&self, prompt: &Prompt, text: &str) -> Reply<Vec<Position>> {
        let (mut ids, words) = self.encode(prompt, text)?;
        let lengths = words
            .iter()
            .rev()
            .scan(0, |covered, word| Some(std::mem::replace(covered, *covered + word.length) + word.length));
        let (opening, words) =
            words.split_at(words.len() - lengths.take_while(|&covered| covered <= text.len()).count());
        ids.extend(opening.iter().map(|word| word.id));
        let mut scored = Vec::new();
        let mut rest = words;
        while let Some(alike) = rest.chunk_by(|a, b| a.forceable == b.forceable).next() {
            let mut run = &alike[..alike.len().min(self.stride(RUN))];
            if run[0].forceable {
                let mut request = self.request(&ids, run.len(), None);
                request["grammar"] =
                    run.iter().fold("root ::=".to_owned(), |rule, word| format!("{rule} <[{}]>", word.id)).into();
                let forced = match self.run(&request) {
                    Err(ModelError::Failed(error)) if error.to_string().contains("grammar") => {
                        return Err(ModelError::CannotScore);
                    }
                    forced => forced?.positions,
                };
                if self.speculates.load(Ordering::Relaxed) {
                    run = &run[..forced.len().clamp(1, run.len())];
                }
                scored.extend(forced);
            }
            ids.extend(run.iter().map(|word| word.id));
            rest = &rest[run.len()..];
        }
        Ok(scored)
    }
}
