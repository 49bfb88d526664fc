//! The parts of a change: each can be taken back, or looked through for a slip.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::complaint::pattern;
use super::sources::{Splice, Versions, spliced};
use crate::code::{Class, File, Function, Mutation, Sort, edit_size, identifiers, indent_of, words};
use crate::weights::diagnosis::{EACH_PLACE_FURTHER, EACH_RUN_REGAINED, LINES_BACK, WORD_BACK};
use crate::weights::priors::SMALL_EDIT_WORDS;

/// A longer hunk is new work rather than a change.
const LONGEST: usize = 6_000;
/// Edits of a hunk that are parsed.
const MOST_MUTATIONS: usize = 40;
/// Of a lost guard: its lines, the functions that it may come from, the places and the new names that it is tried with.
const GUARD_LINES: usize = 8;
const MOST_CHANGED: usize = 8;
const MOST_PLACES: i32 = 4;
const MOST_NAMES: usize = 3;

/// Changed lines that stand together, or in one function.
pub struct Hunk<'a> {
    pub versions: &'a Versions,
    /// In the new file, from 1. Never empty.
    pub lines: Range<u32>,
    /// The old and the new bytes of each run of changed lines.
    parts: Vec<(Range<usize>, Range<usize>)>,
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
        let part = (bytes(old, from), bytes(new, to));
        match found.last_mut() {
            _ if tag == DiffTag::Equal || new.is_test_line(lines.start) => {}
            Some(last) if function(lines.start).is_some() && function(lines.start) == function(last.lines.end - 1) => {
                last.lines.end = lines.end;
                last.parts.push(part);
            }
            _ => found.push(Hunk { versions, lines, parts: vec![part] }),
        }
    }
    found
}

/// How often each run of one to three words stands in a text.
fn runs(text: &str) -> HashMap<Vec<&str>, i32> {
    let visible: Vec<&str> = words(text).filter(|word| !word.trim().is_empty()).collect();
    let mut counts = HashMap::new();
    (1..=3).flat_map(|length| visible.windows(length)).for_each(|run| *counts.entry(run.to_vec()).or_default() += 1);
    counts
}

