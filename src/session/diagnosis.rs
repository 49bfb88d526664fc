//! What kind of failure it is.

use super::{Candidate, Outcome, Session};
use crate::code::Patch;

const LONGEST_PATH: usize = 44;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name is not imported or exported, or an import is not used.
    Import,
    Build,
    Rename,
    Move,
    Signature,
    MissingCode,
    WrongData,
    /// A missing `await`, and other errors whose shape gives the edit.
    Misuse,
    Uncommitted,
    Regression,
    Several,
    OutdatedTest,
    Environment,
    Flaky,
    Order,
    WrongValue,
    Exception,
    Hang,
}

impl Kind {
    /// It says no more than the failure itself.
    pub fn is_general(self) -> bool {
        matches!(self, Kind::WrongValue | Kind::Exception | Kind::Hang)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    pub kind: Kind,
    /// One sentence.
    pub text: String,
    /// What the user could run to mend it. aprt never does.
    pub command: Option<String>,
}

impl Diagnosis {
    pub fn new(kind: Kind, text: impl Into<String>) -> Self {
        // The sentence has to fit on the screen, and a file's last folder is enough to know it by.
        let shorten = |word: &str| match word.rmatch_indices('/').nth(1) {
            Some((at, _)) if word.len() > LONGEST_PATH && kind != Kind::Environment => format!("…{}", &word[at..]),
            _ => word.to_owned(),
        };
        Diagnosis { kind, text: text.into().split(' ').map(shorten).collect::<Vec<_>>().join(" "), command: None }
    }

    /// With what was found once this was mended.
    pub fn then(&self, next: Diagnosis) -> Self {
        let ends_the_search = matches!(next.kind, Kind::OutdatedTest | Kind::Environment | Kind::Flaky);
        let kind = if ends_the_search { next.kind } else { self.kind };
        Diagnosis { kind, text: format!("{}; once that is fixed, {}", self.text, next.text), command: next.command }
    }
}

/// Edits that brought the tests a step forward. The session's failures, suspects and candidates are
/// those of the files with these edits made.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BasePatch {
    pub patch: Patch,
    /// What it mends. None if it only makes room for code that is still to be written.
    pub mends: Option<Diagnosis>,
    /// The tests that fail without it.
    pub failures: Vec<String>,
    /// What the diagnosis chose with no proof, here or in a patch of its own. No patch that has that is strong.
    pub doubts: Vec<String>,
}

impl Session {
    /// Patches that each fix failures of their own, the larger share first. If a patch passes all the
    /// tests, these are parts of it.
    pub fn parts(&self) -> Vec<&Candidate> {
        let whole = self.best().map(|best| self.patch(best.id));
        let is_part = |part: &&Candidate| {
            let is_within = |whole: &Patch| self.patch(part.id).changes.iter().all(|own| whole.changes.contains(own));
            part.is(Outcome::Partial)
                && !part.outdated
                && !part.fixed().is_empty()
                && whole.as_ref().is_none_or(is_within)
        };
        let mut partial: Vec<&Candidate> = self.candidates.iter().filter(is_part).collect();
        let size = |part: &Candidate| self.patch(part.id).changes.len();
        partial.sort_by_key(|part| (!part.warnings.is_empty(), size(part), std::cmp::Reverse(part.fixed().len())));
        let mut parts: Vec<&Candidate> = Vec::new();
        for part in partial {
            if !parts.iter().flat_map(|other| other.fixed()).any(|test| part.fixed().contains(test)) {
                parts.push(part);
            }
        }
        parts
    }
}
