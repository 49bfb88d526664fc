//! What each release stored or printed, from `tests/fixtures/releases`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::project::{BUGGY, MORE, MORE_TESTS, Project, in_repo};
use crate::terminal::Terminal;

fn releases() -> Vec<PathBuf> {
    let found: Vec<_> =
        fs::read_dir(in_repo("tests/fixtures/releases")).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(found.iter().any(|release| release.ends_with(env!("CARGO_PKG_VERSION"))), "this release has no fixtures");
    found
}

/// It has sessions that the user steered, from before the events had types of their own.
fn first_release() -> PathBuf {
    in_repo("tests/fixtures/releases/0.1.0")
}

/// Puts a fixture at `path` in the folder where aprt keeps the project's data.
fn restore(project: &Project, fixture: &Path, path: &str) {
    let path = project.data().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let text = fs::read_to_string(fixture).unwrap().replace("/projects/calc", project.root.to_str().unwrap());
    fs::write(path, text).unwrap();
}

/// Every field of `old` is in `new`, and holds the same kind of value. A list that had items still
/// has, and each of them has those fields.
fn assert_keeps(old: &Json, new: &Json, path: &str) {
    match (old, new) {
        (Json::Object(old), Json::Object(new)) => old.iter().for_each(|(key, value)| {
            let path = format!("{path}.{key}");
            assert_keeps(value, new.get(key).expect(&path), &path);
        }),
        (Json::Array(old), Json::Array(new)) => {
            assert!(old.is_empty() || !new.is_empty(), "{path} is empty");
            let pairs = old.iter().cycle().zip(new).filter(|(old, new)| old.get("kind") == new.get("kind"));
            pairs.for_each(|(old, new)| assert_keeps(old, new, path));
        }
        (Json::String(old), Json::String(new)) => assert!(old.is_empty() || !new.is_empty(), "{path} is empty"),
        _ => assert_eq!(std::mem::discriminant(old), std::mem::discriminant(new), "{path}"),
    }
}

#[test]
fn that_comparison_can_fail() {
    let old = json!({"list": [{"a": "x", "b": 1}]});
    assert_keeps(&old, &json!({"list": [{"a": "y", "b": 2, "c": 3}], "more": 1}), "");
    for list in
        [json!([]), json!([{"a": "x"}]), json!([{"a": "", "b": 1}]), json!([{"a": "x", "b": 1}, {"a": "x", "b": null}])]
    {
        assert!(std::panic::catch_unwind(|| assert_keeps(&old, &json!({"list": list}), "")).is_err(), "{list}");
    }
}

#[test]
fn a_session_resumes_and_its_patch_can_be_accepted() {
    for release in releases() {
        let project = Project::red();
        restore(&project, &release.join("session.jsonl"), "sessions/1.jsonl");
        let mut terminal = Terminal::open(&project, "resume");
        terminal.sees("+     return a +").sees("passes").press("a").sees("is applied to your files");
        assert_eq!(project.read("calc.py"), BUGGY.replace("a - b", "a + b"));
    }
}

#[test]
fn a_patch_can_be_undone() {
    for release in releases() {
        let project = Project::red();
        project.write("calc.py", &BUGGY.replace("a - b", "a + b"));
        restore(&project, &release.join("undo.json"), "undo/1.json");
        project.run("undo").expect(0);
        assert_eq!(project.read("calc.py"), BUGGY);
    }
}

#[test]
fn a_config_and_templates_are_used_and_the_result_keeps_its_fields() {
    for release in releases() {
        let (project, read) = (Project::red(), |name| fs::read_to_string(release.join(name)).unwrap());
        project.configure(&read("config.toml"));
        restore(&project, &release.join("templates.json"), "templates.json");
        let templates = serde_json::from_str::<Json>(&read("templates.json")).unwrap()["templates"].to_string();
        let out = project.run("fix --events --json --budget 50").expect(0).out;
        assert!(out.contains(&templates));
        let result: Json = serde_json::from_str(out.lines().last().unwrap()).unwrap();
        let mut old: Json = serde_json::from_str(&read("result.json")).unwrap();
        // The model asks none before so easy a fix. The next test has their fields.
        old["questions"] = Json::Array(Vec::new());
        assert_keeps(&old, &result, "");
    }
}

#[test]
fn every_kind_of_result_keeps_its_fields() {
    let project = Project::red();
    for (name, words) in [
        // The model writes docs only for suspects that are close, and the recording parts these.
        ("result-full.json", "locate --json --at calc.py --without recording"),
        ("result-questions.json", "fix --json --method dqure --jobs 1 --budget 9"),
        ("result-error.json", "fix --json -- no-such-runner"),
    ] {
        let new = project.run(words).json();
        for release in releases() {
            let old: Json = serde_json::from_slice(&fs::read(release.join(name)).unwrap()).unwrap();
            assert_keeps(&old, &new, name);
            assert_eq!(
                ["version", "status", "failures"].map(|key| &new[key]),
                ["version", "status", "failures"].map(|key| &old[key])
            );
        }
    }
}

