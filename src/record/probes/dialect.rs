//! What differs from language to language: the text of a probe, and what is safe to look at.

use tree_sitter::{Node, Tree};

use super::names::Variable;
use crate::code::{Ecosystem, File, Language, Region, WholeFile};
use crate::record::hooks::Hooks;
use crate::trace::{Map, Mark, RoutineId};

/// Text for a byte of a file. Every line keeps its number, so that a failure names the same places.
pub struct Insert {
    pub at: usize,
    pub text: String,
}

/// One function that is being given probes.
pub struct Frame<'a> {
    pub file: &'a File,
    /// The file's place among those recorded, from 1.
    pub file_number: usize,
    pub routine: RoutineId,
    pub test: bool,
    pub node: Node<'a>,
    pub body: Node<'a>,
    /// No values are reported of its arguments and result, since the compiler has refused that.
    pub quiet: bool,
    pub question: Option<&'a Question>,
}

/// What goes at the start of a function's body and at its end, and any changes to its signature.
#[derive(Default)]
pub struct Framing {
    pub open: String,
    /// The rest of the opening, which has to wait until the parent's constructor has been called.
    pub after_super: String,
    pub close: String,
    pub signature: Vec<Insert>,
}

/// An expression to evaluate just before a statement runs.
#[derive(Clone)]
pub struct Question {
    pub line: u32,
    /// `ProbeSite::text`.
    pub statement: String,
    /// How often the statement is recorded before that.
    pub visit: usize,
    pub expression: String,
}

/// What a recording needs beside the probes.
#[derive(Default)]
pub struct Support {
    /// New files of the project.
    pub files: Vec<WholeFile>,
    /// Files for the recording's own folder, as names and texts.
    pub inputs: Vec<(String, String)>,
}

/// The files with probes, and the project's files that are not source.
pub struct Setting<'a> {
    pub map: &'a Map,
    /// The test command runs one of them directly.
    pub has_script: bool,
    pub read: &'a dyn Fn(&str) -> Option<String>,
}

/// What a folder of `languages` submits.
pub struct Recorder {
    pub ecosystem: Ecosystem,
    pub dialect: &'static dyn Dialect,
}

inventory::collect!(Recorder);

pub fn hooks(function: &Region) -> Option<&'static dyn Hooks> {
    dialect(function.language()?)?.hooks()
}

pub fn evaluates(path: &str) -> bool {
    Language::of(path).and_then(dialect).is_some_and(|dialect| dialect.evaluates())
}

/// See `Dialect::mark_of_needed_files`.
pub fn mark_of_needed_files(path: &str) -> Option<&'static str> {
    dialect(Language::of(path)?)?.mark_of_needed_files()
}

pub fn dialect(language: &Language) -> Option<&'static dyn Dialect> {
    inventory::iter::<Recorder>.into_iter().find(|own| own.ecosystem == language.ecosystem).map(|own| own.dialect)
}

pub trait Dialect: Sync {
    /// A file with this text in it needs the recorder whether or not the test runs it.
    fn mark_of_needed_files(&self) -> Option<&'static str> {
        None
    }

    /// Whether the functions in this node run where the recorder is not, such as in a browser.
    fn is_sent_elsewhere(&self, _: Node, _text: &str) -> bool {
        false
    }

    /// For a dialect that is traced: adds a function's local variables to the map.
    fn find_locals(&self, _: &Frame, _: &mut Map) {}

    /// None if its functions cannot be run again while a test runs.
    fn hooks(&self) -> Option<&'static dyn Hooks> {
        None
    }

    fn parse(&self, file: &File) -> Option<Tree> {
        file.language.parse(&file.text)
    }

    /// The kinds of node that are recorded as calls.
    fn functions(&self) -> &'static [&'static str];

    /// None for a function that cannot take probes. `entry` reports the call.
    fn frame(&self, frame: &Frame, entry: &str) -> Option<Framing>;

    /// The same for the statements of a script that lie in no function, if the language has such.
    fn top_level(&self, _: &Frame, _entry: &str) -> Option<Framing> {
        None
    }

    /// Whether its runtime answers a `Question`.
    fn evaluates(&self) -> bool {
        false
    }

    /// What follows the probe of the statement that is asked about.
    fn evaluation(&self, _: &Frame, _: &Question) -> String {
        String::new()
    }

    /// A statement that reports these values. `place` is a site's number, or the routine's.
    fn report(&self, frame: &Frame, mark: Mark, place: usize, names: &[String]) -> String;

    /// What goes before and after a returned expression to report its value.
    fn result(&self, frame: &Frame, value: Node) -> Option<(String, String)>;

    /// Whether a returned expression is rather evaluated twice: once to report it, and once to return.
    fn reports_first(&self, _value: Node) -> bool {
        false
    }

    /// How much of a name with fields can be read without a risk. `root` is its first part, if a
    /// declaration of that is in scope.
    fn showable<'a>(&self, name: &'a str, root: Option<&Variable>) -> Option<&'a str>;

    /// Whether a variable can still be looked at once it has been given to a call.
    fn survives(&self, _root: Option<&Variable>) -> bool {
        true
    }

    /// Whether a name that is bound in a pattern or a declaration is a variable.
    fn is_variable(&self, _name: &str) -> bool {
        true
    }

    /// See `Routine::stream`.
    fn stream(&self, _frame: &Frame) -> usize {
        0
    }

    /// Whether the program reports on itself, with no probes in its text.
    fn is_traced(&self) -> bool {
        false
    }

    /// What brings the runtime into one file.
    fn install(&self, file: &File, number: usize, root: Node, setting: &Setting) -> Vec<Insert>;

    fn support(&self, _setting: &Setting) -> Support {
        Support::default()
    }
}

impl Frame<'_> {
    pub fn text(&self, node: Node) -> &str {
        crate::code::tree::text_of(node, &self.file.text)
    }

    /// The text of a field of the function, on one line.
    pub fn field(&self, name: &str) -> Option<String> {
        Some(self.text(self.node.child_by_field_name(name)?).split_whitespace().collect::<Vec<_>>().join(" "))
    }

    pub fn number(&self) -> usize {
        self.routine.into()
    }
}

/// The first part of a name such as `self.size`, `node->next` or `prices[i]`.
pub fn root_of(name: &str) -> &str {
    name.split(['.', '-', '[']).next().unwrap_or(name)
}

/// For a runtime that follows fields itself: the variable, and then each field's name in quotes.
pub fn as_arguments(name: &str) -> String {
    let mut parts = name.split('.');
    parts
        .next()
        .map(String::from)
        .into_iter()
        .chain(parts.map(|part| format!("{part:?}")))
        .collect::<Vec<_>>()
        .join(",")
}

pub fn at_the_end(file: &File, text: String) -> Insert {
    Insert { at: file.text.len(), text }
}
