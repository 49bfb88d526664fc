//! Other values for a constant, a table's entry or a pattern, from what the tests expected.

use std::collections::BTreeSet;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::complaint::pattern;
use super::inquiry::{Guess, Inquiry};
use super::patterns;
use super::sources::{Sources, Splice};
use crate::code::{Class, Definition, File, Lexeme, Sort, in_word, name_words};
use crate::session::{Diagnosis, Failure, Kind};
use crate::weights::diagnosis::{EACH_COST, EACH_GUESS, FIRST_GUESS};

const MOST: usize = 40;
/// Edits that cost more are left to the search.
const DEAREST: u32 = 4;
/// A table with more words than this has entries that the failure does not depend on.
const FEW_WORDS: usize = 16;

/// What the failures say.
struct Clues {
    numbers: Vec<f64>,
    texts: Vec<String>,
    /// In lower case: of the failures, and of their tests.
    words: [Vec<String>; 2],
}

pub fn guesses(inquiry: &Inquiry, sources: &Sources) -> Vec<Guess> {
    let clues = Clues::of(inquiry.failures);
    let mut edits = Vec::new();
    for (rank, (_, suspect)) in inquiry.suspects.iter().enumerate() {
        let Some(file) = sources.file(&suspect.code.file) else { continue };
        let is_read = suspect.reader().is_some();
        // A function may hold a table of its own.
        let is_data = |own: &&Definition| {
            let text = &file.text[own.range.clone()];
            let is_table = own.sort != Sort::Function
                && text.lines().count() > 3
                && text.lines().next().is_some_and(|first| first.ends_with(['{', '[']) && !first.contains('('));
            suspect.code.lines().contains(&file.line_of(own.at))
                && (is_read && own.sort == Sort::Data || is_table && own.sort != Sort::Type)
        };
        for data in file.names().definitions.iter().filter(is_data) {
            edits.extend(
                clues
                    .edits(&file, data)
                    .into_iter()
                    .map(|(cost, splice)| ((cost, rank), splice, data.name.clone(), file.clone())),
            );
        }
    }
    edits.sort_by_key(|(order, ..)| *order);
    let mut seen = std::collections::HashSet::new();
    edits
        .retain(|((cost, _), splice, ..)| *cost <= DEAREST && seen.insert((splice.range.clone(), splice.text.clone())));
    let best = edits.into_iter().take(MOST).zip(0..);
    best.filter_map(|(((cost, _), splice, name, file), index)| {
        let old = &file.text[splice.range.clone()];
        let line = file.line_of(splice.range.start);
        let text = match old {
            "" => format!("{name} at {}:{line} is missing {}", file.path, splice.text.trim_matches(|c| !in_word(c))),
            _ => format!("{name} has {old} at {}:{line}, where the tests need {}", file.path, splice.text),
        };
        let prior = FIRST_GUESS * EACH_COST.powi(cost as i32) * EACH_GUESS.powi(index / 2);
        Some(Guess {
            diagnosis: Some(Diagnosis::new(Kind::WrongData, text)),
            ..inquiry.guess(sources, &splice, prior)?
        })
    })
    .collect()
}

