//! Concrete reasons that a pass is wrong, from its text and from the project's own checkers.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::exam::quote;
use super::exam::{Changed, Exam};
use crate::code::{Language, Patch, identifiers, indent_of};
use crate::session::{Evidence, Sign};
use crate::trace::shorten;
use crate::world::{Probe, RunError, RunResult};

/// Those that take no test run.
pub fn at_sight(changed: &Changed) -> Option<Evidence> {
    let dead = dead_code(changed).map(|text| Evidence::new(Sign::DeadCode, text));
    dead.or_else(|| Some(Evidence::new(Sign::WrongError, raises_a_string(changed)?)))
        .or_else(|| Some(Evidence::new(Sign::RejectsValid, forbids_an_option(changed)?)))
}

fn raises_a_string(changed: &Changed) -> Option<String> {
    static RAISE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\s*raise \(?[fbr]?["']"#).expect("a valid pattern"));
    let statements = changed.language.parts(&changed.new.text).statements;
    let mut statements = statements.into_iter().map(|bytes| &changed.new.text[bytes]);
    let code = statements.find(|code| RAISE.is_match(code) && !changed.old.text.contains(code))?;
    Some(format!("{} raises an error only because a string cannot be raised", quote(code)))
}

/// A deletion in disguise.
fn dead_code(changed: &Changed) -> Option<String> {
    let language = changed.language;
    let texts = [&*changed.old.text, &changed.new.text];
    fn fresh<T: PartialEq>([old, new]: [Vec<T>; 2]) -> Option<T> {
        let has_more = new.len() > old.len();
        new.into_iter().find(|own| has_more && !old.contains(own))
    }
    if let Some((code, holds)) = fresh(texts.map(|text| language.constant_conditions(text))) {
        return Some(format!("{} is {} true", quote(&code), if holds { "always" } else { "never" }));
    }
    if let Some(code) = fresh(texts.map(|text| language.idle_statements(text))) {
        return Some(format!("{} does nothing", quote(&code)));
    }
    let unreachable =
        texts.map(|text| language.parts(text).unreachable.into_iter().map(|bytes| quote(&text[bytes])).collect());
    Some(format!("{} can no longer be reached", fresh(unreachable)?))
}

/// A new error for every call that sets a flag, which the signature shows to be valid either way.
fn forbids_an_option(changed: &Changed) -> Option<String> {
    let language = changed.language;
    let new = &*changed.new.text;
    let parts = language.parts(new);
    let depth = indent_of(&new[parts.statements.first()?.clone()]);
    let has = |text: &str, wanted: &[&str]| identifiers(text).any(|word| wanted.contains(&word));
    // After an exit, only some calls come to it.
    let reached = parts.statements.iter().take_while(|bytes| !has(&new[..bytes.start], &["return", "yield"]));
    let mut guards = reached.filter(|bytes| indent_of(&new[bytes.start..]) == depth);
    guards.find_map(|bytes| {
        let condition = parts
            .conditions
            .iter()
            .find(|own| bytes.contains(&own.start) && !new[bytes.start..own.start].contains('\n'))?;
        let code = &new[condition.clone()];
        let name = code.strip_prefix(language.idioms.not).unwrap_or(code);
        let (_, declaration) = language.parameters(new).into_iter().find(|(own, _)| own == name)?;
        let is_flag = has(&declaration, &["bool", "boolean", "True", "False", "true", "false"]);
        let action = identifiers(&new[condition.end..bytes.end]).next()?;
        let is_new = !changed.old.text.contains(new[bytes.clone()].trim());
        (is_flag && is_new && ["raise", "throw", "panic"].contains(&action)).then(|| {
            format!(
                "every call of {} in which `{code}` holds now raises, whatever its other arguments",
                changed.new.short_label()
            )
        })
    })
}

/// An error that the project's own type checker or linter does not find without the patch.
pub fn lint(exam: &mut Exam) -> RunResult<Option<Evidence>> {
    let patch = &exam.subject.patch;
    // Projects often hold their tests to looser rules.
    let code = patch.paths().into_iter().filter(|path| !Language::belongs_to_tests(path));
    let probe = Probe { lint: Some(code.map(Into::into).collect()), ..Probe::default() };
    let mut errors = |patch: &Patch| match exam.tester.run(exam.snapshot, patch, &probe) {
        Err(RunError::Conflict(_)) => Ok(Vec::new()),
        seen => seen.map(|seen| seen.lint_errors),
    };
    let now = errors(patch)?;
    let before = if now.is_empty() { Vec::new() } else { errors(&Patch::default())? };
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d+").expect("a valid pattern"));
    let mut known = HashMap::<_, isize>::new();
    before.iter().for_each(|error| *known.entry(NUMBER.replace_all(error, "")).or_default() += 1);
    let fresh = now
        .iter()
        .find(|error| *known.entry(NUMBER.replace_all(error, "")).and_modify(|left| *left -= 1).or_insert(-1) < 0);
    // An old error may only be worded otherwise, or have moved with its file.
    let fresh = fresh.filter(|_| now.len() > before.len());
    Ok(fresh.map(|error| Evidence::new(Sign::Lint, format!("it causes a new error from {}", shorten(error, 200)))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assess::tests::changed;

    #[test]
    fn a_disguised_deletion_and_a_forbidden_option_are_refuted_and_a_guard_or_a_deletion_is_not() {
        let old =
            "def pairs(a, b, strict=False):\n    if not a:\n        a = b\n    found = zip(a, b)\n    return found\n";
        for (from, to, kind) in [
            ("not a:", "not a and a is True:", Some(Sign::DeadCode)),
            ("a = b", "raise 'no rows'", Some(Sign::WrongError)),
            ("a = b", "a = a", Some(Sign::DeadCode)),
            ("zip(a, b)", "zip(a, [b][0 or 1])", Some(Sign::DeadCode)),
            ("    found =", "    return a\n    found =", Some(Sign::DeadCode)),
            ("    found =", "    if strict:\n        raise ValueError\n    found =", Some(Sign::RejectsValid)),
            ("    found =", "    if strict and len(a) != len(b):\n        raise ValueError\n    found =", None),
            (
                "    found =",
                "    if a == b:\n        return\n    if strict:\n        raise ValueError\n    found =",
                None,
            ),
            ("a = b", "if strict:\n            raise ValueError", None),
            ("    found =", "    if not b:\n        raise ValueError\n    found =", None),
            ("    if not a:\n        a = b\n", "", None),
        ] {
            assert_eq!(at_sight(&changed(old, &old.replace(from, to))).map(|one| one.kind), kind, "{to}");
        }
    }
}
