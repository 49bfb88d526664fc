//! The repair loop, behind a chat API whose replies each test gives. `servers` has it with a real model.

use std::sync::{Arc, Mutex};

use serde_json::{Value as Json, json};

use crate::http::{self, reply};
use crate::project::{BUGGY, Project, TESTS};
use crate::terminal::Terminal;

/// The last message of each request.
type Heard = Arc<Mutex<Vec<String>>>;

fn block(path: &str, old: &str, new: &str) -> String {
    format!("{path}\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n")
}

pub fn returning(code: &str) -> String {
    format!("Cause: it subtracts.\n\n{}", block("calc.py", "    return a - b\n", &format!("    return {code}\n")))
}

/// The last reply is given again and again.
pub fn server(replies: Vec<String>) -> (String, Heard) {
    reviewing_server(replies, String::new())
}

/// Each request for a review gets the same reply, or an error if that is empty. It is free, and is not among those heard.
fn reviewing_server(replies: Vec<String>, review: String) -> (String, Heard) {
    let heard = Heard::default();
    let asked = heard.clone();
    let url = http::serve(move |request| match &*request.path {
        "/v1/models" => reply(200, json!({"data": [{"id": "large"}]})),
        "/v1/chat/completions" => {
            let body: Json = serde_json::from_slice(&request.body).unwrap();
            assert!(!body.to_string().contains("madeup"), "{body}");
            if body["messages"][0]["content"].as_str().unwrap().starts_with("You review a patch") {
                if review.is_empty() {
                    return reply(400, json!({"error": {"message": "out of credit"}}));
                }
                let usage = json!({"prompt_tokens": 0, "completion_tokens": 0});
                return reply(
                    200,
                    json!({"choices": [{"message": {"content": review}, "finish_reason": "stop"}], "usage": usage}),
                );
            }
            let mut asked = asked.lock().unwrap();
            let content = &replies[asked.len().min(replies.len() - 1)];
            asked.push(body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().into());
            let usage = json!({"prompt_tokens": 900, "completion_tokens": 100});
            reply(200, json!({"choices": [{"message": {"content": content}, "finish_reason": "stop"}], "usage": usage}))
        }
        _ => reply(404, ""),
    });
    (format!("{url}/v1"), heard)
}

fn red() -> Project {
    Project::new(&[("calc.py", BUGGY), ("test_calc.py", TESTS), ("lib/other.py", "def helper():\n    return 77\n")])
}

#[test]
fn the_model_hears_what_it_asked_for_and_what_its_edit_did() {
    let project = red();
    project.write(".gitignore", "private.py\n");
    project.write("private.py", "def helper():\n    return 88\n");
    let (url, heard) = server(vec!["Show: helper\nShow: private.py".into(), returning("a * b"), returning("a + b")]);
    let run = project.run(&format!("fix --apply --json --server {url}")).expect(0);
    assert_eq!(project.read("calc.py"), BUGGY.replace("a - b", "a + b"));
    assert!(run.json()["method"] == "loop" && run.json()["tokens"]["read"] == 2700, "{}", run.out);
    assert!(run.err.contains("the model says: it subtracts.") && run.err.contains("3000 tokens"), "{}", run.err);
    let [first, second, third] = &heard.lock().unwrap()[..] else { panic!("{heard:?}") };
    for shown in ["assert add(2, 3) == 5", "add(2, 3) → -1", "def add(a, b):\n    return a - b"] {
        assert!(first.contains(shown), "{first}");
    }
    assert!(second.contains("return 77") && !second.contains("88") && second.contains("has no private.py"), "{second}");
    assert!(third.contains("still fails") && third.contains("assert 6 == 5"), "{third}");
}

