//! What can lie over the panes.

use super::effect::Effect;
use crate::config::Expectation;
use crate::session::{Choice, Dilemma, QuestionId, Site};
use crate::trace::StepId;
use ratatui::text::Line;
use std::ops::Range;
use tui_input::Input as Field;

pub enum Popup {
    Confirm {
        question: String,
        effect: Effect,
    },
    Ask {
        title: String,
        field: Field,
        purpose: Purpose,
    },
    /// The row after the last choice is for typing.
    Alternatives {
        site: Site,
        old: Range<usize>,
        choices: Vec<Choice>,
        selected: usize,
    },
    /// The row after the last side says that none is right.
    Dilemma {
        dilemma: Dilemma,
        selected: usize,
    },
    /// `matches` are indices of the project's functions.
    Finder {
        field: Field,
        matches: Vec<usize>,
        selected: usize,
    },
    /// Searches the run on screen.
    Steps {
        field: Field,
        matches: Vec<StepId>,
        selected: usize,
    },
    Viewer(Viewer),
}

pub enum Purpose {
    Hint,
    Explain,
    Evaluate(StepId),
    /// All but its value is filled in.
    Expect(Box<Expectation>),
    Question(Option<QuestionId>),
    /// The token's own leading space goes before what is typed.
    Branch {
        site: Site,
        old: Range<usize>,
        space: String,
    },
}

#[derive(Default)]
pub struct Viewer {
    pub title: String,
    pub lines: Vec<Line<'static>>,
    pub top: usize,
    pub search: Field,
    pub typing: bool,
}

impl Popup {
    pub fn ask(title: &str, text: &str, purpose: Purpose) -> Self {
        Popup::Ask { title: title.into(), field: Field::new(text.into()), purpose }
    }

    pub fn viewer(title: impl Into<String>, lines: Vec<Line<'static>>) -> Self {
        Popup::Viewer(Viewer { title: title.into(), lines, ..Viewer::default() })
    }
}
