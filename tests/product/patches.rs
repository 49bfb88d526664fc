//! A patch of the user's own, which edits, adds, removes and renames files.

use std::fs;

use serde_json::json;

use crate::project::{BUGGY, Project, TESTS, files_in};
use crate::terminal::Terminal;

/// A red project, and beside it a diff from git that makes it green.
fn with_diff() -> Project {
    let project = Project::red();
    project.write("stale.py", "OLD = 1\n");
    project.write("test_calc.py", &TESTS.replace("from calc", "from sums.calc"));
    project.commit();
    project.write("sums/__init__.py", "\"\"\"Sums.\"\"\"\n");
    project.git("mv calc.py sums/calc.py");
    project.write("sums/calc.py", &BUGGY.replace("a - b", "a + b"));
    project.git("rm -q stale.py");
    project.git("add -A");
    fs::write(project.home.join("mine.diff"), project.git("diff --cached -M")).unwrap();
    project.git("reset -q --hard");
    project
}

#[test]
fn it_is_tested_applied_and_undone_as_one() {
    let project = with_diff();
    let before = project.bytes();
    let result = project.run("fix --json --apply --patch ../home/mine.diff").expect(0).json();
    let files = json!([
        {"path": "stale.py", "change": "removed"},
        {"path": "sums/__init__.py", "change": "added"},
        {"path": "sums/calc.py", "change": "renamed", "from": "calc.py"},
    ]);
    assert_eq!((&result["files"], &result["method"], &result["warnings"]), (&files, &json!("user"), &json!([])));
    let after = project.bytes();
    project.run("locate --no-model").expect(3);
    project.run("undo").expect(0);
    assert!(project.bytes() == before && !project.root.join("sums").exists());

    fs::write(project.home.join("ours.diff"), result["patch"].as_str().unwrap()).unwrap();
    project.git("apply ../home/ours.diff");
    assert!(project.bytes() == after);
}

#[test]
fn it_is_shown_whole_and_exported_once_applied() {
    let project = with_diff();
    let mut terminal = Terminal::open(&project, "--patch ../home/mine.diff");
    terminal.sees("sums/calc.py, renamed from calc.py").sees("+     return a + b").sees("stale.py, removed");
    terminal.sees("sums/__init__.py, new").sees("#1 passes the tests").press("a").sees("is applied");
    terminal.press("X").sees("and a report").press("u").sees("restored").press("q").exits(0);
    let exports = files_in(&project.data().join("exports"));
    let patch = exports.iter().find(|path| path.extension().is_some_and(|extension| extension == "patch")).unwrap();
    project.git(&format!("apply {}", patch.display()));
    project.run("locate --no-model").expect(3);
}

#[test]
fn it_may_be_saved_as_windows_tools_save_it() {
    let project = with_diff();
    let text = fs::read_to_string(project.home.join("mine.diff")).unwrap().replace('\n', "\r\n");
    let wide: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(project.home.join("wide.diff"), wide).unwrap();
    let [plain, wide] =
        ["mine", "wide"].map(|name| project.run(&format!("fix --patch ../home/{name}.diff")).expect(0).out);
    assert_eq!(plain, wide);
}

#[test]
fn one_that_changes_the_tests_says_so_and_a_wrong_one_is_refused() {
    let project = Project::red();
    let offer = |diff: &str| {
        fs::write(project.home.join("mine.diff"), diff).unwrap();
        project.run("fix --json --patch ../home/mine.diff")
    };
    project.write("test_calc.py", &TESTS.replace("add(2, 3) == 5\n    assert add(4, 1) == 5", "True"));
    let gaming = project.git("diff");
    project.git("checkout -q .");
    assert_eq!(offer(&gaming).expect(0).json()["warnings"], json!(["it changes the tests in test_calc.py"]));

    offer("some words").refuses("cannot use the patch", "git diff");
    offer(&gaming.repeat(20_001)).refuses("20001 hunks, and aprt takes up to 20000", "git diff");
    offer(&" ".repeat(40 << 20)).refuses("larger than 16 MB", "git diff");
    offer(&gaming.replace("add(4, 1)", "add(9, 9)")).refuses("test_calc.py does not have the lines", "as they are");
    offer(&gaming.replace("/test_calc.py", "/../x.py")).refuses("lies outside the project", "root");
    project.run("fix --patch nothing.diff").refuses("cannot read nothing.diff", "a file");
    project.run("locate --patch nothing.diff").refuses("does not work with this command", "aprt fix --patch");
}
