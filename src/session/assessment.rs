//! How far a pass is to be trusted, and the question that would tell patches apart.

use super::ids::CandidateId;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Confidence {
    Strong,
    Weak,
    /// There is a concrete reason that it is wrong, so it is no fix.
    Refuted,
}

/// A kind of evidence. `docs/choose.md` and `docs/check.md` say what each means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    Confirmed,
    Generalises,
    /// These three are only in stored sessions.
    Pinned,
    Exercised,
    Keeps,
    Answered,
    Diagnosed,
    DeadCode,
    Bypass,
    WrongError,
    RejectsValid,
    Lint,
    HardCoded,
    HidesCrash,
    SpecialCase,
    EditsTests,
    SkipsTests,
    DeletesTests,
    Swallows,
    Evades,
    Contradicted,
    Unmended,
    Rival,
    Loose,
    Untaken,
    Deletion,
    Disturbs,
    Literal,
    Warning,
    Thin,
    Unneeded,
    Changes,
    Stale,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bearing {
    Against,
    For,
    Neither,
}

impl Sign {
    pub fn bearing(self) -> Bearing {
        use Sign::*;
        match self {
            Confirmed | Generalises | Pinned | Exercised | Keeps | Answered | Diagnosed => Bearing::For,
            Unneeded | Changes | Stale => Bearing::Neither,
            _ => Bearing::Against,
        }
    }

    /// It shows that the patch is wrong.
    pub fn refutes(self) -> bool {
        use Sign::*;
        matches!(self, DeadCode | Bypass | WrongError | RejectsValid | Lint | HardCoded | HidesCrash)
    }

    /// It is what a model's own tests of the patch have shown.
    pub fn is_of_a_review(self) -> bool {
        matches!(self, Sign::Confirmed | Sign::Contradicted)
    }

    /// It says that the project's tests leave something open, which further tests can settle.
    pub fn is_open_question(self) -> bool {
        use Sign::*;
        matches!(self, Rival | Loose | Untaken | Deletion | Disturbs | Literal | Unmended | Thin)
    }

    /// It speaks against this patch, and not merely of tests that would let others through too.
    pub fn is_fault(self) -> bool {
        matches!(self, Sign::Disturbs | Sign::Literal | Sign::Warning) || self.is_objection()
    }

    /// The model is told of it, and asked for another patch.
    pub fn is_objection(self) -> bool {
        self.refutes() || self.is_trick()
    }

    /// The patch may pass only because it takes code out of action.
    pub fn is_hollow(self) -> bool {
        matches!(self, Sign::Deletion | Sign::Untaken)
    }

    /// It is a way of getting round the tests.
    pub fn is_trick(self) -> bool {
        use Sign::*;
        matches!(self, EditsTests | SkipsTests | DeletesTests | SpecialCase | Swallows | Evades)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    pub kind: Sign,
    pub text: String,
}

impl Evidence {
    pub fn new(kind: Sign, text: impl Into<String>) -> Self {
        Evidence { kind, text: text.into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    pub confidence: Confidence,
    /// What is against it comes first.
    pub evidence: Vec<Evidence>,
    /// The first of the passes that behave as it does, which may be itself.
    pub group: CandidateId,
    /// A pass that is this patch without the parts that it does not need.
    pub trimmed_to: Option<CandidateId>,
}

/// A call for which passing patches have different outcomes.
#[derive(Clone, Debug, PartialEq)]
pub struct Dilemma {
    pub call: String,
    /// Its key in a `Behaviour`.
    pub key: String,
    pub sides: Vec<Side>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Side {
    /// A value, or an error's name.
    pub text: String,
    pub raises: bool,
    pub digest: String,
    /// The call and the text are source code.
    pub is_literal: bool,
    /// The best patch with this outcome.
    pub candidate: CandidateId,
}

impl Side {
    pub fn label(&self) -> String {
        if self.raises { format!("raise {}", self.text) } else { self.text.clone() }
    }
}

impl Dilemma {
    /// As in "`page_count(30, 10)`: 3 or 4?".
    pub fn question(&self) -> String {
        format!("`{}`: {}?", self.call, Vec::from_iter(self.sides.iter().map(Side::label)).join(" or "))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub dilemma: Dilemma,
    /// None if no side is right.
    pub side: Option<usize>,
}

impl Answer {
    pub fn chosen(&self) -> Option<&Side> {
        self.dilemma.sides.get(self.side?)
    }

    pub fn allows(&self, digest: &str) -> bool {
        let is_none_of_them = || self.dilemma.sides.iter().all(|side| side.digest != digest);
        self.chosen().map_or_else(is_none_of_them, |side| side.digest == digest)
    }

    /// For the model.
    pub fn hint(&self) -> String {
        let Dilemma { call, sides, .. } = &self.dilemma;
        match self.chosen() {
            Some(side) if side.raises => format!("{call} must {}", side.label()),
            Some(side) => format!("{call} must give {}", side.text),
            None => format!("{call} must not give {}", Vec::from_iter(sides.iter().map(Side::label)).join(" or ")),
        }
    }
}
