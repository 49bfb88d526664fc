//! What could be done about a failure.

use super::sources::Splice;
use crate::session::{Diagnosis, Kind};

/// What the tests must show before a remedy is kept.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Proof {
    /// The error that it is for has gone.
    ErrorGone,
    /// That, and no other has taken its place.
    CleanLine,
    /// A test passes that did not.
    TestPasses,
}

#[derive(Clone, Debug)]
pub struct Remedy {
    pub diagnosis: Diagnosis,
    pub splices: Vec<Splice>,
    pub proof: Proof,
    /// The project shows that this is the one, of several that might do.
    pub is_decided: bool,
}

impl Remedy {
    pub fn new(kind: Kind, text: String, splices: Vec<Splice>, proof: Proof) -> Self {
        Remedy { diagnosis: Diagnosis::new(kind, text), splices, proof, is_decided: false }
    }
}
