//! Whole lines of one file: a function, or code that lies in none.

use std::ops::Range;

use super::language::Language;

#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub file: String,
    pub line: u32,
    /// With the last line break.
    pub text: String,
    /// It belongs to the tests.
    pub test: bool,
    /// If the lines are one function, its name with its class, as in `Pager.page_count`.
    pub function: Option<String>,
}

impl Region {
    pub fn lines(&self) -> Range<u32> {
        self.line..self.line.saturating_add(self.text.lines().count() as u32)
    }

    pub fn overlaps(&self, other: &Region) -> bool {
        self.file == other.file && (self.lines().contains(&other.line) || other.lines().contains(&self.line))
    }

    /// What JSON and prompts call it.
    pub fn label(&self) -> &str {
        self.function.as_deref().unwrap_or("<module>")
    }

    /// The same without its class.
    pub fn short_label(&self) -> &str {
        self.label().rsplit('.').next().unwrap_or_default()
    }

    /// What the screen calls it. Only Python's programmers know top-level code as `<module>`.
    pub fn title(&self) -> &str {
        if self.function.is_some() || self.file.ends_with(".py") { self.label() } else { "<top level>" }
    }

    /// The same without its class.
    pub fn short_title(&self) -> &str {
        self.title().rsplit('.').next().unwrap_or_default()
    }

    /// A method's class, impl block or receiver, and else empty.
    pub fn class(&self) -> &str {
        self.function.as_ref().and_then(|name| name.rsplit_once('.')).map_or("", |(class, _)| class)
    }

    pub fn language(&self) -> Option<&'static Language> {
        Language::of(&self.file)
    }
}
