//! Where the fault may be, and what to ask about it.

use serde::{Deserialize, Serialize};

use super::Token;
use crate::code::{Docs, File, Function};

/// An index into `Session::suspects`.
pub type SuspectId = usize;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    pub function: Function,
    /// From 0 to 1.
    pub score: f32,
    pub reason: String,
    /// For each line of the function, from 0 (no failing test runs it) to 1. Empty if unknown.
    pub heat: Vec<f32>,
    /// The targets that execute it, as indices. Empty if unknown.
    pub targets: Vec<usize>,
    /// The line that the user named, as an index into the function's.
    pub pointed: Option<usize>,
    /// How many passing tests execute it.
    pub passing: usize,
    /// As written, or as the model has written or improved them.
    pub docs: Docs,
    /// What a reader needs beside it: imports, and the header of its class.
    pub context: String,
    /// Its text in the last commit, if it has changed since.
    pub committed: Option<String>,
    /// Its text with the model's doubt, once the model has read it.
    #[serde(skip)]
    pub reading: Vec<Token>,
    /// The exchange in which the model read it.
    #[serde(skip)]
    pub read_with: Option<usize>,
    /// Its most suspicious line: hot in the failing tests, and doubted by the model if it has read it.
    #[serde(skip)]
    pub hottest_line: Option<u32>,
    #[serde(skip)]
    pub mark: Mark,
}

impl Suspect {
    pub fn in_file(function: Function, file: Option<&File>, score: f32, reason: &str) -> Self {
        let (heat, targets, passing, reading, context, docs) = Default::default();
        let mut suspect = Suspect {
            function,
            score,
            reason: reason.into(),
            heat,
            targets,
            passing,
            docs,
            context,
            pointed: None,
            committed: None,
            reading,
            read_with: None,
            hottest_line: None,
            mark: Mark::None,
        };
        suspect.describe(file);
        suspect
    }

    /// Takes its context and docs from its file, which is slow in a large one.
    pub fn describe(&mut self, file: Option<&File>) {
        if let Some(file) = file {
            (self.context, self.docs) = (file.context(&self.function), file.docs(&self.function));
        }
    }

    /// Its lines from the first that a failing test runs, and so without its docs. At least one.
    pub fn extent(&self) -> usize {
        let first = self.heat.iter().position(|&heat| heat > 0.0).unwrap_or(0);
        self.function.lines().len().saturating_sub(first).max(1)
    }

    /// Its reason, and this one unless it has it.
    pub fn reason_with(&self, because: &str) -> String {
        match self.reason.contains(because) {
            true => self.reason.clone(),
            false => format!("{}; {because}", self.reason).trim_start_matches("; ").into(),
        }
    }

    pub(super) fn find_hottest_line(&self) -> Option<u32> {
        let body = self.function.language()?.syntax(&self.function.text).body;
        let mut doubts = vec![0.0f32; self.function.lines().len()];
        let mut line = 0;
        for token in &self.reading {
            line += token.text.trim_end().matches('\n').count();
            let other = token.alternatives().next().filter(|_| !token.text.trim().is_empty());
            doubts.get_mut(line).into_iter().for_each(|doubt| *doubt = doubt.max(other.map_or(0.0, |other| other.p)));
            line += token.text[token.text.trim_end().len()..].matches('\n').count();
        }
        let known = !self.heat.is_empty() || !self.reading.is_empty();
        let score = |line: usize| self.heat.get(line).copied().unwrap_or(1.0) * (0.5 + doubts[line]);
        let lines = self.function.text[..body].matches('\n').count()..doubts.len();
        let best = lines.filter(|_| known).max_by(|&a, &b| score(a).total_cmp(&score(b)))?;
        Some(self.function.line + best as u32)
    }
}

/// In order of rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Pinned,
    #[default]
    None,
    Dismissed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub relevant: bool,
    /// None for one that the user wrote, which goes with every suspect.
    pub suspect: Option<SuspectId>,
    /// The user has written, edited or toggled it.
    pub by_user: bool,
    /// The instruction that made the model ask it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
}

/// What the model makes of the failing tests of one class or file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Analysis {
    /// As indices.
    pub targets: Vec<usize>,
    pub behaviour: String,
    pub causes: Vec<String>,
}
