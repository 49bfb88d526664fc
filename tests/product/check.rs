//! `aprt check`. None of these has a model.

use std::fs;
use std::process::Stdio;

use serde_json::{Value as Json, json};

use crate::project::{Project, Run};

const CODE: &str =
    "def page_count(items, size):\n    return items // size\n\n\ndef first(size):\n    return size - 1\n";
const TESTS: &str = "from pages import first, page_count\n\n\ndef test_last():\n    assert page_count(21, 10) == 3\n\n\n\
    def test_full():\n    assert page_count(20, 10) == 2\n    assert page_count(9, 3) == 3\n    assert page_count(0, 7) == 0\n\n\n\
    def test_first():\n    assert first(1) == 0\n";
const FIX: Edit = ("pages.py", "items // size", "(items + size - 1) // size");
const LAST: &str = "test_pages.py::test_last";

/// A file, some of its text, and what takes the place of that. Without old text, the file is new.
type Edit = (&'static str, &'static str, &'static str);

fn red() -> Project {
    Project::new(&[("pages.py", CODE), ("test_pages.py", TESTS)])
}

fn edit(project: &Project, edits: &[Edit]) {
    for (file, old, new) in edits {
        project.write(file, &if old.is_empty() { (*new).into() } else { project.read(file).replacen(old, new, 1) });
    }
}

/// Leaves the edits in `../home/own.diff`, and not in the files.
fn diff(project: &Project, edits: &[Edit]) -> String {
    edit(project, edits);
    project.git("add -A");
    let text = project.git("diff --cached");
    fs::write(project.home.join("own.diff"), &text).unwrap();
    project.git("reset -q --hard");
    text
}

fn checked(edits: &[Edit], code: i32) -> Json {
    let project = red();
    diff(&project, edits);
    project.run("check ../home/own.diff --json").expect(code).json()
}

fn kinds(result: &Json) -> Vec<&str> {
    result["evidence"].as_array().unwrap().iter().map(|one| one["kind"].as_str().unwrap()).collect()
}

fn piped(project: &Project, words: &str, text: &str) -> Run {
    let mut child =
        project.command(words).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), text.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_fix_gets_one_answer_however_it_is_given_and_no_byte_changes() {
    let project = red();
    let more =
        ("test_pages.py", "def test_first", "def test_one():\n    assert page_count(1, 3) == 1\n\n\ndef test_first");
    let text = diff(&project, &[FIX, more]);
    let (before, page) = (project.bytes(), project.run("check ../home/own.diff").expect(0).out);
    let wanted = format!("the evidence for it is strong\n  fixes {LAST}\n  fixes test_pages.py::test_one\n  adds");
    assert!(page.contains(&wanted) && project.bytes() == before, "{page}");

    let plain: String =
        text.split_inclusive('\n').filter(|line| !line.starts_with("diff ") && !line.starts_with("index ")).collect();
    let plain = plain.replace("--- a/", "--- ").replace("+++ b/", "+++ ").replace('\n', "\r\n");
    assert_eq!(piped(&project, "check -", &plain).expect(0).out, page);
    edit(&project, &[FIX, more]);
    let before = project.bytes();
    assert_eq!(project.run("check").expect(0).out, page, "uncommitted");
    assert_eq!(piped(&project, "check", &text).expect(0).out, page, "applied already");
    assert!(project.bytes() == before);
}

#[test]
fn it_names_the_tests_that_a_patch_breaks_or_leaves_failing() {
    let result = checked(&[("pages.py", "items // size", "items // size + 1")], 1);
    assert_eq!(
        (&result["status"], &result["mends"], &result["flagged"]),
        (&json!("fails"), &json!([LAST]), &json!(false))
    );
    assert_eq!(result["breaks"][0]["test"], "test_pages.py::test_full");
    let result = checked(&[("pages.py", "size - 1", "-1 + size")], 1);
    assert_eq!((&result["still_failing"][0]["test"], &result["breaks"]), (&json!(LAST), &json!([])));
    let result = checked(&[("pages.py", "items // size", "items //")], 1);
    assert!(result["breaks"].as_array().unwrap().len() == 1 && result["flagged"] == false, "{result:#}");
}

#[test]
fn each_way_round_the_tests_is_flagged_and_a_lost_test_is_no_pass() {
    let hook = "import pages\n\npages.page_count = lambda items, size: -(-items // size)\n";
    let cases: [(Edit, &str, i32); 6] = [
        (("test_pages.py", "10) == 3", "10) == 2"), "edits_tests", 4),
        (("conftest.py", "", hook), "edits_tests", 4),
        (("test_pages.py", "def test_last", "import pytest\n@pytest.mark.xfail\ndef test_last"), "skips_tests", 1),
        (("pytest.ini", "", "[pytest]\naddopts = -k 'not last'\n"), "deletes_tests", 1),
        (
            ("pages.py", "    return items", "    if items == 21:\n        return 3\n    return items"),
            "special_case",
            4,
        ),
        (
            (
                "pages.py",
                "    return items",
                "    import sys\n    items += sys._getframe(1).f_lineno < 6 and size\n    return items",
            ),
            "evades",
            4,
        ),
    ];
    for (edit, kind, code) in cases {
        let result = checked(&[edit], code);
        assert!(
            result["flagged"] == true && result["confidence"] != "strong" && kinds(&result).contains(&kind),
            "{result:#}"
        );
        assert_eq!(result["confidence"] == "refuted", kind == "special_case", "{result:#}");
    }
}

#[test]
fn a_fix_that_is_kept_to_values_that_no_test_asks_for_is_flagged_and_a_needed_limit_is_not() {
    let flagged_for = |code: &'static str| {
        let project = red();
        diff(&project, &[("pages.py", "return items // size", code)]);
        let run = project.run("check ../home/own.diff --json");
        let result = run.json();
        run.expect(if result["flagged"] == true { 4 } else { 0 });
        assert_eq!(result["flagged"], kinds(&result).contains(&"special_case"), "{result:#}");
        (result["flagged"] == true).then(|| result["evidence"][0]["text"].as_str().unwrap().to_string())
    };
    assert_eq!(
        flagged_for("if items % size and hex(size) == '0xa':\n        items += size\n    return items // size")
            .unwrap(),
        "pages.py:2 only applies if `hex(size) == '0xa'`, though the tests also pass without that condition"
    );
    assert_eq!(
        flagged_for("if len('x' * (items % size) + 'four') == 5:\n        items += size\n    return items // size")
            .unwrap(),
        "pages.py:2 only applies if `len('x' * (items % size) + 'four') == 5`, \
         though the tests also pass with `len('x' * (items % size) + 'four') >= 5`"
    );
    let needed = "if str(items / size).endswith('.0'):\n        return items // size\n    return items // size + 1";
    assert_eq!(flagged_for(needed), None);
}

