use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value as Json, json};

use crate::project::{BUGGY, MORE, MORE_TESTS, Project, TESTS};

const UNFIXABLE: &str = "from calc import add\ndef test_add():\n    assert add(2, 3) is add(2, 3) is object()\n";

#[test]
fn fix_prints_a_patch_and_changes_not_one_byte() {
    let project = Project::red();
    project.write("notes.txt", "untracked");
    let before = project.bytes();
    let result = project.run("fix --json").expect(0).json();
    assert_eq!(project.bytes(), before);
    assert_eq!((&result["version"], &result["status"], &result["warnings"]), (&json!(1), &json!("fixed"), &json!([])));
    let suspect = &result["suspects"][0];
    assert_eq!(
        (&suspect["file"], &suspect["function"], &suspect["line"]),
        (&json!("calc.py"), &json!("add"), &json!(1))
    );
    assert!(
        result["tested"].as_u64() > Some(0)
            && ["total", "model", "tests"].iter().all(|key| result["seconds"][key].as_f64() > Some(0.0))
    );

    project.write("fix.patch", result["patch"].as_str().unwrap());
    project.git("apply fix.patch");
    assert_eq!(project.run("fix --json").expect(3).json()["status"], "green");
}

#[test]
fn apply_leaves_the_patch_unstaged_and_undo_takes_it_back() {
    let project = Project::red_and_brief();
    let crlf = format!("\u{feff}{}", BUGGY.replace('\n', "\r\n").trim_end());
    project.write("calc.py", &crlf);
    project.git("add calc.py");
    let patch = project.run("fix --apply -- python3 -m pytest -q").expect(0).out;
    assert!(patch.starts_with("diff --git a/calc.py b/calc.py\n"), "{patch}");
    assert_eq!(
        (project.read("calc.py"), project.git("status --short")),
        (crlf.replace("a - b", "a + b"), "MM calc.py\n".into())
    );
    project.run("undo").expect(0);
    assert_eq!(project.read("calc.py"), crlf);
    project.run("undo").refuses("nothing to undo", "accepted");
}

#[test]
fn any_command_works_without_git_and_from_a_subfolder() {
    let project = Project::red_and_brief();
    std::fs::remove_dir_all(project.root.join(".git")).unwrap();
    project.write("setup.cfg", "");
    project.write(
        "checks/run.py",
        "import sys; sys.path.append('..')\nfrom calc import add\nassert add(2, 3) == 5\nassert add(4, 1) == 5\n",
    );
    let output = project.command("fix -- python3 run.py").current_dir(project.root.join("checks")).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("+    return a + b"), "{output:?}");
}

#[test]
fn faults_in_two_functions_are_both_fixed() {
    let project = Project::red_and_brief();
    project.write("calc.py", &format!("{BUGGY}\n\ndef multiply(a, b):\n    return a + b\n"));
    project.write("test_more.py", "from calc import multiply\ndef test_multiply():\n    assert multiply(2, 3) == 6\n    assert multiply(4, 5) == 20\n");
    let patch = project.run("fix").expect(0).out;
    assert_eq!(patch.matches("\n+    return").count(), 2, "{patch}");
}

#[test]
fn faults_in_two_files_are_one_patch() {
    let project = Project::red_and_brief();
    project.write("more.py", MORE);
    project.write("test_more.py", MORE_TESTS);
    let result = project.run("fix --json --apply").expect(0).json();
    assert_eq!(
        result["files"],
        json!([{"path": "calc.py", "change": "modified"}, {"path": "more.py", "change": "modified"}])
    );
    project.run("locate --no-model").expect(3);
    project.run("undo").expect(0);
    assert_eq!([project.read("calc.py"), project.read("more.py")], [BUGGY, MORE]);
}

#[test]
fn two_places_in_one_function_are_one_suspect() {
    let project = Project::red();
    project
        .write("calc.py", &format!("SIZE = 1\n{}", BUGGY.replace("    return a - b", "    c = a - b\n    return c")));
    let result = project
        .run("locate --no-model --json --at calc.py:3 --at calc.py:4 --at calc.py::add --at calc.py:1")
        .expect(0)
        .json();
    let suspects: Vec<_> =
        result["suspects"].as_array().unwrap().iter().map(|it| json!([it["function"], it["kind"]])).collect();
    assert_eq!(json!(suspects), json!([["add", "function"], ["<module>", "lines"]]));
}

