//! Finds the lines of a patch from elsewhere that no test needs. The search's own are trimmed instead.

use super::challenge::quote;
use super::exam::{Changed, Exam};
use crate::code::{Difference, FileDiff, line_start};
use crate::session::{Evidence, Outcome, Sign};
use crate::world::RunResult;

const MOST_RUNS: usize = 12;
const MOST_NAMED: usize = 3;

pub fn surplus(exam: &mut Exam) -> RunResult<Vec<Evidence>> {
    let all = &exam.subject.file_diffs;
    let parts = all.iter().enumerate().flat_map(|(index, own)| parts(own).into_iter().map(move |part| (index, part)));
    let mut needless: Vec<(usize, Difference)> = Vec::new();
    for (index, part) in parts.take(MOST_RUNS) {
        let holds_it = |(file, outer): &(usize, Difference)| {
            *file == index && outer.new.start <= part.new.start && part.new.end <= outer.new.end
        };
        if needless.len() == MOST_NAMED || !(exam.has_time)() {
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
fn parts(file_diff: &FileDiff) -> Vec<Difference> {
    let Some([old, new]) = file_diff.files().filter(|[_, new]| file_diff.new.is_some() && !new.is_test()) else {
        return Vec::new();
    };
    let language = new.language;
    let hunks = file_diff.hunks();
    let statements = Changed::of_files(&old, &new).into_iter().flat_map(|changed| {
        let start = line_start(&new.text, changed.new.line).unwrap_or(0);
        language.parts(&changed.new.text).statements.into_iter().map(move |own| start + own.start..start + own.end)
    });
    let is_within = |bytes: &std::ops::Range<usize>| {
        hunks.iter().any(|hunk| hunk.new.start <= bytes.start && bytes.end <= hunk.new.end && hunk.new != *bytes)
    };
    let statements = statements.filter(is_within).map(|new| Difference { old: 0..0, new });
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
    let ([old, new], path) = (file_diff.texts(), &file_diff.path);
    let line = 1 + new[..part.new.start].matches('\n').count();
    match new[part.new.clone()].trim() {
        "" => format!("no test needs {} to go, at {path}:{line}", quote(&old[part.old.clone()])),
        code => format!("no test needs {}, at {path}:{line}", quote(code)),
    }
}
