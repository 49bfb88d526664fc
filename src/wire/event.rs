//! The lines of the session log and of `--events`. `session::Event` says what each means.
//!
//! Suspects, questions, exchanges and targets are numbered from 0, and candidates from 1.

use super::recording::Explanation;
use std::path::PathBuf;

use super::assessment::{Answer, Assessment, Dilemma};
use super::code::Patch;
use super::diagnosis::{BasePatch, Diagnosis};
use super::mirror::{Wire, mirror};
use super::recording::{Outline, RecordingKey};
use super::search::{Analysis, Exchange, Mark, Origin, Proposal, Question, Reasons, Site, Suspect, Token};
use super::testing::{Baseline, Basis, Outside, Stage, Verdict};
use crate::config::Options;
use crate::{error, session};

pub const LOG_VERSION: u32 = 1;

/// Without the line break. It fails only for a path that is not Unicode.
pub fn to_line(record: &session::Record) -> serde_json::Result<String> {
    serde_json::to_string(&Record::write(record.clone()))
}

/// The same for `--events`, without secrets.
pub fn to_public_line(record: &session::Record) -> serde_json::Result<String> {
    crate::secrets::to_json(&Record::write(session::Record { at: record.at, event: record.event.clone().disclosed() }))
}

pub fn from_line(line: &[u8]) -> serde_json::Result<session::Record> {
    serde_json::from_slice::<Record>(line).map(Wire::read)
}

mirror! {
    struct Record for session::Record {
        #[serde(rename = "seconds")]
        at: f64,
        #[serde(flatten)]
        event: Event,
    }
}

mirror! {
    #[serde(tag = "event")]
    enum Event for session::Event {
        Started { version: u32, root: PathBuf, folder: PathBuf, options: Box<Options> },
        Looked { #[serde(rename = "snapshot")] tree: String },
        #[serde(rename = "grounded")]
        BasePatched { #[serde(rename = "groundwork")] base_patch: BasePatch },
        Diagnosed { diagnosis: Diagnosis },
        Reproduced { baseline: Baseline },
        Recorded { #[serde(flatten)] key: RecordingKey, recording: Outline },
        ModelLoaded { model: ModelInfo },
        Suspected { suspect: Box<Suspect> },
        Remeasured { suspect: usize, line: u32, heat: Vec<f32>, targets: Vec<usize>, passing: usize },
        Rescored { suspect: usize, score: f32, #[serde(flatten)] reasons: Reasons },
        Analysed { analysis: Analysis },
        Explained { explanation: Explanation },
        Documented { suspect: usize, doc: String },
        Recalled { templates: Vec<String> },
        Marked { suspect: usize, mark: Mark },
        Read { suspect: usize, exchange: usize, tokens: Vec<Token> },
        Questioned { index: Option<usize>, question: Question },
        Hinted { text: String },
        Based { candidate: usize },
        Prompted { exchange: Exchange },
        Replied { exchange: usize, text: String },
        Working { on: String },
        Growing { site: Site, at: usize, tokens: Vec<Token> },
        Proposed { id: usize, proposal: Proposal, warnings: Vec<String> },
        Offered { id: usize, patch: Patch, #[serde(flatten)] origin: Origin, warnings: Vec<String> },
        Testing { candidate: usize, stage: Option<Stage> },
        Judged { candidate: usize, verdict: Verdict, #[serde(flatten)] basis: Basis },
        Coloured { candidate: usize, tokens: Vec<Token> },
        Weighed { candidate: usize, gain: f32 },
        Assessed { candidate: usize, assessment: Option<Assessment> },
        Posed { dilemma: Option<Dilemma> },
        Answered { answer: Answer },
        Rejected { candidate: usize },
        Pointed { candidate: usize },
        Accepted { candidate: usize },
        Undone { files: Vec<String>, #[serde(default)] earlier: bool },
        Redone { files: Vec<String> },
        Confirming { question: String, entry: JournalEntry },
        ConsentAsked { outside: Outside },
        Computed { tokens: Tokens },
        Spent { model: f64, tests: f64 },
        Searching,
        Stopped { why: Stop },
        Warned { text: String },
        Noted { text: String },
        Failed { error: Refusal },
    }
}

mirror! {
    struct ModelInfo for session::ModelInfo {
        name: String,
        device: String,
        #[serde(default)]
        served: bool,
        remote: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pace: Option<Pace>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        billions: Option<f32>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        chat_only: bool,
    }
}

mirror! {
    struct Pace for session::Pace {
        reading: f32,
        writing: f32,
    }
}

mirror! {
    struct Tokens for session::Tokens {
        read: usize,
        written: usize,
    }
}

mirror! {
    enum Stop for session::Stop { Green, Found, TimeLimit, Budget, Exhausted, Paused, Accepted, Diagnosed, NeedsConsent, TokenLimit, }
}

mirror! {
    enum Turn for session::Turn { Undo, Redo, }
}

mirror! {
    struct JournalEntry for session::JournalEntry {
        turn: Turn,
        number: u64,
    }
}

mirror! {
    struct Refusal for error::Refusal {
        cause: String,
        hint: String,
    }
}
