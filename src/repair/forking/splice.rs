//! The patches that can be made of a fork and what grew from it.
//!
//! Anywhere, the token or the statement is replaced, or the line up to its first or second change. At a line's
//! start the new line or block is also inserted, and the lines that the model skipped are deleted. A new `if`
//! is also put around the old statement, given the old `if` as its `else`, or joined to the old condition.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::fork::Fork;
use crate::code::{self, Language, indent_of, line_around, shared_start};
use crate::session::Token;
use crate::session::token::{slice, text_of, words};
use crate::weights::splices::{COMBINE, INSERT_OR_DELETE, ONE_TOKEN, REJOIN, RESTRUCTURE};

/// A replacement for a range of the text, and its share of the fork's promise.
pub type Splice = (Range<usize>, Vec<Token>, f32);

/// Places in the text up to a fork, followed by what the model wrote there.
struct Ends {
    /// The first line that differs, from its first word to where its brackets are as the old one's.
    line: Range<usize>,
    /// The end of the block that it opens, if that has been written.
    block: Option<usize>,
}

impl Fork {
    /// The line on which the fork first differs from `text`.
    fn line(&self, text: &str) -> Range<usize> {
        line_around(text, self.old.start + shared_start(&text[self.old.clone()], &self.text()))
    }

    /// Whether only indentation comes before the fork on its line.
    fn starts_line(&self, text: &str) -> bool {
        let line = self.line(text);
        text.get(line.start..self.old.start).is_none_or(|before| before.trim().is_empty())
    }

    fn ends(&self, text: &str, new: &str, language: &Language) -> Option<Ends> {
        let old = self.line(text);
        let visible = new.len() - new[old.start..].trim_start().len();
        let first = Some(line_around(new, visible)).filter(|first| first.end < new.len())?;
        let opener = new[first.clone()].trim_end().ends_with(language.block_opener);
        if opener && self.starts_line(text) {
            return Some(Ends { line: visible..first.end, block: clauses_end(new, first) });
        }
        let end = if opener { first.end } else { settles(new, first.start, open_brackets(&text[old]).max(0))? };
        Some(Ends { line: visible..end, block: Some(end) })
    }

    pub fn is_complete(&self, text: &str, grown: &str, language: &Language) -> bool {
        let new = [&text[..self.old.start], &self.text(), grown].concat();
        grown.contains("```") || self.ends(text, &new, language).is_some_and(|ends| ends.block.is_some())
    }

    /// The one token replaced, which needs no decoding.
    pub fn swap(&self) -> Option<Splice> {
        (self.new.len() == 1 && !self.old.is_empty()).then(|| (self.old.clone(), self.new.clone(), ONE_TOKEN))
    }

    /// The line replaced, wholly or until it meets the old one again. At the start of a line also:
    /// the new line or block inserted, the old statement put under it or its opposite, the two conditions
    /// joined or chained, and the old lines that the model skipped deleted. The rest of the function stays as it is.
    pub fn splices(&self, text: &str, grown: &[Token], language: &Language) -> Vec<Splice> {
        let at = self.old.start;
        let line = self.line(text);
        let tokens = [&self.new, grown].concat();
        let new = [&text[..at], &text_of(&tokens)].concat();
        let Some(ends) = self.ends(text, &new, language) else { return Vec::new() };
        let up_to = |end: usize| slice(&tokens, 0..end.saturating_sub(at));
        // Where the old text has as many brackets open as the new has at `end`.
        let level = |end: usize| settles(text, line.start, open_brackets(&new[ends.line.start..end]));
        let mut splices = vec![(at..level(ends.line.end).unwrap_or(line.end), up_to(ends.line.end), 1.0)];
        if !self.old.is_empty() {
            let rejoined = rejoinings(&text[at..line.end], &text_of(&up_to(ends.line.end)));
            splices.extend(rejoined.map(|(old, new)| (at..at + old, up_to(at + new), REJOIN)));
        }
        if !self.starts_line(text) {
            return splices;
        }
        let old_line = text[line.clone()].trim_start();
        let new_line = &new[ends.line.clone()];
        let first = line.end - old_line.len();
        let indent = &text[line.start..line.end - old_line.len()];
        if let Some(end) = ends.block {
            let mut inserted = up_to(end);
            inserted.push(Token::given(format!("\n{}", text.get(line.start..at).unwrap_or_default())));
            splices.push((at..at.max(line.start), inserted, INSERT_OR_DELETE));
        }
        let idioms = language.idioms;
        let is_simple = !old_line.is_empty() && !old_line.ends_with(language.block_opener);
        match (condition(old_line, language), condition(new_line, language), level(ends.line.start)) {
            (Some(old), Some(added), _) => {
                let range = first + old.start..first + old.end;
                let old = &old_line[old];
                let added = &new_line[added];
                let unless = idioms.both(&idioms.negated(added), old);
                for joined in [idioms.both(added, old), unless, [old, idioms.or, added].concat()] {
                    splices.push((range.clone(), words(&joined), COMBINE));
                }
                if let Some(end) = ends.block.filter(|_| old_line.starts_with("if") && new_line.starts_with("if")) {
                    let otherwise =
                        if language.block_opener == ':' { format!("\n{indent}el") } else { " else ".into() };
                    splices.push((
                        at.min(first)..first,
                        [up_to(end), vec![Token::given(otherwise)]].concat(),
                        RESTRUCTURE,
                    ));
                }
            }
            (None, Some(added), Some(end)) => {
                let unless =
                    [&new_line[..added.start], &idioms.negated(&new_line[added.clone()]), &new_line[added.end..]]
                        .concat();
                if is_simple {
                    let nest = |opener| (first..end, words(&language.nest(opener, &text[first..end], indent)), COMBINE);
                    splices.extend([new_line, &unless].map(nest));
                } else if old_line == "else:" {
                    splices.push((first..line.end, words(&unless), RESTRUCTURE));
                }
            }
            _ => {}
        }
        if let (true, Some(block), Some(end)) = (is_simple, ends.block, level(ends.line.start)) {
            splices.extend((block > ends.line.end).then(|| (at..end, up_to(block), RESTRUCTURE)));
        }
        let later = std::iter::successors(Some(line), |line| {
            (line.end + 1 < text.len()).then(|| line_around(text, line.end + 1))
        });
        let written = &new[line_around(&new, ends.line.start)];
        if let Some(same) = later.skip(1).take(4).find(|later| text[later.clone()] == *written) {
            splices.push((at..same.end, up_to(ends.line.end), INSERT_OR_DELETE));
        }
        splices
    }
}