#[test]
fn an_exported_session_opens_and_a_check_keeps_its_fields() {
    for release in releases().into_iter().filter(|release| *release != first_release()) {
        let (project, read) = (Project::red(), |name| fs::read_to_string(release.join(name)).unwrap());
        let mut terminal = Terminal::open(&project, &format!("open {}", release.join("session.aprt").display()));
        terminal.sees("+     return a +").press("v").sees("a=2  b=3").press("q").exits(0);
        project.write("calc.py", &BUGGY.replace("a - b", "a + b"));
        assert_keeps(
            &serde_json::from_str(&read("result-check.json")).unwrap(),
            &project.run("check --json").json(),
            "",
        );
    }
}

#[test]
fn every_command_and_flag_is_still_there() {
    let project = Project::new(&[]);
    for release in releases() {
        let flags = fs::read_to_string(release.join("flags.txt")).unwrap();
        for line in flags.lines() {
            let (command, last) = line.rsplit_once(' ').unwrap_or(("", line));
            let help = project.run(&format!("{command} --help")).expect(0).out;
            let listed = help.lines().flat_map(|line| line.split_whitespace().take(2));
            assert!(listed.map(|word| word.trim_end_matches(',')).any(|word| word == last), "{line}");
        }
    }
}

#[test]
fn a_steered_session_resumes_with_all_that_the_user_did() {
    let release = first_release();
    let project = Project::red();
    restore(&project, &release.join("steered.jsonl"), "sessions/1.jsonl");
    let mut terminal = Terminal::open(&project, "resume");
    terminal.sees("pinned").sees("H1").sees("Q1").sees("7 passing, press f for");
    terminal.press("ga").sees("is applied to your files");
    project.run("locate --no-model").expect(3);
}

#[test]
fn a_session_with_code_outside_any_function_resumes() {
    let release = first_release();
    let (project, code) = (Project::red(), "SIZE = 2 - 3\n\n\ndef size():\n    return SIZE\n");
    project.write("calc.py", code);
    project.write("test_calc.py", "from calc import size\n\n\ndef test_size():\n    assert size() == 5\n");
    restore(&project, &release.join("module.jsonl"), "sessions/1.jsonl");
    Terminal::open(&project, "resume").sees("#8 passes the tests").press("a").sees("is applied to your files");
    assert_eq!(project.read("calc.py"), code.replace("2 - 3", "5"));
}

#[test]
fn a_session_with_a_forced_value_resumes() {
    let project = Project::red();
    let code = "def fee(count, zq, qz):\n    zq.append(qz)\n    units = count + 3\n    return units * 11\n";
    let tests = "from calc import fee\ndef test_few(): assert fee(1, [], 9) == 44\n\
        def test_more(): assert fee(5, [2], 31) == 88\ndef test_capped(): assert fee(40, [], 17) == 187\n";
    project.write("calc.py", code);
    project.write("test_calc.py", tests);
    restore(&project, &in_repo("tests/fixtures/releases/0.2.0/fitted.jsonl"), "sessions/1.jsonl");
    let mut screen = Terminal::open(&project, "resume");
    screen.sees("disappears").sees("chosen among many").press("a").sees("is applied to your files");
    assert_eq!(project.read("calc.py"), code.replace("count + 3", "min(count + 3, qz)"));
}

/// With these two files as given.
fn two_bugs(calc: &str, more: &str) -> Project {
    let project = Project::red();
    for (path, text) in [("calc.py", calc), ("more.py", more), ("test_more.py", MORE_TESTS)] {
        project.write(path, text);
    }
    project
}

#[test]
fn a_patch_of_two_files_is_undone_by_command_and_in_its_session() {
    let release = first_release();
    let project = two_bugs(&BUGGY.replace("a - b", "a + b"), &MORE.replace('+', "*"));
    let is_buggy = || [project.read("calc.py"), project.read("more.py")] == [BUGGY, MORE];
    restore(&project, &release.join("two-files.json"), "undo/1.json");
    restore(&project, &release.join("two-files.jsonl"), "sessions/1.jsonl");
    let mut terminal = Terminal::open(&project, "resume");
    terminal.sees("#34 is applied").press("u").sees("Undo the patch to calc.py, more.py?");
    terminal.press("y").until("the files as they were", |_, _| is_buggy()).sees("restored").sees("1 passing");
    terminal.press("q").exits(0);

    project.run("redo").expect(0);
    restore(&project, &release.join("two-files.json"), "undo/1.json");
    assert_eq!(project.run("undo --json").expect(0).out, fs::read_to_string(release.join("result-undo.json")).unwrap());
    assert!(is_buggy());
}

#[test]
fn half_a_patch_that_a_kill_left_is_taken_back_by_any_start_which_says_so() {
    for release in releases() {
        for words in ["locate --no-model", "fix --model ./missing.gguf", "doctor", "undo", ""] {
            let project = two_bugs(&BUGGY.replace("a - b", "a + b"), MORE);
            restore(&project, &release.join("pending.json"), "undo/pending.json");
            if words.is_empty() {
                Terminal::open(&project, "").sees("aprt was stopped while it applied");
            } else {
                let said = project.run(words).err;
                assert_eq!(said.matches("the patch is not in your files").count(), 1, "{words}: {said}");
            }
            assert_eq!([project.read("calc.py"), project.read("more.py")], [BUGGY, MORE], "{words}");
        }
    }
}
