//! Exit codes, and the two ways of reporting: for people and for scripts.

use std::io::Write;
use std::time::Instant;

use anyhow::Result;
use serde_json::Value as Json;

use crate::error::Refusal;
use crate::session::{Record, Session};
use crate::view::inert;
use crate::wire::{self, RESULT_VERSION, Summary, SummaryStatus};

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Done = 0,
    NoPatch = 1,
    CannotRun = 2,
    Green = 3,
    Interrupted = 130,
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        (exit as u8).into()
    }
}

/// To standard output. A reader that has gone away, as `head` does, is no error.
pub fn print(bytes: &[u8]) {
    let mut out = std::io::stdout().lock();
    let _ = out.write_all(bytes).and_then(|()| out.flush());
}

/// Progress and errors, to standard error.
pub fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", inert(line));
}

pub struct Output {
    pub json: bool,
    events: bool,
    start: Instant,
}

impl Output {
    pub fn new(json: bool, events: bool) -> Self {
        Output { json, events, start: Instant::now() }
    }

    /// Whether standard output is JSON, and must hold nothing else.
    pub fn is_for_scripts(&self) -> bool {
        self.json || self.events
    }

    pub fn event(&self, record: &Record) {
        if let (true, Ok(line)) = (self.events, wire::to_line(record)) {
            print(format!("{line}\n").as_bytes());
        }
    }

    /// The outcome of a command that is not a search.
    pub fn done(&self, text: &str, mut fields: Json) -> Result<Exit> {
        fields["version"] = RESULT_VERSION.into();
        print(format!("{}\n", if self.json { fields.to_string() } else { inert(text) }).as_bytes());
        Ok(Exit::Done)
    }

    pub fn fail(&self, error: &anyhow::Error) -> Exit {
        self.failed(&Session::default(), &error.into())
    }

    pub fn failed(&self, session: &Session, error: &Refusal) -> Exit {
        tell(&format!("error: {}\nhint: {}", error.cause, error.hint));
        self.result(&self.summary(session, SummaryStatus::Error).with_error(error.clone()));
        Exit::CannotRun
    }

    pub fn summary(&self, session: &Session, status: SummaryStatus) -> Summary {
        Summary::new(session, status, self.start.elapsed().as_secs_f64())
    }

    /// With `--json`, the outcome of a search or a check.
    pub fn result(&self, summary: &impl serde::Serialize) {
        if let (true, Ok(object)) = (self.json, serde_json::to_string(summary)) {
            print(format!("{object}\n").as_bytes());
        }
    }
}
