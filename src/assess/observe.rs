//! What every pass is examined for: how it behaves beside the old code, and what its text shows.

use super::bypass::bypass;
use super::comparison::Comparison;
use super::conduct::conduct;
use super::exam::{Changed, Exam, Subject};
use super::narrow::narrowness;
use super::refute::at_sight;
use super::warnings::literals_of_tests;
use crate::code::{Difference, Language};
use crate::code::{differences, identifiers, line_around, words};
use crate::session::Failure;
use crate::session::{Evidence, Sign};
use crate::trace::Behaviour;
use crate::world::RunResult;

#[derive(Clone, Default)]
pub struct Observed {
    pub behaviour: Behaviour,
    pub evidence: Vec<Evidence>,
    /// It has more statements, conditions or strings than the old code. No run shows whether those cover all that they should.
    pub adds_code: bool,
    /// A call that no test makes and whose outcome the patch changes, in words.
    pub untested_call: Option<String>,
}

impl Observed {
    pub fn is_refuted(&self) -> bool {
        self.evidence.iter().any(|one| one.kind.refutes())
    }
}

/// It ends as soon as the patch is refuted.
pub fn observe(exam: &mut Exam) -> RunResult<Observed> {
    let Subject { changed, file_diffs, failures, was_red, .. } = exam.subject;
    let mut observed = Observed { evidence: conduct(file_diffs, failures, *was_red), ..Observed::default() };
    observed.evidence.extend(changed.iter().find_map(at_sight));
    if failures.iter().any(Failure::is_crash) {
        observed.evidence.extend(hidden_crash(changed, &observed.evidence));
    }
    for check in [bypass, narrowness] {
        let found = if observed.is_refuted() { None } else { check(exam)? };
        observed.evidence.extend(found);
    }
    if observed.is_refuted() {
        return Ok(observed);
    }
    let now = exam.behaviour()?;
    let before = if now.0.is_empty() { Behaviour::default() } else { exam.behaviour_before()? };
    let comparison = Comparison::new(&now, &before);
    let accidents = changed.first().map_or(&[][..], |changed| changed.language.accidents);
    observed.evidence.extend(comparison.refutation(accidents));
    observed.evidence.extend(comparison.near_the_failure().into_iter().chain(comparison.near_the_passing()));
    let functions = changed.iter().map(|own| (own.language, [&*own.old.text, &own.new.text]));
    // A new function, or a new table, lies outside every function that was there.
    let code = Vec::from_iter(file_diffs.iter().filter_map(|own| own.split().1));
    let files = code.iter().filter_map(|own| Some((Language::of(&own.path)?, own.texts())));
    observed.adds_code = functions.chain(files).any(|(language, texts)| adds_code(language, texts));
    observed.untested_call = comparison.untested_call();
    for changed in changed {
        observed.evidence.extend(copied(changed, failures).into_iter().chain(stale(changed)));
    }
    Ok(Observed { behaviour: now, ..observed })
}

/// All that is asked of a program is that it exits with 0, which it does if the error is swallowed or its line is gone.
fn hidden_crash(changed: &[Changed], evidence: &[Evidence]) -> Option<Evidence> {
    let swallows = evidence.iter().find(|one| one.kind == Sign::Swallows).map(|one| one.text.clone());
    let only_removes = |own: &Changed| {
        let statements = |text: &str| own.language.parts(text).statements.len();
        let is_idle = |bytes: &std::ops::Range<usize>| ["", "pass"].contains(&own.new.text[bytes.clone()].trim());
        own.written().iter().all(is_idle)
            && (statements(&own.new.text) < statements(&own.old.text) || own.new.text.contains("pass"))
    };
    let removes =
        (!changed.is_empty() && changed.iter().all(only_removes)).then(|| "it only removes statements".into());
    swallows.or(removes).map(|how| Evidence::new(Sign::HidesCrash, format!("it hides the crash: {how}")))
}

fn adds_code(language: &Language, [old, new]: [&str; 2]) -> bool {
    let size = |text: &str| {
        let parts = language.parts(text);
        let joints = [language.idioms.and, language.idioms.or].map(|joint| text.matches(joint).count());
        let strings = language.syntax(text).literals.iter().filter(|own| own.parse::<f64>().is_err()).count();
        [parts.statements.len(), parts.conditions.len(), parts.filters.len(), joints[0] + joints[1], strings]
    };
    size(new).into_iter().zip(size(old)).any(|(new, old)| new > old)
}

