//! Where the fault may be, and what to ask about it.

use super::ids::{ExchangeId, SuspectId};
use super::reason::{Reason, Reasons};
use super::token::Token;
use crate::code::{Docs, File, Nearby, Region};
use crate::weights;

#[derive(Clone, Debug, PartialEq)]
pub struct Suspect {
    pub code: Region,
    /// From 0 to 1.
    pub score: f32,
    pub reasons: Reasons,
    /// For each line of the code, from 0 (no failing test runs it) to 1. Empty if unknown.
    pub heat: Vec<f32>,
    /// The targets that execute it, as indices. Empty if unknown.
    pub targets: Vec<usize>,
    /// The line that the user named, as an index into the code's.
    pub pointed: Option<usize>,
    /// How many passing tests execute it.
    pub passing: usize,
    /// As written, or as the model has written or improved them.
    pub docs: Docs,
    /// What a reader needs beside it: imports, and the header of its class.
    pub context: String,
    pub nearby: Nearby,
    /// Its text in the last commit, if it has changed since.
    pub committed: Option<String>,
    /// Its text with the model's doubt, once the model has read it.
    pub reading: Vec<Token>,
    /// The exchange in which the model read it.
    pub read_with: Option<ExchangeId>,
    /// Its most suspicious line: hot in the failing tests, and doubted by the model if it has read it.
    pub hottest_line: Option<u32>,
    pub mark: Mark,
}

impl Suspect {
    /// If it is data, the function that reads it.
    pub fn reader(&self) -> Option<&str> {
        self.reasons.0.iter().find_map(|reason| match reason {
            Reason::ReadBy { function } => Some(&**function),
            _ => None,
        })
    }

    pub fn new(code: Region, score: f32, reason: Option<Reason>) -> Self {
        Suspect {
            code,
            score,
            reasons: Reasons(reason.into_iter().collect()),
            heat: Vec::new(),
            targets: Vec::new(),
            pointed: None,
            passing: 0,
            docs: Docs::default(),
            context: String::new(),
            nearby: Nearby::default(),
            committed: None,
            reading: Vec::new(),
            read_with: None,
            hottest_line: None,
            mark: Mark::None,
        }
    }

    /// With a function's context and docs from its file, which is slow in a large one.
    pub fn described(self, file: Option<&File>) -> Self {
        match file.and_then(|file| Some((file, file.namesake(&self.code)?))) {
            Some((file, function)) => Suspect {
                context: file.context(function),
                nearby: file.nearby(function),
                docs: file.docs(function),
                ..self
            },
            None => self,
        }
    }

    /// Its lines from the first that a failing test runs, and so without its docs. At least one.
    pub fn extent(&self) -> usize {
        let first = self.heat.iter().position(|&heat| heat > 0.0).unwrap_or(0);
        self.code.lines().len().saturating_sub(first).max(1)
    }

    pub(super) fn find_hottest_line(&self) -> Option<u32> {
        let body = self.code.language()?.syntax(&self.code.text).body;
        let mut doubts = vec![0.0f32; self.code.lines().len()];
        let mut line = 0;
        for token in &self.reading {
            line += token.text.trim_end().matches('\n').count();
            let other = token.alternatives().next().filter(|_| !token.text.trim().is_empty());
            doubts.get_mut(line).into_iter().for_each(|doubt| *doubt = doubt.max(other.map_or(0.0, |other| other.p)));
            line += token.text[token.text.trim_end().len()..].matches('\n').count();
        }
        let known = !self.heat.is_empty() || !self.reading.is_empty();
        let score =
            |line: usize| self.heat.get(line).copied().unwrap_or(1.0) * (weights::heat::UNDOUBTED + doubts[line]);
        let lines = self.code.text[..body].matches('\n').count()..doubts.len();
        let best = lines.filter(|_| known).max_by(|&a, &b| score(a).total_cmp(&score(b)))?;
        Some(self.code.line + best as u32)
    }
}

/// In order of rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Pinned,
    #[default]
    None,
    Dismissed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub text: String,
    pub relevant: bool,
    /// None for one that the user wrote, which goes with every suspect.
    pub suspect: Option<SuspectId>,
    /// The user has written, edited or toggled it.
    pub by_user: bool,
    /// The instruction that made the model ask it.
    pub template: Option<String>,
    /// Only in a session of 0.2.0, which took questions from the recording.
    pub seen: Option<Seen>,
}

/// What the recording says to a question, and the line that says it.
#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub answer: String,
    pub line: u32,
}

impl Question {
    pub fn with_answer(&self) -> String {
        self.seen.as_ref().map_or_else(|| self.text.clone(), |seen| format!("{} {}", self.text, seen.answer))
    }
}

/// What the model makes of the failing tests of one class or file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Analysis {
    /// As indices.
    pub targets: Vec<usize>,
    pub behaviour: String,
    pub causes: Vec<String>,
}