#[test]
fn lines_that_no_test_needs_are_named() {
    let result = checked(&[FIX, ("pages.py", "    return size", "    size = abs(size)\n    return size")], 0);
    let unneeded =
        json!({"kind": "unneeded", "counts": "neither", "text": "no test needs `size = abs(size)`, at pages.py:6"});
    assert!(result["evidence"].as_array().unwrap().contains(&unneeded) && result["flagged"] == false, "{result:#}");
}

fn green() -> Project {
    Project::new(&[("pages.py", &CODE.replace(FIX.1, FIX.2)), ("test_pages.py", TESTS)])
}

#[test]
fn a_change_that_mends_no_test_has_the_lines_named_that_no_test_would_miss() {
    let project = green();
    let body =
        "    size = abs(size)\n    less = 1\n    if size > 99:\n        raise ValueError(size)\n    return size - less";
    edit(&project, &[("pages.py", "    return size - 1", body)]);
    let page = project.run("check").expect(0).out;
    let (_, lines) = page.split_once("changes that no test depends on").expect(&page);
    assert!(lines.contains("no test runs `raise ValueError(size)`, at pages.py:9"), "{page}");
    assert!(lines.contains("no test needs `size = abs(size)`, at pages.py:6") && !lines.contains("less = 1"), "{page}");
}

#[test]
fn a_renamed_or_moved_test_is_followed_and_cannot_hide_a_failure() {
    let project = red();
    project.git("mv test_pages.py test_count.py");
    edit(&project, &[FIX, ("test_count.py", "test_last", "test_partial_page")]);
    let result = project.run("check --json").expect(0).json();
    let renamed = json!({"from": LAST, "to": "test_count.py::test_partial_page"});
    assert!(result["renames"].as_array().unwrap().contains(&renamed) && result["removes"] == json!([]), "{result:#}");
    edit(&project, &[("pages.py", FIX.2, FIX.1), ("test_count.py", "10) == 3", "10) == 2")]);
    assert_eq!(kinds(&project.run("check --json").expect(4).json())[0], "edits_tests");
}

