//! Small operations on text that know no language.

use std::ops::Range;

pub fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Runs of letters, runs of spaces, and single other characters. Together they are the text.
pub fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let continues = |c: char| in_word(first) && in_word(c) || matches!(first, ' ' | '\t') && c == first;
        let end = text.char_indices().skip(1).find(|&(_, c)| !continues(c)).map_or(text.len(), |(at, _)| at);
        let (word, rest) = text.split_at(end);
        text = rest;
        Some(word)
    })
}

pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !in_word(c)).filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
}

/// The lower-case words of names in any style: `pageCount` and `page_count` give the same.
pub fn name_words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in text.chars() {
        spaced.extend((after_lower && c.is_uppercase()).then_some(' '));
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
        after_lower = c.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Words removed plus words added, not counting white space.
pub fn edit_size(old: &str, new: &str) -> usize {
    let visible = |text| words(text).filter(|word| !word.trim().is_empty()).collect::<Vec<_>>();
    let changes = similar::capture_diff_slices(similar::Algorithm::Myers, &visible(old), &visible(new));
    changes
        .iter()
        .filter(|op| op.tag() != similar::DiffTag::Equal)
        .map(|op| op.old_range().len() + op.new_range().len())
        .sum()
}

/// How many bytes two texts have in common at their start. That may end inside a character.
pub fn shared_start(a: &str, b: &str) -> usize {
    a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}

/// The bytes of each text that are left without what both begin and end with.
pub fn differing(old: &str, new: &str) -> (Range<usize>, Range<usize>) {
    let start = old.floor_char_boundary(shared_start(old, new));
    let shared = old[start..].chars().rev().zip(new[start..].chars().rev()).take_while(|(old, new)| old == new);
    let tail: usize = shared.map(|(letter, _)| letter.len_utf8()).sum();
    (start..old.len() - tail, start..new.len() - tail)
}

pub fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// The line that holds the byte `at`, without its line break.
pub fn line_around(text: &str, at: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(at.min(text.len()));
    let start = before.iter().rposition(|&byte| byte == b'\n').map_or(0, |found| found + 1);
    start..before.len() + after.iter().position(|&byte| byte == b'\n').unwrap_or(after.len())
}

/// At most about `limit` bytes: the start and the end, with a mark between them.
pub fn cut_middle(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.into();
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    format!("{} [… {} bytes cut …] {}", &text[..head], tail - head, &text[tail..])
}

/// Whether two outputs differ at most in their times and addresses.
pub fn says_the_same(a: &str, b: &str) -> bool {
    a.chars().filter(|c| !c.is_ascii_hexdigit()).eq(b.chars().filter(|c| !c.is_ascii_hexdigit()))
}

/// The byte at which a line starts, or the end of the text for the line after the last.
pub fn line_start(text: &str, line: u32) -> Option<usize> {
    let mut starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.nth(line.checked_sub(1)? as usize)
}
