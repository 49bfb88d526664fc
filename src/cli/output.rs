//! Exit codes, and the two ways of reporting: for people and for scripts.

use std::io::Write;
use std::time::Instant;

use anyhow::Result;
use serde_json::{Value as Json, json};

use crate::error::Refusal;
use crate::session::{Analysis, Record, Session, Suspect};
use crate::view::inert;

/// The version of the `--json` object.
const VERSION: u32 = 1;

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
        if let (true, Ok(line)) = (self.events, serde_json::to_string(record)) {
            print(format!("{line}\n").as_bytes());
        }
    }

    /// The outcome of a command that is not a search.
    pub fn done(&self, text: &str, mut fields: Json) -> Result<Exit> {
        fields["version"] = VERSION.into();
        print(format!("{}\n", if self.json { fields.to_string() } else { inert(text) }).as_bytes());
        Ok(Exit::Done)
    }

    pub fn fail(&self, error: &anyhow::Error) -> Exit {
        self.failed(&Session::default(), &error.into())
    }

    pub fn failed(&self, session: &Session, error: &Refusal) -> Exit {
        tell(&format!("error: {}\nhint: {}", error.cause, error.hint));
        self.result(session, "error", json!({"error": error.cause, "hint": error.hint}));
        Exit::CannotRun
    }

    /// With `--json`, the outcome of a search. `fields` are laid over the usual ones.
    pub fn result(&self, session: &Session, status: &str, fields: Json) {
        if !self.json {
            return;
        }
        let round = |number: f64| (number * 1e3).round() / 1e3;
        let suspect = |id: usize| {
            let suspect @ Suspect { function, score, reason, docs, .. } = &session.suspects[id];
            json!({
                "file": function.file, "class": function.class(), "function": function.name, "line": function.line,
                "hottest_line": suspect.hottest_line, "score": round((*score).into()), "reason": reason, "doc": docs.own,
            })
        };
        let analysis = |Analysis { targets, behaviour, causes }: &Analysis| {
            let tests: Vec<_> = targets.iter().filter_map(|&index| Some(&session.targets().get(index)?.id)).collect();
            json!({"tests": tests, "behaviour": behaviour, "causes": causes})
        };
        let mut result = json!({
            "version": VERSION,
            "status": status,
            "patch": null,
            "applied": session.accepted.is_some(),
            "warnings": session.warnings.iter().chain(session.best().iter().flat_map(|best| &best.warnings)).collect::<Vec<_>>(),
            "failures": session.targets().iter().map(|failure| &failure.id).collect::<Vec<_>>(),
            "analyses": session.analyses.iter().map(analysis).collect::<Vec<_>>(),
            "method": session.best().map(|best| best.proposal.origin),
            "suspects": session.ranked_suspects().into_iter().map(suspect).collect::<Vec<_>>(),
            "questions": session.questions.iter().map(|question| json!({"text": question.text, "relevant": question.relevant})).collect::<Vec<_>>(),
            "tested": session.tested(),
            "model": session.model.as_ref().map(|model| &model.name),
            "seconds": {"total": round(self.start.elapsed().as_secs_f64()), "model": round(session.model_seconds), "tests": round(session.test_seconds)},
        });
        for (key, value) in fields.as_object().into_iter().flatten() {
            result[key] = value.clone();
        }
        print(format!("{result}\n").as_bytes());
    }
}
