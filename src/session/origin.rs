//! Where a patch came from.

use super::ids::ExchangeId;

/// A way of making patches. Seeds are derived from the order, so a new one goes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Way {
    /// Forks of the code, read under a prompt that does not show it.
    Branch,
    Mutations,
    TokenRepair,
    Dqure,
    Sample,
    Chat,
    /// The user's own branch, edit or diff.
    User,
    /// Only in stored sessions: forks that begin a new `if`.
    Guards,
    /// Forks under a prompt that shows the code, so that the model knows its names and its later
    /// lines. It then copies nearly every token, and the least hesitation is worth a fork.
    Reread,
    /// A small part of the guilty change taken back, or lines that it lost put back.
    Revert,
    /// Only in stored sessions: a string changed as the failure shows.
    Expected,
    /// Edits that follow from the diagnosis, such as an import.
    Mend,
    /// More of the user's change than a slip, taken back.
    TakeBack,
    /// The tests, brought up to date with the user's change.
    TestUpdate,
    /// Code that was missing, written by the model.
    Write,
    /// A fix, and a new test of the answer that the user gave.
    WithTest,
    /// A condition that tells the failing run from the passing ones.
    Conditions,
    /// Only in stored sessions: an expression that gives a value with which the failing tests pass.
    Values,
    /// An edit that the model gave in the repair loop.
    Loop,
    /// Such an edit, forked at one of its most uncertain tokens.
    LoopFork,
}

impl Way {
    /// Its patch may pass, but only the user can say that it is what they want.
    pub fn needs_consent(self) -> bool {
        matches!(self, Way::TakeBack | Way::TestUpdate | Way::WithTest)
    }

    /// Its edits are chosen among very many for fitting the tests, so that their passing says less.
    pub fn is_fitted(self) -> bool {
        matches!(self, Way::Conditions | Way::Values)
    }

    /// The model has reasoned about it. What no test needs of it may be needed all the same.
    pub fn is_of_the_loop(self) -> bool {
        matches!(self, Way::Loop | Way::LoopFork)
    }

    /// Whether the model writes the function anew, so that every token has the doubt of its writing.
    pub fn rewrites(self) -> bool {
        matches!(self, Way::TokenRepair | Way::Dqure | Way::Sample | Way::Chat | Way::Write) || self.is_of_the_loop()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Origin {
    pub way: Way,
    /// The exchange with the model that gave it.
    pub exchange: Option<ExchangeId>,
    /// The edit was made on another version of the code, where it fixed a test.
    pub moved: bool,
}

impl Origin {
    pub fn new(way: Way, exchange: Option<ExchangeId>) -> Self {
        Origin { way, exchange, moved: false }
    }
}
