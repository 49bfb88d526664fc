//! `aprt explain` on real runs: the values in each language, the bounds, and what stays hidden.

use serde_json::{Value as Json, json};

use crate::project::Project;

pub fn explain(project: &Project) -> Json {
    let before = project.bytes();
    let result = project.run("explain --no-model --json").expect(0).json();
    assert!(project.bytes() == before);
    result
}

pub fn calls<'a>(result: &'a Json, function: &'a str) -> Vec<&'a Json> {
    let is_it = |call: &&Json| call["function"].as_str().unwrap().rsplit('.').next() == Some(function);
    result["calls"].as_array().unwrap().iter().filter(is_it).collect()
}

pub fn notes(result: &Json) -> String {
    result["recording"]["notes"].to_string()
}

pub fn python(code: &str, test: &str) -> Project {
    Project::new(&[("work.py", code), ("test_work.py", &format!("from work import *\n\n\ndef test_it():\n{test}"))])
}

pub fn javascript(code: &str, test: &str) -> Project {
    let test = format!(
        "const {{ equal }} = require('node:assert');\nconst work = require('../work.js');\nrequire('node:test')('it', async () => {{\n{test}\n}});\n"
    );
    Project::new(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("work.js", code),
        ("test/work.test.js", &test),
    ])
}

#[test]
fn a_call_earlier_in_the_failing_test_is_not_said_to_be_of_a_passing_one() {
    let project = python("def half(n):\n    return n // 2\n", "    assert half(4) == 2\n    assert half(5) == 3\n");
    let expected = "earlier in this test, half(4) → 2; it runs the same lines";
    assert_eq!(explain(&project)["passing_call"]["text"], expected);
}

/// See `tests/fixtures/recorded`.
fn check(language: &str) {
    let result = explain(&Project::from_fixture(&format!("recorded/{language}")));
    let note = match language {
        // There, the type of a value is not known until after its probe.
        "rust" => "rejected the instrumentation on 2 ",
        // `this(…)`, `super()` and a lambda's body.
        "java" => "Pages.java:26, src/main/java/blog/Pages.java:31, src/main/java/blog/Pages.java:82\"]",
        _ => "[]",
    };
    assert!(notes(&result).contains(note), "{}", notes(&result));
    let (call, tour) = (*calls(&result, "page_count").last().unwrap(), calls(&result, "tour")[0]);
    assert_eq!((&call["arguments"], &call["returned"]), (&json!({"items": "21", "size": "10"}), &json!("2")));
    assert_eq!((&call["steps"][0]["held"], &call["depth"]), (&json!(false), &json!(2)), "{call}");
    assert_eq!(call["steps"][1]["values"], json!({"full": "2", "items": "21", "size": "10"}));
    assert!(tour["returned"] == "15" && tour["steps"].as_array().unwrap().len() > 12, "{tour}");

    let reason = |function: &str| {
        let is_it = |suspect: &&Json| suspect["function"].as_str().unwrap().ends_with(function);
        result["suspects"].as_array().unwrap().iter().find(is_it).unwrap()["reasons"][0].clone()
    };
    assert_eq!(result["suspects"][0]["reasons"][0], json!({"kind": "made", "value": "2"}), "{}", result["suspects"]);
    assert_eq!([reason("last_page"), reason("tour")], [json!({"kind": "passes_on"}), json!({"kind": "unrelated"})]);
    let is_its_maker =
        |scene: &Json| scene["line"] == call["steps"][1]["line"] && scene["function"] == call["function"];
    assert!(result["story"].as_array().unwrap().iter().any(is_its_maker), "{}", result["story"]);
    // The C fixture has only one test.
    let source = if language == "c" { "earlier in this test" } else { "in a passing test" };
    assert_eq!(result["passing_call"]["text"], format!("{source}, page_count(20, 10) → 2; it runs the same lines"));
}

#[test]
fn python_is_recorded() {
    check("python");
}

#[test]
fn rust_is_recorded() {
    check("rust");
}

#[test]
#[ignore = "needs Node.js"]
fn javascript_is_recorded() {
    check("javascript");
}

#[test]
#[ignore = "needs Go"]
fn go_is_recorded() {
    check("go");
}

#[test]
#[ignore = "needs Maven"]
fn java_is_recorded() {
    check("java");
}

#[test]
#[ignore = "needs CMake"]
fn c_is_recorded() {
    check("c");
}

