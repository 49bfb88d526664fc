//! Asks Hugging Face what a model's files are.

use std::cell::Cell;
use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value as Json;
use ureq::Body;
use ureq::http::Response;

use super::catalogue::{Entry, is_plain};
use crate::error::refuse;
use crate::model::http;
use crate::model::load::{split_parts, vet_config, vet_header};
use crate::paths;

pub const OFFLINE_HINT: &str =
    "check the network and any proxy, or pass --model with a GGUF file or a model folder that you have";

/// As much of a file as is read to tell what model it holds.
const START: u64 = 1 << 20;

pub struct Hub {
    agent: ureq::Agent,
    endpoint: String,
    token: Option<Credential>,
    rejected: Cell<bool>,
}

struct Credential {
    secret: String,
    /// The variable or file that holds it.
    place: String,
}

impl Credential {
    fn from_environment() -> Option<Self> {
        let clean = |secret: String, place: String| {
            Some(Credential { secret: secret.trim().into(), place }).filter(|token| !token.secret.is_empty())
        };
        let file = paths::variable("HF_TOKEN_PATH").unwrap_or_else(|| paths::models().join("token"));
        clean(std::env::var("HF_TOKEN").unwrap_or_default(), "HF_TOKEN".into())
            .or_else(|| clean(std::fs::read_to_string(&file).ok()?, file.display().to_string()))
    }
}

fn is_on(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| matches!(value.to_lowercase().as_str(), "1" | "true" | "yes" | "on"))
}

pub struct RemoteFile {
    pub name: String,
    pub size: u64,
    /// SHA-256 for a large file, git's SHA-1 for a small one.
    pub hash: String,
}

pub struct Listing {
    pub commit: String,
    pub licence: Option<String>,
    pub files: Vec<RemoteFile>,
}

pub enum Unlisted {
    /// The hub answered, and another model may fare better.
    Refused(String),
    /// The hub cannot be reached, or aprt cannot run the model.
    Failed(anyhow::Error),
}

impl Hub {
    pub fn from_environment() -> Self {
        let endpoint = std::env::var("HF_ENDPOINT").ok().filter(|value| !value.is_empty());
        let endpoint = endpoint.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/').to_owned();
        Hub {
            agent: http::agent(&endpoint, Duration::from_secs(120)),
            endpoint,
            token: Credential::from_environment().filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            rejected: Cell::new(false),
        }
    }

    /// Where the token is kept, if the hub has rejected it.
    pub fn rejected_token(&self) -> Option<&str> {
        self.token.as_ref().filter(|_| self.rejected.get()).map(|token| token.place.as_str())
    }

    pub fn host(&self) -> &str {
        http::host(&self.endpoint)
    }

    pub fn url(&self, repo: &str, commit: &str, file: &str) -> String {
        format!("{}/{repo}/resolve/{commit}/{file}", self.endpoint)
    }

    /// `bytes` is a range, as in `100-`, which the server may ignore.
    pub fn get(&self, url: &str, bytes: Option<&str>) -> Result<Response<Body>, ureq::Error> {
        let send = |token: Option<&Credential>| {
            let mut request = self.agent.get(url);
            if let Some(token) = token {
                request = request.header("Authorization", format!("Bearer {}", token.secret));
            }
            if let Some(bytes) = bytes {
                request = request.header("Range", format!("bytes={bytes}"));
            }
            request.call()
        };
        let response = send(self.token.as_ref())?;
        // The hub answers a stale token so even where it needs none.
        if response.status().as_u16() == 401 && self.token.is_some() {
            self.rejected.set(true);
            return send(None);
        }
        Ok(response)
    }

    fn unreachable(&self, why: impl std::fmt::Display) -> Unlisted {
        let cause = format!("the model is not on this machine, and {} cannot be reached: {why}", self.host());
        Unlisted::Failed(refuse(cause, OFFLINE_HINT))
    }

    fn open(&self, url: &str, bytes: Option<&str>) -> Result<Body, Unlisted> {
        if is_on("HF_HUB_OFFLINE") {
            return Err(self.unreachable("HF_HUB_OFFLINE is set"));
        }
        let response = self.get(url, bytes).map_err(|error| self.unreachable(error))?;
        match response.status() {
            status if matches!(status.as_u16(), 401 | 403 | 404 | 410 | 451) => {
                Err(Unlisted::Refused(status.to_string()))
            }
            status if !status.is_success() => Err(self.unreachable(status)),
            _ => Ok(response.into_body()),
        }
    }

