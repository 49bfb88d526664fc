//! Ids. Each indexes one list of the session, and no other.

use std::fmt;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(usize);

        impl From<usize> for $name {
            fn from(index: usize) -> Self {
                $name(index)
            }
        }

        impl From<$name> for usize {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        /// People count from 1.
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.wrapping_add(1).fmt(f)
            }
        }
    )*};
}

ids! {
    SuspectId;
    QuestionId;
    ExchangeId;
    CandidateId;
}

impl CandidateId {
    /// As on screen, where number 0 is the code as it stands.
    pub fn number(self) -> usize {
        self.0.wrapping_add(1)
    }

    /// Number 0 gives an id that no candidate has.
    pub const fn numbered(number: usize) -> Self {
        CandidateId(number.wrapping_sub(1))
    }
}

/// Tells one session of a project from the others. It stays the same when the session is resumed.
#[derive(Clone, Debug, PartialEq)]
pub struct SessionId(pub String);
