//! Where the user is in a recording.

use crate::session::{CandidateId, RecordingKey};
use crate::trace::{SiteId, StepId};
use std::collections::BTreeSet;

#[derive(Clone, Default)]
pub struct Cursor {
    pub step: StepId,
    /// A site of the same call that never ran, if the user has moved onto one.
    pub unrun: Option<SiteId>,
    /// The selected row of `entries`, and the paths of those that are open.
    pub entry: usize,
    pub open: BTreeSet<String>,
}

#[derive(Default)]
pub struct Replay {
    pub cursor: Option<Cursor>,
    /// The cursor is in the run with this candidate.
    pub patched: Option<CandidateId>,
    /// Where each jump came from.
    pub trail: Vec<Cursor>,
    /// The recordings that the engine has been asked for.
    pub asked: Vec<RecordingKey>,
}
