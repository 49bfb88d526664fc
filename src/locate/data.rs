//! Constants, tables and patterns as suspects: those that the failing run reads.

use std::collections::HashMap;

use super::evidence::Ranker;
use crate::code::{Definition, File, Function, Region, Sort, identifiers};
use crate::session::{Reason, Suspect};
use crate::weights::data::{IN_THE_MESSAGE, READ, READ_BY_THE_TEST};

/// Functions whose reading counts, and pieces of data that are kept.
pub const MOST_READERS: usize = 24;
const MOST: usize = 6;
const MOST_MAKERS: usize = 3;
const MOST_LOOKED_INTO: usize = 100;
/// Bytes of one piece of data.
const LONGEST: usize = 50_000;

/// A line that is read, who reads it, and how suspect that is.
type Read = (String, String, f32);

impl Ranker<'_> {
    /// `suspects` are ranked, and `files` are all in which data may be defined.
    pub fn data(&self, suspects: &[Suspect], files: &[&File]) -> Vec<Suspect> {
        let mut read: Vec<Read> = Vec::new();
        for Suspect { code, heat, score, .. } in suspects.iter().take(MOST_READERS) {
            let hot = |(index, line): (usize, &str)| {
                (line.into(), code.label().into(), READ * score * heat.get(index).unwrap_or(&1.0))
            };
            read.extend(code.text.lines().enumerate().map(hot).filter(|(.., score)| *score > 0.0));
        }
        let tests = self.failures.iter().take(3).filter_map(|failure| failure.source.as_ref());
        read.extend(tests.map(|test| (test.text.clone(), "the test".into(), READ_BY_THE_TEST)));
        let direct = self.read_in(&read, files);
        // A table may be made of constants.
        read.extend(
            direct.iter().map(|(data, name)| (data.code.text.replacen(name, "", 1), name.clone(), READ * data.score)),
        );
        let mut found: Vec<Suspect> = self.read_in(&read, files).into_iter().map(|(data, _)| data).collect();
        found.retain(|data| !suspects.iter().any(|known| known.code.overlaps(&data.code)));
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        found.truncate(MOST);
        let is_new = |maker: &Suspect| !suspects.iter().any(|known| known.code.overlaps(&maker.code));
        found.extend(makers(&read, files).into_iter().filter(is_new).take(MOST_MAKERS));
        found
    }

    fn read_in(&self, read: &[Read], files: &[&File]) -> Vec<(Suspect, String)> {
        let readers = readers(read);
        let as_parameter = (String::new(), "the test".to_owned(), READ);
        let reader = |file: &File, own: &Definition| {
            // A test's parameters are read where the test is made, and show only in its name.
            let value = file.text[own.range.clone()].split(['"', '\'']).nth(1).filter(|value| value.len() > 2);
            let is_parameter = value.is_some_and(|value| {
                self.failures.iter().take(3).any(|failure| {
                    failure.id.split_once('[').is_some_and(|(_, own)| own.split(['-', ']']).any(|part| part == value))
                })
            });
            let all = readers.get(&*own.name).copied().into_iter().chain(is_parameter.then_some(&as_parameter));
            all.max_by(|a, b| a.2.total_cmp(&b.2))
        };
        let suspect = |(file, own, (_, function, score)): (&File, &Definition, &Read)| {
            let lines = file.lines_around(&own.range);
            let line = file.line_of(lines.start);
            let text = file.text[lines].to_owned();
            let literals = file.language.syntax(&text).literals;
            let is_said = |literal: &String| {
                literal.len() > 1
                    && self.failures.iter().take(3).any(|failure| {
                        failure.message.split(|c: char| !c.is_alphanumeric()).any(|word| word == literal)
                    })
            };
            let score = score * if literals.iter().any(is_said) { IN_THE_MESSAGE } else { 1.0 };
            let is_table =
                text.lines().count() > 2 && text.lines().next().is_some_and(|first| first.ends_with(['{', '[']));
            let code = Region { file: file.path.clone(), line, text, test: false, function: None };
            let reason = Reason::ReadBy { function: function.clone() };
            ((is_table || !literals.is_empty()) && !file.is_test_line(line))
                .then(|| (Suspect::new(code, score, Some(reason)), own.name.clone()))
        };
        let files = files.iter().filter(|file| !file.is_test() && !file.script);
        best_read(files.copied(), reader).into_iter().filter_map(suspect).collect()
    }
}

/// The best reader of each name.
fn readers(read: &[Read]) -> HashMap<&str, &Read> {
    let mut best = HashMap::<&str, &Read>::new();
    for (name, reader) in read.iter().flat_map(|reader| identifiers(&reader.0).map(move |name| (name, reader))) {
        let known = best.entry(name).or_insert(reader);
        *known = if reader.2 >= known.2 { reader } else { known };
    }
    best
}

/// Only so much is looked into: where macros keep a file from parsing, each of its variables seems to be data.
fn best_read<'a, 'r>(
    files: impl Iterator<Item = &'a File>,
    reader: impl Fn(&File, &Definition) -> Option<&'r Read>,
) -> Vec<(&'a File, &'a Definition, &'r Read)> {
    let is_data = |own: &&Definition| own.sort == Sort::Data && own.range.len() <= LONGEST;
    let data = files.flat_map(|file| file.definitions().filter(is_data).map(move |own| (file, own)));
    let mut found = Vec::from_iter(data.filter_map(|(file, own)| Some((file, own, reader(file, own)?))));
    found.sort_by(|a, b| b.2.2.total_cmp(&a.2.2));
    found.truncate(MOST_LOOKED_INTO);
    found
}

/// The functions that computed data at import, best first.
fn makers(read: &[Read], files: &[&File]) -> Vec<Suspect> {
    let mut found = Vec::new();
    let readers = readers(read);
    let sources = files.iter().copied().filter(|file| !file.is_test());
    for (file, data, (.., score)) in best_read(sources, |_, data| readers.get(&*data.name).copied()) {
        let is_called = |function: &&Function| file.text[data.range.clone()].contains(&format!("{}(", function.name));
        let called = files.iter().flat_map(|file| file.functions()).filter(is_called).filter(|own| !own.test);
        found.extend(called.map(|function| Suspect::new(function.region(), *score, Some(Reason::RanEarlier))));
    }
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    found.dedup_by(|a, b| a.code == b.code);
    let described = |maker: Suspect| {
        let file = files.iter().find(|file| file.path == maker.code.file);
        maker.described(file.copied())
    };
    found.into_iter().map(described).collect()
}
