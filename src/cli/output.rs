//! Exit codes, and the two ways of reporting: for people and for scripts.

use std::io::Write;
use std::time::Instant;

use anyhow::Result;
use serde_json::Value as Json;

use crate::error::Refusal;
use crate::secrets;
use crate::session::{Record, Session};
use crate::view::inert;
use crate::wire::{self, RESULT_VERSION, Summary, SummaryStatus};

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Done = 0,
    NoPatch = 1,
    CannotRun = 2,
    Green = 3,
    Flagged = 4,
    Interrupted = 130,
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        (exit as u8).into()
    }
}

/// To standard output, without secrets.
pub fn print(text: &str) {
    print_exact(inert(&secrets::hide(text)).as_bytes());
}

/// For a patch, and for what has had its secrets hidden. A reader that has gone away, as `head` does, is no error.
pub fn print_exact(bytes: &[u8]) {
    let mut out = std::io::stdout().lock();
    let _ = out.write_all(bytes).and_then(|()| out.flush());
}

/// Progress and errors, to standard error.
pub fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", inert(&secrets::hide(line)));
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
        if let (true, Ok(line)) = (self.events, wire::to_public_line(record)) {
            print_exact(format!("{line}\n").as_bytes());
        }
    }

    /// The outcome of a command that is not a search.
    pub fn done(&self, text: &str, mut fields: Json) -> Result<Exit> {
        fields["version"] = RESULT_VERSION.into();
        match self.json {
            true => self.result(&fields),
            false => print(&format!("{text}\n")),
        }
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

    /// With `--json`, the outcome.
    pub fn result(&self, summary: &impl serde::Serialize) {
        if self.json
            && let Ok(object) = secrets::to_json(summary)
        {
            print_exact(format!("{object}\n").as_bytes());
        }
    }
}