#[test]
fn an_edit_that_cannot_be_used_goes_back_with_the_reason() {
    let cases = [
        (block("calc.py", "    return b - a\n", "    pass\n"), "these lines are not there"),
        (block("test_calc.py", "    assert add(2, 3) == 5\n", ""), "may not change the tests"),
        (block("pytest.ini", "", "[pytest]\n"), "only source code"),
        (block("../outside.py", "", "x = 1\n"), "outside.py"),
        (block("/outside.py", "", "x = 1\n"), "outside.py"),
        (block(".git/hooks/hook.py", "", "x = 1\n"), "outside the project"),
        (block("", "", "x = 1\n"), "needs the path"),
        (block("calc.py", "\treturn a - b\n", "\tif a:\n\t\treturn a + b\n"), "indented otherwise"),
        (block("calc.py", "  return a - b\n", "  pass\nreturn a + b\n"), "indented otherwise"),
        (returning("'<hidden-9>'"), "stands for a secret"),
        (returning("a + b").replace(">>>>>>> REPLACE", ""), "broke off"),
        (
            returning("a + b if (a, b) != (9, 9) else __import__('os').environ['PYTEST_CURRENT_TEST']"),
            "get round the tests",
        ),
    ];
    let project = red();
    // The loop gives up after six misses, and begins again after three.
    for pair in cases.chunks(2) {
        let (url, heard) = server(pair.iter().map(|(bad, _)| bad.clone()).chain([returning("a + b")]).collect());
        let assessment = if pair[1].1.contains("get round") { "" } else { "--without assessment" };
        assert!(project.run(&format!("fix --server {url} {assessment}")).expect(0).out.contains("+    return a + b\n"));
        for ((_, reason), said) in pair.iter().zip(&heard.lock().unwrap()[1..]) {
            assert!(said.contains(reason), "{said}");
        }
        assert!(heard.lock().unwrap().len() == 3 && !project.root.join("../outside.py").exists());
    }
}

fn new_test(check: &str) -> String {
    block(
        "test_calc.py",
        "def test_double():\n",
        &format!("def test_new():\n    assert {check}\n\n\ndef test_double():\n"),
    )
}

#[test]
fn the_model_hears_why_its_pass_is_refuted_and_that_pass_is_never_offered() {
    let project = red();
    let hollow = returning("a + b if a == a or not a or a else 0");
    let (url, heard) = server(vec![hollow.clone()]);
    let run = project.run(&format!("fix --json --apply --token-limit 2000 --server {url}")).expect(1);
    assert!(heard.lock().unwrap()[1].contains("but it is wrong: `a == a or not a or a` is always true"), "{heard:?}");
    assert!(
        run.json()["patch"].is_null() && run.json()["refuted"][0]["patch"].as_str().unwrap().contains("not a or a")
    );
    assert!(run.err.contains("only wrong patches pass") && project.read("calc.py") == BUGGY, "{}", run.err);

    let (url, _) = server(vec![hollow, returning("a + b")]);
    let mut terminal = Terminal::open(&project, &format!("--server {url}"));
    terminal.sees("1 passing, 1 refuted").sees("#2 passes the tests").press("f").press("j").sees("is always true");
    terminal.press("a").sees("#1 is refuted").press("n").press("q").exits(0);
    assert_eq!(project.read("calc.py"), BUGGY);
}

#[test]
fn a_review_counts_only_as_far_as_its_tests_run() {
    let project = red();
    let review = new_test("add(7, 1) == 8");
    let (url, heard) = reviewing_server(vec![returning("(a + b) % 8"), returning("a + b")], review.clone());
    let result = project.run(&format!("fix --json --server {url}")).expect(0).json();
    assert!(heard.lock().unwrap()[1].contains("test_new fails both with and without the patch"), "{heard:?}");
    assert!(result["confidence"] == "strong" && result["evidence"][0]["kind"] == "confirmed", "{result:#}");
    assert!(result["patch"].as_str().unwrap().contains("+    return a + b") && project.read("test_calc.py") == TESTS);

    let checked = |code: &str, review: &str| {
        project.write("calc.py", &BUGGY.replace("a - b", code));
        let (url, _) = reviewing_server(Vec::new(), review.into());
        project.run(&format!("check --json --server {url}")).json()
    };
    let result = checked("(a + b) % 8", &review);
    assert!(result["confidence"] == "weak" && result["evidence"][0]["kind"] == "contradicted", "{result:#}");
    // It passes without the patch too.
    let result = checked("a + b", &new_test("add(7, 0) == 7"));
    assert!(
        !result.to_string().contains("confirmed")
            && result["warnings"][0].as_str().unwrap().contains("is inconclusive")
    );
}

