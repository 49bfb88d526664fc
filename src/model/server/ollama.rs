//! Ollama. It takes only text, and gives probabilities only for what it writes itself.

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};

use super::api::{Api, Completion, LastPrompt, Position, defuse, positions};
use super::client::Client;
use crate::model::decoder::TOP;
use crate::model::http;
use crate::model::text::{Part, parts_around};
use crate::session::{Prompt, Token};
use crate::world::{ModelError, Reply};

/// Ollama's own default depends on the GPU's memory, and may be too small for a rewrite.
const CONTEXT: usize = 8192;

pub struct Ollama {
    client: Client,
    model: String,
    frame: LastPrompt<String>,
}

/// Where a model really runs, if Ollama only passes its requests on. Nothing is asked that it would pass on too.
pub fn cloud_host(client: &Client, model: &str) -> Option<String> {
    let entry = entry(client, model).unwrap_or_default();
    let named = entry["remote_host"].as_str().filter(|host| !host.is_empty());
    let by_its_tag = (model.ends_with(":cloud") || model.ends_with("-cloud")).then_some("ollama.com");
    named.or(by_its_tag).map(|host| http::host(host).into())
}

/// It runs on the server itself, and is no embedder.
pub fn is_local_chat(client: &Client, model: &str) -> bool {
    let abilities = || client.post("/api/show", &json!({"model": model})).unwrap_or_default()["capabilities"].take();
    cloud_host(client, model).is_none() && abilities().as_array().is_none_or(|all| all.contains(&"completion".into()))
}

/// As in `8.2B`.
pub fn size(client: &Client, model: &str) -> Option<String> {
    Some(entry(client, model)?["details"]["parameter_size"].as_str()?.into())
}

fn entry(client: &Client, model: &str) -> Option<Json> {
    client.get("/api/tags").ok()?["models"].as_array()?.iter().find(|entry| entry["name"] == model).cloned()
}

impl Ollama {
    pub fn new(client: Client, model: String) -> Self {
        Ollama { client, model, frame: LastPrompt::default() }
    }

    /// Adds what every request must share: Ollama loads the model again when `shift` or `num_ctx`
    /// changes. By default it also cuts a long prompt without a word.
    fn settle(&self, mut request: Json) -> Json {
        request["model"] = self.model.clone().into();
        request["options"]["num_ctx"] = CONTEXT.into();
        for switch in ["stream", "truncate", "shift"] {
            request[switch] = false.into();
        }
        request
    }

    /// Many of Ollama's templates close a reply that has been begun, so the conversation is
    /// rendered without it, and sent raw.
    fn render(&self, prompt: &Prompt) -> Result<String> {
        let parts = parts_around(prompt, |messages| {
            let request = json!({"messages": messages, "think": false, "_debug_render_only": true, "options": {"num_predict": 1}});
            let reply = self.client.post("/api/chat", &self.settle(request))?;
            Ok(reply["_debug_info"]["rendered_template"]
                .as_str()
                .context("this Ollama does not show its rendered prompt; upgrade it")?
                .into())
        })?;
        let text = |part: Part| match part {
            Part::Frame(frame) => frame,
            Part::Content(content) => defuse(&content),
        };
        Ok(parts.into_iter().map(text).collect())
    }
}

impl Api for Ollama {
    fn complete(&self, prompt: &Prompt, reply: &str, limit: usize, seed: Option<u64>) -> Reply<Completion> {
        let text = self.frame.get(prompt, || self.render(prompt))? + &defuse(&[&*prompt.opening, reply].concat());
        // By default it penalises the repeats that code is made of.
        // A thinking model's parser would hold back a reply that is only white space.
        let request = json!({
            "raw": true, "think": false, "prompt": text, "logprobs": true, "top_logprobs": Token::CHOICES,
            "options": {
                "num_predict": limit, "temperature": u8::from(seed.is_some()), "seed": seed.unwrap_or(0),
                "top_k": TOP, "top_p": 1, "min_p": 0, "repeat_penalty": 1,
            },
        });
        let reply = self.client.infer("/api/generate", &self.settle(request))?;
        let text = reply["response"].as_str().context("the server's reply has no text")?;
        Ok(Completion::of_text(text, positions(&reply["logprobs"]), reply["done_reason"] != "length"))
    }

    fn score(&self, _: &Prompt, _: &str) -> Reply<Vec<Position>> {
        Err(ModelError::CannotScore)
    }
}