impl Hunk<'_> {
    fn spans(&self) -> (Range<usize>, Range<usize>) {
        let [first, last] = [self.parts.first(), self.parts.last()].map(|part| part.cloned().unwrap_or_default());
        (first.0.start..last.0.end, first.1.start..last.1.end)
    }

    pub fn reverted(&self) -> Splice {
        let (old, new) = self.spans();
        Splice::new(&self.versions.new, new, &self.versions.old.text[old])
    }

    pub fn size(&self) -> usize {
        let Versions { old, new } = self.versions;
        let size = |(from, to): &(Range<usize>, Range<usize>)| match from.len() + to.len() {
            ..LONGEST => edit_size(&old.text[from.clone()], &new.text[to.clone()]),
            bytes => bytes,
        };
        self.parts.iter().map(size).sum()
    }

    /// Small edits of its new lines, each with a weight. An edit weighs more the more it brings back
    /// of the code that the file has lost, since a refactoring keeps what the code does.
    pub fn mutations(&self) -> Vec<(f32, Splice)> {
        let Versions { old, new } = self.versions;
        let function = new.function_at(self.lines.start).filter(|own| own.lines().end >= self.lines.end);
        let scope = function.map_or(self.spans().1, |own| new.start_of(own.line)..new.start_of(own.lines().end));
        let text = &new.text[scope.clone()];
        let mut found = Vec::new();
        for (from, to) in self.parts.iter().filter(|(from, to)| from.len() + to.len() < LONGEST) {
            found.extend(self.words_back(from, to).into_iter().chain(self.wrappers_back(to)));
            // Lines that were lost are put back whole, since that takes nothing away.
            let lost = &old.text[from.clone()];
            let is_small = to.is_empty() && lost.lines().count() <= 4
                || edit_size(lost, &new.text[to.clone()]) <= SMALL_EDIT_WORDS;
            found.extend(is_small.then(|| (LINES_BACK, Splice::new(new, to.clone(), lost))));
            for own in
                new.functions().iter().filter(|own| own.line < self.lines.end && own.lines().end > self.lines.start)
            {
                let start = new.start_of(own.line);
                let usual =
                    new.language.mutations(&own.text, to.start.saturating_sub(start)..to.end.saturating_sub(start));
                let placed = |mutation: Mutation| {
                    (
                        mutation.weight,
                        Splice::new(new, start + mutation.range.start..start + mutation.range.end, mutation.text),
                    )
                };
                found.extend(usual.into_iter().map(placed));
            }
        }
        found.extend(function.into_iter().flat_map(|function| self.guards_back(function)));
        // Lost locals are of no use to the code as it is.
        let is_gone = |name: &str| {
            !text.contains(name)
                && old.names().definitions.iter().any(|own| own.name == name && own.sort == Sort::Local)
        };
        found.retain(|(_, mutation)| mutation.text.contains('\n') || !identifiers(&mutation.text).any(is_gone));
        let (mut lost, kept) = (runs(&old.text), runs(&new.text));
        lost.retain(|run, count| *count > kept.get(run).copied().unwrap_or(0));
        for (weight, mutation) in &mut found {
            let near = new.lines_around(&mutation.range);
            let Some(start) = mutation.range.start.checked_sub(near.start) else { continue };
            let edited = spliced(
                &new.text[near.clone()],
                &[Splice { range: start..start + mutation.range.len(), ..mutation.clone() }],
            );
            let before = runs(&new.text[near]);
            let regained = runs(&edited)
                .into_iter()
                .filter(|(run, count)| lost.contains_key(run) && *count > before.get(run).copied().unwrap_or(0));
            // Lines that are put back are one decision, however long they are.
            let size =
                if self.restores(mutation) { 0 } else { edit_size(&new.text[mutation.range.clone()], &mutation.text) };
            *weight *= EACH_RUN_REGAINED.powi(regained.count().min(5) as i32) / (size.max(2) as f32 / 2.0);
        }
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        let errors = new.language.syntax(text).errors;
        let mut seen = HashSet::new();
        let is_fit = |(_, mutation): &(f32, Splice)| {
            let Some(start) = mutation.range.start.checked_sub(scope.start) else { return false };
            let edited = spliced(text, &[Splice { range: start..start + mutation.range.len(), ..mutation.clone() }]);
            edited != text
                && seen.insert(edited.split_whitespace().collect::<String>())
                && (function.is_none() || new.language.syntax(&edited).errors <= errors)
        };
        found.into_iter().take(4 * MOST_MUTATIONS).filter(is_fit).take(MOST_MUTATIONS).collect()
    }

    /// Each short `if` that the file has lost, before the statements of a function that are nearest to its old place and depth.
    fn guards_back(&self, function: &Function) -> Vec<(f32, Splice)> {
        let Versions { old, new } = self.versions;
        let places = new.language.parts(&function.text).statements;
        let mut found = Vec::new();
        for earlier in old.functions().iter().filter(|own| !new.text.contains(&own.text)).take(MOST_CHANGED) {
            let statements = old.language.parts(&earlier.text).statements;
            for bytes in &statements {
                let guard = &earlier.text[bytes.clone()];
                let head = guard.lines().next().unwrap_or_default().trim();
                let is_guard = identifiers(head).next() == Some("if") && guard.lines().count() <= GUARD_LINES;
                if !is_guard || new.text.matches(head).count() >= old.text.matches(head).count() {
                    continue;
                }
                let before = statements.iter().filter(|other| other.start < bytes.start).count();
                let mut nearest = Vec::from_iter(places.iter().enumerate());
                let is_as_deep = |place: &Range<usize>| indent_of(&function.text[place.start..]) == indent_of(guard);
                nearest.sort_by_key(|(index, place)| (!is_as_deep(place), index.abs_diff(before)));
                for (further, (_, place)) in (0..MOST_PLACES).zip(nearest) {
                    let indent = &function.text[place.start..][..indent_of(&function.text[place.start..])];
                    let at = new.start_of(function.line) + place.start;
                    let splice = |text: String| Splice::insert(new, at, indented(&text, indent));
                    let weight = LINES_BACK * EACH_PLACE_FURTHER.powi(further);
                    found.extend(renamed(guard, earlier, function).into_iter().map(|text| (weight, splice(text))));
                }
            }
        }
        found
    }

    /// Whether a splice only puts back a guard or whole lines that the change took out.
    pub fn restores(&self, splice: &Splice) -> bool {
        let last = splice.text.lines().map(str::trim).rfind(|line| line.len() > 1);
        splice.range.is_empty()
            && splice.text.ends_with('\n')
            && last.is_some_and(|line| self.versions.old.text.contains(line))
    }

    /// A negation or a call that the old lines had around a name, wherever the new ones have that name bare.
    fn wrappers_back(&self, to: &Range<usize>) -> Vec<(f32, Splice)> {
        let Versions { old, new } = self.versions;
        let lost: String = self.parts.iter().map(|(from, _)| &old.text[from.clone()]).collect();
        let mut found = Vec::new();
        for wrapped in pattern(r"(!|\bnot |\b[\w.]+\()(\w+)").captures_iter(&lost) {
            let opener = &wrapped[1];
            let name = &wrapped[2];
            let closer = if opener.ends_with('(') { ")" } else { "" };
            let text = [opener, name, closer].concat();
            if lost.contains(&text) && !new.text[to.clone()].contains(&text) {
                let bare = new.uses(name).filter(|at| to.contains(&at.start) && !new.text[at.end..].starts_with(" = "));
                found.extend(bare.map(|at| (WORD_BACK, Splice::new(new, at, &text))));
            }
        }
        found
    }

    /// Each short run of changed words, and each single word of it, as it was.
    fn words_back(&self, from: &Range<usize>, to: &Range<usize>) -> Vec<(f32, Splice)> {
        let Versions { old, new } = self.versions;
        let [(before, was), (after, is)] = [(old, from), (new, to)].map(|(file, bytes)| {
            let own = file
                .names()
                .lexemes
                .iter()
                .filter(|word| bytes.contains(&word.range.start) && word.class != Class::Prose);
            own.map(|word| (file.spelling(word), word.range.clone())).unzip::<_, _, Vec<_>, Vec<_>>()
        });
        // From the end of the word before, so that the spaces come along.
        let span = |at: &[Range<usize>], words: &Range<usize>, whole: &Range<usize>| {
            let start = words.start.checked_sub(1).map_or(whole.start, |before| at[before].end);
            start..if words.is_empty() { start } else { at[words.end - 1].end }
        };
        let sort = |word: &str| {
            word.chars().next().map(|c| (c.is_alphabetic() || c == '_', c.is_numeric(), "()[]{},;:.".contains(c)))
        };
        let mut found = Vec::new();
        for (tag, theirs, ours) in
            capture_diff_slices(Algorithm::Myers, &before, &after).iter().map(|op| op.as_tag_tuple())
        {
            if tag != DiffTag::Equal && theirs.len() + ours.len() <= SMALL_EDIT_WORDS {
                let pairs = ours.clone().flat_map(|ours| theirs.clone().map(move |theirs| (ours, theirs)));
                let alike = pairs.filter(|&(ours, theirs)| sort(after[ours]) == sort(before[theirs]));
                let share = WORD_BACK / (ours.len() * theirs.len()).max(1) as f32;
                found.extend(alike.map(|(ours, theirs)| (share, Splice::new(new, is[ours].clone(), before[theirs]))));
                found.push((WORD_BACK, Splice::new(new, span(&is, &ours, to), &old.text[span(&was, &theirs, from)])));
            }
        }
        found
    }
}