    fn api(&self, path: &str) -> Result<Json, Unlisted> {
        let mut body = self.open(&format!("{}/api/models/{path}", self.endpoint), None)?;
        body.read_json().map_err(|error| self.unreachable(error))
    }

    fn start_of(&self, url: &str) -> Result<Vec<u8>, Unlisted> {
        let body = self.open(url, Some(&format!("0-{}", START - 1)))?;
        let mut start = Vec::new();
        body.into_reader().take(START).read_to_end(&mut start).map_err(|error| self.unreachable(error))?;
        Ok(start)
    }

    /// The files that `entry` needs, if aprt can run it. The one that says what the model is comes first.
    pub fn list(&self, entry: &Entry) -> Result<Listing, Unlisted> {
        let info = self.api(&entry.repo)?;
        let folder = entry.file.as_ref().and_then(|file| file.rsplit_once('/')).map(|(folder, _)| format!("/{folder}"));
        let tree = self.api(&format!("{}/tree/main{}", entry.repo, folder.unwrap_or_default()))?;
        let listing = listing(entry, &info, &tree).map_err(|error| Unlisted::Refused(error.to_string()))?;
        if let Some(first) = listing.files.first() {
            let start = self.start_of(&self.url(&entry.repo, &listing.commit, &first.name))?;
            let vetted = if first.name == "config.json" {
                let config = serde_json::from_slice::<Json>(&start);
                vet_config(&config.map_err(|error| Unlisted::Refused(format!("its config.json is not JSON: {error}")))?)
            } else {
                vet_header(&start)
            };
            vetted.map_err(Unlisted::Failed)?;
        }
        Ok(listing)
    }
}

fn listing(entry: &Entry, info: &Json, tree: &Json) -> Result<Listing> {
    // Names and hashes become paths, so only harmless ones are taken.
    let file = |node: &Json| {
        let name = node["path"].as_str().filter(|name| node["type"] == "file" && name.split('/').all(is_plain))?;
        let hash = node["lfs"]["oid"].as_str().or(node["oid"].as_str()).filter(|hash| is_plain(hash))?;
        Some(RemoteFile {
            name: name.into(),
            size: node["size"].as_u64().filter(|size| *size < 1 << 48)?,
            hash: hash.into(),
        })
    };
    let mut all: Vec<RemoteFile> = tree.as_array().into_iter().flatten().filter_map(file).collect();
    let names = || all.iter().map(|file| file.name.as_str());
    let wanted: Vec<String> = match entry.file.as_deref() {
        None if is_checkpoint(names()) => {
            let others = names().filter(|name| belongs_to_checkpoint(name));
            REQUIRED.into_iter().chain(others).map(Into::into).collect()
        }
        named => {
            let name = named
                .or_else(|| best_gguf(names()))
                .context("it has neither safetensors nor a GGUF file that aprt reads")?;
            split_parts(name).unwrap_or(vec![name.into()])
        }
    };
    let mut key = |name: &String| {
        Ok(all
            .swap_remove(all.iter().position(|file| file.name == *name).with_context(|| format!("it has no {name}"))?))
    };
    let tags = info["tags"].as_array().into_iter().flatten().filter_map(Json::as_str);
    Ok(Listing {
        commit: info["sha"].as_str().filter(|commit| is_plain(commit)).context("it names no revision")?.into(),
        licence: tags.filter_map(|tag| tag.strip_prefix("license:")).find(|licence| is_plain(licence)).map(Into::into),
        files: wanted.iter().map(&mut key).collect::<Result<_>>()?,
    })
}

/// The files that every checkpoint must have.
const REQUIRED: [&str; 2] = ["config.json", "tokenizer.json"];

/// Beside the required files.
fn belongs_to_checkpoint(name: &str) -> bool {
    let settings = ["tokenizer_config.json", "chat_template.jinja", "model.safetensors.index.json"];
    settings.contains(&name) || name.starts_with("model") && name.ends_with(".safetensors")
}

pub fn is_checkpoint<'a>(mut names: impl Iterator<Item = &'a str>) -> bool {
    names.any(|name| name.ends_with(".safetensors") && belongs_to_checkpoint(name))
}

pub fn best_gguf<'a>(names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let rank = |name: &str| {
        let name = name.to_lowercase();
        ["q4_k_m", "q5_k_m", "q4_k", "q6_k", "q8_0", "q4_0", "f16", ""].iter().position(|kind| name.contains(kind))
    };
    names
        .filter(|name| name.ends_with(".gguf") && !name.contains("mmproj"))
        .min_by_key(|name| (rank(name), name.len(), *name))
}
