//! The user goes on working while aprt runs, and between its runs.

use std::fs;
use std::process::Stdio;

use crate::project::{BUGGY, MORE, MORE_TESTS, Project, Run, TESTS, files_in};
use crate::terminal::{Terminal, eventually};

/// The fix for `BUGGY` fails it, and so does any other.
const CONTRARY: &str = "from calc import add\n\n\ndef test_contrary():\n    assert add(2, 3) == -1\n";

/// Runs `aprt fix --apply`, and calls `edit` while the whole suite runs with the patch.
fn fix_while(project: &Project, edit: impl FnOnce()) -> Run {
    // Only the folder of the copy is shared with an isolated test.
    let copies = project.home.join("cache/copies");
    // It runs no line of the patch, so only the whole suite has it.
    let gate = format!(
        "import pathlib, time\ndef test_gate():\n    if 'a - b' not in open('calc.py').read():\n        [copy] = pathlib.Path({copies:?}).iterdir()\n        (copy / 'waiting').touch()\n        while not (copy / 'go').exists(): time.sleep(0.01)\n"
    );
    project.write("test_gate.py", &gate);
    let mut command = project.command("fix --apply --no-confine --jobs 1 --budget 5 --test-timeout 60");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let copy = || Some(fs::read_dir(&copies).ok()?.next()?.ok()?.path());
    eventually("the whole suite", || copy().is_some_and(|copy| copy.join("waiting").exists()));
    edit();
    fs::write(copy().unwrap().join("go"), "").unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn an_edit_during_the_suite_that_the_patch_fails_keeps_it_from_being_applied() {
    let project = Project::red();
    let run = fix_while(&project, || project.write("test_contrary.py", CONTRARY)).expect(1);
    assert!(run.err.contains("test_contrary.py changed") && !run.err.contains("passes 3/3"), "{}", run.err);
    assert_eq!((project.read("calc.py"), run.out), (BUGGY.into(), String::new()));
}

#[test]
fn a_harmless_edit_during_the_suite_costs_only_another_test() {
    let (project, mine) = (Project::red(), format!("# Mine.\n{BUGGY}"));
    let run = fix_while(&project, || project.write("calc.py", &mine)).expect(0);
    assert_eq!(project.read("calc.py"), mine.replace("a - b", "a + b"));
    assert!(run.out.contains(" # Mine.\n"), "{}", run.out);
}

#[test]
fn aprts_own_output_and_a_file_that_never_rests_do_not_stop_it() {
    let project = Project::red_and_brief();
    let output = |name| fs::File::create(project.root.join(name)).unwrap();
    assert!(
        project.command("fix --events").stdout(output("events")).stderr(output("said")).status().unwrap().success()
    );
    assert!(!project.read("said").contains("run again"), "{}", project.read("said"));

    let mut child = project.command("fix").stdout(Stdio::null()).stderr(output("said")).spawn().unwrap();
    let mut beats = 0..;
    eventually("the end", || {
        project.write("server.db", &beats.next().unwrap().to_string());
        child.try_wait().unwrap().is_some()
    });
    assert!(child.wait().unwrap().success() && project.read("said").contains("server.db keeps changing"));
}

#[test]
fn a_resumed_patch_is_tested_against_a_test_that_was_added_since() {
    let project = Project::red();
    project.run("fix --without assessment").expect(0);
    project.write("test_contrary.py", CONTRARY);
    let mut terminal = Terminal::open(&project, "resume");
    terminal
        .sees("press f for")
        .press("f")
        .sees("breaks a test")
        .press("j")
        .sees("#1  add")
        .press("a")
        .sees("#1 has not passed the tests")
        .press("n")
        .press("q")
        .exits(0);
    terminal.until("no word of a pass", |_, raw| !String::from_utf8_lossy(raw).contains("passes"));
    assert_eq!(project.read("calc.py"), BUGGY);
}

#[test]
fn an_earlier_patch_is_named_before_it_is_undone_and_can_be_redone() {
    let (project, fixed) = (Project::red_and_brief(), BUGGY.replace("a - b", "a + b"));
    project.run("fix --apply").expect(0);
    project.write("more.py", MORE);
    project.write("test_more.py", MORE_TESTS);
    project.commit();
    let mut terminal = Terminal::open(&project, "");
    terminal.sees("passes the tests").press("a").sees("is applied").press("u").sees("restored more.py");
    terminal.press("u").sees("Undo the patch to add in calc.py?").press("n");
    terminal.until("no question", |screen, _| !screen.contents().contains("Undo the patch"));
    assert_eq!(project.git("status --short"), "");
    terminal.press("u").sees("Undo the patch").press("y").until("the bug", |_, _| project.read("calc.py") == BUGGY);
    terminal.press("U").until("the fix", |_, _| project.read("calc.py") == fixed).press("q").exits(0);

    assert!(project.run("redo").expect(0).err.contains("the patch to multiply in more.py"));
    project.run("locate --no-model").expect(3);
    project.run("redo").refuses("nothing to redo", "aprt undo");
}

/// `benches/watch.py` measures the memory.
#[cfg(target_os = "linux")]
#[test]
fn each_save_under_watch_ends_the_old_search_and_keeps_the_model() {
    let project = Project::red();
    let mut terminal = Terminal::open(&project, "--watch --jobs 1");
    terminal.sees("passes the tests");
    let maps = format!("/proc/{}/maps", terminal.child.process_id().unwrap());
    let models = || {
        fs::read_to_string(&maps)
            .unwrap()
            .lines()
            .filter(|line| line.contains(".gguf"))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let (loaded, sessions) = (models(), project.data().join("sessions"));
    for save in 1..=16 {
        project.write("test_calc.py", &format!("{TESTS}# {save}\n"));
        eventually("a new session", || files_in(&sessions).len() > save);
    }
    terminal.sees("passes the tests");
    assert_eq!((loaded.len(), models()), (1, loaded));
    assert_eq!(fs::read_dir(project.home.join("cache/copies")).unwrap().count(), 1);
}
