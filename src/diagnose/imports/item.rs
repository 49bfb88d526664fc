//! An import as data.

use std::ops::Range;

use crate::code::{File, identifiers, indent_of};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImportKind {
    /// The module itself, or a script's default export.
    Whole,
    /// One of the module's names.
    Named,
    /// A class's member.
    Static,
}

/// One thing that is imported.
#[derive(Clone, Debug, PartialEq)]
pub struct ImportSpec {
    /// As the importing file spells it. A header keeps its brackets or quotes.
    pub module: String,
    pub form: ImportKind,
    /// As in `a as b`. Empty for a module under its own name.
    pub item: String,
}

impl ImportSpec {
    pub fn new(module: &str, form: ImportKind, item: &str) -> Self {
        ImportSpec { module: module.into(), form, item: item.into() }
    }

    /// The name by which the file knows it.
    pub fn bound(&self) -> &str {
        let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|rest| rest.parse::<u8>().is_ok());
        let last = self.module.rsplit('/').find(|part| !is_version(part)).unwrap_or_default();
        identifiers(&self.item).last().or(last.split('.').next()).unwrap_or_default()
    }
}

pub struct Import {
    pub range: Range<usize>,
    pub module: Range<usize>,
    /// Each with its bytes.
    pub items: Vec<(ImportSpec, Range<usize>)>,
    /// Its names stand in a list that more can join.
    pub is_list: bool,
}

impl Import {
    pub fn indent(&self, file: &File) -> usize {
        indent_of(file.line(file.line_of(self.range.start)))
    }
}
