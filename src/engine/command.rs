//! What a front end can ask for, and what the model is asked.

use std::ops::Range;

use crate::code::Region;
use crate::config::Expectation;
use crate::session::{
    Answer, CandidateId, JournalEntry, Mark, Question, QuestionId, RecordingKey, Site, SuspectId, Turn,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Applies it if it passes on the files as they are then, testing it again if need be.
    Accept(CandidateId),
    /// Applies it whatever the tests say. The user has been asked.
    Force(CandidateId),
    Reject(CandidateId),
    /// Undoes or redoes this session's last patch. For any other, the answer is `Event::Confirming`.
    Turn(Turn),
    /// The user has agreed to that.
    Confirmed(JournalEntry),
    ModelRequest(ModelRequest),
    Edit {
        site: Site,
        text: String,
    },
    ContinueFrom(CandidateId),
    Question {
        index: Option<QuestionId>,
        question: Question,
    },
    Hint(String),
    /// Rejects the passes that it rules out, now and later, and becomes a hint.
    Answer(Answer),
    Mark(SuspectId, Mark),
    /// Pins code that may not be a suspect yet.
    Suspect(Region),
    /// Has this recorded, before any further candidate is tested.
    Record(RecordingKey),
    /// The answer yes to `Event::ConsentAsked`. It is kept for the project.
    AllowOutside,
    Pause,
    /// Goes on, with the time limit and the budget renewed.
    Resume,
}

/// What a session that is begun afresh is to repair.
#[derive(Clone, Debug, PartialEq)]
pub enum Restart {
    TheSame,
    Failures(Vec<String>),
    /// That a value is not as the user has said.
    Value(Box<Expectation>),
}

/// What the user wants of the model. It goes before the search.
#[derive(Clone, Debug, PartialEq)]
pub enum ModelRequest {
    /// Put `text` in place of the token at `old`, and go on from there.
    Branch {
        site: Site,
        old: Range<usize>,
        text: String,
    },
    AskAgain(SuspectId),
    /// A question about the recorded run.
    Explain(String),
}

/// What the loop asks of the model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    /// The user's requests, and no more.
    Serve,
    /// Those, and then one step. With `afresh`, the methods first forget what they have tried.
    Search { afresh: bool },
}

/// What an interrupted model is to do.
pub enum Attention {
    Serve(ModelRequest),
    GoOn,
    GiveUp,
}
