//! The interface, driven through a pseudo-terminal.

use portable_pty::PtySize;

use crate::everyday::with_fault;
use crate::project::{BUGGY, Project, files_in};
use crate::terminal::Terminal;

#[test]
fn from_red_to_accepted_to_undone() {
    let project = Project::red();
    // The project is not trusted, so `a` still accepts.
    project.write("aprt.toml", "keys.a = 'quit'\n");
    let before = project.bytes();
    let mut terminal = Terminal::open(&project, "");
    terminal.sees("assert add(2, 3) == 5").sees("1  add").sees("+     return a +").sees("passes the tests: read it");
    terminal.sees("add(2, 3) → -1, now → 5");
    terminal.until("a token coloured by doubt", |_, raw| {
        raw.windows(5).any(|window| window == b"48;5;" || window == b"48;2;")
    });
    assert_eq!(project.bytes(), before);

    terminal.press("a").sees("is applied to your files");
    assert_eq!(project.read("calc.py"), BUGGY.replace("a - b", "a + b"));
    terminal.press("y").until("the clipboard", |_, raw| raw.windows(7).any(|window| window == b"\x1b]52;c;"));
    terminal.press("X").sees("and a report");
    let account = files_in(&project.home.join("data"))
        .into_iter()
        .find(|path| path.extension().is_some_and(|extension| extension == "md"))
        .unwrap();
    assert!(std::fs::read_to_string(account).unwrap().contains("-    return a - b\n+    return a + b"));

    terminal.press("u").sees("restored calc.py").press("q").exits(0);
    assert_eq!(project.bytes(), before);
}

#[test]
fn steering_by_question_branch_and_editor() {
    let mut project = Project::red();
    project.env.push(("VISUAL", "sed -i.bak 's/return .*/return sum([b, a])/'".into()));
    let mut terminal = Terminal::open(&project, "");
    terminal.sees("Q1").sees("passes the tests");
    terminal.press("+").press("\x1b[200~Is the sign\nright?\x1b[201~\r").sees("Is the sign right?");
    let prompted = |_: &vt100::Screen, _: &[u8]| {
        let log = files_in(&project.home.join("data"))
            .into_iter()
            .find(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
        std::fs::read_to_string(log.unwrap()).unwrap().contains("- Is the sign right?")
    };
    terminal.until("the question in a prompt", prompted);

    // In the code as it stands, the cursor is on the most suspicious token.
    terminal
        .press("p")
        .press("2j4")
        .sees("unpatched  add")
        .press("b")
        .sees("Branch: in place of")
        .press("t")
        .sees("Your text in place of");
    terminal.press("* 7 *\r").sees("+     return a * 7 *").sees("via your edit");
    terminal.press("a").sees("has not passed the tests").press("n").press("r").sees("rejected  via your edit");
    terminal.press("e").sees("return sum([b, a])").sees("passes, weak  via your edit");

    // The file changes under the patch, which is merged and tested again.
    project.write("calc.py", &format!("# A comment.\n{BUGGY}"));
    terminal.press("a").sees("is applied").press("q").exits(0).sees("`aprt undo` undoes it");
    assert_eq!(project.read("calc.py"), format!("# A comment.\n{}", BUGGY.replace("a - b", "sum([b, a])")));
}

#[test]
fn stepping_through_the_run_and_asking_why() {
    let project = Project::from_fixture("recorded/python");
    project.configure("");
    project.commit();
    let mut terminal = Terminal::open(&project, "");
    terminal.sees("produced the value 2").press("p").sees("full=2  items=21  size=10");
    terminal.press("5").sees("5 Run").sees("on line 11").sees("in a passing test, page_count(20, 10) → 2");
    terminal.press("m").sees("Compared with a passing call").sees("esc close").press("\x1b").sees("Values");
    terminal.press("K").sees("It did not run").press("w").sees("line 10 did not run: `items == 0` on line 9 was false");
    terminal.press("h").sees("last_page(items=21, size=10) → 2  called from test_last_page");
    terminal.press("w").sees("(result) = 2 was produced here").sees("on line 11");
    terminal.press("hhkl").sees("tour(limit=5) → 15").press("n\r").sees("level = 3");
    terminal.press("jjjj").sees("iteration 1 of 4").press("]").sees("iteration 2 of 4").sees("number = 2");
    terminal.press("q").exits(0);
}

#[test]
fn a_killed_session_resumes_and_notices_changes() {
    let project = Project::red();
    project.run("resume").refuses("no session", "aprt");
    Terminal::open(&project, "").sees("passes the tests").signal("-KILL").child.wait().unwrap();
    project.write("calc.py", &BUGGY.replace("def add(a, b):", "def add(a, b):\n    assert a\n"));
    let mut terminal = Terminal::open(&project, "resume");
    terminal.sees("+     return a +").sees("has changed since this session").signal("-TERM").exits(130);
}

#[test]
fn resizing_clicking_and_watching() {
    let project = Project::red();
    project.write("calc.py", &BUGGY.replace('-', "+"));
    Terminal::open(&project, "").sees("there is nothing to repair").exits(3);

    let mut terminal = Terminal::open(&project, "--watch");
    terminal.sees("waiting for your files to change");
    project.write("calc.py", BUGGY);
    terminal.sees("passes the tests").press("\x1b[<0;5;15M").sees("space pin");
    terminal.master.resize(PtySize { rows: 12, cols: 50, ..PtySize::default() }).unwrap();
    terminal.until("one pane", |screen, _| {
        !screen.contents().contains("1 Failure") && screen.contents().contains("2 Suspects")
    });
    terminal.press("\x03").exits(130);
}

#[test]
fn a_diagnosis_heads_the_screen_and_its_patch_is_accepted_like_any_other() {
    let project = with_fault("python", "rename-function");
    project.configure("");
    let mut terminal = Terminal::open(&project, "");
    terminal.sees("format_price was renamed to format_cents").sees("passes the tests: read it");
    terminal.press("a").sees("is applied to your files").press("q").exits(0);
    assert!(!project.read("shop/cart.py").contains("format_price"));

    let project = with_fault("python", "reworded-message");
    project.configure("");
    let mut terminal = Terminal::open(&project, "");
    terminal.sees("if that was intended").sees("updates the tests: if you meant your change");
    terminal.press("p").sees("1  postage").press("q").exits(0);
}
