//! What is said of a patch that passes, and the question that tells two apart.

use serde_json::Value as Json;

use crate::project::Project;
use crate::terminal::Terminal;

const PAGES: &str = "def page_count(items, size):\n    return items // size\n";
const RIGHT: &str = "return (items + size - 1) // size";
const BY_CHANCE: &str = "return items // size + 1";

/// Each check is a test of its own.
fn pages(checks: &[&str]) -> Project {
    let test = |(number, check)| format!("\n\ndef test_{number}():\n    assert page_count{check}\n");
    let tests: String = checks.iter().enumerate().map(test).collect();
    Project::new(&[("pages.py", PAGES), ("test_pages.py", &format!("from pages import page_count\n{tests}"))])
}

/// Leaves a diff of one file in the home folder, and gives the flag that names it.
fn diff(project: &Project, file: &str, old: &str, new: &str) -> String {
    let before = project.read(file);
    project.write(file, &before.replace(old, new));
    std::fs::write(project.home.join("own.patch"), project.git("diff")).unwrap();
    project.write(file, &before);
    "--patch ../home/own.patch".into()
}

fn assessed(project: &Project, file: &str, old: &str, new: &str) -> Json {
    let patch = diff(project, file, old, new);
    project.run(&format!("fix --no-model --json --apply-if-strong {patch}")).expect(0).json()
}

#[track_caller]
fn assert_says(result: &Json, confidence: &str, kind: &str, words: &str) {
    let says = |one: &Json| one["kind"] == kind && one["text"].as_str().unwrap().contains(words);
    let has_it = result["evidence"].as_array().unwrap().iter().any(says);
    assert!(result["confidence"] == confidence && has_it, "{}: {:#}", result["confidence"], result["evidence"]);
    assert_eq!(result["applied"], confidence == "strong");
}

#[test]
fn a_correction_that_reaches_beyond_the_tests_is_strong_and_only_that_is_applied() {
    let checks = ["(21, 10) == 3", "(20, 10) == 2", "(1, 3) == 1", "(9, 3) == 3", "(0, 7) == 0"];
    let result = assessed(&pages(&checks), "pages.py", "return items // size", RIGHT);
    assert_says(&result, "strong", "generalises", "similar calls change too; `page_count(");
    let case = "if items % size:\n        items += size\n    return items // size";
    assert_says(
        &assessed(&pages(&checks), "pages.py", "return items // size", case),
        "weak",
        "thin",
        "only some of the inputs",
    );

    let project = pages(&checks[..1]);
    let result = assessed(&project, "pages.py", "return items // size", RIGHT);
    assert_says(&result, "weak", "loose", "; then `page_count(");
    assert_eq!(project.read("pages.py"), PAGES);
}

#[test]
fn each_way_of_passing_by_chance_is_named() {
    let code = "def label(count, unit):\n    text = f'{count} {unit}'\n    if count < 0:\n        return 'none'\n    return text\n";
    let tests = "from shop import label\n\n\ndef test_many():\n    assert label(12, 'egg') == '12 eggs'\n\n\n\
        def test_one():\n    assert label(1, 'egg').startswith('1')\n";
    let cases = [
        ("return text", "return text + 's'", "disturbs", "`label(1, 'egg')` gives '1 eggs', not '1 egg'"),
        ("return text", "return text + 's' if count != 0 else text", "untaken", "if `count != 0` is always true"),
        ("return text", "return text + '12 eggs'[6:] if count > 1 else text", "literal", "`12 eggs`"),
    ];
    for (old, new, kind, words) in cases {
        let project = Project::new(&[("shop.py", code), ("test_shop.py", tests)]);
        assert_says(&assessed(&project, "shop.py", old, new), "weak", kind, words);
    }
    let tests = "from shop import label\n\n\ndef test_debt():\n    assert label(-1, 'egg') == '-1 egg'\n";
    let project = Project::new(&[("shop.py", code), ("test_shop.py", tests)]);
    assert_says(&assessed(&project, "shop.py", "count < 0", "count < -1"), "weak", "deletion", "deleted");
    let bypass = "if count < -1:\n        return 'none'\n    return f'{count} {unit}'";
    let bypass = assessed(&project, "shop.py", "if count < 0:\n        return 'none'\n    return text", bypass);
    assert_says(&bypass, "weak", "deletion", "`text` is no longer used");
    let tests = "from shop import is_open\n\n\ndef test_noon():\n    assert is_open(12) and is_open(13)\n";
    let project = Project::new(&[("shop.py", "def is_open(hour):\n    return hour > 19\n"), ("test_shop.py", tests)]);
    assert_says(&assessed(&project, "shop.py", "> 19", "> 9"), "weak", "untaken", "if `hour > 9` is always true");
    let code = "def size(rows, step, mode):\n    return len(rows) + callable(step)\n";
    let tests = "from shop import size\n\n\ndef test_size():\n    assert size([1], len, 'a') == 1\n";
    let project = Project::new(&[("shop.py", code), ("test_shop.py", tests)]);
    assert_says(&assessed(&project, "shop.py", "(step)", "(mode)"), "weak", "loose", "with `rows` instead of `mode`");
}