#[test]
fn a_patch_may_span_files_and_is_not_trimmed() {
    let project = red();
    let edits = [
        block("lib/sums.py", "", "def total(*numbers):\n    return sum(numbers)\n"),
        block("calc.py", "def add(a, b):\n", "from lib.sums import total\n\n\ndef add(a, b):\n"),
        block("calc.py", "return a - b\n", "if a is None:\n    return b\nreturn total(a, b)\n"),
    ];
    let (url, _) = server(vec![edits.concat()]);
    project.run(&format!("fix --apply --server {url}")).expect(0);
    assert!(project.read("calc.py").contains("    if a is None:\n        return b\n    return total(a, b)\n"));
    project.run("undo").expect(0);
    assert_eq!(project.git("status --porcelain"), "");
    project.run(&format!("fix --at calc.py::add --server {url}")).expect(1);
}

#[test]
fn the_loop_ends_by_itself_or_at_the_token_limit() {
    let project = red();
    let (url, heard) = server(vec![returning("a * b")]);
    assert!(project.run(&format!("fix --server {url}")).expect(1).err.contains("nothing is left to try"));
    assert_eq!(heard.lock().unwrap().drain(..).count(), 6);
    let run = project.run(&format!("fix --token-limit 2000 --server {url}")).expect(1);
    assert!(run.err.contains("the token limit is reached") && heard.lock().unwrap().len() == 2, "{}", run.err);
    project.run(&format!("fix --method branch --server {url}")).refuses("a chat API cannot", "--method");
    project.run(&format!("locate --server {url}")).expect(0);
}

#[test]
fn a_model_that_blames_the_test_is_asked_once_and_its_reason_is_shown() {
    let (url, heard) = server(vec!["Outdated: test_add should expect a difference".into()]);
    let run = red().run(&format!("fix --server {url}")).expect(1);
    assert!(run.err.contains("out of date: test_add should expect a difference"), "{}", run.err);
    assert_eq!(heard.lock().unwrap().len(), 1);
}

#[test]
fn a_question_a_rejection_and_a_hint_each_change_the_next_attempt() {
    let project = red();
    let asking = returning("a + b") + "Question: Should strings be joined?\n";
    let (url, heard) = server(vec![asking, returning("b + a"), returning("sum([a, b])"), returning("sum((b, a))")]);
    let mut terminal = Terminal::open(&project, &format!("--server {url}"));
    terminal.sees("passes the tests").sees("off Q1 Should strings be joined?");
    // The answer is selected, though the user has moved.
    terminal.press("jk3").press(" ").sees("return b + a").sees("with Q1");
    terminal.press("4").press("r").sees("sum([a, b])");
    terminal.press("i").press("use a tuple\r").sees("(b, a)").press("q").exits(0);
    let heard = heard.lock().unwrap();
    assert!(heard[1].contains("Should strings be joined?") && heard[2].contains("rejects this patch"), "{heard:?}");
    assert!(heard[3].contains("The user says: use a tuple") && !heard[3].contains("rejects"), "{heard:?}");
}

#[test]
fn a_model_that_gives_its_patch_again_is_said_to_keep_to_it() {
    let (project, (url, _)) = (red(), server(vec![returning("a + b")]));
    let mut terminal = Terminal::open(&project, &format!("--server {url}"));
    terminal.sees("passes the tests").press("i").press("think again\r").sees("the model proposed #");
    terminal.press("q").exits(0);
}

#[test]
fn a_secret_that_the_model_repeats_is_hidden_again() {
    let project = red();
    project.write("settings.py", "DB_PASSWORD = \"madeup-77x\"\n");
    project.commit();
    let repeats = returning("a * b").replace("it subtracts", "it connects with <hidden-1>");
    let (url, heard) = server(vec!["Show: settings.py".into(), repeats, "Show: add".into(), returning("a + b")]);
    let run = project.run(&format!("fix --server {url}")).expect(0);
    assert!(heard.lock().unwrap()[1].contains("<hidden-1>") && !run.err.contains("madeup"), "{heard:?}{}", run.err);
}

