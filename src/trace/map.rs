//! What is known of the recorded code before it runs: its functions and their statements.

use std::collections::BTreeMap;
use std::ops::Range;

use typed_index_collections::TiVec;

crate::ids::ids! {
    RoutineId;
    SiteId;
}

/// The name of the routine that is a script's statements outside its functions.
pub const TOP_LEVEL: &str = "<module>";

#[derive(Clone, Debug, Default)]
pub struct Map {
    /// The text of each file, as it ran but for the probes.
    pub files: BTreeMap<String, String>,
    pub routines: TiVec<RoutineId, Routine>,
    pub sites: TiVec<SiteId, ProbeSite>,
}

/// A function, a method or a closure. Unlike a `code::Function`, it may lie inside another.
#[derive(Clone, Debug, Default)]
pub struct Routine {
    pub file: String,
    /// With its class, or the function around it.
    pub name: String,
    pub lines: Range<u32>,
    pub parameters: Vec<String>,
    /// The parameters, and every variable that it declares.
    pub locals: Vec<String>,
    pub sites: Vec<SiteId>,
    pub test: bool,
    /// Its reports are counted, and left out, with those of the other routines of this number.
    pub stream: usize,
}

/// A statement, or the head of one that has others inside.
#[derive(Clone, Debug, Default)]
pub struct ProbeSite {
    pub routine: RoutineId,
    pub lines: Range<u32>,
    pub kind: SiteKind,
    /// Its code on one line: of a condition or a `return`, only the expression.
    pub text: String,
    /// The nearest condition or loop around it.
    pub guard: Option<Guard>,
    /// It lies in a `catch` or a `finally`, which an error may have led to.
    pub in_handler: bool,
    /// Variables and their fields, as in `self.size`.
    pub reads: Vec<String>,
    pub writes: Vec<Write>,
    /// What the program reports before the statement runs, and after.
    pub before: Vec<String>,
    pub after: Vec<String>,
    /// Its value is just a name or a call's result.
    pub forwards: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum SiteKind {
    #[default]
    Plain,
    /// A call whose result is not used.
    Effect,
    /// The head of a `with`, or of a `try` with resources.
    Enclosure,
    If,
    Loop,
    Switch,
    Return,
    /// `break`, `continue`, `throw` and their like.
    Jump,
}

impl SiteKind {
    pub fn decides(self) -> bool {
        matches!(self, SiteKind::If | SiteKind::Loop | SiteKind::Switch)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guard {
    pub site: SiteId,
    pub arm: Arm,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arm {
    /// Also a loop's body.
    Then,
    Else,
    Case,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub name: String,
    pub kind: WriteKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WriteKind {
    Whole,
    /// An item of it.
    Part,
    /// It is given to a call, which may change it.
    Maybe,
}

impl Map {
    pub fn line(&self, file: &str, line: u32) -> &str {
        self.files.get(file).and_then(|text| text.lines().nth(line.checked_sub(1)? as usize)).unwrap_or_default()
    }

    /// Whether any function of a file is recorded.
    pub fn has_probes(&self, file: &str) -> bool {
        self.routines.iter().any(|routine| routine.file == file)
    }

    /// The guards around a site, nearest first.
    pub fn guards(&self, site: SiteId) -> impl Iterator<Item = Guard> {
        std::iter::successors(self.sites[site].guard, |guard| self.sites[guard.site].guard)
    }
}

impl ProbeSite {
    /// Whether another is a statement within the `if` or the switch that gives this one its value.
    pub fn has_within(&self, other: &ProbeSite) -> bool {
        let is_below = other.lines.start > self.lines.start || other.kind.decides();
        self.kind == SiteKind::Plain && self.lines.len() > 1 && self.lines.contains(&other.lines.start) && is_below
    }
}

impl Routine {
    pub fn short_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// The same for the screen. Only Python's programmers know top-level code as `<module>`.
    pub fn short_title(&self) -> &str {
        if self.name == TOP_LEVEL && !self.file.ends_with(".py") { "<top level>" } else { self.short_name() }
    }
}
