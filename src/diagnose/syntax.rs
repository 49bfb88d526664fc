//! Mends code that does not build: as its compiler suggests, or with the least edit that parses.

use super::damage::damage;
use std::ops::Range;

use super::complaint::{Complaint, Shape};
use super::remedy::{Proof, Remedy};
use super::sources::{Sources, Splice, spliced};
use crate::code::{Class, File, Lexeme, indent_of};
use crate::session::Kind;
use crate::world::{Replacement, Suggestion};

/// Edits to try for one error, each of which costs a build.
const MOST: usize = 4;
/// Bytes to parse in search of them.
const MOST_PARSED: usize = 12 << 20;

pub fn suggested(sources: &Sources, complaint: &Complaint, suggestions: &[Suggestion]) -> Vec<Remedy> {
    let splice = |Replacement { file, from, to, text }: &Replacement| {
        let file = sources.file(file)?;
        let byte = |(line, column): (u32, usize)| {
            file.start_of(line)
                + file.line(line).chars().take(column.saturating_sub(1)).map(char::len_utf8).sum::<usize>()
        };
        Some(Splice::new(&file, byte(*from)..byte(*to), text))
    };
    let remedy = |suggestion: &Suggestion| {
        let splices: Vec<Splice> = suggestion.edits.iter().map(splice).collect::<Option<_>>()?;
        let is_import = splices
            .iter()
            .any(|splice| ["use ", "#include"].iter().any(|start| splice.text.trim_start().starts_with(start)));
        let (kind, text) = match &complaint.shape {
            _ if splices.iter().any(|splice| splice.text.contains("todo!(")) => {
                (Kind::MissingCode, format!("{} is missing code: {}", complaint.place(), complaint.text))
            }
            // A placeholder is for a person to fill.
            _ if splices.iter().any(|splice| splice.text.contains("/* ")) => return None,
            Shape::Missing { name, .. } if is_import => {
                (Kind::Import, format!("{} uses {name} without importing it", suggestion.error.file))
            }
            _ if splices.iter().all(|splice| ["()", ".await"].contains(&&*splice.text)) => (
                Kind::Misuse,
                format!("{} is missing `{}`: {}", complaint.place(), splices.first()?.text, complaint.text),
            ),
            _ => (Kind::Build, unbuilt(complaint)),
        };
        let splices = if is_import { super::imports::restyled(sources, complaint, splices) } else { splices };
        let is_sure = suggestion.is_sure || is_import || kind == Kind::MissingCode;
        Some(Remedy::new(kind, text, splices, if is_sure { Proof::ErrorGone } else { Proof::CleanLine }))
    };
    let mut own: Vec<&Suggestion> =
        suggestions.iter().filter(|own| Some(&own.error) == complaint.at.as_ref()).collect();
    own.sort_by_key(|suggestion| !suggestion.is_sure);
    own.into_iter().filter_map(remedy).take(MOST).collect()
}

pub fn unbuilt(complaint: &Complaint) -> String {
    let verb = if complaint.shape == Shape::Syntax { "parse" } else { "build" };
    format!("{} does not {verb}: {}", complaint.place(), complaint.text.trim_start_matches("SyntaxError: "))
}

pub fn repaired(sources: &Sources, complaint: &Complaint) -> Vec<Remedy> {
    let Some(file) = complaint.file(sources) else { return Vec::new() };
    let committed: String = sources
        .changesets()
        .first()
        .and_then(|last| sources.repository.text_in(&last.base, &file.path))
        .unwrap_or_default();
    // The error is often reported after its cause, and its cause is often on a line that is new.
    let is_written = |line: &u32| !file.line(*line).trim().is_empty();
    let mut lines: Vec<u32> = (1..=complaint.line()).rev().filter(is_written).take(3).collect();
    let fresh = (1..=file.line_of(file.text.len()))
        .filter(|line| !committed.is_empty() && !committed.contains(file.line(*line)));
    let mut fresh: Vec<u32> = fresh.filter(|line| is_written(line) && !lines.contains(line)).collect();
    fresh.sort_by_key(|line| line.abs_diff(complaint.line()));
    lines.extend(fresh.into_iter().take(6));

    let before = damage(&file, &file.text);
    let mut edits: Vec<(usize, Splice)> = unclosed_block(&file).into_iter().map(|splice| (0, splice)).collect();
    edits.extend(lines.iter().enumerate().flat_map(|(rank, &line): (usize, &u32)| {
        let is_old = usize::from(committed.contains(file.line(line)));
        edits_of(&file, line, &complaint.text)
            .into_iter()
            .map(move |(cost, splice)| (cost + rank.min(3) + 3 * is_old, splice))
    }));
    edits.sort_by_key(|(cost, _)| *cost);
    let mut better: Vec<((usize, usize), usize, Splice)> = Vec::new();
    for (cost, splice) in edits.into_iter().take((MOST_PARSED / file.text.len().max(1)).min(1_500)) {
        let text = spliced(&file.text, std::slice::from_ref(&splice));
        let after = damage(&file, &text);
        // The grammar lets some errors pass, and then only the compiler can tell.
        if after < before || before.0 == 0 && after.0 == 0 {
            better.push((
                after,
                cost + 4 * usize::from(!committed.is_empty() && !committed.contains(line_at(&text, &splice))),
                splice,
            ));
        }
        if better.iter().filter(|(after, ..)| after.0 == 0).count() >= 3 * MOST {
            break;
        }
    }
    better.sort_by_key(|(after, cost, _)| (after.0, *cost));
    let remedy = |(_, _, splice)| Remedy::new(Kind::Build, unbuilt(complaint), vec![splice], Proof::ErrorGone);
    better.into_iter().take(MOST).map(remedy).collect()
}

