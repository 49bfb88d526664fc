//! vLLM. It takes token ids, and scores a whole prompt in one pass.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};

use super::api::{Api, Completion, LastPrompt, Position, defuse, messages, piece};
use super::client::Client;
use super::lanes::Lanes;
use crate::model::decoder::TOP;
use crate::model::text::Piece;
use crate::session::{Prompt, Token};
use crate::world::{ModelError, Reply};

pub struct Vllm {
    client: Client,
    model: String,
    context: Option<u64>,
    frame: LastPrompt<Vec<u64>>,
}

impl Vllm {
    pub fn new(client: Client, model: String, context: Option<u64>) -> Self {
        Vllm { client, model, context, frame: LastPrompt::default() }
    }

    fn tokenize(&self, mut request: Json) -> Result<Vec<u64>> {
        request["model"] = self.model.clone().into();
        let reply = self.client.post("/tokenize", &request)?;
        reply["tokens"]
            .as_array()
            .and_then(|ids| ids.iter().map(Json::as_u64).collect())
            .context("the server's /tokenize gave no tokens")
    }

    fn encode(&self, prompt: &Prompt, reply: &str) -> Result<Vec<u64>> {
        let chat = |messages: Json| {
            self.tokenize(json!({"messages": messages, "add_generation_prompt": true, "chat_template_kwargs": {"enable_thinking": false}}))
        };
        let frame =
            self.frame.get(prompt, || chat(messages(prompt, true)).or_else(|_| chat(messages(prompt, false))))?;
        let text = defuse(&[&*prompt.opening, reply].concat());
        Ok([
            frame,
            if text.is_empty() {
                Vec::new()
            } else {
                self.tokenize(json!({"prompt": text, "add_special_tokens": false}))?
            },
        ]
        .concat())
    }

    /// Every sampling setting is sent, since the server would fill in the model's own defaults.
    fn run(&self, ids: &[u64], limit: usize, seed: Option<u64>, more: &[(&str, Json)]) -> Reply<Json> {
        if let Some(context) = self.context.filter(|&context| (ids.len() + limit) as u64 > context) {
            return Err(ModelError::too_long(ids.len() + limit, context as usize));
        }
        let mut request = json!({
            "model": self.model, "prompt": ids, "max_tokens": limit,
            "temperature": u8::from(seed.is_some()), "seed": seed, "top_k": TOP, "top_p": 1, "min_p": 0, "repetition_penalty": 1,
        });
        for (key, value) in more {
            request[*key] = value.clone();
        }
        Ok(self.client.infer("/v1/completions", &request)?["choices"][0].clone())
    }
}

/// Where the text's own tokens begin. One that joins the opening's end to its start belongs to neither.
fn start(opening: &[u64], ids: &[u64]) -> usize {
    let shared = opening.iter().zip(ids).take_while(|(a, b)| a == b).count();
    shared + usize::from(shared < opening.len())
}

/// The ids up to and with each of the text's own tokens.
fn steps<'a>(opening: &[u64], ids: &'a [u64]) -> Vec<&'a [u64]> {
    (start(opening, ids)..ids.len()).map(|last| &ids[..=last]).collect()
}

fn best_first(pieces: impl Iterator<Item = Piece>) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = pieces.collect();
    pieces.sort_by(|a, b| b.p.total_cmp(&a.p));
    pieces
}

impl Api for Vllm {
    fn complete(&self, prompt: &Prompt, reply: &str, limit: usize, seed: Option<u64>) -> Reply<Completion> {
        let choice = self.run(&self.encode(prompt, reply)?, limit, seed, &[("logprobs", json!(Token::CHOICES))])?;
        let logprobs = &choice["logprobs"];
        let position = |(index, token): (usize, &Json)| {
            let top = logprobs["top_logprobs"][index]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(text, logprob)| piece(text, logprob));
            (piece(token.as_str().unwrap_or_default(), &logprobs["token_logprobs"][index]), best_first(top))
        };
        let tokens = logprobs["tokens"].as_array().context("the server's reply has no probabilities")?;
        let text = choice["text"].as_str().context("the server's reply has no text")?;
        Ok(Completion::of_text(
            text,
            tokens.iter().enumerate().map(position).collect(),
            choice["finish_reason"] != "length",
        ))
    }

    fn score(&self, prompt: &Prompt, text: &str) -> Reply<Vec<Position>> {
        let opening = self.encode(prompt, "")?;
        let ids = self.encode(prompt, text)?;
        let choice = self.run(&ids, 1, None, &[("prompt_logprobs", json!(Token::CHOICES))])?;
        let entries = choice["prompt_logprobs"].as_array().ok_or(ModelError::CannotScore)?;
        let read = |entry: &Json| piece(entry["decoded_token"].as_str().unwrap_or_default(), &entry["logprob"]);
        let position = |(id, entry): (&u64, &Json)| {
            (
                read(&entry[id.to_string()]),
                best_first(entry.as_object().into_iter().flat_map(|top| top.values()).map(read)),
            )
        };
        Ok(ids.iter().zip(entries).skip(start(&opening, &ids)).map(position).collect())
    }

    /// `prompt_logprobs` bypasses the server's cache, so every answer would cost the whole prompt.
    /// Each token is forced instead, and once for all the answers that begin alike. The server
    /// reports the probability from before the forcing.
    fn weigh(&self, lanes: &Lanes, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        let opening = self.encode(prompt, "")?;
        let encoded: Vec<Vec<u64>> = lanes.each(prompt, answers, |answer| Ok(self.encode(prompt, answer)?))?;
        let paths: Vec<Vec<&[u64]>> = encoded.iter().map(|ids| steps(&opening, ids)).collect();
        let mut distinct: Vec<&[u64]> = paths.concat();
        distinct.sort_unstable();
        distinct.dedup();
        let weights: Vec<f32> = lanes.each(prompt, &distinct, |step| {
            let (before, token) = step.split_at(step.len() - 1);
            let choice = self.run(before, 1, None, &[("logprobs", json!(1)), ("allowed_token_ids", json!(token))])?;
            let weight = choice["logprobs"]["token_logprobs"][0].as_f64();
            Ok(weight.context("the server's reply has no probabilities")? as f32)
        })?;
        let weights: BTreeMap<&[u64], f32> = distinct.into_iter().zip(weights).collect();
        Ok(paths.iter().map(|path| path.iter().map(|step| weights[step]).sum::<f32>()).collect())
    }
}
