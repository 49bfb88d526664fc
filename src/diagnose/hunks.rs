//! The parts of a change, from a whole file's down to one word, each as the patch that takes it back.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::sources::{Splice, Versions};
use crate::code::{Class, File, Lexeme, edit_size};
use crate::weights::priors::SLIP_WORDS;

/// Changed lines that stand together, or in one function.
pub struct Hunk<'a> {
    pub versions: &'a Versions,
    /// In the new file, from 1. Never empty.
    pub lines: Range<u32>,
    old: Range<usize>,
    new: Range<usize>,
}

pub fn hunks(versions: &Versions) -> Vec<Hunk<'_>> {
    let Versions { old, new } = versions;
    let [before, after] = [old, new].map(|file| file.text.split_inclusive('\n').collect::<Vec<_>>());
    let bytes =
        |file: &File, lines: Range<usize>| file.start_of(lines.start as u32 + 1)..file.start_of(lines.end as u32 + 1);
    let mut found: Vec<Hunk> = Vec::new();
    for (tag, from, to) in capture_diff_slices(Algorithm::Patience, &before, &after).iter().map(|op| op.as_tag_tuple())
    {
        let lines = to.start as u32 + 1..to.end.max(to.start + 1) as u32 + 1;
        let function = |line: u32| new.function_at(line).map(|own| own.line);
        match found.last_mut() {
            _ if tag == DiffTag::Equal || new.is_test_line(lines.start) => {}
            Some(last) if function(lines.start).is_some() && function(lines.start) == function(last.lines.end - 1) => {
                (last.lines.end, last.old.end, last.new.end) = (lines.end, bytes(old, from).end, bytes(new, to).end);
            }
            _ => found.push(Hunk { versions, lines, old: bytes(old, from), new: bytes(new, to) }),
        }
    }
    found
}

impl Hunk<'_> {
    /// From the start of this one to the end of a later one: code may have moved between them.
    pub fn through(&self, last: &Self) -> Self {
        let (lines, old, new) = (self.lines.start..last.lines.end, self.old.start..last.old.end, self.new.start..last.new.end);
        Hunk { versions: self.versions, lines, old, new }
    }

    pub fn taken_back(&self) -> Splice {
        Splice::new(&self.versions.new, self.new.clone(), &self.versions.old.text[self.old.clone()])
    }

    pub fn size(&self) -> usize {
        edit_size(&self.versions.old.text[self.old.clone()], &self.versions.new.text[self.new.clone()])
    }

    /// Its smallest parts that parse, the likeliest slips first: changed signs and numbers, whatever
    /// else changed around them, then runs of words, then lines.
    pub fn slips(&self) -> Vec<Splice> {
        let Versions { old, new } = self.versions;
        let is_operator = |text: &str| {
            text.contains(['+', '-', '*', '/', '%', '<', '>', '!', '&', '|', '^'])
                || ["==", "and", "or", "not"].contains(&text)
        };
        let is_value = |word: &Lexeme, text: &str| {
            word.class == Class::Text
                || text.starts_with(|c: char| c.is_ascii_digit())
                || ["true", "false"].contains(&&*text.to_lowercase())
        };
        type Filter<'f> = &'f dyn Fn(&Lexeme, &str) -> bool;
        let filters: [Filter; 3] =
            [&|word, text| word.class == Class::Sign && is_operator(text), &is_value, &|word, _| {
                word.class != Class::Prose
            }];
        let mut found = Vec::new();
        for (index, filter) in filters.into_iter().enumerate() {
            let [before, after] = [(old, &self.old), (new, &self.new)].map(|(file, bytes)| {
                let own = file
                    .names()
                    .lexemes
                    .iter()
                    .filter(|word| bytes.contains(&word.range.start) && filter(word, file.spelling(word)));
                own.map(|word| (file.spelling(word), word.range.clone())).unzip::<_, _, Vec<_>, Vec<_>>()
            });
            // A word that has come may stand for one that has gone, even if the code was put in another order.
            let surplus = |ours: &[&str], theirs: &[&str], word: &str| {
                ours.iter().filter(|own| **own == word).count() > theirs.iter().filter(|own| **own == word).count()
            };
            let gone: Vec<&str> = before.0.iter().copied().filter(|word| index < 2 && surplus(&before.0, &after.0, word)).collect();
            let come = after.0.iter().zip(&after.1).filter(|(word, _)| surplus(&after.0, &before.0, word));
            let swaps = come.flat_map(|(_, at)| gone.iter().map(|word| Splice::new(new, at.clone(), *word)));
            found.extend(swaps.take(6));
            for (tag, from, to) in
                capture_diff_slices(Algorithm::Myers, &before.0, &after.0).iter().map(|op| op.as_tag_tuple())
            {
                if tag == DiffTag::Equal {
                    continue;
                }
                // Each word for each that it may have replaced.
                for (ours, theirs) in to.clone().flat_map(|to| from.clone().map(move |from| (to, from))) {
                    let is_alike = index < 2
                        || before.0[theirs].starts_with(char::is_alphabetic)
                            && after.0[ours].starts_with(char::is_alphabetic);
                    if is_alike && from.len() * to.len() <= if index < 2 { 6 } else { 2 } {
                        found.push(Splice::new(new, after.1[ours].clone(), before.0[theirs]));
                    }
                }
                // From the end of the word before, so that the spaces come along.
                let span = |(_, at): &(Vec<&str>, Vec<Range<usize>>), words: &Range<usize>, whole: &Range<usize>| {
                    let start = words.start.checked_sub(1).map_or(whole.start, |before| at[before].end);
                    start..if words.is_empty() { start } else { at[words.end - 1].end }
                };
                if index == 2 && from.len() + to.len() <= SLIP_WORDS {
                    found.push(Splice::new(
                        new,
                        span(&after, &to, &self.new),
                        &old.text[span(&before, &from, &self.old)],
                    ));
                }
            }
        }
        // A line that was lost is put back whatever its length, since that takes nothing away.
        let [before, after] = [(old, &self.old), (new, &self.new)]
            .map(|(file, bytes)| file.text[bytes.clone()].split_inclusive('\n').collect::<Vec<_>>());
        for (tag, from, to) in capture_diff_slices(Algorithm::Myers, &before, &after).iter().map(|op| op.as_tag_tuple())
        {
            let (start, text) = (self.new.start + after[..to.start].concat().len(), before[from].concat());
            let ours = start..start + after[to].concat().len();
            if tag != DiffTag::Equal
                && (ours.is_empty() && text.lines().count() <= 3
                    || edit_size(&text, &new.text[ours.clone()]) <= SLIP_WORDS)
            {
                found.push(Splice::new(new, ours, text));
            }
        }
        let function = new.function_at(self.lines.start).filter(|own| own.lines().end >= self.lines.end).map(|own| (new.start_of(own.line), &own.text));
        let errors = function.map(|(_, text)| new.language.syntax(text).errors);
        let mut seen = std::collections::HashSet::new();
        found.retain(|splice| {
            let (start, whole) = function.unwrap_or((0, &new.text));
            let within = splice.range.start.checked_sub(start).map(|from| from..from + splice.range.len());
            let Some(range) = within.filter(|range| whole.get(range.clone()).is_some()) else { return true };
            let text = [&whole[..range.start], &splice.text, &whole[range.end..]].concat();
            errors.is_none_or(|errors| new.language.syntax(&text).errors <= errors)
                && seen.insert(text.split_whitespace().collect::<String>())
        });
        found
    }
}
