//! Knows a secret by its value, whole or cut.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;

use super::names::{is_plain_variable, is_secret_variable, says_nothing, unquoted};
use super::shapes;
use crate::code::in_word;

/// A shorter text is looked for only with its quotes, or it would be found in every other word.
const TELLING_LENGTH: usize = 6;
/// A secret may be cut anywhere, so any so many of its letters in a row are looked for.
const PIECE: usize = 8;
/// A part of a secret that is this long is no chance likeness, even if it has only letters.
const LONG_PART: usize = 14;
/// Letters of one secret that are looked for. The rest of a longer one, such as a key, has a shape too.
const LONGEST: usize = 4096;

#[derive(Default)]
pub struct Known {
    whole: BTreeSet<String>,
    pieces: BTreeSet<String>,
    /// Of both, built when it is needed.
    finder: OnceLock<Option<AhoCorasick>>,
    /// Those of the environment that need not be secrets. They are hidden where they stand with their names.
    variables: HashMap<String, String>,
}

impl Known {
    pub fn add(&mut self, secret: &str) {
        // Of a URL or a header, the rest is needed to understand the failure.
        let inner = shapes::in_addresses(secret);
        let parts =
            if inner.is_empty() { vec![secret] } else { inner.into_iter().map(|range| &secret[range]).collect() };
        for line in parts.into_iter().flat_map(str::lines).map(str::trim).filter(|line| !says_nothing(line)) {
            if line.len() < TELLING_LENGTH {
                self.add_whole(&format!("'{line}'"));
                self.add_whole(&format!("\"{line}\""));
            } else if self.add_whole(line) {
                let letters: Vec<char> = line.chars().take(LONGEST).collect();
                self.pieces.extend(letters.windows(PIECE).map(String::from_iter));
            }
        }
    }

    fn add_whole(&mut self, text: &str) -> bool {
        let is_new = self.whole.insert(text.into());
        if is_new {
            self.finder = OnceLock::new();
        }
        is_new
    }

    pub fn add_printed(&mut self, name: &str, printed: &str) {
        if printed.contains(['"', '\'']) {
            let text = unquoted(printed);
            self.add(text);
            // A message has it without the escapes of a literal.
            let unescape = |part: &str| part.replace("\\n", "\n").replace('\\', "");
            self.add(&Vec::from_iter(text.split("\\\\").map(unescape)).join("\\"));
        } else if printed.bytes().all(|byte| byte.is_ascii_digit()) {
            let forms = match printed.len() {
                ..4 => vec![format!("{name}={printed}"), format!("{name}: {printed}")],
                _ => vec![printed.into()],
            };
            forms.iter().for_each(|form| _ = self.add_whole(form));
        }
    }

    pub fn add_variable(&mut self, name: &str, value: &str) {
        if is_plain_variable(name) || value.len() < TELLING_LENGTH {
            return;
        }
        self.variables.insert(name.into(), value.into());
        let is_random = |run: &str| {
            run.len() >= 12 && run.matches(char::is_numeric).count() >= 2 && run.contains(char::is_alphabetic)
        };
        let is_place = value.starts_with('/') && value[1..].contains('/') && !value.contains(['+', '=']);
        let is_opaque = !value.contains([' ', ':']) && value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random);
        if !is_place && (is_secret_variable(name) || is_opaque) {
            self.add(value);
        }
        shapes::find(value, &|_| false).into_iter().for_each(|range| self.add(&value[range]));
    }

    /// It was kept out of the repository, so all of it counts: any line that is no assignment too.
    pub fn add_dotenv(&mut self, text: &str) {
        for line in text.lines().map(|line| line.trim().trim_start_matches(['#', ' ']).trim_start_matches("export ")) {
            let is_name = |name: &str| name.trim().chars().all(in_word);
            let (name, rest) =
                line.split_once('=').filter(|(name, rest)| is_name(name) && rest.len() > 1).unwrap_or(("", line));
            let rest = rest.trim();
            let value = match rest.chars().next() {
                Some(quote @ ('"' | '\'')) => rest[1..].split(quote).next(),
                _ => rest.split(" #").next(),
            };
            let value = value.unwrap_or_default().trim();
            let is_telling = match name {
                "" => value.len() >= LONG_PART,
                name => value.len() >= TELLING_LENGTH || is_secret_variable(name),
            };
            if is_telling && !is_plain_variable(name.trim()) {
                self.add(value);
            }
        }
    }

    /// Whether a value, which may be cut short, is that of a variable of this name.
    pub fn is_variable(&self, name: &str, printed: &str) -> bool {
        let start = unquoted(printed).split(['…', '.', '\\']).next().unwrap_or_default();
        self.variables.get(name).is_some_and(|value| !printed.is_empty() && value.starts_with(start))
    }

    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let finder = self.finder.get_or_init(|| AhoCorasick::new(self.whole.iter().chain(&self.pieces)).ok());
        let matches = finder.iter().flat_map(|finder| finder.find_overlapping_iter(text)).map(|found| found.range());
        let mut found = merged(matches.collect());
        found.retain(|range| self.is_telling(text, range));
        found.extend(shapes::find(text, &|(name, value)| self.is_variable(name, value)));
        // Lines keep their numbers.
        let lines = |range: Range<usize>| {
            let mut start = range.start;
            text[range].split_inclusive('\n').map(move |line| {
                start += line.len();
                start - line.len()..start - line.len() + line.trim_end().len()
            })
        };
        merged(found).into_iter().flat_map(lines).filter(|range| !range.is_empty()).collect()
    }

    /// A secret may be an ordinary word, or have one in it. That word in a name or a path is not the secret.
    fn is_telling(&self, text: &str, range: &Range<usize>) -> bool {
        let before = &text[..range.start];
        let found = &text[range.clone()];
        let after = &text[range.end..];
        let is_cut = ["…", "...", " [… "].iter().any(|mark| after.starts_with(mark))
            || ["…", "...", " …] "].iter().any(|mark| before.ends_with(mark));
        let has_digits =
            found.contains(char::is_numeric) && (found.len() >= PIECE || found.contains(char::is_alphabetic));
        let is_in_a_name = before.ends_with(|c| in_word(c) || c == '/')
            || after.starts_with(|c| in_word(c) || c == '/')
            || after.strip_prefix('.').is_some_and(|rest| rest.starts_with(in_word));
        let is_plain = found.chars().all(|c| c.is_lowercase() || c.is_numeric());
        let is_whole = self.whole.iter().any(|whole| found.contains(whole));
        is_cut || has_digits || found.len() >= LONG_PART || is_whole && !(is_plain && is_in_a_name)
    }
}

fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        last.end = if touches { last.end.max(next.end) } else { last.end };
        touches
    });
    ranges
}
