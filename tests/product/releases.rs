//! What each release stored or printed for `Project::red`, from `tests/fixtures/releases`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use crate::project::{BUGGY, Project, in_repo};
use crate::terminal::Terminal;

fn releases() -> Vec<PathBuf> {
    let found: Vec<_> =
        fs::read_dir(in_repo("tests/fixtures/releases")).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(found.iter().any(|release| release.ends_with(env!("CARGO_PKG_VERSION"))), "this release has no fixtures");
    found
}

/// Puts a fixture at `path` in the folder where aprt keeps the project's data.
fn restore(project: &Project, fixture: &Path, path: &str) {
    let checks = project.run("doctor --json").json()["checks"].take();
    let sessions = checks.as_array().unwrap().iter().find(|check| check["name"] == "sessions").unwrap();
    let path = Path::new(sessions["found"].as_str().unwrap()).join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let text = fs::read_to_string(fixture).unwrap().replace("/projects/calc", project.root.to_str().unwrap());
    fs::write(path, text).unwrap();
}

/// Every field of `old` is in `new`, and holds the same kind of value.
fn assert_keeps(old: &Json, new: &Json, path: &str) {
    match (old, new) {
        (Json::Object(old), Json::Object(new)) => old.iter().for_each(|(key, value)| {
            let path = format!("{path}.{key}");
            assert_keeps(value, new.get(key).expect(&path), &path);
        }),
        (Json::Array(old), Json::Array(new)) => old.iter().zip(new).for_each(|(old, new)| assert_keeps(old, new, path)),
        _ => assert_eq!(std::mem::discriminant(old), std::mem::discriminant(new), "{path}"),
    }
}

#[test]
fn a_session_resumes_and_its_patch_can_be_accepted() {
    for release in releases() {
        let project = Project::red();
        restore(&project, &release.join("session.jsonl"), "sessions/1.jsonl");
        let mut terminal = Terminal::open(&project, "resume");
        terminal.sees("+     return a +").sees("passes the tests").press("a").sees("is applied to your files");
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
        assert!(project.run("fix --events").expect(0).out.contains(&templates));
        let result = project.run("fix --json").expect(0).json();
        assert_keeps(&serde_json::from_str(&read("result.json")).unwrap(), &result, "");
    }
}