/// Where a new line has made its first change, and its second: as lengths of the old and the new.
fn rejoinings(old: &str, new: &str) -> impl Iterator<Item = (usize, usize)> + use<> {
    let [old, new] = [old, new].map(|text| code::words(text).collect::<Vec<_>>());
    let length = |words: &[&str]| words.iter().map(|word| word.len()).sum::<usize>();
    let changes = capture_diff_slices(Algorithm::Myers, &old, &new).into_iter().filter(|op| op.tag() != DiffTag::Equal);
    let ends: Vec<_> =
        changes.map(|op| (length(&old[..op.old_range().end]), length(&new[..op.new_range().end]))).collect();
    let partial = ends.len().saturating_sub(1).min(2);
    ends.into_iter().take(partial)
}

/// The condition of a line that begins an `if`, or in Python an `elif`.
fn condition(line: &str, language: &Language) -> Option<Range<usize>> {
    let (before, after) = language.idioms.conditional.split_once('$')?;
    let rest = line.strip_prefix("el").unwrap_or(line).strip_prefix(before)?;
    let start = line.len() - rest.len();
    Some(start..start + rest.strip_suffix(after)?.len())
}

fn open_brackets(text: &str) -> isize {
    let mut quote = None;
    let step = |c: char| {
        match (quote, c) {
            (None, '(' | '[' | '{') => return 1,
            (None, ')' | ']' | '}') => return -1,
            (None, '"' | '\'') => quote = Some(c),
            (Some(open), _) if c == open || c == '\n' => quote = None,
            _ => {}
        }
        0
    };
    text.chars().map(step).sum()
}

/// The end of the first whole line, from `from` on, after which at most `most` brackets are open.
fn settles(text: &str, from: usize, most: isize) -> Option<usize> {
    let mut end = from;
    let mut open = 0;
    text.get(from..)?.split_inclusive('\n').filter(|line| line.ends_with('\n')).find_map(|line| {
        (end, open) = (end + line.len(), open + open_brackets(line));
        (open <= most).then_some(end - 1)
    })
}

/// The end of the block that the line `first` opens, and of the handler that a `try` needs.
fn clauses_end(text: &str, first: Range<usize>) -> Option<usize> {
    let indent = indent_of(&text[first.clone()]);
    let end = block_end(text, first.end + 1, indent)?;
    if !text[first].trim_start().starts_with("try") {
        return Some(end);
    }
    let handler = line_around(text, text.len() - text[end..].trim_start().len());
    block_end(text, handler.end + 1, indent)
}

/// The end of the last line, from `from` on, that is indented deeper than `indent`, or of the
/// bracket that closes them. None while the text may still go on inside the block.
pub fn block_end(text: &str, from: usize, indent: usize) -> Option<usize> {
    let mut at = from;
    let mut end = from.saturating_sub(1);
    for line in text.get(from..)?.split_inclusive('\n') {
        let code = line.trim();
        // A brace on a line of its own, a directive of the preprocessor, or a comment.
        let goes_on = code.starts_with(['{', '#', '/']);
        if !code.is_empty() && !goes_on && indent_of(line) <= indent {
            let closer = line.get(indent..).and_then(|rest| rest.strip_prefix('}'));
            return match closer.map(|rest| rest.trim_start_matches(['(', ')', ';'])) {
                Some("") => None,
                Some(rest) => Some(at + line.len() - rest.len()),
                None => Some(end),
            };
        }
        if !code.is_empty() && !code.starts_with(['#', '/']) {
            end = at + line.trim_end().len();
        }
        at += line.len();
    }
    None
}
