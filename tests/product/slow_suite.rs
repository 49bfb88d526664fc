//! A slow suite does not hold up the first values, and is run no more often than a verdict needs.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::project::{BUGGY, Project, Run, TESTS};
use crate::terminal::Terminal;

/// It comes after the red test, and cannot end before the file `go` is there.
const GATED: &str = "import os, pathlib, time\n\n\ndef test_gated():\n    folder = pathlib.Path(os.environ['GATE'])\n    \
    while not (folder / 'go').exists():\n        time.sleep(0.01)\n";

fn gated() -> Project {
    let mut project = Project::new(&[("calc.py", BUGGY), ("test_calc.py", TESTS), ("test_gated.py", GATED)]);
    project.env.push(("GATE", project.home.display().to_string()));
    project
}

/// Lets the suite end only once the values have been printed. Gives what is printed after that.
fn explain(project: &Project, more: &str) -> String {
    let mut command = project.command(&format!("explain --no-model --test-timeout 40 {more}"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("add(a=2, b=3) produces the value -1")));
    project.write("../home/go", "");
    let rest = Vec::from_iter(lines).join("\n");
    let run = Run::from(child.wait_with_output().unwrap()).expect(0);
    // Had the values waited for it, the gated test would have run out of time.
    assert!(run.err.contains("1 failed, 2 passed"), "{}", run.err);
    rest
}

#[test]
fn the_red_test_comes_first_if_it_is_named_or_recorded_or_seen_to_fail() {
    let recorded = gated();
    recorded.write(".pytest_cache/v/cache/lastfailed", r#"{"test_calc.py::test_add": true}"#);
    for (project, more) in [(gated(), "--test add"), (recorded, ""), (gated(), "")] {
        let rest = explain(&project, more);
        assert!(rest.contains("with the whole suite:\nsuspect 1: calc.py:1  add"), "{more}: {rest}");
    }
}

#[test]
fn the_interface_shows_values_and_progress_while_the_suite_runs() {
    let project = gated();
    let mut terminal = Terminal::open(&project, "--no-model --test-timeout 100");
    terminal.sees("1 failed so far").sees("a=2  b=3").sees("running the whole suite: 2 so far");
    project.write("../home/go", "");
    terminal.sees("1 failed, 2 passed").press("q").exits(0);
}

#[test]
fn a_check_runs_the_suite_once_without_the_patch_and_once_with_it() {
    let counted = "import os\n\n\ndef test_counted():\n    print('x', file=open(os.environ['RUNS'], 'a'))\n    \
        __import__('time').sleep(3.1)\n";
    let mut project = Project::new(&[("calc.py", BUGGY), ("test_calc.py", TESTS), ("test_counted.py", counted)]);
    project.env.push(("RUNS", project.home.join("runs").display().to_string()));
    project.write("calc.py", &BUGGY.replace("a - b", "a + b"));
    project.run("check --no-confine").expect(0);
    assert_eq!(project.read("../home/runs"), "x\nx\n");
}

#[test]
fn the_users_own_command_has_the_last_word_where_the_driver_keeps_time_for_it() {
    let test = "import time\nimport pytest\nfrom calc import add\n\n\n@pytest.fixture\ndef slow():\n    yield\n    time.sleep(1.2)\n\n\n\
        def test_add(slow):\n    assert add(2, 3) == 5\n";
    let project = Project::new(&[("calc.py", BUGGY), ("test_calc.py", test)]);
    project.write("calc.py", &BUGGY.replace("return a - b", "__import__('time').sleep(1.2)\n    return a + b"));
    let run = project.run("check -- python3 -m pytest -p pytest_timeout --timeout 2").expect(1);
    assert!(run.out.contains("does not exit with 0"), "{}", run.out);
}