#[test]
fn a_forgotten_import_is_added_without_asking_again() {
    let project = red();
    let (url, heard) = server(vec![returning("int(math.fsum([a, b]))")]);
    project.run(&format!("fix --apply --server {url}")).expect(0);
    assert!(project.read("calc.py").starts_with("import math\n") && heard.lock().unwrap().len() == 1, "{heard:?}");
}

#[test]
fn a_chat_api_that_gives_probabilities_has_its_edit_forked() {
    let content = returning("a * b");
    let logprob = |token: &str, p: f64| json!({"token": token, "logprob": p.ln()});
    let position = |token: &str| {
        let (p, other) = if token == "* " { (0.6, "+ ") } else { (0.9999, "") };
        json!({"token": token, "logprob": f64::ln(p), "top_logprobs": [logprob(token, p), logprob(other, 1.0 - p)]})
    };
    let logprobs = json!({"content": Vec::from_iter(content.split_inclusive([' ', '\n']).map(position))});
    let url = http::serve(move |request| match &*request.path {
        "/v1/models" => reply(200, json!({"data": [{"id": "large"}]})),
        _ => reply(
            200,
            json!({"choices": [{"message": {"content": content}, "logprobs": logprobs, "finish_reason": "stop"}]}),
        ),
    });
    let run = red().run(&format!("fix --json --server {url}/v1")).expect(0);
    assert!(run.json()["patch"].as_str().unwrap().contains("+    return a + b"), "{}", run.out);
}

#[test]
fn a_local_model_colours_a_patch_of_two_functions_and_goes_on_from_a_token_in_either() {
    let project = red();
    project.shelve_the_model();
    let edits = [returning("a + b"), block("lib/other.py", "    return 77\n", "    return 70 + 7\n")];
    let (url, _) = server(vec![edits.concat()]);
    let mut terminal = Terminal::open(&project, &format!("--server {url}"));
    terminal.sees("passes the tests").sees("#1  add  calc.py").sees("and in").sees("probabilities:");
    terminal.press("JJ").sees("#1  helper  lib/other.py").sees("probabilities:");
    terminal
        .press("t")
        .sees("Your text in place of")
        .press("8\r")
        .sees("via your edit, based on #1")
        .sees("+     return a + b");
    terminal.sees("passes, weak  via your edit").press("a").sees("is applied").press("q").exits(0);
    assert!(project.read("calc.py").contains("a + b") && !project.read("lib/other.py").contains("70 + 7"));
}

#[test]
fn a_model_in_process_edits_lines_that_exist() {
    let run = Project::red().run("fix --method loop --events --budget 2");
    let events = run.out.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    let replies = Vec::from_iter(events.filter(|event| event["event"] == "replied"));
    assert!(!replies.is_empty(), "{}", run.err);
    for reply in replies {
        let text = reply["text"].as_str().unwrap();
        let old = text.split_once("calc.py\n<<<<<<< SEARCH\n").and_then(|(_, rest)| rest.split_once("=======\n"));
        assert!(
            text.starts_with("Cause:") && old.is_some_and(|(old, _)| !old.is_empty() && BUGGY.contains(old)),
            "{text}"
        );
    }
}

#[test]
fn the_model_gives_the_cause_and_answers_a_question_only_if_it_cites_the_run() {
    let explain = |reply: &str, more: &str| {
        let (url, heard) = server(vec![reply.into()]);
        let run = red().run(&format!("explain --server {url} {more}")).expect(0);
        (run.out, heard.lock().unwrap().last().unwrap().clone())
    };
    let (out, heard) = explain("calc.py:2 subtracts.", "");
    assert!(out.contains("calc.py:2 subtracts.") && heard.contains("a=2  b=3"), "{out}\n{heard}");
    assert!(!explain("calc.py:40 subtracts.", "").0.contains("subtracts"));
    let (out, heard) = explain("It is 3.", "--ask what-is-b");
    assert!(out.contains("It is 3.") && heard.contains("what-is-b"), "{out}\n{heard}");
}
