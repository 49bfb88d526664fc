//! Takes out of a passing patch whatever it does not need.

use super::exam::{Changed, Exam};
use crate::code::{Difference, differences, edit_size, taken_back, words};
use crate::session::Outcome;
use crate::world::RunResult;

const MOST_RUNS: usize = 12;
const SECONDS: f64 = 6.0;
const MOST_RESTORED: usize = 24;
/// With more differences, only single ones are taken back.
const MOST_PAIRED: usize = 8;

/// The least text for the patch's own change that still passes, if that is not the one that it has.
pub fn trim(exam: &mut Exam) -> RunResult<Option<String>> {
    let Some(changed) = exam.subject.changed.last() else { return Ok(None) };
    let mut least = in_old_layout(changed);
    let mut tried = Vec::new();
    while tried.len() < MOST_RUNS && exam.has_time(SECONDS) {
        let Some(text) = smaller(&least).into_iter().find(|text| !tried.contains(text)) else { break };
        if exam.outcome_with(changed, &text)? == Outcome::Passes {
            least.new.text.clone_from(&text);
            least = in_old_layout(&least);
        }
        tried.push(text);
    }
    while exam.has_time(SECONDS)
        && let Some(text) = least.language.without_idle(&least.new.text, &least.written())
        && changed.is_other(&text)
        && exam.outcome_with(changed, &text)? == Outcome::Passes
    {
        least.new.text = text;
    }
    Ok(Some(least.new.text).filter(|text| *text != changed.new.text))
}

fn by_lines(old: &str, new: &str) -> Vec<Difference> {
    differences(old.split_inclusive('\n'), new.split_inclusive('\n'))
}

fn by_words(old: &str, new: &str) -> Vec<Difference> {
    differences(words(old), words(new))
}

/// Without its changes to spacing, quotes and comments, but for those within new code.
fn in_old_layout(changed: &Changed) -> Changed {
    let Changed { language, old, .. } = changed;
    let mut text = changed.new.text.clone();
    let meaning = |text: &str| {
        let syntax = language.syntax(text);
        (syntax.fingerprint, syntax.errors)
    };
    let wanted = meaning(&text);
    for _ in 0..MOST_RESTORED {
        let lines = by_lines(&old.text, &text).into_iter().flat_map(|one| ends(&old.text, &text, one));
        // New spacing is that of new code.
        let words = by_words(&old.text, &text).into_iter().filter(|one| !one.old.is_empty());
        let all: Vec<Difference> = lines.chain(words).collect();
        let mut others = all.iter().map(|one| taken_back(&old.text, &text, [one]));
        let Some(other) = others.find(|other| *other != text && meaning(other) == wanted) else { break };
        text = other;
    }
    let mut restored = changed.clone();
    restored.new.text = text;
    restored
}

/// Some changed lines, and the first and the last few of them.
fn ends(old: &str, new: &str, whole: Difference) -> Vec<Difference> {
    let lengths = |text: &str, count: usize| {
        let lines = || text.split_inclusive('\n').map(str::len);
        (lines().take(count).sum::<usize>(), lines().rev().take(count).sum::<usize>())
    };
    let Difference { old: from, new: to } = &whole;
    let mut parts = vec![whole.clone()];
    for (olds, news) in [(1, 1), (1, 0), (0, 1)] {
        let (was, now) = (lengths(&old[from.clone()], olds), lengths(&new[to.clone()], news));
        parts.push(Difference { old: from.start..from.start + was.0, new: to.start..to.start + now.0 });
        parts.push(Difference { old: from.end - was.1..from.end, new: to.end - now.1..to.end });
    }
    parts
}

/// Texts that lie between the old one and the new, the nearest to the old first.
fn smaller(changed: &Changed) -> Vec<String> {
    let language = changed.language;
    let old = &*changed.old.text;
    let new = &*changed.new.text;
    let (lines, words) = (by_lines(old, new), by_words(old, new));
    let mut texts: Vec<String> = lines.iter().chain(&words).map(|one| taken_back(old, new, [one])).collect();
    // Brackets come in pairs.
    for (index, first) in words.iter().enumerate().filter(|_| words.len() <= MOST_PAIRED) {
        texts.extend(words[index + 1..].iter().map(|second| taken_back(old, new, [first, second])));
    }
    let statements = language.parts(new).statements.into_iter();
    texts.extend(statements.map(|statement| [&new[..statement.start], &new[statement.end..]].concat()));
    let written = changed.written();
    let drops = language.mutations(new, 0..new.len()).into_iter().filter(|mutation| {
        let is_within_new_code =
            written.iter().any(|bytes| bytes.start < mutation.range.end && mutation.range.start < bytes.end);
        is_within_new_code && mutation.text.len() > 2 && new[mutation.range.clone()].contains(&mutation.text)
    });
    texts.extend(drops.map(|mutation| mutation.apply(new)));

    let size = edit_size(old, new);
    let mut sized: Vec<_> = texts.into_iter().map(|text| (edit_size(old, &text), text)).collect();
    sized.retain(|(own, text)| *own < size && changed.is_other(text));
    sized.sort();
    sized.into_iter().map(|(_, text)| text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assess::tests::changed;

    #[test]
    fn the_old_layout_and_comments_come_back() {
        let old = "def f(a):\n    b = 'x'  # Why.\n\n    return a-1\n";
        let new = "def f(a):\n    b = \"x\"\n    return a-1 + len(b)\n";
        assert_eq!(in_old_layout(&changed(old, new)).new.text, old.replace("a-1", "a-1 + len(b)"));
    }

    #[test]
    fn a_wrapper_a_line_and_an_operand_can_each_go() {
        let old = "def f(a, b):\n    return a - b\n";
        for new in ["return abs(a) + b", "a = int(a)\n    return a + b", "return a + b + 0"] {
            let texts = smaller(&changed(old, &old.replace("return a - b", new)));
            assert!(texts.contains(&old.replace('-', "+")) && !texts.contains(&old.into()), "{new}: {texts:?}");
        }
    }
}