/// Gives the reason, and leaves the diff in the home folder.
#[track_caller]
fn refuted(project: &Project, old: &str, new: &str, kind: &str) -> String {
    diff(project, "shop.py", old, new);
    let checked = project.run("check ../home/own.patch --json").expect(4).json();
    assert!(checked["confidence"] == "refuted" && checked["evidence"][0]["kind"] == kind, "{checked:#}");
    checked["evidence"][0]["text"].as_str().unwrap().into()
}

#[test]
fn a_patch_that_goes_round_the_faulty_function_is_refuted_and_a_call_of_the_right_one_is_not() {
    let code = "def subtotal(rows):\n    return sum(i[0] for i in rows)\n\n\ndef worth(rows):\n    return sum(a * b for a, b in rows)\n\n\n\
        def total(items, fee):\n    amount = subtotal(items)\n    return amount + fee\n";
    let tests = "from shop import total\n\n\ndef test_total():\n    assert total([(2, 3)], 1) == 7\n";
    let project = Project::new(&[("shop.py", code), ("test_shop.py", tests)]);
    let reason = refuted(&project, "subtotal(items)", "sum(i[0] * i[1] for i in items)", "bypass");
    assert!(reason.contains("bypasses subtotal"), "{reason}");
    let run = project.run("fix --no-model --json --apply --patch ../home/own.patch").expect(1);
    assert_eq!((&run.json()["refuted"][0]["reason"], &run.json()["patch"]), (&reason.into(), &Json::Null));
    assert_eq!(project.read("shop.py"), code);
    refuted(
        &project,
        "amount = subtotal(items)",
        "amount = 0\n    for i in items:\n        amount += i[0] * i[1]",
        "bypass",
    );
    diff(&project, "shop.py", "subtotal(items)", "worth(items)");
    project.run("check ../home/own.patch").expect(0);
}

#[test]
fn an_error_that_is_raised_by_accident_or_for_valid_input_is_refuted_and_new_validation_is_not() {
    let code = "def pairs(a, b, strict=False):\n    \"\"\"\n    >>> pairs([], [])\n    []\n    \"\"\"\n    return list(zip(a, b))\n";
    let tests = "import pytest\nfrom shop import pairs\n\n\ndef test_strict():\n    with pytest.raises(TypeError):\n        pairs([1, 2], [3], strict=True)\n\n\n\
        def test_loose():\n    assert pairs([1, 2], [3]) == [(1, 3)]\n";
    let project = Project::new(&[("shop.py", code), ("test_shop.py", tests)]);
    let guarded = |condition: &str, error: &str| format!("if {condition}:\n        raise {error}\n    return list");
    let reason = |condition, error, kind| refuted(&project, "return list", &guarded(condition, error), kind);
    assert!(reason("strict", "TypeError('not yet')", "rejects_valid").contains("in which `strict` holds"));
    assert!(reason("strict or not a", "TypeError", "rejects_valid").contains("`pairs([], [])` raises TypeError"));
    assert!(reason("strict and len(a) != len(b)", "len(a, b)", "wrong_error").contains("takes exactly one"));
    diff(&project, "shop.py", "return list", &guarded("strict and len(a) != len(b)", "TypeError('unequal')"));
    project.run("check ../home/own.patch").expect(0);
}

#[test]
fn a_new_error_of_the_projects_own_checker_refutes_and_an_old_one_does_not() {
    let code = "OLD: int = undefined if __name__ == 'x' else ''\n\n\ndef half(n: int) -> int:\n    return n // 3\n";
    let tests = "from shop import half\n\n\ndef test_half():\n    assert half(8) == 4\n";
    let project = Project::new(&[("shop.py", code), ("test_shop.py", tests), ("ruff.toml", "")]);
    assert!(refuted(&project, "n // 3", "n // 2 if n else nothing", "lint").contains("F821"));
    diff(&project, "shop.py", "// 3", "/ 2");
    project.run("check ../home/own.patch").expect(0);
    project.write("mypy.ini", "[mypy]\n");
    assert!(refuted(&project, "// 3", "/ 2", "lint").contains("Incompatible return value"));
}

#[test]
fn a_stray_operand_is_removed_and_not_turned_into_a_zero_or_a_one() {
    let tests = "from stats import mean\ndef test_two(): assert mean([2, 4]) == 3\n\
        def test_three(): assert mean([1, 2, 6]) == 3\n";
    let code = "def mean(xs):\n    return sum(xs) / (len(xs) + 1)\n";
    let project = Project::new(&[("stats.py", code), ("test_stats.py", tests)]);
    project.configure("");
    project.run("fix --apply --method branch --jobs 1 --budget 12").expect(0);
    assert_eq!(project.read("stats.py"), "def mean(xs):\n    return sum(xs) / len(xs)\n");
}

