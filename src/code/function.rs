//! A function of a source file.

use std::ops::Range;

use super::region::Region;

/// An outermost function or a method. A nested function counts as part of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub file: String,
    /// With its class, as in `Pager.page_count`.
    pub name: String,
    pub line: u32,
    /// Whole lines, from its signature on, with the last line break.
    pub text: String,
    pub test: bool,
}

impl Function {
    pub fn lines(&self) -> Range<u32> {
        self.line..self.line.saturating_add(self.text.lines().count() as u32)
    }

    pub fn short_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// Its class, impl block or receiver. Empty at the top of a module.
    pub fn class(&self) -> &str {
        self.name.rsplit_once('.').map_or("", |(class, _)| class)
    }

    pub fn region(&self) -> Region {
        let Function { file, name, line, text, test } = self.clone();
        Region { file, line, text, test, function: Some(name) }
    }
}
