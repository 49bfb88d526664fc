//! Signs that a patch passes the tests without fixing the bug.

use std::collections::BTreeSet;

use crate::code::{Change, Edit, Language, Patch, identifiers, name_words};
use crate::session::{Failure, Suspect};

/// No method touches the tests unless the user names them, but a whole patch may.
pub fn of_patch(patch: &Patch) -> Vec<String> {
    let is_test = |path: &str| Language::of(path).is_some_and(|language| language.is_test_path(path));
    let tests = patch.changes.iter().filter_map(|change| match change {
        Change::Edit(Edit { region, .. }) => Some(&*region.file).filter(|path| region.test || is_test(path)),
        Change::Add(file) | Change::Remove(file) => Some(&*file.path).filter(|path| is_test(path)),
        Change::Rename { from, to } => [&**from, to].into_iter().find(|path| is_test(path)),
    });
    BTreeSet::from_iter(tests).into_iter().map(|path| format!("it changes the tests in {path}")).collect()
}

pub fn of_draft(suspect: &Suspect, new: &str, language: &Language, failures: &[Failure]) -> Vec<String> {
    let name = suspect.code.title();
    let old = &suspect.code.text;
    let count = |text: &str, marks: &[&str]| marks.iter().map(|mark| text.matches(mark).count()).sum::<usize>();
    let mut found = Vec::new();
    if let Some(literal) = special_case(old, new, language, failures) {
        found.push(format!("{name} now special-cases `{literal}`, a value from the test"));
    }
    if count(new, language.checks) < count(old, language.checks) {
        found.push(format!("it removes a check from {name}"));
    }
    if count(new, language.swallows) > count(old, language.swallows) {
        found.push(format!("{name} now swallows an error"));
    }
    if suspect
        .committed
        .as_ref()
        .is_some_and(|committed| language.syntax(committed).fingerprint == language.syntax(new).fingerprint)
    {
        found.push(format!(
            "this reverts your uncommitted change to {name}; if you meant that change, the test is out of date"
        ));
    }
    found
}

/// The values that the new text has from a failing test. Values such as 0 and the empty string mark
/// real edge cases, and do not count.
pub(super) fn literals_of_tests(old: &str, new: &str, language: &Language, failures: &[Failure]) -> Vec<String> {
    let (known, mut literals) = (language.syntax(old).literals, language.syntax(new).literals);
    let in_a_test = |literal: &String| {
        let mut tests = failures.iter().take(20).filter_map(|failure| failure.source.as_ref());
        // A piece of a test's string counts too, if it is no word that code might have of itself.
        let is_opaque = literal.len() >= 8 && !literal.contains([' ', '_']) && name_words(literal).len() >= 3;
        let has_it = |own: &String| own == literal || is_opaque && own.contains(literal);
        tests.any(|test| test.text.contains(literal) && language.syntax(&test.text).literals.iter().any(has_it))
    };
    let telling = |literal: &String| literal.parse::<f64>().map_or(literal.chars().count() > 2, |number| number > 2.0);
    // As the key of a field that has the same name.
    let is_a_name = |literal: &String| new.contains(&format!(".{literal}")) && literal.starts_with(char::is_alphabetic);
    literals
        .retain(|literal| !known.contains(literal) && !is_a_name(literal) && telling(literal) && in_a_test(literal));
    literals
}

/// One of those that a new condition compares against.
pub(super) fn special_case(old: &str, new: &str, language: &Language, failures: &[Failure]) -> Option<String> {
    literals_of_tests(old, new, language, failures).into_iter().find(|literal| {
        let mut lines = new.lines().filter(|line| line.contains(literal) && !old.lines().any(|kept| kept == *line));
        lines.any(|line| {
            identifiers(line).any(|word| matches!(word, "if" | "elif"))
                && (line.contains("==")
                    || line.contains(" in ")
                    || literal.parse::<f64>().is_err() && line.contains(['<', '>']))
        })
    })
}
