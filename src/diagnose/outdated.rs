//! Tests that still expect a text which the user has reworded.

use crate::code::Ecosystem;
use std::collections::BTreeSet;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::complaint::pattern;
use super::sources::{Sources, Splice, Versions, name_of};
use crate::code::{Class, File, Language, in_word, words};
use crate::session::{Diagnosis, Failure, Kind};

/// Revisions in which to look.
const RECENT: usize = 4;

/// A string of the code, before and after.
struct Reworded {
    path: String,
    old: String,
    new: String,
}

/// Either the tests or the new text must give way, and only the user knows which.
pub struct Outdated {
    pub diagnosis: Diagnosis,
    pub update: Vec<Splice>,
    /// Empty if the new text cannot be told from others.
    pub take_back: Vec<Splice>,
    /// Every failure shows the new text. If not, it may have done harm on its way, as a query or a key would.
    pub is_shown: bool,
}

pub fn find(sources: &Sources, failures: &[Failure]) -> Option<Outdated> {
    sources.changesets().iter().take(RECENT).find_map(|changeset| {
        let changes = sources.changes(changeset).iter().filter(|versions| !versions.new.is_test());
        let is_current = |own: &Reworded| sources.text(&own.path).is_some_and(|text| text.contains(&own.new));
        let reworded: Vec<Reworded> = changes.flat_map(reworded).filter(is_current).take(20).collect();
        let mut splices = Vec::new();
        let mut first = None;
        for own in &reworded {
            let found = expectations(sources, own, failures);
            first = first.or((!found.is_empty()).then_some(own));
            splices.extend(found);
        }
        let Reworded { path, old, new } = first?;
        let test = failures.first()?.id.rsplit("::").next()?;
        let data = splices.iter().find(|splice| Language::of(&splice.path).is_none());
        let holder = data.map_or_else(|| test.into(), |splice| format!("{}, which {test} reads,", splice.path));
        let when = changeset
            .commit
            .as_ref()
            .map_or("you changed".into(), |commit| format!("commit {:.7} changed", commit.id.0));
        let what = match old.trim() {
            "" => format!("a string in {path} to include \"{}\"", new.trim()),
            old => format!("\"{old}\" to \"{}\" in {path}", new.trim()),
        };
        let diagnosis =
            Diagnosis::new(Kind::OutdatedTest, format!("{when} {what}; if that was intended, {holder} is out of date"));
        let file = sources.file(path)?;
        let take_back = match Vec::from_iter(file.text.match_indices(new))[..] {
            [(at, _)] => vec![Splice::new(&file, at..at + new.len(), old)],
            _ => Vec::new(),
        };
        let shows = |failure: &Failure| {
            reworded
                .iter()
                .any(|own| [&failure.message, &failure.report].iter().any(|text| text.contains(own.new.trim())))
        };
        Some(Outdated { diagnosis, update: splices, take_back, is_shown: failures.iter().all(shows) })
    })
}

fn reworded(Versions { old, new }: &Versions) -> Vec<Reworded> {
    let strings = |file: &File| {
        let own = file
            .names()
            .lexemes
            .iter()
            .filter(|word| word.class == Class::Text && !file.is_test_line(file.line_of(word.range.start)));
        own.map(|word| file.spelling(word).to_owned()).collect::<Vec<_>>()
    };
    let (before, after) = (strings(old), strings(new));
    let hole = pattern(r"%[-+#0-9.]*[a-zA-Z]|\{[^{}]*\}|\\[nt]");
    let mut found = Vec::new();
    for (tag, from, to) in capture_diff_slices(Algorithm::Myers, &before, &after).iter().map(|op| op.as_tag_tuple()) {
        for (from, to) in from.zip(to).filter(|_| tag == DiffTag::Replace) {
            let [from, to] = [&before[from], &after[to]].map(|text| hole.split(text).collect::<Vec<_>>());
            let pieces = from.iter().zip(&to).filter(|(old, new)| from.len() == to.len() && is_on_purpose(old, new));
            found.extend(pieces.map(|(before, after)| Reworded {
                path: new.path.clone(),
                old: (*before).into(),
                new: (*after).into(),
            }));
        }
    }
    found
}

/// Words for people that became other words. A typo, a lost space or a changed key is more likely a mutation.
fn is_on_purpose(old: &str, new: &str) -> bool {
    let [before, after] =
        [old, new].map(|text| text.to_lowercase().chars().filter(|c| c.is_alphabetic()).collect::<Vec<_>>());
    let ops = capture_diff_slices(Algorithm::Myers, &before, &after);
    let changed: usize =
        ops.iter().filter(|op| op.tag() != DiffTag::Equal).map(|op| op.old_range().len() + op.new_range().len()).sum();
    let is_prose = |text: &str| text.contains([' ', '=']) && !text.contains(['\\', '|', '^']);
    changed > 2 && (before.len() > 2 || old.is_empty()) && after.len() > 2 && (is_prose(old) || is_prose(new))
}