#[test]
fn a_replay_reaches_no_file_and_quotes_no_secret() {
    let code = "import os\n\n\ndef spend(path, password):\n    os.remove(path)\n    return len(password) - 1\n\n\n\
        def size(password):\n    return len(password) - 1\n";
    let project = Project::new(&[("vault.py", code)]);
    let [kept, spent] = ["file", "file1"].map(|name| project.home.join(name));
    std::fs::write(&kept, "").unwrap();
    let tests = format!(
        "from vault import *\n\n\ndef test_spend():\n    open({spent:?}, 'w').close()\n    assert spend({spent:?}, 'hunter') == 6\n\n\n\
        def test_size():\n    assert size('hunter') == 6\n\n\ndef test_any():\n    assert size('sesame-street')\n"
    );
    project.write("test_vault.py", &tests);
    project.commit();
    let patch = diff(&project, "vault.py", " - 1", "");
    let run = project.run(&format!("fix --no-model --json --no-confine {patch}")).expect(0);
    assert!(kept.exists(), "the replay of spend with a shorter path has removed it");
    assert!(run.out.contains("may contain a secret") && !run.out.contains("sesame"), "{}", run.out);
}

#[test]
fn a_compiled_language_has_its_variations_tested_and_its_recorded_calls_compared() {
    let manifest = "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    let code = "pub fn is_adult(age: u32) -> bool {\n    age < 18\n}\n\n#[test]\nfn old() {\n    assert!(is_adult(40));\n}\n\n\
        #[test]\nfn young() {\n    assert!(!is_adult(5));\n}\n\n#[test]\nfn any() {\n    is_adult(70);\n}\n";
    let project =
        Project::new(&[("Cargo.toml", manifest), ("src/lib.rs", code), (".gitignore", "target\nCargo.lock\n")]);
    let result = assessed(&project, "src/lib.rs", "age < 18", "age > 18");
    assert_says(&result, "weak", "loose", "with `>=` instead of `>`");
    assert_says(&result, "weak", "disturbs", "`is_adult(70)` gives true, not false");
}

#[test]
fn an_answer_drops_the_loser_and_becomes_a_test() {
    let mut project = pages(&["(21, 10) == 3"]);
    project.configure("");
    let editor = project.home.join("editor");
    std::fs::write(&editor, format!("printf 'def page_count(items, size):\\n    {BY_CHANCE}\\n' > \"$1\"\n")).unwrap();
    project.env.push(("VISUAL", format!("sh {}", editor.display())));
    let patch = diff(&project, "pages.py", "return items // size", RIGHT);
    let mut terminal = Terminal::open(&project, &format!("{patch} --budget 1 --jobs 1"));
    terminal.sees("passes, weak").press("2j4e").sees(" A `page_count(").press("A").sees("Which is right?");
    let screen = terminal.sees("as #1").text();
    let row = screen.lines().find(|line| line.contains("as #1")).unwrap();
    let key = if row.contains("▸1 ") { "1" } else { "2" };
    terminal.press(key).sees("as you said").sees("the fix and a test");
    terminal.press("j").sees("via your answer").sees("passes 2/2").press("a").sees("is applied").press("q").exits(0);
    assert!(project.read("pages.py").contains(RIGHT));
    assert!(project.read("test_pages.py").contains("\n\n\ndef test_page_count_"), "{}", project.read("test_pages.py"));
}

/// A test calls `is_adult(70)` and does not look at the result.
fn changes_an_unchecked_call(files: &[(&str, &str)]) {
    let result = assessed(&Project::new(files), files[0].0, "age < 18", "age > 18");
    assert_says(&result, "weak", "disturbs", "(70)` gives true, not false");
}

#[test]
#[ignore = "needs Go"]
fn calls_are_compared_in_go() {
    let tests = "package calc\n\nimport \"testing\"\n\nfunc TestOld(t *testing.T) {\n\tif !IsAdult(40) {\n\t\tt.Fail()\n\t}\n}\n\n\
        func TestAny(t *testing.T) {\n\tIsAdult(70)\n}\n";
    let code = "package calc\n\nfunc IsAdult(age int) bool {\n\treturn age < 18\n}\n";
    changes_an_unchecked_call(&[("calc.go", code), ("calc_test.go", tests), ("go.mod", "module calc\n\ngo 1.21\n")]);
}

#[test]
#[ignore = "needs Node.js"]
fn calls_are_compared_in_javascript() {
    let tests = "const { test } = require('node:test');\nconst { isAdult } = require('./calc');\n\n\
        test('old', () => {\n  require('node:assert').ok(isAdult(40));\n});\n\ntest('any', () => {\n  isAdult(70);\n});\n";
    let code = "function isAdult(age) {\n  return age < 18;\n}\n\nmodule.exports = { isAdult };\n";
    let manifest = r#"{"scripts": {"test": "node --test"}}"#;
    changes_an_unchecked_call(&[("calc.js", code), ("calc.test.js", tests), ("package.json", manifest)]);
}