#[test]
#[ignore = "needs CMake and GoogleTest"]
fn cpp_is_recorded() {
    check("cpp");
}

#[test]
fn the_story_fits_a_screen_and_is_the_same_however_the_file_is_saved() {
    let project = Project::from_fixture("recorded/python");
    let story = project.run("explain --no-model").expect(0).out;
    assert!(
        story.lines().count() <= 24 && story.contains("page_count(items=21, size=10) produces the value 2"),
        "{story}"
    );
    assert!(story.lines().any(|line| line.starts_with('>') && line.contains("full=2  items=21  size=10")), "{story}");
    for name in ["pages.py", "test_pages.py"] {
        project.write(name, &format!("\u{feff}{}", project.read(name).trim_end().replace('\n', "\r\n")));
    }
    assert_eq!(project.run("explain --no-model").expect(0).out, story);
}

#[test]
fn a_run_that_recording_changes_is_said_to_be_changed() {
    let result = explain(&python(
        "import sys\n\n\ndef traced():\n    return sys.gettrace() is not None and 'aprt_record' in sys.gettrace().__module__\n",
        "    assert traced()\n",
    ));
    assert!(notes(&result).contains("recording changed the outcome") && result["story"] == json!([]), "{result}");
}

#[test]
fn a_probe_that_the_compiler_refuses_is_dropped() {
    let code = "struct Mute;\n\nfn count() -> usize {\n    let mut all = Vec::new();\n    all.push(Mute);\n    let size = all.len() + 1;\n    size\n}\n\n#[test]\nfn one() {\n    assert_eq!(count(), 1);\n}\n";
    let result = explain(&Project::new(&[
        ("Cargo.toml", "[package]\nname = \"a\"\nedition = \"2024\"\n"),
        ("src/lib.rs", code),
    ]));
    assert!(notes(&result).contains("rejected") && calls(&result, "count")[0]["returned"] == "2", "{result}");
}

/// `work` returns 7, after something that is too large to keep.
fn check_bounded(project: &Project, note: &str) -> Json {
    let result = explain(project);
    assert!(notes(&result).contains(note) && !notes(&result).contains("changed"), "{}", notes(&result));
    assert!(
        result.to_string().len() < 8 << 20 && calls(&result, "work")[0]["returned"] == "7",
        "{}",
        calls(&result, "work")[0]["returned"]
    );
    result
}

#[test]
fn large_runs_and_values_in_python_are_bounded() {
    let check =
        |body: &str, note| check_bounded(&python(&format!("{body}    return 7\n"), "    assert work() == 8\n"), note);
    check(
        "def work():\n    n = 0\n    for i in range(10_000_000):\n        n += 1\n",
        "only its first steps and its last step",
    );
    check(
        "def one(i):\n    return i\n\n\ndef work():\n    sum(map(one, range(300_000)))\n",
        "the steps before the failure",
    );
    let result = check("def work():\n    big, ring = 'x' * 2**30, []\n    ring.append(ring)\n    del big\n", "");
    let values = &calls(&result, "work")[0]["steps"];
    assert!(
        values[0]["values"]["big"].as_str().unwrap().ends_with("xx'…") && values[1]["values"]["ring"] == "[[[[…]]]]",
        "{values}"
    );

    let threads = "from concurrent.futures import ThreadPoolExecutor\n\n\ndef twice(n):\n    return 2 * n\n\n\ndef work():\n    list(ThreadPoolExecutor(4).map(twice, range(50)))\n";
    let result = check(threads, "");
    let number = |text: &Json| text.as_str().unwrap().parse::<u32>().unwrap();
    assert_eq!(
        calls(&result, "twice")
            .iter()
            .filter(|call| number(&call["returned"]) == 2 * number(&call["arguments"]["n"]))
            .count(),
        50
    );

    let result = explain(&python("def down(n):\n    return down(n + 1)\n", "    down(0)\n"));
    assert!(calls(&result, "down").len() > 500 && result["story"].as_array().unwrap().len() < 5, "{}", result["story"]);
}

