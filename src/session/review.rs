//! What `aprt check` finds out about a patch.

use super::{Confidence, Evidence, Failure, Session, Sign};

/// How each test's result differs with the patch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effect {
    /// They pass, and fail without it, or without its changes to the code.
    pub mends: Vec<String>,
    /// They fail, and passed or did not exist before.
    pub breaks: Vec<Failure>,
    pub still_failing: Vec<Failure>,
    /// They ran before.
    pub skips: Vec<String>,
    pub removes: Vec<String>,
    pub adds: Vec<String>,
    /// The old name and the new.
    pub renames: Vec<(String, String)>,
    pub passed: usize,
}

#[derive(Clone, Default)]
pub struct Review {
    pub passes: bool,
    pub effect: Effect,
    /// Why it does not pass, where the effect does not say.
    pub objection: Option<String>,
    /// Of a pass.
    pub confidence: Option<Confidence>,
    pub evidence: Vec<Evidence>,
    /// What it changes in the tests only follows its change to the code: no test that was red rests on it.
    pub updates_tests: bool,
    /// The failures that the patch is for, with their diagnosis and recording.
    pub session: Session,
}

impl Review {
    /// It is refuted, or seems to get round the tests.
    pub fn is_flagged(&self) -> bool {
        self.evidence.iter().any(|one| one.kind.is_objection() && !(one.kind == Sign::EditsTests && self.updates_tests))
    }
}
