//! What a key asks of the loop around the app.

use crate::engine::Command;
use crate::session::{CandidateId, Frame, Site};

#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(Command),
    Edit(Site),
    Visit(Frame),
    Copy(CandidateId),
    Export(CandidateId),
    Share,
    ListFunctions,
    /// With these failures as the targets, or else the same ones.
    Restart(Option<Vec<String>>),
    Suspend,
    Quit {
        interrupted: bool,
    },
}
