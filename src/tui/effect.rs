//! What a key asks of the loop around the app.

use crate::engine::{Command, Restart};
use crate::session::{CandidateId, Frame, Site};
use crate::trace::StepId;

#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(Command),
    Edit(Site),
    Visit(Frame),
    Copy(CandidateId),
    Export(CandidateId),
    Share,
    ListFunctions,
    Restart(Restart),
    /// At a step of the recording of the failure with this number.
    Evaluate((usize, StepId), String),
    Suspend,
    Quit {
        interrupted: bool,
    },
}
