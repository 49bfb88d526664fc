//! Where the fault may be, and what to ask about it.

use serde::{Deserialize, Serialize};

use super::Token;
use crate::code::Function;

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
    #[serde(skip)]
    pub mark: Mark,
}

impl Suspect {
    pub fn new(function: Function, context: String, score: f32, reason: String) -> Self {
        let (heat, targets, reading) = Default::default();
        Suspect {
            function,
            score,
            reason,
            heat,
            targets,
            context,
            committed: None,
            reading,
            read_with: None,
            mark: Mark::None,
        }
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
}
