//! A slow suite does not hold up the first values, and is run no more often than a verdict needs.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::conversation::{returning, server};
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
        assert!(rest.contains("now that the whole suite has run:\nsuspect 1: calc.py:1  add"), "{more}: {rest}");
    }
}

#[test]
fn quick_tests_that_were_slow_to_start_have_the_red_one_first_next_time() {
    let project = Project::new(&[("calc.py", BUGGY), ("test_calc.py", TESTS)]);
    project.write("conftest.py", "import time\n\ntime.sleep(2.1)\n");
    let is_previewed = || project.run("explain --no-model").expect(0).out.contains("now that the whole suite has run");
    assert!(!is_previewed());
    project.write("conftest.py", "");
    assert!(is_previewed());
}

#[test]
fn the_interface_shows_values_and_progress_while_the_suite_runs() {
    let project = gated();
    let mut terminal = Terminal::open(&project, "--no-model --test-timeout 100");
    terminal.sees("1 failed so far").sees("a=2  b=3").sees("running the whole suite: 2 so far");
    project.write("../home/go", "");
    terminal.sees("1 failed, 2 passed").press("q").exits(0);
}

/// Lets the suite end only once a patch is waiting for it.
fn fix(project: &Project, more: &str) -> Run {
    let mut command = project.command(&format!("fix --test-timeout 60 {more}"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = Vec::new();
    for line in BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap) {
        if line.contains("is waiting for the whole suite") {
            assert!(!said.iter().any(|line: &String| line.contains("passed")), "{said:?}");
            project.write("../home/go", "");
        }
        said.push(line);
    }
    assert!(project.home.join("go").exists(), "{said:?}");
    Run { err: said.join("\n"), ..child.wait_with_output().unwrap().into() }
}

#[test]
fn the_search_begins_while_the_suite_runs_and_the_model_is_not_asked_twice() {
    for more in ["--test add", ""] {
        let (url, heard) = server(vec![returning("a * b"), returning("a + b")]);
        let run = fix(&gated(), &format!("--server {url} {more}")).expect(0);
        assert!(run.out.starts_with("diff") && run.out.contains("+    return a + b\n"), "{}", run.out);
        assert_eq!(heard.lock().unwrap().len(), 2, "{}", run.err);
    }
}

#[test]
fn a_patch_that_waits_for_the_suite_is_no_pass() {
    // A test that the patch breaks, and one that fails with it and without.
    for check in ["add(1, 1) == 0", "add(1, 1) == 7"] {
        let project = gated();
        project.write("test_gated.py", &format!("{GATED}    from calc import add\n    assert {check}\n"));
        project.commit();
        let (url, _) = server(vec![returning("a + b")]);
        let run = fix(&project, &format!("--apply --token-limit 1000 --server {url}")).expect(1);
        assert!(run.out.is_empty() && project.read("calc.py") == BUGGY, "{}", run.err);
    }
}

#[test]
fn the_change_that_broke_the_test_is_found_while_the_suite_runs() {
    let project = gated();
    project.write("calc.py", &BUGGY.replace("a - b", "a + b"));
    project.commit();
    project.write("calc.py", BUGGY);
    let run = fix(&project, "--no-model --test add").expect(0);
    assert!(run.out.contains("+    return a + b\n") && run.err.matches("diagnosis:").count() == 1, "{}", run.err);
}

#[test]
fn a_download_is_offered_at_the_first_failure() {
    let mut project = gated();
    project.env.extend([("HF_HOME", project.home.display().to_string()), ("HF_HUB_CACHE", String::new())]);
    project.env.push(("HF_HUB_OFFLINE", "1".into()));
    project.run("fix --test-timeout 3000").refuses("the model is not on this machine", "--model");
}

/// Each run of its suite adds a line to the file `runs`.
fn counted() -> Project {
    let counted = "import os\n\n\ndef test_counted():\n    print('x', file=open(os.environ['RUNS'], 'a'))\n    \
        __import__('time').sleep(3.1)\n";
    let mut project = Project::new(&[("calc.py", BUGGY), ("test_calc.py", TESTS), ("test_counted.py", counted)]);
    project.env.push(("RUNS", project.home.join("runs").display().to_string()));
    project
}

#[test]
fn a_run_is_kept_while_the_files_the_environment_and_the_failure_are_the_same() {
    let mut project = counted();
    project.write(".gitignore", "ignored.py\n");
    project.write("ignored.py", "");
    project.write("test_calc.py", &TESTS.replace("def test_add():\n", "def test_add():\n    import ignored\n"));
    let runs_after = |project: &Project| {
        let result = project.run("locate --no-model --no-confine --json").expect(0).json();
        assert_eq!(result["failures"], serde_json::json!(["test_calc.py::test_add"]));
        project.read("../home/runs").lines().count()
    };
    assert_eq!([runs_after(&project), runs_after(&project)], [1, 1]);
    project.write("calc.py", &format!("{BUGGY}\n"));
    assert_eq!(runs_after(&project), 2);
    project.env.push(("LEVEL", "2".into()));
    assert_eq!(runs_after(&project), 3);
    project.write("ignored.py", "assert False\n");
    assert_eq!(runs_after(&project), 4);
}

#[test]
fn a_test_that_has_come_to_fail_since_the_kept_run_is_neither_excused_nor_laid_on_the_patch() {
    // A quick one is run again with coverage, and a slow one only with the patch.
    for seconds in [0.0, 3.1] {
        let project = counted();
        let test = format!("def test_other():\n    __import__('time').sleep({seconds})\n    import ignored\n");
        for (path, text) in [(".gitignore", "ignored.py\n"), ("ignored.py", ""), ("test_other.py", &test)] {
            project.write(path, text);
        }
        project.commit();
        project.run("locate --no-model").expect(0);
        project.write("ignored.py", "assert False\n");
        let (url, _) = server(vec![returning("a + b")]);
        let run = project.run(&format!("fix --json --token-limit 1000 --server {url}")).expect(1);
        assert_eq!(run.json()["failures"].as_array().unwrap().len(), 2, "{}", run.err);
        assert!(!run.err.contains("flaky") && !run.err.contains("breaks"), "{}", run.err);
    }
}

#[test]
fn a_failure_is_shown_while_a_runner_prints_nothing_more() {
    let mut project = Project::from_fixture("projects/cargo-workspace");
    project.env.push(("GATE", project.home.join("go").display().to_string()));
    let gated = "#[test]\nfn gated() {\n    while !std::path::Path::new(&std::env::var(\"GATE\").unwrap()).exists() {\n        \
        std::thread::sleep(std::time::Duration::from_millis(10));\n    }\n}\n";
    project.write("price/tests/gated.rs", gated);
    let mut terminal = Terminal::open(&project, "--no-model --test-timeout 300");
    terminal.sees("failed so far");
    project.write("../home/go", "");
    terminal.sees(" passed").press("q").exits(0);
}

/// `record` is what the runner's last run has left.
fn begins_with_the_red_test(sample: &str, record: Option<(&str, &str)>, more: &str) {
    let project = Project::from_fixture(&format!("projects/{sample}"));
    record.into_iter().for_each(|(path, text)| project.write(path, text));
    let run = project.run(&format!("explain --no-model {more}")).expect(0);
    assert!(run.err.contains("failed so far"), "{sample} {more}: {}", run.err);
}

#[test]
#[ignore = "needs Node.js, Go, Maven, CMake and cargo-nextest"]
fn every_other_runner_begins_with_the_red_test_too() {
    begins_with_the_red_test("node-test", None, "--test spans");
    begins_with_the_red_test("go", None, "--test Discounted");
    begins_with_the_red_test("cargo-workspace", None, "--test discount");
    begins_with_the_red_test("cargo-workspace", None, "--test discount -- cargo nextest run");
    begins_with_the_red_test("cmake-c", None, "--test disc");
    begins_with_the_red_test("cmake-c", Some(("Testing/Temporary/LastTestsFailed.log", "2:discount\r\n")), "");
    let report =
        r#"<testsuite><testcase classname="shop.PricesTest" name="tenPercentOff"><failure/></testcase></testsuite>"#;
    begins_with_the_red_test("maven-junit4", Some(("target/surefire-reports/TEST-shop.PricesTest.xml", report)), "");
}

#[test]
fn a_check_runs_the_suite_once_without_the_patch_and_once_with_it() {
    let project = counted();
    project.write("calc.py", &(BUGGY.replace("a - b", "a + b") + "\n"));
    project.run("check --no-model --no-confine").expect(0);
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
