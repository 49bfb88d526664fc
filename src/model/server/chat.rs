//! The chat completions of OpenAI's API, which nearly every server has: whole messages in, a streamed reply out.

use std::io::{BufRead, BufReader};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::api::{Position, align, messages, positions};
use super::client::{Client, HINT, LARGEST_REPLY, Refused, error_in, lacks_room};
use crate::error::{OrRefuse, refuse};
use crate::session::token::{slice, words};
use crate::session::{Prompt, Tokens};
use crate::world::{Answer, ModelError, Reply};

/// For the next sign of life. A model may think for minutes before its server says anything.
const PATIENCE: Duration = Duration::from_secs(600);
/// What a request can do without, each with the parameters that go with it. The token limit has two names.
const OPTIONAL: [&[&str]; 7] = [
    &["logprobs", "top_logprobs"],
    &["stream_options"],
    &["temperature"],
    &["seed"],
    &["max_completion_tokens"],
    &["max_tokens"],
    &["stream", "stream_options"],
];
/// Alternatives to a token. Some APIs give no more.
const CHOICES: usize = 5;

pub struct Chat {
    client: Client,
    path: String,
    model: String,
    /// What the server has refused, and is not sent again.
    refused: Vec<&'static str>,
    has_system_role: bool,
    pub used: Tokens,
}

enum News {
    Chunk(Json),
    Refused(Refused),
    Failed(anyhow::Error),
    End,
}

/// A reply, as far as it has come.
#[derive(Default)]
struct Received {
    text: String,
    positions: Vec<Position>,
    /// Bytes of reasoning that came apart from the text.
    thoughts: usize,
    finish: Option<String>,
    usage: Option<Tokens>,
}

impl Chat {
    /// `root` is the path before `/chat/completions`.
    pub fn new(client: Client, root: &str, model: String) -> Self {
        let path = format!("{root}/chat/completions");
        Chat { client, path, model, refused: Vec::new(), has_system_role: true, used: Tokens::default() }
    }

    pub fn answer(&mut self, prompt: &Prompt, limit: usize, seed: Option<u64>) -> Reply<Answer> {
        loop {
            let request = self.request(prompt, limit, seed);
            let mut received = Received::default();
            let refused = self.exchange(request.clone(), &mut received);
            // A reply that was given up is paid for too.
            if !matches!(refused, Ok(Some(_)) | Err(ModelError::Failed(_))) {
                let guess = Tokens { read: prompt.size() / 4, written: (received.text.len() + received.thoughts) / 4 };
                let Tokens { read, written } = received.usage.unwrap_or(guess);
                self.used = Tokens {
                    read: self.used.read.saturating_add(read),
                    written: self.used.written.saturating_add(written),
                };
            }
            match refused? {
                None => return Ok(received.into_answer()),
                Some(refused) if self.ask_for_less(&request, &refused) => {}
                Some(Refused { status, said }) if status == 413 || lacks_room(&said) => {
                    return Err(ModelError::TooLong(said));
                }
                Some(refused) => return Err(self.client.explain(&self.path, &refused).into()),
            }
        }
    }

    fn request(&self, prompt: &Prompt, limit: usize, seed: Option<u64>) -> Json {
        let mut request = json!({
            "model": self.model, "messages": messages(prompt, self.has_system_role),
            "stream": true, "stream_options": {"include_usage": true}, "logprobs": true, "top_logprobs": CHOICES,
            "temperature": u8::from(seed.is_some()), "seed": seed.unwrap_or(0) >> 33,
        });
        request[if self.refused.contains(&"max_tokens") { "max_completion_tokens" } else { "max_tokens" }] =
            limit.into();
        if let Some(fields) = request.as_object_mut() {
            fields.retain(|name, _| !self.refused.contains(&name.as_str()));
        }
        request
    }

    /// Leaves out what the server objects to, or all that it may if it does not say. False if nothing is left to try.
    fn ask_for_less(&mut self, request: &Json, Refused { status, said }: &Refused) -> bool {
        let said = said.to_lowercase();
        let is_named = |group: &&&[&str]| request.get(group[0]).is_some() && said.contains(group[0]);
        let is_of_the_request = matches!(status.as_u16(), 400 | 422);
        let before = (self.refused.len(), self.has_system_role);
        match OPTIONAL.iter().find(is_named) {
            Some(group) if is_of_the_request || *status == 403 => self.refused.extend(*group),
            _ if !is_of_the_request || lacks_room(&said) => {}
            _ if self.has_system_role && ["system", "role", "developer"].iter().any(|word| said.contains(word)) => {
                self.has_system_role = false
            }
            _ => self.refused.extend(OPTIONAL[..4].concat().into_iter().filter(|name| request.get(name).is_some())),
        }
        before != (self.refused.len(), self.has_system_role)
    }

