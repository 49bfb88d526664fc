//! The lines that a rewrite is confined to, when the fault's line is known or the function is too
//! long to write anew.

use std::ops::Range;

use crate::code::{Language, line_around};

/// How many lines a hunk may have, and may grow by.
const GROWTH: usize = 4;

/// Known by the text around it, which its rewrites keep.
#[derive(Clone)]
pub struct Hunk {
    pub head: String,
    pub tail: String,
}

impl Hunk {
    pub fn at_line(text: &str, index: usize) -> Self {
        let start: usize = text.split_inclusive('\n').take(index).map(str::len).sum();
        let end = (line_around(text, start).end + 1).min(text.len());
        Hunk { head: text[..start].into(), tail: text[end..].into() }
    }

    /// The innermost statement that has a line, or that line alone if the statement is long.
    pub fn at_statement(language: &Language, text: &str, index: usize) -> Self {
        let line = Hunk::at_line(text, index);
        let statement = language.parts(text).statements.into_iter().rfind(|lines| lines.contains(&line.head.len()));
        let short = statement.filter(|lines| text[lines.clone()].lines().count() <= GROWTH);
        short.map_or(line, |lines| Hunk { head: text[..lines.start].into(), tail: text[lines.end..].into() })
    }

    /// Its place in a version of the function, if that has the same text around it.
    pub fn within(&self, text: &str) -> Option<Range<usize>> {
        let own = text.strip_prefix(&self.head)?.strip_suffix(&self.tail)?;
        Some(self.head.len()..self.head.len() + own.len())
    }

    /// Where the new hunk ends in `text`, the head and what the model has written after it: before
    /// the old text goes on, or else after one line. None while that may still come.
    pub fn end(&self, text: &str) -> Option<usize> {
        let next = self.tail.lines().find(|line| !line.trim().is_empty());
        let mut at = self.head.len();
        let first = line_around(text, self.head.len()).end;
        for (count, line) in text.get(at..)?.split_inclusive('\n').enumerate() {
            if line.starts_with("```") && next.is_none()
                || line.strip_suffix('\n').is_some_and(|line| Some(line) == next)
            {
                return Some(text[..at].trim_end().len());
            }
            if line.starts_with("```") || count > 2 * GROWTH {
                return Some(first);
            }
            at += line.len();
        }
        None
    }
}