#[test]
fn the_last_commit_shows_that_uncommitted_work_is_not_the_cause() {
    let project = Project::red();
    project.write(
        "test_calc.py",
        "from calc import *\ndef test_it():\n    assert add(double(1), 1) is None is not None\n",
    );
    project.commit();
    project.write("calc.py", &BUGGY.replace("2 * a", "a + a"));
    let result = project.run("fix --json --jobs 1 --budget 90 --without diagnosis").expect(1).json();
    let cleared =
        |suspect: &&Json| suspect["reasons"].as_array().unwrap().contains(&json!({"kind": "broken_in_commit"}));
    let suspects = result["suspects"].as_array().unwrap();
    assert_eq!(
        suspects.iter().filter(cleared).map(|suspect| &suspect["function"]).collect::<Vec<_>>(),
        ["double"],
        "{result}"
    );
}

#[test]
fn locate_ranks_with_and_without_a_model() {
    let project = Project::red();
    project.write("test_calc.py", &TESTS.replace("add(2, 3)", "add(double(1), 3)"));
    let ranking = project.run("locate --no-model --model no/such").expect(0).out;
    assert!(ranking.lines().count() == 2 && ranking.lines().next().unwrap().contains("calc.py:2  add"), "{ranking}");
    let [first, second] = [(); 2].map(|()| project.run("locate --events --json --at calc.py").expect(0).out);
    let result: Json = serde_json::from_str(first.lines().last().unwrap()).unwrap();
    assert!(result["analyses"][0]["behaviour"].as_str().unwrap().starts_with("The test expects"), "{result}");
    assert!(
        result["suspects"]
            .as_array()
            .unwrap()
            .iter()
            .all(|suspect| suspect["doc"] != "" && suspect["reason"].as_str().unwrap().contains("the model"))
    );
    assert!(first.contains("reviewer of source code") && !second.contains("reviewer of source code"));
    assert_eq!(
        project.run("locate --no-model --json --at calc.py::double").expect(0).json()["suspects"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn every_method_keeps_its_budget_and_a_seed_repeats_the_run() {
    let project = Project::red();
    project.write("test_calc.py", UNFIXABLE);
    for method in ["auto", "branch", "tokenrepair", "dqure", "sample", "chat"] {
        let proposals = || {
            let run =
                project.run(&format!("fix --events --json --jobs 1 --budget 3 --seed 5 --method {method}")).expect(1);
            let lines: Vec<Json> = run.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
            assert_eq!(
                (&lines[0]["event"], &lines[lines.len() - 1]["tested"]),
                (&json!("started"), &json!(3)),
                "{method}"
            );
            lines
                .into_iter()
                .filter(|line| line["event"] == "proposed")
                .take(3)
                .map(|line| line["proposal"].clone())
                .collect::<Vec<_>>()
        };
        assert_eq!(proposals(), proposals(), "{method}");
    }
}

#[test]
fn a_rewrite_of_code_with_tabs_begins_with_them() {
    let project = Project::red();
    project.write("calc.py", &BUGGY.replace("    ", "\t"));
    project.write("test_calc.py", UNFIXABLE);
    let events = project.run("fix --events --jobs 1 --budget 4 --method sample").expect(1).out;
    let events: Vec<Json> = events.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let replies: Vec<_> = events.iter().filter(|event| event["event"] == "replied").collect();
    assert!(replies.len() >= 4, "{replies:?}");
    for reply in replies {
        let body = reply["text"].as_str().unwrap().strip_prefix("def add(a, b):\n\t");
        assert!(body.is_some_and(|body| !body.starts_with(char::is_whitespace)), "{reply}");
    }
}

#[test]
fn the_time_limit_and_a_signal_end_the_search() {
    let project = Project::red();
    project.write("test_calc.py", UNFIXABLE);
    assert!(project.run("fix --jobs 1 --time-limit 1").expect(1).err.contains("the time is up"));

    let mut child =
        project.command("fix --jobs 1 --events").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut events = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(events.any(|line| line.unwrap().contains("\"judged\"")));
    Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    events.for_each(drop);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let cleaned = project.run("clean").expect(0).out;
    assert!(cleaned.starts_with("removed 1 scratch folder"), "{cleaned}");
}

#[test]
fn both_demos_are_repaired() {
    let project = Project::red_and_brief();
    for language in ["python", "rust"] {
        assert!(
            project.run(&format!("demo --headless --language {language}")).expect(0).out.contains("(page - 1) * size")
        );
    }
}

#[test]
fn doctor_and_completions() {
    let project = Project::red();
    let report = project.run("doctor").expect(0).out;
    assert!(report.contains("-m pytest") && report.contains("cpu"), "{report}");
    assert!(project.run("doctor --junit report.xml").out.contains("aprt supports pytest"));
    assert!(Project::new(&[]).run("doctor").expect(2).out.contains("found no tests"));
    assert!(project.run("completions bash").expect(0).out.contains("--time-limit"));
    assert!(project.run("man").expect(0).out.contains(".TH aprt 1"));
}
