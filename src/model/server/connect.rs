//! Finds out what kind of server it is, which of its models to use, and what that can do.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::Regex;
use serde_json::Value as Json;

use super::api::Api;
use super::chat::Chat;
use super::client::Client;
use super::lanes::Lanes;
use super::redacted::Redacted;
use super::remote::Remote;
use super::{llama_cpp, ollama, vllm};
use crate::error::refuse;
use crate::model::http;
use crate::model::loaded::Loaded;
use crate::session::ModelInfo;

/// Models that are named in a message.
const MOST_OFFERED: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    LlamaCpp,
    Vllm,
    Ollama,
    Other,
}

fn id(model: &Json) -> String {
    model["id"].as_str().unwrap_or_default().into()
}

/// `name` picks one of the server's models.
pub fn connect(url: &str, name: Option<&str>, interrupt: Arc<AtomicBool>) -> Result<Loaded> {
    let client = Client::new(url, interrupt.clone())?;
    // A hosted API may have a path of its own in the place of `/v1`.
    let last = url.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let has_own_path = last != "v1" && last != client.host();
    let (root, listing) = match client.get("/v1/models") {
        Err(error) if has_own_path => ("", client.get("/models").map_err(|_| error)?),
        listing => ("/v1", listing?),
    };
    let models = listing.get("data").unwrap_or(&listing).as_array().map_or(&[][..], Vec::as_slice);
    let is_owner = |owner: &str| models.iter().any(|model| model["owned_by"] == owner);
    let kind = match () {
        () if is_owner("llamacpp") => Kind::LlamaCpp,
        () if is_owner("vllm") => Kind::Vllm,
        () if client.get("/api/version").is_ok_and(|reply| reply["version"].is_string()) => Kind::Ollama,
        () => Kind::Other,
    };
    let model = choose(&client, url, kind, models, name)?;
    let other = name.filter(|name| !is_called(model, name));
    let mut notes =
        Vec::from_iter(other.map(|name| format!("the server has only {}, so it is used instead of {name}", id(model))));

    let cloud = (kind == Kind::Ollama).then(|| ollama::cloud_host(&client, &id(model))).flatten();
    let stated = (kind == Kind::Ollama && cloud.is_none()).then(|| ollama::size(&client, &id(model))).flatten();
    let counted = model["meta"]["n_params"].as_f64().map(|count| (count / 1e9) as f32);
    let billions = counted.or_else(|| billions_in(&stated?)).or_else(|| billions_in(&id(model)));
    let chat = Chat::new(client.clone(), root, id(model));
    let (api, device): (Option<Box<dyn Api>>, _) = match kind {
        Kind::LlamaCpp => (Some(Box::new(llama_cpp::LlamaCpp::new(client, id(model)))), "llama.cpp"),
        Kind::Vllm => (Some(Box::new(vllm::Vllm::new(client, id(model), model["max_model_len"].as_u64()))), "vLLM"),
        Kind::Ollama if cloud.is_some() => (None, "Ollama's cloud"),
        Kind::Ollama => {
            notes.push(
                "Ollama cannot score a given text, so the branch method is off and tokens are not coloured by uncertainty".into(),
            );
            (Some(Box::new(ollama::Ollama::new(client, id(model)))), "Ollama")
        }
        Kind::Other => (None, "a chat API"),
    };
    // Ollama's chat API cuts a long conversation without a word, and cannot be told not to.
    let chat = (kind != Kind::Ollama || cloud.is_some()).then_some(chat);
    let remote = cloud.or_else(|| (!http::is_loopback(url)).then(|| http::host(url).to_owned()));
    notes.extend(remote.iter().map(|host| format!("your code is sent to {host}")));
    let info = ModelInfo {
        name: id(model),
        device: device.into(),
        served: true,
        remote,
        pace: None,
        billions,
        chat_only: api.is_none(),
    };
    Ok(Loaded { model: Box::new(Redacted::new(Remote { api, chat, lanes: Lanes::new(interrupt) })), info, notes })
}

fn is_called(model: &Json, name: &str) -> bool {
    let mut aliases = model["aliases"].as_array().into_iter().flatten();
    [name.into(), format!("{name}:latest"), format!("models/{name}")].contains(&id(model))
        || aliases.any(|alias| alias.as_str() == Some(name))
}

fn choose<'a>(client: &Client, url: &str, kind: Kind, models: &'a [Json], name: Option<&str>) -> Result<&'a Json> {
    // Without a router llama.cpp has one model, whose name is often just its file's.
    let only = models.first().filter(|first| kind == Kind::LlamaCpp && first["status"].is_null());
    let is_hosted = kind == Kind::Other && models.len() > 1 && !http::is_loopback(url);
    let chosen = match name {
        Some(name) => models.iter().find(|model| is_called(model, name)).or(only),
        // Their order says nothing, and their prices differ.
        None if is_hosted => None,
        None if kind == Kind::Ollama => models.iter().find(|model| ollama::is_local_chat(client, &id(model))),
        // A llama.cpp router also lists the models that it could load.
        None => (models.iter().find(|model| model["status"]["value"] == "loaded"))
            .or_else(|| models.iter().find(|model| !id(model).contains("embed"))),
    };
    chosen.ok_or_else(|| {
        let cause = match name {
            Some(name) => format!("has no model {name}"),
            None if is_hosted => "has several models".into(),
            None if models.is_empty() => "has no model at all".into(),
            None => "has no local chat model".into(),
        };
        let mut offered = Vec::from_iter(models.iter().take(MOST_OFFERED).map(id));
        offered.extend((models.len() > MOST_OFFERED).then(|| "…".into()));
        let hint = match offered.is_empty() {
            true => "load a model into the server".into(),
            false => format!("give --model one of: {}", offered.join(", ")),
        };
        refuse(format!("{} {cause}", http::host(url)), hint)
    })
}

/// From a name such as `qwen3-coder-30b-a3b`, or a size such as `134.52M`.
fn billions_in(name: &str) -> Option<f32> {
    static SIZE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)(?:^|[-_:/ ])(\d+(?:\.\d+)?)(b|m)(?:$|[-_:. ])").expect("a valid pattern"));
    let (_, [number, unit]) = SIZE.captures(name)?.extract();
    let number: f32 = number.parse().ok()?;
    // A few millions are the length of its context.
    if unit.eq_ignore_ascii_case("b") { Some(number) } else { (number > 50.0).then_some(number / 1e3) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_may_tell_the_size() {
        let sizes = [
            ("qwen3-coder-30b-a3b", Some(30.0)),
            ("Qwen/Qwen2.5-Coder-1.5B-Instruct", Some(1.5)),
            ("smollm2:135m", Some(0.135)),
            ("mixtral-8x7b", None),
            ("large-1m", None),
        ];
        sizes.into_iter().for_each(|(name, size)| assert_eq!(super::billions_in(name), size, "{name}"));
    }
}
