//! Runs that are no failing test: a program, a run that passes, and a log from elsewhere.

use serde_json::Value as Json;

use crate::project::{BRIEF, BUGGY, Project, TESTS};
use crate::terminal::Terminal;

const READER: &str = "import sys\n\n\ndef price(row):\n    cells = row.split(',')\n    return int(cells[2])\n\n\n\
    rows = open(sys.argv[1]).read().split()\ntotal = sum(price(row) for row in rows)\nprint(total)\n";
const CART: &str = "def discount(amount):\n    return amount - 10\n\n\ndef total(prices):\n    amount = sum(prices)\n    \
    return amount - discount(amount)\n\n\nprint(total([40, 60]))\n";

fn functions(result: &Json) -> Vec<&str> {
    result["calls"].as_array().unwrap().iter().map(|call| call["function"].as_str().unwrap()).collect()
}

/// Each has a `main` that calls `pick` with an index out of range.
fn check_crash(files: &[(&str, &str)], command: &str, message: &str, main: &str) {
    let project = Project::new(files);
    let story = project.run(&format!("explain --no-model -- {command}")).expect(0).out;
    assert!(story.contains(message) && story.contains("index=3"), "{story}");
    let result = project.run(&format!("explain --no-model --json -- {command}")).expect(0).json();
    assert!(functions(&result).starts_with(&[main, "pick"]) && result["suspects"][0]["function"] == "pick", "{result}");
}

#[test]
fn a_python_script_is_recorded_from_its_top_level() {
    let script =
        "def pick(items, index):\n    return items[index]\n\n\nitems = [1, 2, 3]\nprint(pick(items, len(items)))\n";
    check_crash(&[("app.py", script)], "python3 app.py", "IndexError: list index out of range", "<module>");
}

#[test]
fn a_rust_program_is_recorded_with_its_panic() {
    let main = "fn pick(items: &[u8], index: usize) -> u8 {\n    items[index]\n}\n\nfn main() {\n    let items = [1, 2, 3];\n    \
        println!(\"{}\", pick(&items, items.len()));\n}\n";
    let files = [("Cargo.toml", "[package]\nname = \"a\"\nedition = \"2024\"\n"), ("src/main.rs", main)];
    check_crash(&files, "cargo run", "the len is 3 but the index is 3", "main");
}

#[test]
#[ignore = "needs Node.js"]
fn a_javascript_program_is_recorded_from_its_top_level() {
    let script = "function pick(items, index) {\n  return items[index].name;\n}\n\nconst items = [{}, {}, {}];\n\
        console.log(pick(items, items.length));\n";
    check_crash(&[("x.js", script)], "node x.js", "Cannot read properties of undefined", "<module>");
}

#[test]
#[ignore = "needs Go"]
fn a_go_program_is_recorded_with_its_panic() {
    let main = "package main\n\nfunc pick(items []int, index int) int {\n\treturn items[index]\n}\n\nfunc main() {\n\
        \titems := []int{1, 2, 3}\n\tprintln(pick(items, len(items)))\n}\n";
    check_crash(
        &[("go.mod", "module a\n\ngo 1.21\n"), ("main.go", main)],
        "go run .",
        "index out of range [3]",
        "main",
    );
}

#[test]
fn a_fix_for_a_crash_keeps_the_suite_green_and_hides_no_error() {
    let test = "from rows import price\n\n\ndef test_price():\n    assert price('tea,2,30') == 30\n";
    let (rows, app) = READER.split_once("\n\n\nrows").unwrap();
    let app = format!("import sys\nfrom rows import price\n\nrows{app}");
    let project = Project::new(&[
        ("rows.py", &format!("{rows}\n")),
        ("app.py", &app),
        ("test_rows.py", test),
        ("bad.csv", "tea,2,30\nmilk,40\n"),
    ]);
    let check = |new: &str| {
        project.write("rows.py", &format!("{}\n", rows.replace("return int(cells[2])", new)));
        project.run("check --json -- python3 app.py bad.csv")
    };
    assert_eq!(check("return int(cells[-1])").expect(0).json()["status"], "passes");
    assert!(check("return int(cells[1])").expect(1).out.contains("test_price"));
    let hidden = check("try:\n        return int(cells[2])\n    except Exception:\n        return 0");
    assert!(hidden.expect(4).out.contains("hides_crash"));
}