impl Clues {
    fn of(failures: &[Failure]) -> Self {
        let first = || failures.iter().take(3);
        let said: String = first().map(|failure| format!("{}\n{}\n", failure.message, failing_line(failure))).collect();
        let tests: String = first().filter_map(|failure| Some(&*failure.source.as_ref()?.text)).collect();
        let mut numbers: Vec<f64> = Vec::new();
        for found in
            pattern(r"\b[0-9]+(?:\.[0-9]+)?\b").find_iter(&pattern(r"\S+\.[a-z]+:[0-9:]+").replace_all(&said, ""))
        {
            numbers.extend(found.as_str().parse().ok().filter(|number| numbers.len() < 8 && !numbers.contains(number)));
        }
        let quotes = pattern(r#"'([^'\n]*)'|"([^"\n]*)"|<([^<>\n]*)>"#);
        let quoted = quotes.captures_iter(&said).map(|found| found.extract::<1>().1[0].replace(['[', ']'], ""));
        // A long text is abbreviated in the message, and whole in the diff under it.
        let differing = said.lines().filter_map(|line| line.trim_start().strip_prefix(['-', '+'])?.strip_prefix(' '));
        let texts = quoted.take(8).chain(differing.take(4).map(String::from)).collect();
        let ids: String = first().map(|failure| format!("{} ", failure.id)).collect();
        Clues { numbers, texts, words: [name_words(&(said + &ids)), name_words(&tests)] }
    }

    /// Each with a cost: the lower, the more the failure speaks for it.
    fn edits(&self, file: &File, data: &Definition) -> Vec<(u32, Splice)> {
        let value = data.at + data.name.len()..data.range.end;
        let words: Vec<&Lexeme> = file
            .names()
            .lexemes
            .iter()
            .filter(|word| value.contains(&word.range.start) && word.class != Class::Prose)
            .take(3_000)
            .collect();
        let start = words.iter().position(|word| file.spelling(word) == "=").map_or(0, |sign| sign + 1);
        let mut found = self.further_entries(file, &words[start..]);
        for (index, word) in words.iter().enumerate().skip(start) {
            let old = file.spelling(word);
            let number = file.line_of(word.range.start);
            // In a table, the entry is likelier whose key the failure names.
            let before = words[start..index]
                .iter()
                .rev()
                .take_while(|key| file.line_of(key.range.start) == number)
                .filter(|key| key.class != Class::Sign);
            let is_row = file.line_of(data.at) != number;
            let keys: Vec<String> = before
                .take(if is_row { 6 } else { 1 })
                .flat_map(|key| name_words(file.spelling(key)))
                .filter(|key| key.len() > 1)
                .collect();
            let is_common =
                |key: &String| words.iter().filter(|own| file.spelling(own).to_lowercase().contains(key)).count() > 6;
            let named = self.words.iter().position(|said| keys.iter().any(|key| said.contains(key) && !is_common(key)));
            let apart = if words.len() < FEW_WORDS { 0 } else { named.unwrap_or(2) as u32 };
            let is_pattern = file.line(number).contains("ompile(") || data.name.to_lowercase().contains("regex");
            let others = match (word.class, old.replace('_', "").parse::<f64>()) {
                (Class::Sign, Ok(number)) if number.is_finite() => other_numbers(old, number, &self.numbers),
                (Class::Text, _) => other_texts(old, &self.texts, is_pattern),
                (Class::Sign, _) if file.text[..word.range.start].ends_with('/') => other_texts(old, &self.texts, true),
                (Class::Sign, _)
                    if let Some(at) = ["true", "false", "True", "False"].iter().position(|own| *own == old) =>
                {
                    vec![(3, ["false", "true", "False", "True"][at].into())]
                }
                (Class::Name, _) if !file.text[word.range.end..].starts_with([':', '.', '(']) => {
                    other_names(file, old, &keys, &words[start..])
                }
                (Class::Name, _) if is_row && !keys.is_empty() => self.fellows(file, old, &words[start..]),
                _ => Vec::new(),
            };
            found.extend(self.swapped(file, word, &words[index + 1..]).map(|splice| (1, splice)));
            let fresh = others.into_iter().filter(|(_, new)| new != old);
            found.extend(fresh.map(|(cost, new)| (cost + apart, Splice::new(file, word.range.clone(), new))));
        }
        found
    }

    /// A list of strings with one more, which the failure quotes.
    fn further_entries(&self, file: &File, list: &[&Lexeme]) -> Vec<(u32, Splice)> {
        let entries = Vec::from_iter(list.iter().filter(|word| word.class == Class::Text));
        let [.., before, last] = entries[..] else { return Vec::new() };
        let between = &file.text[before.range.end..last.range.start];
        let is_list = is_comma(between);
        let is_lacking = |text: &&String| {
            is_list
                && !text.is_empty()
                && text.chars().all(in_word)
                && entries.iter().all(|own| file.spelling(own) != *text)
        };
        let added = |text: &String| (2, Splice::insert(file, last.range.end, [between, text].concat()));
        self.texts.iter().filter(is_lacking).map(added).collect()
    }

    fn says(&self, text: &str) -> bool {
        let own = name_words(text);
        !own.is_empty() && own.iter().all(|word| self.words[0].contains(word))
    }

    /// The other keys of a table, where the failure names both.
    fn fellows(&self, file: &File, old: &str, table: &[&Lexeme]) -> Vec<(u32, String)> {
        let keys =
            table.iter().filter(|word| word.class == Class::Name && file.text[word.range.end..].starts_with(':'));
        let names: BTreeSet<&str> = keys.map(|word| file.spelling(word)).collect();
        names.into_iter().filter(|name| self.says(old) && self.says(name)).map(|name| (2, name.into())).collect()
    }

    /// A string and the next one in the other order, where the failure names both.
    fn swapped(&self, file: &File, first: &Lexeme, rest: &[&Lexeme]) -> Option<Splice> {
        let second = rest.iter().find(|word| word.class != Class::Sign)?;
        let between = &file.text[first.range.end..second.range.start];
        let is_named = |word: &Lexeme| word.class == Class::Text && self.says(file.spelling(word));
        let is_pair = is_named(first) && is_named(second) && is_comma(between);
        let text = [file.spelling(second), between, file.spelling(first)].concat();
        is_pair.then(|| Splice::new(file, first.range.start..second.range.end, text))
    }
}

/// Of the text between the contents of two strings.
fn is_comma(between: &str) -> bool {
    between.trim_matches(['"', '\'']).trim() == ","
}

/// A name that stands twice in a table may have been copied from the entry above. What was meant is
/// one like it, that fits the entry's key or that nothing uses.
fn other_names(file: &File, old: &str, keys: &[String], table: &[&Lexeme]) -> Vec<(u32, String)> {
    let times = |name: &str| table.iter().filter(|word| file.spelling(word) == name).count();
    let fits = |name: &str| {
        name_words(name)
            .iter()
            .any(|word| !name_words(old).contains(word) && keys.iter().any(|key| key.trim_end_matches('s') == word))
    };
    let sort = file.definitions().find(|own| own.name == old).map(|own| own.sort);
    let is_settled =
        name_words(old).last().is_some_and(|word| keys.iter().any(|key| key.trim_end_matches('s') == word));
    let cost = |own: &Definition| {
        let is_like = name_words(&own.name).iter().any(|word| name_words(old).contains(word));
        match () {
            () if fits(&own.name) => Some(if is_settled { 3 } else { 0 }),
            () if is_like && times(&own.name) == 0 && times(old) == 2 => {
                Some(1 + u32::from(file.uses(&own.name).count() > 1))
            }
            () => (is_like && table.len() < FEW_WORDS).then_some(3),
        }
    };
    file.definitions()
        .filter(|own| Some(own.sort) == sort)
        .filter_map(|own| Some((cost(own)?, own.name.clone())))
        .collect()
}

fn failing_line(failure: &Failure) -> &str {
    let line = failure.source.as_ref().zip(failure.failing_line());
    line.and_then(|(source, line)| source.text.lines().nth((line - source.line) as usize)).unwrap_or_default()
}

fn other_numbers(spelt: &str, old: f64, said: &[f64]) -> Vec<(u32, String)> {
    let mut found = vec![(3, old * 10.0), (3, old / 10.0), (3, old + 1.0), (3, old - 1.0)];
    // Runners disagree on which side is the expected one.
    for (&got, &wanted) in
        said.iter().flat_map(|got| said.iter().map(move |wanted| (got, wanted))).take(24).filter(|(a, b)| a != b)
    {
        let is_multiple = old > 1.0 && got > 0.0 && (got / old).fract() == 0.0;
        found.extend((got == old).then_some((0, wanted)));
        found.extend([
            (if is_multiple { 1 } else { 3 }, old * wanted / got),
            (2, old * got / wanted),
            (4, old + wanted - got),
        ]);
    }
    let is_whole = !spelt.contains('.');
    let spell = |(cost, new): (u32, f64)| {
        let text = if is_whole { format!("{new}") } else { format!("{:?}", (new * 1e9).round() / 1e9) };
        (new.is_finite() && new >= 0.0 && (!is_whole || new.fract() == 0.0) && text.len() <= spelt.len() + 3)
            .then_some((cost, text))
    };
    found.into_iter().filter_map(spell).collect()
}

fn other_texts(old: &str, said: &[String], is_pattern: bool) -> Vec<(u32, String)> {
    let mut found = Vec::new();
    for (got, wanted) in
        said.iter().flat_map(|got| said.iter().map(move |wanted| (got, wanted))).filter(|(a, b)| a != b)
    {
        for (at, _) in got.match_indices(old).filter(|_| !old.is_empty()) {
            let new = wanted.strip_prefix(&got[..at]).and_then(|rest| rest.strip_suffix(&got[at + old.len()..]));
            found.extend(
                new.filter(|new| !new.contains(['"', '\'', '\\'])).map(|new| (u32::from(old.len() < 2), new.into())),
            );
        }
    }
    // The capitals of a short code, such as an escape.
    let other_case = [old.to_uppercase(), old.to_lowercase()].into_iter().filter(|_| old.len() <= 4);
    let is_said = |new: &String| said.iter().any(|text| text.contains(&new.replace("\\\\", "\\")));
    found.extend(other_case.filter(is_said).map(|new| (2, new)));
    // A format differs from its results, but has the same punctuation.
    if let [got, wanted, ..] = said {
        let [got, wanted] = [got, wanted].map(|text| text.chars().collect::<Vec<_>>());
        let ops = capture_diff_slices(Algorithm::Myers, &got, &wanted);
        let differing = ops.iter().map(|op| op.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal);
        let signs = differing.map(|(_, from, to)| [&got[from], &wanted[to]].map(String::from_iter));
        for [ours, theirs] in signs.take(2).filter(|both| {
            both.iter()
                .all(|sign| sign.len() < 3 && !sign.contains(|c: char| c.is_alphanumeric() || "\"'\\".contains(c)))
        }) {
            for (from, to) in
                [(&ours, &theirs), (&theirs, &ours)].into_iter().filter(|_| old.len() < 24 && old.contains(['%', '{']))
            {
                let places = old
                    .match_indices(from.as_str())
                    .filter(|(at, _)| !from.is_empty() || *at > 0 && old[*at..].starts_with(['%', '{']));
                found.extend(places.map(|(at, _)| {
                    (2 - u32::from(from.is_empty()), [&old[..at], to, &old[at + from.len()..]].concat())
                }));
            }
        }
    }
    if is_pattern || patterns::is_pattern(old) {
        found.extend(patterns::edits(old, said));
    }
    found
}