/// Whole lines, moved so that the first has this indentation.
fn indented(text: &str, indent: &str) -> String {
    let own = &text[..indent_of(text)];
    text.split_inclusive('\n')
        .map(|line| line.strip_prefix(own).map_or(line.into(), |rest| [indent, rest].concat()))
        .collect()
}

/// A guard of an `earlier` function for a `later` one. If that lacks its variables, with their old values or
/// each new name in their place.
fn renamed(guard: &str, earlier: &Function, later: &Function) -> Vec<String> {
    let has = |text: &str, name: &str| identifiers(text).any(|word| word == name);
    let rest = earlier.text.replacen(guard, "", 1);
    let head = guard.lines().next().unwrap_or_default();
    let gone = identifiers(head).skip(1).find(|name| has(&rest, name) && !has(&later.text, name));
    let mut fresh = Vec::new();
    for name in identifiers(&later.text).filter(|name| !has(&earlier.text, name) && *name != later.short_name()) {
        fresh.extend((gone.is_some() && !fresh.contains(&name)).then_some(name));
    }
    // In the body the name may be a word of a message.
    let with = |name: &str| {
        let head_with_it: String = words(head).map(|word| if Some(word) == gone { name } else { word }).collect();
        guard.replacen(head, &head_with_it, 1)
    };
    let assignments = pattern(r"(?m)(\w+) :?= ([\w.]+(?:\(.*\))?);?$");
    let value_of = |name: &str| {
        let mut values = assignments.captures_iter(&earlier.text).map(|found| found.extract::<2>().1);
        values.find(|[assigned, _]| *assigned == name && !has(&later.text, name)).map(|[_, value]| value)
    };
    let inlined: String = words(head).map(|word| value_of(word).unwrap_or(word)).collect();
    let inlined = (inlined != head).then(|| guard.replacen(head, &inlined, 1));
    inlined.into_iter().chain(fresh.into_iter().take(MOST_NAMES).map(with)).chain([guard.into()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guard_that_a_refactoring_lost_is_among_the_first_guesses() {
        let old = "def mean(values):\n    if not values:\n        raise ValueError('no values to average')\n    total = 0\n    \
            for value in values:\n        total += value\n    return total / len(values)\n";
        for (new, name) in [
            ("def mean(values):\n    return sum(values) / len(values)\n", "values"),
            ("def mean(numbers):\n    return sum(numbers) / len(numbers)\n", "numbers"),
        ] {
            let [old, new] = [old, new].map(|text| File::new("a.py", text.into()).unwrap());
            let versions = Versions { old, new };
            let wanted = format!("    if not {name}:\n        raise ValueError('no ");
            let guesses = hunks(&versions)[0].mutations();
            assert!(guesses.iter().take(6).any(|(_, guess)| guess.text.starts_with(&wanted)), "{guesses:#?}");
        }
    }

    #[test]
    fn a_lost_guard_reads_what_its_lost_variables_held() {
        let old = "def same(a, b):\n    left = a.parts()\n    right = b.parts()\n    if len(left) != len(right):\n        \
            return False\n    return all(x == y for x, y in zip(left, right))\n";
        let new = "def same(a, b):\n    return all(x == y for x, y in zip(a.parts(), b.parts()))\n";
        let [old, new] = [old, new].map(|text| File::new("a.py", text.into()).unwrap());
        let versions = Versions { old, new };
        let guesses = hunks(&versions)[0].mutations();
        let wanted = "    if len(a.parts()) != len(b.parts()):\n";
        assert!(guesses.iter().take(3).any(|(_, guess)| guess.text.starts_with(wanted)), "{guesses:#?}");
    }

    #[test]
    fn a_lost_negation_or_call_is_among_the_first_guesses() {
        for (old, new, mended) in [
            ("t = abs(t)\n    m = t // 60\n    return m % 60", "return t // 60 % 60", "abs(t) // 60"),
            ("if not bad(t):\n        return True\n    return False", "return bad(t)", "not bad(t)"),
            ("u = 1\n    g()\n    u = not bad(t)", "v = bad(t)\n    g()\n    u = v", "v = not bad(t)"),
        ] {
            let file = |body| File::new("a.py", format!("def f(t):\n    {body}\n")).unwrap();
            let versions = Versions { old: file(old), new: file(new) };
            let guesses = hunks(&versions)[0].mutations().into_iter().take(3);
            let texts: Vec<String> = guesses.map(|(_, mutation)| spliced(&versions.new.text, &[mutation])).collect();
            assert!(texts.iter().any(|text| text.contains(mended)), "{texts:?}");
        }
    }
}
