//! The parts of an assessment that need no test run. `tests/product/assessment.rs` has the rest.

use super::challenge::{made_constant, silent_handler, variations};
use super::observe::stale;
use super::*;
use crate::code::{Change, Language, Region};
use crate::session::{Answer, Dilemma, Excerpt, Side, fixture};

pub fn changed(old: &str, new: &str) -> Changed {
    let region = |text: &str| Region {
        file: "a.py".into(),
        line: 1,
        text: text.into(),
        test: false,
        function: Some("f".into()),
    };
    Changed { language: Language::of("a.py").unwrap(), old: region(old), new: region(new) }
}

#[test]
fn variations_lie_in_the_new_code_and_add_nothing() {
    let old = "def f(a, b):\n    c = a * 2\n    return c - b\n";
    let changed = changed(old, &old.replace('-', "+"));
    let texts: Vec<String> = variations(&changed).iter().map(|mutation| mutation.apply(&changed.new.text)).collect();
    assert!(texts.contains(&old.replace('-', "*")) && !texts.contains(&old.into()), "{texts:?}");
    assert!(texts.iter().all(|text| text.contains("c = a * 2") && text.len() <= old.len() + 1), "{texts:?}");
}

#[test]
fn a_constant_for_a_variable_and_a_handler_that_says_nothing_count_against_a_patch() {
    let old = "def f(items, at):\n    return items[at + 1] * 2\n";
    let made = |from, to| made_constant(&changed(old, &old.replace(from, to))).unwrap_or_default().to_owned();
    assert_eq!([made("at + 1", "0"), made("2", "3"), made("+ 1", "- 1")], ["at + 1", "", ""]);
    assert_eq!([made("[at", "[os"), made("[at", "[items")], ["at", ""]);
    let is_silent = |body: &str| {
        let new =
            format!("def f(items, at):\n    try:\n        return items[at]\n    except KeyError:\n        {body}\n");
        silent_handler(&changed(old, &new)).is_some()
    };
    assert!(is_silent("return 0") && !is_silent("raise Missing(at)"));
}

#[test]
fn words_that_a_patch_makes_untrue_are_pointed_out() {
    let said = |old: &str, from, to| stale(&changed(old, &old.replacen(from, to, 1))).map(|evidence| evidence.text);
    let old =
        "def f(a):\n    # Try 3 times.\n    if a < 0:\n        raise ValueError('negative')\n    return g(a, 3)\n";
    assert!(said(old, ", 3)", ", 4)").unwrap().contains("line 2 still says `3`"));
    assert!(said(old, "<", "<=").unwrap().contains("message on line 4"));
    assert_eq!(said(old, "g(", "h("), None);
}

#[test]
fn an_answer_becomes_a_test_in_the_files_own_style() {
    let written = |test: &str, head: &str, text: &str, raises| {
        let side =
            Side { text: text.into(), raises, digest: "0".into(), is_literal: true, candidate: fixture::candidate(1) };
        let dilemma = Dilemma { call: "count(30, 10)".into(), key: "0".into(), sides: vec![side] };
        let excerpt = Excerpt { file: "test_a.py".into(), line: 2, text: test.into() };
        match new_test(&Answer { dilemma, side: Some(0) }, &excerpt, &format!("{head}\n{test}"))? {
            Change::Edit(edit) => Some(edit.text.strip_prefix(test).unwrap().to_owned()),
            other => panic!("{other:?}"),
        }
    };
    let plain = "def test_a():\n\tassert pages.count(1, 1) == 1\n";
    assert_eq!(
        written(plain, "", "3", false).unwrap(),
        "\n\ndef test_count_30_10():\n\tassert pages.count(30, 10) == 3\n"
    );
    assert!(
        written(plain, "import pytest", "KeyError", true)
            .unwrap()
            .ends_with("raises(KeyError):\n\t\tpages.count(30, 10)\n")
    );
    assert_eq!(written(plain, "", "KeyError", true), None);
    let method = "  def test_a(self):\n    self.assertTrue(count(1, 1))\n";
    assert_eq!(
        written(method, "", "3", false).unwrap(),
        "\n  def test_count_30_10(self):\n    self.assertEqual(count(30, 10), 3)\n"
    );
    assert_eq!(written("def test_a():\n    assert recount(1)\n", "", "3", false), None);
}