    /// The request is made in a thread of its own, so that the user never waits for a reply that they do not want.
    fn exchange(&self, request: Json, received: &mut Received) -> Reply<Option<Refused>> {
        let (sender, news) = mpsc::channel();
        let client = self.client.clone();
        let path = self.path.clone();
        if client.is_interrupted() {
            return Err(ModelError::Interrupted);
        }
        std::thread::spawn(move || sender.send(stream(&client, &path, &request, &sender).unwrap_or_else(News::Failed)));
        let host = self.client.host();
        let mut last_heard = Instant::now();
        while !self.client.is_interrupted() {
            match news.recv_timeout(Duration::from_millis(25)) {
                Ok(News::Chunk(chunk)) => match error_in(&chunk).filter(|_| chunk["choices"][0].is_null()) {
                    Some(said) if lacks_room(&said) => return Err(ModelError::TooLong(said)),
                    Some(said) => return Err(refuse(format!("{host} cut its reply short: {said}"), HINT).into()),
                    None => {
                        received.add(&chunk);
                        last_heard = Instant::now();
                    }
                },
                Ok(News::Refused(refused)) => return Ok(Some(refused)),
                Ok(News::Failed(error)) => return Err(error.into()),
                Ok(News::End) if received.finish.is_some() || !received.text.is_empty() => return Ok(None),
                Ok(News::End) | Err(RecvTimeoutError::Disconnected) => {
                    return Err(refuse(format!("the reply of {host} is not a chat completion"), "check the URL").into());
                }
                Err(RecvTimeoutError::Timeout) if last_heard.elapsed() > PATIENCE => {
                    return Err(refuse(format!("{host} has been silent for {} s", PATIENCE.as_secs()), HINT).into());
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        Err(ModelError::Interrupted)
    }
}

/// Passes on the events of a reply, or all of it from a server that does not stream. Gives how it ended.
fn stream(client: &Client, path: &str, request: &Json, sender: &Sender<News>) -> Result<News> {
    let body = match client.send(path, Some(request), true)? {
        Ok(body) => body,
        Err(refused) => return Ok(News::Refused(refused)),
    };
    let mut whole = Vec::new();
    for line in BufReader::new(body.into_with_config().limit(LARGEST_REPLY).reader()).split(b'\n') {
        let line = line.or_refuse(format!("the reply of {} was cut short", client.host()), HINT)?;
        match line.strip_prefix(b"data:").map(<[u8]>::trim_ascii) {
            Some(b"[DONE]") => break,
            Some(data) => sender
                .send(News::Chunk(serde_json::from_slice(data).unwrap_or_default()))
                .ok()
                .ok_or_else(|| anyhow::anyhow!("given up"))?,
            None => whole.extend(line),
        }
    }
    if let Ok(reply) = serde_json::from_slice(&whole) {
        let _ = sender.send(News::Chunk(reply));
    }
    Ok(News::End)
}

impl Received {
    fn add(&mut self, chunk: &Json) {
        let choice = &chunk["choices"][0];
        let part = choice.get("delta").unwrap_or(&choice["message"]);
        // Some give a list of parts, of which those with a text are no thoughts.
        let listed = part["content"].as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
        let text = String::from_iter(part["content"].as_str().into_iter().chain(listed));
        if !text.is_empty() {
            self.positions.extend(positions(&choice["logprobs"]["content"]));
        }
        self.text += &text;
        self.thoughts +=
            ["reasoning_content", "reasoning"].iter().filter_map(|key| part[key].as_str()).map(str::len).sum::<usize>();
        self.finish = choice["finish_reason"].as_str().map(String::from).or(self.finish.take());
        let count = |key: &str| chunk["usage"][key].as_u64().and_then(|count| usize::try_from(count).ok());
        let usage = count("prompt_tokens").zip(count("completion_tokens"));
        self.usage = usage.map(|(read, written)| Tokens { read, written }).or(self.usage);
    }

    fn into_answer(mut self) -> Answer {
        // A server that drafts tokens reports those as certain, with no alternatives.
        self.positions.iter_mut().filter(|(_, top)| top.is_empty()).for_each(|(piece, _)| piece.p = 1.0);
        let tokens = if self.positions.is_empty() { words(&self.text) } else { align(&self.text, self.positions) };
        let start = match self.text.find("</think>") {
            Some(end) => end + "</think>".len(),
            None if self.text.trim_start().starts_with("<think>") => self.text.len(),
            None => 0,
        };
        Answer { tokens: slice(&tokens, start..self.text.len()), is_cut: self.finish.is_none_or(|why| why == "length") }
    }
}

/// A target for the fuzzer. Each line is one event of a reply.
#[cfg(any(test, fuzzing))]
pub fn fuzz(events: &[u8]) {
    let mut received = Received::default();
    events.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice).for_each(|chunk| received.add(&chunk));
    received.into_answer();
}