#[test]
fn a_passing_test_is_shown_when_it_is_named() {
    let project = Project::new(&[("calc.py", &BUGGY.replace('-', "+")), ("test_calc.py", TESTS)]);
    let story = project.run("explain --no-model --test test_double").expect(3).out;
    assert!(story.contains("test_double passes") && story.contains("double(a=2) → 4"), "{story}");
}

#[test]
fn a_value_that_the_user_calls_wrong_becomes_the_failure() {
    let project = Project::new(&[("cart.py", CART)]);
    let mut terminal = Terminal::open(&project, "--no-model -- python3 cart.py");
    terminal.sees("nothing fails").press("/discount").sees("amount - 10").press("\r=amount // 10\r").sees("= 10");
    terminal.press("!").sees("What should it be?").press("10\r").sees("the result of discount is 90, and should");
    terminal.press("q").exits(0);
    assert_eq!(project.read("cart.py"), CART);
}

#[test]
fn a_patch_passes_only_if_it_gives_the_value_that_the_user_wants() {
    let project = Project::new(&[("sum.py", "def add(a, b):\n    return a - b\n\n\nprint(add(2, 3))\n")]);
    project.configure(BRIEF);
    let mut terminal = Terminal::open(&project, "-- python3 sum.py");
    terminal.sees("nothing fails").press("/add").sees("a - b").press("\r!").sees("What should it be?").press("5\r");
    terminal.sees("passes the tests").press("a").sees("is applied").press("q").exits(0);
    let printed = std::process::Command::new("python3").arg(project.root.join("sum.py")).output().unwrap();
    assert_eq!(printed.stdout, b"5\n");
}

#[test]
fn a_log_leads_to_its_failing_test_or_else_to_its_lines() {
    let other = "def test_other():\n    assert 0\n";
    let project = Project::new(&[("calc.py", BUGGY), ("test_calc.py", TESTS), ("test_a.py", other)]);
    project.write("../log", "2026-01-02T03:04:05.1Z \x1b[31mFAILED\x1b[0m test_calc.py::test_add - assert -1 == 5\r\n");
    let result = project.run("explain --no-model --json --log ../log").expect(0).json();
    assert_eq!(result["failures"], serde_json::json!(["test_calc.py::test_add"]));

    project.write(
        "../log",
        "Traceback (most recent call last):\n  File \"/srv/calc.py\", line 2, in add\nTypeError: no\n",
    );
    let mut piped = project.command("explain --no-model --log -");
    let piped = piped.stdin(std::fs::File::open(project.root.join("../log")).unwrap()).output().unwrap();
    let shown = crate::project::Run::from(piped).expect(0).out;
    assert!(shown.contains(">    2      return a - b") && shown.contains("nothing was run"), "{shown}");

    project.write(".env", "API_KEY=zq81hfk29dmw0xk3\n");
    project.write(
        "../log",
        "Traceback (most recent call last):\n  File \"calc.py\", line 2\nValueError: zq81hfk29dmw0xk3\n",
    );
    assert!(project.run("explain --no-model --log ../log").expect(0).out.contains("ValueError: <hidden>"));

    project.write("test_a.py", "def test_other():\n    pass\n\n\ndef test_other_too():\n    assert 0\n");
    project.write("../log", "FAILED test_a.py::test_other - no\n");
    let run = project.run("explain --no-model --log ../log").expect(3);
    assert!(run.err.contains("does not fail here") && !run.out.contains("test_other_too"), "{}", run.err);

    project.write("../log", "all is well\n");
    project.run("explain --no-model --log ../log").refuses("names no failing test", "the whole log");
}
