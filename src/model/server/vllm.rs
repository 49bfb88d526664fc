//! vLLM. It takes token ids, and scores a whole prompt in one pass.

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};

use super::client::Client;
use super::{Api, Completion, LastPrompt, Position, defuse, piece};
use crate::model::TOP;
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
        let (system, user) = (defuse(&prompt.system), defuse(&prompt.user));
        let frame = self.frame.get(prompt, || {
            let with_system = chat(json!([{"role": "system", "content": system}, {"role": "user", "content": user}]));
            with_system.or_else(|_| chat(json!([{"role": "user", "content": format!("{system}\n\n{user}")}])))
        })?;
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
    fn run(&self, ids: &[u64], limit: usize, seed: Option<u64>, probabilities: &str) -> Reply<Json> {
        if let Some(context) = self.context.filter(|&context| (ids.len() + limit) as u64 > context) {
            return Err(ModelError::too_long(ids.len() + limit, context as usize));
        }
        let request = json!({
            "model": self.model, "prompt": ids, "max_tokens": limit, probabilities: Token::CHOICES,
            "temperature": u8::from(seed.is_some()), "seed": seed, "top_k": TOP, "top_p": 1, "min_p": 0, "repetition_penalty": 1,
        });
        Ok(self.client.infer("/v1/completions", &request)?["choices"][0].clone())
    }
}

fn best_first(pieces: impl Iterator<Item = Piece>) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = pieces.collect();
    pieces.sort_by(|a, b| b.p.total_cmp(&a.p));
    pieces
}

impl Api for Vllm {
    fn complete(&self, prompt: &Prompt, reply: &str, limit: usize, seed: Option<u64>) -> Reply<Completion> {
        let choice = self.run(&self.encode(prompt, reply)?, limit, seed, "logprobs")?;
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
        let (opening, ids) = (self.encode(prompt, "")?, self.encode(prompt, text)?);
        let choice = self.run(&ids, 1, None, "prompt_logprobs")?;
        let entries = choice["prompt_logprobs"].as_array().ok_or(ModelError::CannotScore)?;
        let read = |entry: &Json| piece(entry["decoded_token"].as_str().unwrap_or_default(), &entry["logprob"]);
        let position = |(id, entry): (&u64, &Json)| {
            (
                read(&entry[id.to_string()]),
                best_first(entry.as_object().into_iter().flat_map(|top| top.values()).map(read)),
            )
        };
        // A token that joins the opening's end to the text's start belongs to neither.
        let shared = opening.iter().zip(&ids).take_while(|(a, b)| a == b).count();
        Ok(ids.iter().zip(entries).skip(shared + usize::from(shared < opening.len())).map(position).collect())
    }
}
