//! The kind of failure, on the wire.

use super::code::Patch;
use super::mirror::{Wire, mirror};
use crate::session;

mirror! {
    enum Kind for session::Kind {
        Import, Build, Rename, Move, Signature, MissingCode, WrongData, Misuse, Uncommitted, Regression, Several,
        OutdatedTest, Environment, Flaky, Order, WrongValue, Exception, Hang,
    }
}

mirror! {
    struct Diagnosis for session::Diagnosis {
        kind: Kind,
        text: String,
        command: Option<String>,
    }
}

impl Diagnosis {
    pub fn of(session: &session::Session) -> Option<Self> {
        Wire::write(session.diagnosis.clone())
    }
}

mirror! {
    struct BasePatch for session::BasePatch {
        patch: Patch,
        mends: Option<Diagnosis>,
        failures: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        doubts: Vec<String>,
    }
}