#[test]
#[ignore = "needs Node.js"]
fn large_runs_and_values_in_javascript_are_bounded() {
    let check = |body: &str, note| {
        check_bounded(
            &javascript(
                &format!("exports.work = async function work() {{\n{body}\nreturn 7;\n}};\n"),
                "equal(await work.work(), 8);",
            ),
            note,
        )
    };
    check("let n = 0;\nfor (let i = 0; i < 1e7; i++) n += 1;", "the steps before the failure");
    check("const big = 'x'.repeat(2 ** 28), ring = {};\nring.ring = ring;\nawait new Promise(setImmediate);", "");
    check("function down(n) { return down(n + 1); }\ntry { down(0); } catch {}", "");
}

#[test]
fn a_condition_has_no_outcome_where_none_was_seen() {
    let code = "def f(x, d):\n    if x > 0: x = 1\n    try:\n        if d['k']:\n            x = 2\n    except KeyError:\n        return x\n";
    let result = explain(&python(code, "    assert f(5, {}) == 0\n"));
    let steps = calls(&result, "f")[0]["steps"].as_array().unwrap();
    assert!(
        steps.len() == 3 && steps[0]["values"]["x"] == "1" && steps.iter().all(|step| step["held"].is_null()),
        "{steps:?}"
    );
}

#[test]
fn a_test_whose_name_changes_from_run_to_run_is_recorded_in_its_suite() {
    let test = "import os\nimport pytest\nfrom work import two\n\n\n@pytest.mark.parametrize('_', [os.getpid()])\ndef test_it(_):\n    assert two() == 1\n";
    let result = explain(&Project::new(&[("work.py", "def two():\n    return 2\n"), ("test_work.py", test)]));
    assert_eq!(result["suspects"][0]["reasons"][0], json!({"kind": "made", "value": "2"}), "{result}");
}

#[test]
#[ignore = "needs the runners of tests/node"]
#[cfg(unix)]
fn jest_with_a_mock_vitest_and_a_strict_type_check_take_probes() {
    let typed =
        "export function half(n: number): number {\n  let result: number;\n  result = n / 4;\n  return result;\n}\n";
    let jest = "jest.mock('fs', () => { const none = {}; return none; });\nconst { half } = require('./half');\ntest('it', () => { expect(half(8)).toBe(4); });\n";
    let vitest = "import { expect, test } from 'vitest';\nimport { half } from './half';\ntest('it', () => { expect(half(8)).toBe(4); });\n";
    let script = "import { half } from './half';\nfunction main(): void { if (half(8) !== 4) throw new Error('half'); }\nmain();\n";
    let tsc =
        "tsc --strict --noUnusedLocals --types node --skipLibCheck --outDir out half.test.ts && node out/half.test.js";
    for (command, files) in [
        ("jest", [("half.js", "exports.half = function half(n) {\n  return n / 4;\n};\n"), ("half.test.js", jest)]),
        ("vitest run", [("half.ts", typed), ("half.test.ts", vitest)]),
        (tsc, [("half.ts", typed), ("half.test.ts", script)]),
    ] {
        let project = Project::new(&files);
        project.write("package.json", &json!({"scripts": {"test": command}}).to_string());
        project.write(".gitignore", "node_modules\nout\n");
        std::os::unix::fs::symlink(
            crate::project::in_repo("tests/node/node_modules"),
            project.root.join("node_modules"),
        )
        .unwrap();
        let result = project.run("explain --no-model --json -- npm test").expect(0).json();
        assert!(notes(&result) == "[]" && calls(&result, "half")[0]["returned"] == "2", "{command}: {result}");
    }
}

#[test]
fn a_hang_is_recorded_from_its_start() {
    let project = python("def spin(n):\n    while n != 0:\n        n -= 2\n", "    spin(3)\n");
    let result = project.run("explain --no-model --json --test-timeout 1").expect(0).json();
    assert_eq!(calls(&result, "spin")[0]["steps"][3]["values"], json!({"n": "-1"}), "{}", notes(&result));
}

#[test]
fn secrets_stay_out_of_the_story_and_the_json() {
    let code = "def sign(user, api_key):\n    copy = api_key\n    header = 'Bearer ' + copy\n    return header\n";
    let test = "    account = {'password': 'hunter' + '2222'}\n    signed = sign('ann', account['password'])\n    assert signed is None\n";
    let project = python(code, test);
    let (json, story) = (explain(&project), project.run("explain --no-model").expect(0));
    assert_eq!(calls(&json, "sign")[0]["arguments"], json!({"user": "'ann'", "api_key": "<hidden>"}));
    for text in [json.to_string(), story.out, story.err] {
        assert!(!text.contains("hunter2222"), "{text}");
    }
}
