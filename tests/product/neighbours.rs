//! aprt among other programs and people: editors, agents, and a colleague's machine.

use std::fs;
use std::process::Command;

use crate::project::{APRT, BUGGY, Project, Run, TESTS, files_in, in_repo};
use crate::terminal::Terminal;

#[test]
fn places_are_printed_as_compilers_print_them_from_the_current_folder() {
    let project = Project::new(&[
        ("calc.py", BUGGY),
        ("tests/test_calc.py", TESTS),
        ("pytest.ini", "[pytest]\npythonpath = .\n"),
    ]);
    let lines = |verb: &str| {
        let mut command = project.command(&format!("{verb} --no-model --quickfix -- pytest"));
        Run::from(command.current_dir(project.root.join("tests")).output().unwrap()).expect(0).out
    };
    let story = lines("explain");
    let wanted = [
        "test_calc.py:5:5: ",
        "../calc.py:2:5: add(a=2, b=3) produces the value -1: → -1  a=2  b=3",
        "../calc.py:2:5: suspect 1: add",
    ];
    assert!(
        story.lines().count() == 3 && story.lines().zip(wanted).all(|(line, start)| line.starts_with(start)),
        "{story}"
    );
    assert!(lines("locate").starts_with(wanted[2]));
}

#[test]
fn a_key_opens_the_line_in_the_editor_and_watch_picks_up_the_save() {
    let mut project = Project::red();
    let editor = project.home.join("editor");
    fs::write(&editor, "sed -i \"${1#+}s/-/+/\" \"$2\"\n").unwrap();
    project.env.push(("VISUAL", format!("sh {}", editor.display())));
    let mut terminal = Terminal::open(&project, "--watch");
    terminal.sees("produced the value -1").press("vE").sees("waiting for your files to change");
    assert_eq!(project.read("calc.py"), BUGGY.replace("a - b", "a + b"));
}

#[test]
fn a_diff_can_be_stepped_through_and_branched_in() {
    let project = Project::red();
    project.write(
        "calc.py",
        &format!("import math\n\n\n{}", BUGGY.replace("return a - b", "c = math.prod([a, b])\n    return c")),
    );
    fs::write(project.home.join("own.diff"), project.git("diff")).unwrap();
    project.git("checkout -q .");
    let mut terminal = Terminal::open(&project, "--patch ../home/own.diff --budget 1");
    terminal.sees("the budget is spent").press("4");
    terminal.sees("Patch #1").sees("+ import math").press("V").sees("with #1, step 1").sees("c=6");
    terminal.press("j").sees("→ 6").press("\x1b").sees("4 Patch").press("t").sees("Your text in place of");
    terminal.press("return a +\r").sees("via your edit, based on #1").press("q").exits(0);
}

#[test]
fn an_exported_session_opens_elsewhere_with_its_run_and_runs_nothing() {
    let project = Project::red();
    project.write(
        "test_calc.py",
        &TESTS.replace("    assert add(2", "    password = 'x'.join('sesame')\n    assert add(2").replacen(
            "== 5",
            "== 5, password",
            1,
        ),
    );
    project.commit();
    let mut terminal = Terminal::open(&project, "--export ../home/at-the-end.aprt");
    terminal
        .sees("passes the tests: read it")
        .sees("now → 5")
        .press("S")
        .sees("`aprt open` shows it")
        .press("q")
        .exits(0);
    let saved = files_in(&project.data().join("exports")).remove(0);

    let mut other = Project::new(&[("aprt.toml", "not even toml")]);
    other.env.extend([("PATH", String::new()), ("VISUAL", "false".into())]);
    for file in [saved, project.home.join("at-the-end.aprt")] {
        let text = fs::read_to_string(&file).unwrap();
        assert!(!text.contains("sxexsxaxmxe") && !text.contains(project.root.to_str().unwrap()));
        other.write("session.aprt", &text);
        let before = (other.bytes(), files_in(&other.home));
        let mut terminal = Terminal::open(&other, "open session.aprt");
        terminal.sees("read-only").sees("+     return a +").sees("add(2, 3) → -1, now → 5");
        terminal.press("e").sees("session is read-only").press("v").sees("5 Run").sees("a=2  b=3");
        terminal.press("h").sees("password=<hidden>").press("4a").sees("session is read-only").press("q").exits(0);
        assert!((other.bytes(), files_in(&other.home)) == before);
    }

    let text = other.read("session.aprt");
    let damaged = [
        (text[..text.len() / 2].into(), "truncated"),
        (text.replacen("\"version\":1", "\"version\":2", 1), "a newer aprt"),
        (text.replace("\"caller\":null", "\"caller\":0"), "a recording in it is damaged"),
    ];
    for (text, cause) in damaged {
        other.write("session.aprt", &text);
        other.run("open session.aprt").refuses(cause, "--export");
    }
}

#[test]
fn an_exported_explanation_is_the_same_when_opened() {
    let project = Project::from_fixture("recorded/python");
    let told = project.run("explain --no-model --json --export ../home/story.aprt").expect(0).json();
    let opened = project.run("open ../home/story.aprt --json").expect(0).json();
    for key in ["calls", "story", "passing_call", "suspects"] {
        assert!(!told[key].is_null() && told[key] == opened[key], "{key}: {:#}", opened[key]);
    }
}

/// Runs a scenario of `tests/mcp/client.py`.
fn with_the_python_client(project: &Project, scenario: &str) {
    let mut client = Command::new("python3");
    client
        .arg(in_repo("tests/mcp/client.py"))
        .args([APRT, scenario])
        .current_dir(&project.root)
        .envs(project.env.clone());
    Run::from(client.output().unwrap()).expect(0);
}

#[test]
fn after_an_edit_an_agent_waits_only_for_the_red_test() {
    with_the_python_client(&Project::new(&[("calc.py", BUGGY), ("test_calc.py", TESTS)]), "follows_an_edit");
}

#[test]
fn an_agent_debugs_and_checks_with_no_model() {
    let mut project = Project::new(&[("calc.py", BUGGY), ("test_calc.py", TESTS)]);
    project.env.push(("HF_HOME", project.home.join("hub").display().to_string()));
    with_the_python_client(&project, "debugs");
    assert!(!project.home.join("hub").exists() && project.git("status --short --ignored").is_empty());
}

#[test]
fn an_agent_gets_a_fix_and_can_cancel_a_search() {
    let project = Project::red();
    let before = project.bytes();
    with_the_python_client(&project, "fixes");
    assert!(project.bytes() == before);
}

#[test]
#[ignore = "needs Node.js"]
fn the_inspector_lists_and_calls_the_tools() {
    let project = Project::new(&[("calc.py", BUGGY), ("test_calc.py", TESTS)]);
    // It looks for its own manifest from the current folder.
    let home = in_repo("tests/node/node_modules/@modelcontextprotocol/inspector-cli/build");
    let server = project.home.join("server");
    fs::write(&server, format!("cd {} && exec {APRT} mcp\n", project.root.display())).unwrap();
    let inspect = |words: &str| {
        let mut inspector = Command::new("node");
        inspector
            .args(["cli.js", "--cli", "sh"])
            .arg(&server)
            .args(words.split(' '))
            .current_dir(&home)
            .envs(project.env.clone());
        Run::from(inspector.output().unwrap()).expect(0).json()
    };
    assert_eq!(inspect("--method tools/list")["tools"].as_array().unwrap().len(), 8);
    let reply = inspect("--method tools/call --tool-name origin --tool-arg name=b --tool-arg line=2");
    assert_eq!(reply["structuredContent"]["value"], "3", "{reply:#}");
}