/// The places in the tests and their data that quote the old text, or some words of it.
fn expectations(sources: &Sources, reworded: &Reworded, failures: &[Failure]) -> Vec<Splice> {
    let ecosystem = Ecosystem::of(&reworded.path);
    let is_data = |path: &str| {
        Language::of(path).is_none()
            && ["test", "snap", "golden", "expected", "fixture"].iter().any(|word| path.to_lowercase().contains(word))
    };
    let failing: BTreeSet<&str> = failures
        .iter()
        .flat_map(|failure| failure.frames.iter().chain(&failure.place))
        .map(|frame| &*frame.file)
        .collect();
    let mut splices = Vec::new();
    for path in sources
        .paths()
        .iter()
        .filter(|path| is_data(path) && !name_of(path).ends_with(".md") || Ecosystem::of(path) == ecosystem)
    {
        let Some(text) = sources.text(path) else { continue };
        let whole = |range: std::ops::Range<usize>| {
            let found = text[range.clone()]
                .match_indices(reworded.old.trim())
                .filter(|(_, old)| !old.is_empty())
                .map(move |(at, old)| range.start + at..range.start + at + old.len());
            let is_fresh = |at: &std::ops::Range<usize>| {
                !text[at.start..].starts_with(reworded.new.trim()) || reworded.old.contains(reworded.new.trim())
            };
            found
                .filter(is_fresh)
                .map(|range| Splice { path: path.clone(), range, text: reworded.new.trim().into() })
                .collect::<Vec<_>>()
        };
        let Some(file) = sources.file(path) else {
            splices.extend(whole(0..text.len()));
            continue;
        };
        if !failing.contains(&**path) && !text.contains(reworded.old.trim()) {
            continue;
        }
        // A script's regular expression is a sign to its grammar.
        let is_quote = |word: &&crate::code::Lexeme| {
            word.class == Class::Text || word.class == Class::Sign && text[..word.range.start].ends_with('/')
        };
        for word in file
            .names()
            .lexemes
            .iter()
            .filter(is_quote)
            .filter(|word| file.is_test_line(file.line_of(word.range.start)))
        {
            let found = whole(word.range.clone());
            let part = found
                .is_empty()
                .then(|| {
                    counterpart(reworded, file.spelling(word))
                        .or_else(|| extended(reworded, file.spelling(word), failures))
                })
                .flatten()
                .filter(|_| failing.contains(&**path));
            splices.extend(found.into_iter().chain(part.map(|part| Splice::new(&file, word.range.clone(), part))));
        }
    }
    splices
}

/// An expected text with the words that are new before or after it, if a failure shows it so.
fn extended(Reworded { old, new, .. }: &Reworded, expected: &str, failures: &[Failure]) -> Option<String> {
    let is_shown =
        |text: &String| failures.iter().any(|failure| failure.message.contains(text) || failure.report.contains(text));
    let longer = [[&**new, expected], [expected, new]].map(|parts| parts.concat());
    longer.into_iter().filter(|_| old.is_empty() && !expected.contains(&**new)).find(is_shown)
}

/// What has taken the place of some whole words of the old text.
fn counterpart(Reworded { old, new, .. }: &Reworded, part: &str) -> Option<String> {
    let start = old.find(part).filter(|_| part.len() > 5 && part.contains(' ') && !new.contains(part))?;
    let head = &old[..start];
    let tail = &old[start + part.len()..];
    let shared = |ours: Vec<&str>, theirs: Vec<&str>| {
        ours.iter().zip(&theirs).take_while(|(a, b)| a == b).map(|(word, _)| word.len()).sum::<usize>()
    };
    let backwards = |text| words(text).collect::<Vec<_>>().into_iter().rev().collect();
    let kept = new.get(
        shared(words(head).collect(), words(new).collect())..new.len() - shared(backwards(tail), backwards(new)),
    )?;
    Some(kept.trim_matches(|c| !in_word(c)).to_owned()).filter(|kept| kept.len() > 2)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_typo_is_not_a_rewording() {
        assert!(super::is_on_purpose("Total: ", "Amount due: "));
        for (old, new) in [("Total: ", "Totl: "), ("a, b", "a,b"), ("europe", "world"), (r"\d+ days", r"\w+ weeks")] {
            assert!(!super::is_on_purpose(old, new), "{new}");
        }
    }
}
