//! Constants, tables and patterns as suspects: those that the failing run reads.

use super::evidence::Evidence;
use crate::code::{Definition, File, Function, Region, Sort, identifiers};
use crate::session::{Reason, Suspect};
use crate::weights::data::{IN_THE_MESSAGE, READ, READ_BY_THE_TEST};

/// Functions whose reading counts, and pieces of data that are kept.
pub const MOST_READERS: usize = 24;
const MOST: usize = 6;
const MOST_MAKERS: usize = 3;

impl Evidence<'_> {
    /// `suspects` are ranked, and `files` are all in which data may be defined.
    pub fn data(&self, suspects: &[Suspect], files: &[&File]) -> Vec<Suspect> {
        // A line that is read, who reads it, and how suspect that is.
        let mut read: Vec<(String, String, f32)> = Vec::new();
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

    fn read_in(&self, read: &[(String, String, f32)], files: &[&File]) -> Vec<(Suspect, String)> {
        let suspect = |file: &File, own: &Definition| {
            let readers = read
                .iter()
                .filter(|(line, ..)| line.contains(&own.name) && identifiers(line).any(|word| word == own.name));
            // A test's parameters are read where the test is made, and show only in its name.
            let value = file.text[own.range.clone()].split(['"', '\'']).nth(1).filter(|value| value.len() > 2);
            let is_parameter = value.is_some_and(|value| {
                self.failures.iter().take(3).any(|failure| {
                    failure.id.split_once('[').is_some_and(|(_, own)| own.split(['-', ']']).any(|part| part == value))
                })
            });
            let as_parameter = (String::new(), "the test".to_owned(), READ);
            let (_, function, score) =
                readers.chain(is_parameter.then_some(&as_parameter)).max_by(|a, b| a.2.total_cmp(&b.2))?;
            let lines = file.lines_around(&own.range);
            let (line, text) = (file.line_of(lines.start), file.text[lines].to_owned());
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
        let of = |&file: &&File| {
            file.definitions()
                .filter(|own| own.sort == Sort::Data)
                .filter_map(|own| suspect(file, own))
                .collect::<Vec<_>>()
        };
        files.iter().filter(|file| !file.is_test() && !file.script).flat_map(of).collect()
    }
}

/// The functions that computed data at import, best first.
fn makers(read: &[(String, String, f32)], files: &[&File]) -> Vec<Suspect> {
    let mut found: Vec<Suspect> = Vec::new();
    for file in files.iter().filter(|file| !file.is_test()) {
        for data in file.definitions().filter(|own| own.sort == Sort::Data) {
            let readers = read.iter().filter(|(line, ..)| identifiers(line).any(|word| word == data.name));
            let Some(score) = readers.map(|(.., score)| *score).reduce(f32::max) else { continue };
            let is_called =
                |function: &&Function| file.text[data.range.clone()].contains(&format!("{}(", function.name));
            let called = files.iter().flat_map(|file| file.functions()).filter(is_called).filter(|own| !own.test);
            found.extend(called.map(|function| Suspect::new(function.region(), score, Some(Reason::RanEarlier))));
        }
    }
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    found.dedup_by(|a, b| a.code == b.code);
    let described = |maker: Suspect| {
        let file = files.iter().find(|file| file.path == maker.code.file);
        maker.described(file.copied())
    };
    found.into_iter().map(described).collect()
}
