//! Ids. Each indexes one list of the session, and no other.

crate::ids::ids! {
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
