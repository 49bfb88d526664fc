//! What compilers and runtimes say is wrong, in one form.

use std::ops::Range;
use std::rc::Rc;

use regex::Regex;

use super::sources::Sources;
use crate::code::File;
use crate::session::Frame;

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A name that is not to be found, in its `owner` if that is not empty.
    Missing {
        name: String,
        owner: String,
    },
    /// It is declared, or an interface asks for it, and has no body.
    Undefined {
        name: String,
        owner: String,
    },
    Private {
        name: String,
    },
    NoModule {
        module: String,
    },
    UnusedImport {
        module: String,
    },
    Syntax,
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Complaint {
    pub shape: Shape,
    pub text: String,
    pub at: Option<Frame>,
    /// It comes before any test.
    pub is_of_build: bool,
}

pub fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

impl Complaint {
    pub fn file(&self, sources: &Sources) -> Option<Rc<File>> {
        sources.file(&self.at.as_ref()?.file)
    }

    pub fn line(&self) -> u32 {
        self.at.as_ref().map_or(0, |at| at.line)
    }

    /// The bytes of its line in its file.
    pub fn bytes(&self, file: &File) -> Range<usize> {
        file.start_of(self.line())..file.start_of(self.line().saturating_add(1))
    }

    /// As in "cart.py:12".
    pub fn place(&self) -> String {
        self.at.as_ref().map_or_else(|| "the project".into(), |at| format!("{}:{}", at.file, at.line))
    }

    /// The same fault, wherever its line has moved to.
    pub fn is_like(&self, other: &Complaint) -> bool {
        let is_named = !matches!(self.shape, Shape::Syntax | Shape::Other);
        let [ours, theirs] = [self, other].map(|complaint| complaint.at.as_ref().map(|at| &at.file));
        ours == theirs && self.shape == other.shape && (is_named || self.text == other.text)
    }
}
