//! Finds the lines of a patch from elsewhere that no test needs. The search's own are trimmed instead.

use std::collections::HashSet;
use std::ops::Range;

use super::exam::Exam;
use super::exam::quote;
use crate::code::{Difference, Ecosystem, File, FileDiff};
use crate::session::{Evidence, Outcome, Sign};
use crate::world::{Lines, RunResult};

const MOST_RUNS: usize = 12;
const MOST_NAMED: usize = 3;
const MOST_UNRUN: usize = 10;
const SECONDS: f64 = 8.0;

/// The new statements that no test runs. `lines` are those that the tests run with the patch.
pub fn unrun(file_diffs: &[FileDiff], lines: &Lines) -> Vec<Evidence> {
    let mut found = Vec::new();
    // Without coverage of a file's language, nothing is known.
    let is_measured = |file: &File| lines.keys().any(|path| Ecosystem::of(path) == Some(file.language.ecosystem));
    for file_diff in file_diffs {
        let Some([_, new]) = file_diff.files().filter(|[_, new]| is_measured(new)) else { continue };
        let run = HashSet::<&u32>::from_iter(lines.get(&new.path).into_iter().flatten());
        let mut end = 0;
        for bytes in new_statements(file_diff, &new) {
            let first = new.line_of(bytes.start);
            if bytes.start >= end && !(first..new.line_of(bytes.end).max(first + 1)).any(|line| run.contains(&line)) {
                let text = format!("no test runs {}, at {}:{first}", quote(&new.text[bytes.clone()]), new.path);
                found.extend((bytes.start > end).then(|| Evidence::new(Sign::Unneeded, text)));
                end = bytes.end;
            }
        }
    }
    let more = found.len().saturating_sub(MOST_UNRUN);
    found.truncate(MOST_UNRUN);
    found.extend(
        (more > 0).then(|| Evidence::new(Sign::Unneeded, format!("no test runs its code in {more} more places"))),
    );
    found
}

/// Those of the code that are new as a whole, outer ones first.
fn new_statements(file_diff: &FileDiff, new: &File) -> Vec<Range<usize>> {
    let hunks = file_diff.hunks();
    let is_new =
        |bytes: &Range<usize>| hunks.iter().any(|hunk| hunk.new.start <= bytes.start && bytes.end <= hunk.new.end);
    let statements = new.functions().iter().filter(|function| !function.test).flat_map(|function| {
        let start = new.start_of(function.line);
        let is_touched = hunks.iter().any(|hunk| hunk.new.start < start + function.text.len() && start < hunk.new.end);
        let own = if is_touched { new.language.parts(&function.text).statements } else { Vec::new() };
        own.into_iter().map(move |own| start + own.start..start + own.end)
    });
    statements.filter(is_new).collect()
}

/// `lines` are as above, for a patch that mends no test. Any hunk of that could be taken back, so only statements are tried.
pub fn surplus(exam: &mut Exam, lines: Option<&Lines>) -> RunResult<Vec<Evidence>> {
    let all = &exam.subject.file_diffs;
    let parts =
        all.iter().enumerate().flat_map(|(index, own)| parts(own, lines).into_iter().map(move |part| (index, part)));
    exam.restart_clock();
    let mut needless: Vec<(usize, Difference)> = Vec::new();
    for (index, part) in parts.take(MOST_RUNS) {
        let holds_it = |(file, outer): &(usize, Difference)| {
            *file == index && outer.new.start <= part.new.start && part.new.end <= outer.new.end
        };
        if needless.len() == MOST_NAMED || !exam.has_time(SECONDS) {
            break;
        }
        let mut less = all.clone();
        less[index] = all[index].without([&part]);
        let patch = FileDiff::patch(&less);
        if !patch.changes.is_empty() && !needless.iter().any(holds_it) && exam.outcome_of(&patch)? == Outcome::Passes {
            needless.push((index, part));
        }
    }
    Ok(needless.iter().map(|(index, part)| Evidence::new(Sign::Unneeded, words(&all[*index], part))).collect())
}

/// Each hunk of the code, and then each new statement within one, as long as the rest parses and means something else.
fn parts(file_diff: &FileDiff, lines: Option<&Lines>) -> Vec<Difference> {
    let Some([_, new]) = file_diff.files().filter(|[_, new]| file_diff.new.is_some() && !new.is_test()) else {
        return Vec::new();
    };
    let language = new.language;
    let hunks = if lines.is_none() { file_diff.hunks() } else { Vec::new() };
    let is_run = |bytes: &Range<usize>| {
        let run = lines.filter(|lines| !lines.is_empty()).map(|lines| lines.get(&new.path));
        run.is_none_or(|run| run.is_some_and(|run| run.contains(&new.line_of(bytes.start))))
    };
    let statements = new_statements(file_diff, &new).into_iter().filter(is_run);
    let statements =
        statements.filter(|bytes| hunks.iter().all(|hunk| hunk.new != *bytes)).map(|new| Difference { old: 0..0, new });
    let whole = language.syntax(&new.text);
    let matters = |part: &Difference| {
        let less = language.syntax(file_diff.without([part]).texts()[1]);
        !new.is_test_line(new.line_of(part.new.start))
            && less.errors <= whole.errors
            && less.fingerprint != whole.fingerprint
    };
    hunks.iter().cloned().chain(statements).take(4 * MOST_RUNS).filter(matters).take(MOST_RUNS).collect()
}

fn words(file_diff: &FileDiff, part: &Difference) -> String {
    let [old, new] = file_diff.texts();
    let path = &file_diff.path;
    let line = 1 + new[..part.new.start].matches('\n').count();
    match new[part.new.clone()].trim() {
        "" => format!("no test needs the removal of {}, at {path}:{line}", quote(&old[part.old.clone()])),
        code if !part.old.is_empty() => format!("no test needs the change to {}, at {path}:{line}", quote(code)),
        code => format!("no test needs {}, at {path}:{line}", quote(code)),
    }
}