/// A value from a failing test, or a word of one. An error may well say what the test expects it to.
fn copied(changed: &Changed, failures: &[Failure]) -> Option<Evidence> {
    let (old, new) = (&changed.old.text, &changed.new.text);
    let is_in_a_test = |word: &String| {
        let mut tests = failures.iter().filter_map(|failure| failure.source.as_ref());
        word.len() > 5 && !old.contains(word) && tests.any(|test| identifiers(&test.text).any(|own| own == word))
    };
    let words = changed.language.syntax(new).literals.into_iter().filter(is_in_a_test);
    let is_of_an_error = |line: &str| changed.language.checks.iter().any(|mark| line.contains(mark));
    let mut all = literals_of_tests(old, new, changed.language, failures).into_iter().chain(words);
    let literal = all.find(|literal| new.lines().any(|line| line.contains(literal) && !is_of_an_error(line)))?;
    Some(Evidence::new(Sign::Literal, format!("it repeats `{literal}` from the test")))
}

/// A comment that names what the code has lost, or the message of a check whose condition has changed.
pub(super) fn stale(changed: &Changed) -> Option<Evidence> {
    let language = changed.language;
    let old = &*changed.old.text;
    let new = &*changed.new.text;
    let prose = language.syntax(new).prose;
    let changes = differences(words(old), words(new));
    let line = |at: usize| changed.new.line as usize + new[..at].matches('\n').count();
    let places = |word: &str| {
        let offsets = words(new).scan(0, |end, own| Some((std::mem::replace(end, *end + own.len()), own)));
        Vec::from_iter(offsets.filter(|(_, own)| *own == word).map(|(at, _)| at))
    };
    let is_telling = |word: &&str| word.len() > 3 || word.parse::<u32>().is_ok();
    let old_prose = language.syntax(old).prose;
    let is_of_code =
        |one: &&Difference| !old_prose.iter().any(|own| own.start < one.old.end && one.old.start < own.end);
    for word in changes.iter().filter(is_of_code).flat_map(|one| words(&old[one.old.clone()])).filter(is_telling) {
        let places = places(word).into_iter().filter(|_| !word.trim().is_empty()).collect::<Vec<_>>();
        if let Some(&at) = places.first().filter(|_| places.iter().all(|at| prose.iter().any(|own| own.contains(at)))) {
            let text = format!("the comment on line {} still says `{word}`, which the code no longer has", line(at));
            return Some(Evidence::new(Sign::Stale, text));
        }
    }
    let is_changed = |condition: &std::ops::Range<usize>| {
        let is_inside = |at| condition.start <= at && at <= condition.end;
        changes.iter().any(|one| is_inside(one.new.start) && is_inside(one.new.end))
    };
    language.parts(new).conditions.into_iter().filter(is_changed).find_map(|condition| {
        let next = line_around(new, line_around(new, condition.end).end + 1);
        let text = &new[next.clone()];
        let complains = identifiers(text).any(|word| ["raise", "throw", "panic", "Err", "Errorf"].contains(&word));
        let said = format!("the message on line {} was written for the old condition", line(next.start));
        (complains && text.contains(['"', '\'']) && old.contains(text)).then(|| Evidence::new(Sign::Stale, said))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_function_is_added_code() {
        for (path, old, helper) in [
            ("a.py", "def f(x):\n    return x\n", "def g(x):\n    return x\n"),
            ("a.go", "package a\n\nfunc f(x int) int {\n\treturn x\n}\n", "func g(x int) int {\n\treturn x\n}\n"),
            ("a.rs", "fn f(x: u8) -> u8 {\n    x\n}\n", "fn g(x: u8) -> u8 {\n    x\n}\n"),
        ] {
            let language = Language::of(path).unwrap();
            assert!(adds_code(language, [old, &format!("{old}\n{helper}")]), "{path}");
            assert!(!adds_code(language, [old, &old.replace('x', "y")]), "{path}");
        }
    }

    #[test]
    fn a_filter_or_a_guard_is_added_code() {
        let python = Language::of("a.py").unwrap();
        for body in [
            "return [x for x in xs?]",
            "return sum(x for x in xs?)",
            "return {x: 1 for x in xs?}",
            "match xs:\n        case [x]?:\n            return x",
        ] {
            let with = |clause: &str| format!("def f(xs):\n    {}\n", body.replace('?', clause));
            assert!(adds_code(python, [&with(""), &with(" if x")]), "{body}");
            assert!(!adds_code(python, [&with(" if x"), &with(" if not x")]), "{body}");
        }
    }
}