fn line_at<'a>(text: &'a str, splice: &Splice) -> &'a str {
    text.get(crate::code::line_around(text, splice.range.start)).unwrap_or_default()
}

/// Each with a cost: the rarer the mutation, the higher.
fn edits_of(file: &File, line: u32, error: &str) -> Vec<(usize, Splice)> {
    let bytes = file.start_of(line)..file.start_of(line + 1);
    let words: Vec<&Lexeme> = file
        .names()
        .lexemes
        .iter()
        .filter(|word| bytes.contains(&word.range.start) && word.class != Class::Prose)
        .collect();
    let mut edits = Vec::new();
    let mut add = |cost: usize, range: Range<usize>, text: &str| {
        let is_asked =
            ["'", "`", "‘"].iter().any(|quote| !text.is_empty() && error.contains(&format!("{quote}{}", text.trim())));
        edits.push((cost + if is_asked { 0 } else { 2 }, Splice::new(file, range, text)));
    };
    for (index, word) in words.iter().enumerate().rev() {
        let end = word.range.end;
        let is_last = index + 1 == words.len();
        let sign = file.spelling(word);
        let is_near_the_end =
            words[index + 1..].iter().all(|later| [";", ":", "{", ","].contains(&file.spelling(later)));
        if word.class == Class::Text {
            continue;
        }
        for closer in [")", "]", "}", "\"", "'"] {
            add(if is_near_the_end { 1 } else { 5 }, end..end, closer);
        }
        let endings = if is_last { &[";", ":", ",", " {", ");"][..] } else { &[",", ":", ";", "("] };
        for ending in endings.iter().filter(|ending| file.language.block_opener != ':' || !ending.contains(';')) {
            add(if is_last { 0 } else { 4 }, end..end, ending);
        }
        if word.class == Class::Sign && !sign.contains(char::is_alphanumeric) {
            add(if is_near_the_end { 3 } else { 6 }, word.range.clone(), "");
            let meant: &[&str] = match sign {
                "=" => &["==", ":"],
                ")" | "]" | "}" => &[")", "]", "}"],
                ";" | "," | ":" => &[",", ";", ":"],
                _ => &[],
            };
            meant.iter().filter(|other| **other != sign).for_each(|other| add(4, word.range.clone(), other));
        }
    }
    if file.language.block_opener == ':' && error.contains("ndent") {
        let above =
            (1..line).rev().map(|line| file.line(line)).find(|text| !text.trim().is_empty()).unwrap_or_default();
        let own = indent_of(file.line(line));
        let theirs = &above[..indent_of(above)];
        let step = if theirs.contains('\t') { "\t" } else { "    " };
        let depths = if above.trim_end().ends_with(':') {
            vec![[theirs, step].concat()]
        } else {
            vec![theirs.into(), theirs.replacen(step, "", 1)]
        };
        edits = depths
            .into_iter()
            .filter(|depth| *depth != file.line(line)[..own])
            .map(|depth| (0, Splice::new(file, bytes.start..bytes.start + own, depth)))
            .collect();
    }
    edits
}

/// The brace that the indentation says is missing.
fn unclosed_block(file: &File) -> Option<Splice> {
    let mut open = Vec::<&str>::new();
    let mut last = 0;
    for line in 1..=file.line_of(file.text.len()) + 1 {
        let text = file.line(line);
        let code = file.line(line).trim();
        let is_label = code.ends_with(':') || code.starts_with(['#', '*', '/']);
        if (code.is_empty() || is_label) && file.start_of(line) < file.text.len() {
            continue;
        }
        match open.last() {
            Some(indent) if code.starts_with('}') && indent_of(text) == indent.len() => _ = open.pop(),
            Some(indent) if indent_of(text) <= indent.len() => {
                return Some(Splice::insert(file, last, format!("{indent}}}\n")));
            }
            _ => {}
        }
        open.extend(
            (code.ends_with('{') && !code.starts_with("namespace") && !code.starts_with("extern"))
                .then(|| &text[..indent_of(text)]),
        );
        last = file.start_of(line + 1);
    }
    None
}
