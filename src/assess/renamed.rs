//! Follows the tests that a patch renames or moves.

use std::collections::HashMap;

use similar::TextDiff;

use crate::code::{FileDiff, identifiers, indent_of};

/// The share of its words that a test keeps under a new name.
const ALIKE: f32 = 0.7;
/// Tests of each side whose code is compared.
const MOST_COMPARED: usize = 100;
const MOST_LINES: usize = 100;

/// Each test that is `gone` with the `added` one that it has become. `tests` are the patch's changes to the tests.
pub fn renamed(gone: &[&str], added: &[&str], tests: &[FileDiff]) -> Vec<(String, String)> {
    let mut by_name = HashMap::<_, Vec<&str>>::new();
    added.iter().rev().for_each(|id| by_name.entry(name(id)).or_default().push(id));
    let mut pairs = Vec::new();
    let mut unmatched = Vec::new();
    for id in gone {
        match by_name.get_mut(&name(id)).and_then(Vec::pop) {
            Some(moved) => pairs.push((id.to_string(), moved.to_string())),
            None => unmatched.push(*id),
        }
    }
    let body_in = |side: usize, id: &str| tests.iter().find_map(|own| body(own.texts()[side], name(id).0));
    let is_left = |id: &&&str| by_name.get(&name(id)).is_some_and(|left| left.contains(id));
    let mut left =
        Vec::from_iter(added.iter().filter(is_left).filter_map(|id| Some((*id, body_in(1, id)?))).take(MOST_COMPARED));
    for id in unmatched.into_iter().take(MOST_COMPARED) {
        let Some(old) = body_in(0, id) else { continue };
        let same_case = left.iter().enumerate().filter(|(_, (other, _))| name(other).1 == name(id).1);
        let likenesses = same_case.map(|(index, (_, new))| (index, TextDiff::from_words(&*old, &**new).ratio()));
        if let Some((index, _)) = likenesses.filter(|(_, ratio)| *ratio >= ALIKE).max_by(|a, b| a.1.total_cmp(&b.1)) {
            pairs.push((id.into(), left.remove(index).0.into()));
        }
    }
    pairs
}

/// A test's own name, and that of its case.
fn name(id: &str) -> (&str, &str) {
    let path_end = id.split('[').next().and_then(|path| path.rfind("::")).map_or(0, |at| at + 2);
    let own = &id[path_end..];
    let has_title = own.split('[').next().is_some_and(|title| title.contains(' '));
    own.split_at(own.find(['[', '/', '(']).filter(|_| !has_title).unwrap_or(own.len()))
}

/// The lines that are indented under the one that names a test. A title may begin with those of its groups.
fn body(text: &str, title: &str) -> Option<String> {
    let ends = || [0].into_iter().chain(title.match_indices(' ').map(|(at, _)| at + 1)).map(|at| &title[at..]);
    let is_quoted =
        |line: &str, end: &str| ['"', '\'', '`'].iter().any(|quote| line.contains(&format!("{quote}{end}{quote}")));
    let names_it = |line: &&str| identifiers(line).any(|word| word == title) || ends().any(|end| is_quoted(line, end));
    let mut lines = text.lines().skip_while(|line| !names_it(line) || !line.contains('('));
    let depth = indent_of(lines.next()?);
    let inside = lines.filter(|line| !line.trim().is_empty()).take_while(|line| indent_of(line) > depth);
    Some(Vec::from_iter(inside.take(MOST_LINES).map(str::trim)).join(" ")).filter(|body| !body.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_known_by_its_name_in_another_file_or_by_its_code_under_another_name() {
        let old = "def test_a(n):\n    assert f(n, 10) == 3\n\nit('adds up', () => {\n  expect(sum(1, 2)).toBe(3)\n})\ndef test_c():\n    assert g()\n";
        let new = old
            .replace("test_a", "test_b")
            .replace("adds up", "sums")
            .replace("test_c():\n    assert g()", "test_d():\n    pass");
        let tests = [FileDiff { old: Some(old.into()), new: Some(new), ..FileDiff::default() }];
        let gone = ["t.py::test_x", "t.py::test_a[1]", "t.py::test_a[2]", "t.js::sum adds up", "t.py::test_c"];
        let added = ["t.py::test_d", "t.js::sum sums", "t.py::test_b[2]", "t.py::test_b[1]", "u.py::T::test_x"];
        let found = renamed(&gone, &added, &tests);
        assert_eq!(Vec::from_iter(found.iter().map(|(_, to)| &**to)), [added[4], added[3], added[2], added[1]]);
    }
}
