//! Many patches as one program, in which a number chooses among them as it runs. Mutation testing calls it a schema.

mod exchange;
pub(super) mod switch;
#[cfg(test)]
mod tests;

use super::patch::WholeFile;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter::Peekable;
use std::ops::Range;

use self::exchange::Exchange;
pub use self::switch::SWITCH;
use self::switch::Switch;
use super::text::line_start;
use super::{Change, Edit, Patch, Region};

/// A patch that can be a part of a schema.
pub struct Variant(Vec<Exchange>);

impl Variant {
    pub fn of(patch: &Patch) -> Option<Variant> {
        let exchange = |change: &Change| Exchange::of(change.edit()?);
        patch.changes.iter().map(exchange).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()).map(Variant)
    }

    /// The bytes that it adds to a schema.
    pub fn size(&self) -> usize {
        self.0.iter().map(Exchange::size).sum()
    }

    pub fn functions(&self) -> impl Iterator<Item = &Region> {
        self.0.iter().map(|exchange| &exchange.function)
    }
}

impl Region {
    /// Whether changes to it may be variants.
    pub fn is_switchable(&self) -> bool {
        self.function.is_some() && self.language().and_then(|language| language.switch).is_some()
    }
}

/// Where a line of a schema comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    /// In the file as it is, or for a variant's own line, as that has it.
    pub number: u32,
    pub variant: Option<usize>,
}

/// With the switch at 0, it does what the code does now.
#[derive(Default)]
pub struct Schema {
    pub patch: Patch,
    /// Each function, with the number that has it end the program.
    pub tripwires: Vec<(Region, usize)>,
    lines: BTreeMap<String, Vec<Line>>,
}

type Numbered<'a> = (usize, &'a Exchange);

impl Schema {
    /// The variants' numbers are from 1. None if functions overlap, or are not in the files that `read` gives.
    pub fn new(variants: &[(usize, &Variant)], read: &dyn Fn(&str) -> Option<String>) -> Option<Schema> {
        let mut files = BTreeMap::<&str, BTreeMap<u32, Vec<Numbered>>>::new();
        for &(number, Variant(exchanges)) in variants {
            for exchange in exchanges {
                let Region { file, line, .. } = &exchange.function;
                files.entry(file).or_default().entry(*line).or_default().push((number, exchange));
            }
        }
        let last = variants.iter().map(|(number, _)| *number).max()?;
        let mut schema = Schema::default();
        let numbers = last + 1 + files.values().map(BTreeMap::len).sum::<usize>();
        for (path, functions) in files {
            let old = read(path)?;
            let switch = super::Language::of(path)?.switch?;
            let mut writer =
                Writer { old: &old, switch, numbers, done: 0, line: 1, new: String::new(), lines: Vec::new() };
            writer.add(switch.prelude, 1, None);
            for exchanges in functions.into_values() {
                let tripwire = last + 1 + schema.tripwires.len();
                schema.tripwires.push((exchanges.first()?.1.function.clone(), tripwire));
                writer.function(exchanges, tripwire)?;
            }
            writer.copy(old.len());
            let Writer { new, lines, .. } = writer;
            let support = (switch.companion)(path, &old)
                .map(|(path, text)| WholeFile { path, text, executable: false })
                .filter(|file| !schema.patch.paths().contains(&&*file.path));
            let region = Region { file: path.into(), line: 1, text: old, test: false, function: None };
            schema.patch.changes.push(Change::Edit(Edit { region, text: new }));
            schema.patch.changes.extend(support.map(Change::Add));
            schema.lines.insert(path.into(), lines);
        }
        Some(schema)
    }

    /// `path` is as a compiler or a stack gives it: from any folder.
    pub fn line(&self, path: &str, number: u32) -> Option<Line> {
        let path = std::path::Path::new(path.trim_start_matches("./"));
        let is_it = |file: &&String| path.ends_with(file) || std::path::Path::new(file).ends_with(path);
        let file = self.lines.keys().filter(is_it).min_by_key(|file| file.len().abs_diff(path.as_os_str().len()))?;
        self.lines[file].get(number.checked_sub(1)? as usize).copied()
    }
}

/// Writes one file's schema, a whole number of lines at a time.
struct Writer<'a> {
    old: &'a str,
    switch: &'static Switch,
    /// How many the switch can be at.
    numbers: usize,
    /// The byte of the old text that comes next, and its line.
    done: usize,
    line: u32,
    new: String,
    lines: Vec<Line>,
}

impl Writer<'_> {
    fn add(&mut self, text: &str, first: u32, variant: Option<usize>) {
        for (line, number) in text.lines().zip(first..) {
            self.new.extend([line, "\n"]);
            self.lines.push(Line { number, variant });
        }
    }

    fn copy(&mut self, end: usize) {
        let text = &self.old[self.done..end];
        self.add(text, self.line, None);
        (self.done, self.line) = (end, self.line + text.matches('\n').count() as u32);
    }

    fn function(&mut self, exchanges: Vec<Numbered>, tripwire: usize) -> Option<()> {
        let Exchange { function, body, has_result, .. } = exchanges.first()?.1;
        let start = line_start(self.old, function.line).filter(|&start| start >= self.done)?;
        let is_there = self.old[start..].starts_with(function.text.trim_end());
        if !is_there || exchanges.iter().any(|(_, other)| other.function != *function) {
            return None;
        }
        let mut spans = BTreeMap::<_, Vec<Numbered>>::new();
        for (number, exchange) in exchanges {
            let Range { start: from, end: to } = exchange.old;
            spans.entry((start + from, Reverse(start + to))).or_default().push((number, exchange));
        }
        self.copy(start + body.start + 1);
        self.add(&self.switch.enter.replace('$', &tripwire.to_string()), self.line, None);
        self.within(start + body.end - 1, &mut spans.into_iter().peekable())?;
        self.add(self.switch.leave[usize::from(*has_result)], self.line, None);
        Some(())
    }

    /// The old text up to `end`, with a choice at each span that starts before that.
    fn within<'a>(
        &mut self,
        end: usize,
        spans: &mut Peekable<impl Iterator<Item = ((usize, Reverse<usize>), Vec<Numbered<'a>>)>>,
    ) -> Option<()> {
        while let Some(((from, Reverse(to)), exchanges)) = spans.next_if(|((from, _), _)| *from < end) {
            if to > end {
                return None;
            }
            self.copy(from);
            let first = self.line;
            let numbers = Vec::from_iter(exchanges.iter().map(|(number, _)| *number));
            let row: String =
                (0..self.numbers).map(|number| if numbers.contains(&number) { '1' } else { '0' }).collect();
            let pattern = Vec::from_iter(numbers.iter().map(usize::to_string)).join(" | ");
            self.add(&self.switch.head.replace('#', &row).replace('$', &pattern), first, None);
            self.within(to, spans)?;
            for (number, exchange) in exchanges {
                self.add(&self.switch.arm.replace('$', &number.to_string()), first, Some(number));
                self.add(&exchange.new, first, Some(number));
            }
            self.add(self.switch.tail, self.line, None);
        }
        self.copy(end);
        Some(())
    }
}
