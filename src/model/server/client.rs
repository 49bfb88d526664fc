//! JSON over HTTP, with a key, time-outs and retries.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value as Json;
use ureq::Body;
use ureq::http::{HeaderMap, Request, Response, StatusCode};

use crate::code::cut_middle;
use crate::error::{OrRefuse, refuse};
use crate::model::http;
use crate::world::{ModelError, Reply};

/// Long enough for a server on a CPU to load its model and read a prompt.
const PATIENCE: Duration = Duration::from_secs(180);
const TRIES: u32 = 4;
/// A server that asks for a longer wait has run out of more than a minute's allowance.
const LONGEST_WAIT: Duration = Duration::from_secs(65);
pub const LARGEST_REPLY: u64 = 256 << 20;
pub const HINT: &str = "check that the server is running, and read its log";

#[derive(Clone)]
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
        if self.is_interrupted() {
            return Err(ModelError::Interrupted);
        }
        self.post(path, body).map_err(|error| match error.to_string() {
            said if lacks_room(&said) => ModelError::TooLong(said),
            _ => error.into(),
        })
    }

    fn call(&self, path: &str, body: Option<&Json>) -> Result<Json> {
        let host = self.host();
        let mut reply = self.send(path, body, false)?.map_err(|refused| self.explain(path, &refused))?;
        let text = read(&mut reply).or_refuse(format!("the reply of {host} was cut short"), HINT)?;
        serde_json::from_str(&text).or_refuse(format!("the reply of {host} to {path} is not JSON"), "check the URL")
    }

    pub fn host(&self) -> &str {
        http::host(&self.base)
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    /// Tries again what may pass by itself. For an `open_ended` reply, the caller keeps the time.
    pub fn send(&self, path: &str, body: Option<&Json>, open_ended: bool) -> Result<Result<Body, Refused>> {
        let mut tries = 0;
        loop {
            tries += 1;
            let pause = Duration::from_millis(200) * tries * tries;
            let wait = match self.attempt(path, body, open_ended) {
                Ok(response) if response.status().is_success() => return Ok(Ok(response.into_body())),
                Ok(mut response) => {
                    let refused = Refused::of(&mut response);
                    match refused.wait(response.headers(), pause).filter(|_| tries < TRIES) {
                        Some(wait) => wait,
                        None => return Ok(Err(refused)),
                    }
                }
                Err(ureq::Error::Io(_) | ureq::Error::ConnectionFailed) if tries < TRIES => pause,
                Err(error) => return Err(error).or_refuse(format!("cannot reach the server at {}", self.host()), HINT),
            };
            std::thread::sleep(wait);
        }
    }

    fn attempt(&self, path: &str, body: Option<&Json>, open_ended: bool) -> Result<Response<Body>, ureq::Error> {
        let mut request =
            Request::builder().uri(format!("{}{path}", self.base)).header("Content-Type", "application/json");
        if let Some(key) = &self.key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        let Some(body) = body else { return self.agent.run(request.body(())?) };
        let mut request = self.agent.configure_request(request.method("POST").body(body.to_string())?);
        if open_ended {
            request = request.timeout_recv_response(None).timeout_recv_body(None);
        }
        self.agent.run(request.build())
    }

    pub fn explain(&self, path: &str, Refused { status, said }: &Refused) -> anyhow::Error {
        let host = self.host();
        // A server may quote the request's headers.
        let said = cut_middle(&self.key.as_ref().map_or(said.clone(), |key| said.replace(key, "[key]")), 300);
        match status.as_u16() {
            401 | 403 => refuse(format!("{host} answers {status}"), "put its key in APRT_API_KEY"),
            402 | 429 => refuse(format!("{host} answers {status}: {said}"), "wait, or raise the account's limits"),
            _ => refuse(format!("{host} answers {status} to {path}: {said}"), HINT),
        }
    }
}

/// An answer that is no success.
pub struct Refused {
    pub status: StatusCode,
    pub said: String,
}

impl Refused {
    fn of(response: &mut Response<Body>) -> Self {
        let text = read(response.body_mut()).unwrap_or_default();
        let said = error_in(&serde_json::from_str(&text).unwrap_or_default()).unwrap_or(text);
        Refused { status: response.status(), said }
    }

    /// How long to wait before another try, if that could help.
    fn wait(&self, headers: &HeaderMap, usual: Duration) -> Option<Duration> {
        let may_pass = matches!(self.status.as_u16(), 408 | 429 | 500 | 502..=504 | 529);
        let asked = headers.get("retry-after").and_then(|seconds| seconds.to_str().ok()?.trim().parse().ok());
        let wait = match asked.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
            Some(asked) => asked,
            None if self.status == 429 => 10 * usual,
            None => usual,
        };
        (may_pass && wait <= LONGEST_WAIT && !lacks_room(&self.said) && !self.said.contains("insufficient_quota"))
            .then_some(wait)
    }
}

fn read(body: &mut Body) -> Result<String, ureq::Error> {
    body.with_config().limit(LARGEST_REPLY).lossy_utf8(true).read_to_string()
}

/// The message of an error, in the places where servers put it, with the parameter or the code that it names.
pub fn error_in(reply: &Json) -> Option<String> {
    let error = &reply.get(0).unwrap_or(reply)["error"];
    let message = [&error["message"], error, &reply["message"]].into_iter().find_map(Json::as_str)?;
    let details = [&error["param"], &error["code"]].into_iter().filter_map(Json::as_str);
    Some(details.fold(message.into(), |said, detail| format!("{said} ({detail})")))
}

pub fn lacks_room(said: &str) -> bool {
    let said = said.to_lowercase().replace('_', " ");
    let words = ["context size", "context length", "context window", "prompt is too long", "maximum number of tokens"];
    words.iter().any(|words| said.contains(words))
}
