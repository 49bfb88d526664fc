//! JSON over HTTP, with a key, time-outs and retries.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value as Json;

use crate::code::cut_middle;
use crate::error::{OrRefuse, refuse};
use crate::model::http;
use crate::world::{ModelError, Reply};

/// Long enough for a server on a CPU to load its model and read a prompt.
const PATIENCE: Duration = Duration::from_secs(180);
const TRIES: u32 = 4;
const HINT: &str = "check that the server is running, and read its log";

pub struct Client {
    agent: ureq::Agent,
    base: String,
    key: Option<String>,
    interrupt: Arc<AtomicBool>,
}

impl Client {
    pub fn new(url: &str, interrupt: Arc<AtomicBool>) -> Result<Self> {
        if !url.starts_with("http://") && !url.starts_with("https://") {
            return Err(refuse(format!("`{url}` is not a URL"), "give --server as in http://localhost:8080"));
        }
        let key = std::env::var("APRT_API_KEY").ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        Ok(Client {
            agent: http::agent(url, PATIENCE),
            base: url.trim_end_matches('/').trim_end_matches("/v1").into(),
            key,
            interrupt,
        })
    }

    pub fn get(&self, path: &str) -> Result<Json> {
        self.call(path, None)
    }

    pub fn post(&self, path: &str, body: &Json) -> Result<Json> {
        self.call(path, Some(body))
    }

    /// For the requests that keep the model busy. It tells a prompt that is too long from a failure.
    pub fn infer(&self, path: &str, body: &Json) -> Reply<Json> {
        if self.interrupt.load(Ordering::Relaxed) {
            return Err(ModelError::Interrupted);
        }
        self.post(path, body).map_err(|error| match error.to_string() {
            said if lacks_room(&said) => ModelError::TooLong(said),
            _ => error.into(),
        })
    }

    fn call(&self, path: &str, body: Option<&Json>) -> Result<Json> {
        let (url, host) = (format!("{}{path}", self.base), http::host(&self.base));
        let mut tries = 0;
        let (status, text) = loop {
            tries += 1;
            let mut request =
                ureq::http::Request::builder().uri(&url).method(if body.is_some() { "POST" } else { "GET" });
            if let Some(key) = &self.key {
                request = request.header("Authorization", format!("Bearer {key}"));
            }
            let request = request.header("Content-Type", "application/json");
            let sent = match body {
                Some(body) => {
                    request.body(body.to_string()).map_err(Into::into).and_then(|request| self.agent.run(request))
                }
                None => request.body(()).map_err(Into::into).and_then(|request| self.agent.run(request)),
            };
            let answer = sent.map(|mut response| {
                let text = response.body_mut().with_config().limit(256 << 20).lossy_utf8(true).read_to_string();
                (response.status(), text)
            });
            let may_pass = match &answer {
                Ok((status, text)) => {
                    matches!(status.as_u16(), 408 | 429 | 500 | 502..=504) && !text.as_deref().is_ok_and(lacks_room)
                }
                Err(error) => matches!(error, ureq::Error::Io(_) | ureq::Error::ConnectionFailed),
            };
            if !may_pass || tries == TRIES {
                break answer.or_refuse(format!("cannot reach the server at {host}"), HINT)?;
            }
            std::thread::sleep(Duration::from_millis(200) * tries * tries);
        };
        let text = text.or_refuse(format!("the reply of {host} broke off"), HINT)?;
        match status {
            status if status.is_success() => serde_json::from_str(&text)
                .or_refuse(format!("the reply of {host} to {path} is not JSON"), "check the URL"),
            status if matches!(status.as_u16(), 401 | 403) => {
                Err(refuse(format!("{host} answers {status}"), "put its key in APRT_API_KEY"))
            }
            status => {
                let reply: Json = serde_json::from_str(&text).unwrap_or_default();
                let said = [&reply["error"]["message"], &reply["error"], &reply["message"]]
                    .into_iter()
                    .find_map(Json::as_str)
                    .unwrap_or(&text);
                // A server may quote the request's headers.
                let said = self.key.as_ref().map_or(said.into(), |key| said.replace(key, "[key]"));
                Err(refuse(format!("{host} answers {status} to {path}: {}", cut_middle(&said, 300)), HINT))
            }
        }
    }
}

fn lacks_room(said: &str) -> bool {
    let said = said.to_lowercase();
    ["context size", "context length"].iter().any(|words| said.contains(words))
}