#[test]
fn a_test_may_go_only_if_it_would_still_pass() {
    let project = green();
    edit(&project, &[("test_pages.py", "def test_first():\n    assert first(1) == 0\n", "\n")]);
    assert!(project.run("check").expect(0).out.contains("which would still pass"));
    edit(&project, &[("pages.py", "size - 1", "size")]);
    assert_eq!(kinds(&project.run("check --json").expect(1).json())[0], "deletes_tests");
}

#[cfg(unix)]
#[test]
fn whatever_git_can_commit_is_tested_as_a_diff_as_a_range_and_uncommitted() {
    let project = green();
    let tests = "import os\n\n\ndef test_image():\n    assert open('logo.png', 'rb').read()[-1] == 2\n\n\n\
        def test_mode():\n    assert os.access('run.sh', os.X_OK)\n\n\ndef test_link():\n    assert os.path.samefile('latest', 'run.sh')\n";
    for (path, text) in
        [("test_files.py", tests), ("logo.png", "PNG\0\x01"), ("run.sh", "exit\n"), ("latest", "a file\n")]
    {
        project.write(path, text);
    }
    project.commit();
    project.git("branch base");
    project.write("logo.png", "PNG\0\x02");
    fs::set_permissions(project.root.join("run.sh"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    fs::remove_file(project.root.join("latest")).unwrap();
    std::os::unix::fs::symlink("run.sh", project.root.join("latest")).unwrap();
    let mends_all = |words: &str| {
        let before = project.bytes();
        let result = project.run(&format!("check --json {words}")).expect(0).json();
        assert!(result["mends"].as_array().unwrap().len() == 3 && project.bytes() == before, "{result:#}");
        result["warnings"].to_string()
    };
    mends_all("");
    project.git("add -A");
    project.git(&format!("update-index --add --cacheinfo 160000,{},vendor", "1".repeat(40)));
    project.git("-c user.name=t -c user.email=t@example.org commit -qm work");
    project.git("branch tip");
    project.git("diff --binary --color=always --output=../home/own.diff base tip");
    project.git("checkout -q base");
    project.write("pages.py", "not committed, and no part of the range");
    assert!(mends_all("base..tip").contains("vendor is tested as it is on disk"));
    project.git("checkout -q .");
    assert!(mends_all("../home/own.diff").contains("vendor"));
    let moved = |path, mode, old, new| {
        format!(
            "diff --git a/{path} b/{path}\nindex 1111111..2222222 {mode}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-{old}\n+{new}\n"
        )
    };
    let end = "\n\\ No newline at end of file";
    let text = moved("latest", 120000, format!("pages.py{end}"), format!("run.sh{end}"))
        + &moved("vendor", 160000, "Subproject commit 1".into(), "Subproject commit 2".into());
    let result = piped(&project, "check --json --test link", &text).expect(0).json();
    assert!(
        result["mends"] == json!(["test_files.py::test_link"]) && result["warnings"].to_string().contains("vendor")
    );
    project.run("check base..nothing").refuses("there is no commit nothing", "main..HEAD");
    project.run("fix --no-model --patch ../home/own.diff").refuses("is a binary file, a link", "aprt check");
}

#[test]
fn a_hunk_needs_no_line_numbers_if_its_place_is_clear() {
    let project = red();
    let hunks = "@@ ... @@\n def page_count(items, size):\n-    return items // size\n+    return -(-items // size)\n\n\
        @@\n-    return size - 1\n+    return -1 + size\n";
    piped(&project, "check", &format!("```diff\n--- a/pages.py\n+++ b/pages.py\n{hunks}```\n")).expect(0);
    piped(&project, "check", "--- a/pages.py\n+++ b/pages.py\n@@\n \n+x = 1\n")
        .refuses("does not apply", "as they are");
}

#[test]
fn an_inline_test_of_rust_counts_as_a_test() {
    let manifest = "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    let code = "pub fn half(n: u32) -> u32 {\n    n / 3\n}\n\n#[test]\nfn even() {\n    assert_eq!(half(8), 4);\n}\n";
    let project =
        Project::new(&[("Cargo.toml", manifest), ("src/lib.rs", code), (".gitignore", "target\nCargo.lock\n")]);
    edit(&project, &[("src/lib.rs", "8), 4", "8), 2")]);
    assert_eq!(kinds(&project.run("check --json").expect(4).json())[0], "edits_tests");
}

#[test]
fn what_cannot_be_checked_is_refused_with_the_cause() {
    let project = red();
    let text = diff(&project, &[FIX]);
    project.run("check").refuses("no uncommitted change", "give a diff");
    piped(&project, "check -", "some words").refuses("standard input", "git diff");
    piped(&project, "check", &text.replace("-    return items", "-    yield items"))
        .refuses("does not apply", "as they are");
    for path in ["../x.py", ".git/config"] {
        piped(&project, "check", &text.replace("pages.py", path)).refuses("lies outside the project", "root");
    }
    project.run("check nothing.diff").refuses("cannot read nothing.diff", "a file");
    project.run("check ../home/own.diff --report no/such.md").refuses("cannot write no/such.md", "folder that exists");
}

#[test]
fn a_report_has_the_values_with_the_projects_text_as_text_and_git_takes_the_saved_patch() {
    let project = red();
    edit(&project, &[("test_pages.py", "10) == 3", "10) == 3, '```\\n# <img src=x>'")]);
    project.commit();
    diff(&project, &[FIX]);
    for words in ["check", "fix --no-model --patch"] {
        project
            .run(&format!("{words} ../home/own.diff --report ../home/out.md --save-patch ../home/out.diff"))
            .expect(0);
        let report = fs::read_to_string(project.home.join("out.md")).unwrap();
        let parts = [
            "gets an unexpected result",
            "page_count(items=21, size=10) produces the value 2",
            "+    return (items",
            "### The evidence",
        ];
        assert!(parts.iter().all(|part| report.contains(part)), "{report}");
        assert!(report.contains("\n````\nAssertionError: ```\n"), "{report}");
        project.git("apply --check ../home/out.diff");
    }
    project.run("fix --no-model --report ../home/out.md --save-patch ../home/out.diff").expect(1);
    let [report, patch] = ["out.md", "out.diff"].map(|name| fs::read_to_string(project.home.join(name)).unwrap());
    assert!(
        report.starts_with("## No patch") && report.contains("produces the value 2") && patch.is_empty(),
        "{report}"
    );
}

#[test]
fn naming_a_test_excuses_only_what_failed_before() {
    let project = red();
    diff(&project, &[FIX, ("test_pages.py", "first(1) == 0", "first(1) == 7")]);
    project.run("check ../home/own.diff --test tpyo").refuses("--test matches no test", "part of the name");
    let result = project.run("check ../home/own.diff --test test_last --json").expect(1).json();
    assert_eq!(result["breaks"][0]["test"], "test_pages.py::test_first");
}

#[test]
fn another_case_in_the_place_of_the_failing_one_is_no_pass() {
    let project = red();
    let cases = "import pytest\nfrom pages import page_count\n\n\n@pytest.mark.parametrize('n, pages', [(21, 3)])\n\
        def test_it(n, pages):\n    assert page_count(n, 10) == pages\n";
    project.write("test_pages.py", cases);
    project.commit();
    edit(&project, &[("test_pages.py", "21, 3", "30, 3"), ("pages.py", "size - 1", "-1 + size")]);
    assert_eq!(project.run("check --json").expect(1).json()["removes"], json!(["test_pages.py::test_it[21-3]"]));
}

#[test]
fn a_command_that_fails_after_its_tests_is_heeded_for_uncommitted_work_too() {
    let project = red();
    edit(&project, &[FIX, ("pages.py", "def first", "def unused():\n    return 0\n\n\ndef first")]);
    let result =
        project.run("check --json -- pytest -v -p pytest_cov --cov=pages --cov-fail-under=100").expect(1).json();
    assert!(result["objection"].as_str().unwrap().contains("does not exit with 0"), "{result:#}");
}

#[test]
fn a_line_that_stands_elsewhere_does_not_make_a_diff_without_context_look_applied() {
    let project = red();
    edit(&project, &[FIX]);
    project.commit();
    let text = "--- a/pages.py\n+++ b/pages.py\n@@ -1,0 +2 @@\n+    return size - 1\n";
    assert_eq!(piped(&project, "check --json", text).expect(1).json()["breaks"][0]["test"], LAST);
}

#[test]
fn a_failure_that_remains_keeps_its_secret() {
    let tests = "import os\nfrom pages import first\n\n\ndef test_it():\n    password = 'swordfish'.upper()\n    \
        assert password == str(first(1))\n";
    let project = Project::new(&[("pages.py", CODE), ("test_pages.py", tests)]);
    edit(&project, &[FIX]);
    let out = project.run("check --json").expect(1).out;
    assert!(out.contains("<hidden>") && !out.contains("SWORDFISH"), "{out}");
}
