//! Plain data: what one run of a test did, and the questions that can be asked of it.
//!
//! Nothing here knows a language. `record` finds the sites, and has the program report on them.

mod assemble;
mod behaviour;
mod compare;
mod expectation;
mod flow;
mod map;
mod rebuild;
mod run;
mod search;
mod secrets;
mod sifted;
mod slice;
mod story;
mod value;
mod way;
mod words;
mod wrong;

pub use assemble::{Assembler, Mark, Report};
pub use behaviour::{Behaviour, Likeness, Sample, clearest, contrast, obscurity};
pub use compare::Parting;
pub use map::{Arm, Guard, Map, ProbeSite, Routine, RoutineId, SiteId, SiteKind, TOP_LEVEL, Write, WriteKind};
pub use run::{Call, CallId, Step, StepId, Trace};
pub use secrets::{learn_secrets, show};
pub use sifted::{Ending, Sifted};
pub use slice::{Role, Slice};
pub use story::{Lead, STORY_LINES, Scene};
pub use value::{Shared, Value};
pub use words::{STATEMENT_LINES, Words, shorten};

/// A trace of a failing test, with what follows from it.
#[derive(Debug, Default)]
pub struct Recording {
    pub trace: Trace,
    /// Empty if the test did not fail while it was recorded.
    pub slice: Slice,
    /// For the user: what was left out, and whether recording changed the outcome.
    pub notes: Vec<String>,
    /// What it cost: the time in all, and how many versions of the probes were built.
    pub seconds: f64,
    pub builds: usize,
    /// The value of an expression, or its error, if the run was made to ask for that.
    pub answer: Option<Result<Shared, Shared>>,
}

impl Recording {
    /// For whatever may leave the screen. `room` is the letters for one value.
    pub fn public(&self, room: usize) -> Words<'_> {
        Words { trace: &self.trace, hides_secrets: true, room }
    }

    pub fn on_screen(&self, room: usize) -> Words<'_> {
        Words { trace: &self.trace, hides_secrets: false, room }
    }
}

/// By their outline, which is all that an event keeps of one.
impl PartialEq for Recording {
    fn eq(&self, other: &Self) -> bool {
        (&self.trace.test, self.trace.steps.len(), &self.notes)
            == (&other.trace.test, other.trace.steps.len(), &other.notes)
    }
}
