//! What aprt says is true: it blames nothing without proof, and calls nothing green or strong that is not.

use std::fs;

use serde_json::Value as Json;

use crate::project::Project;

const PAGES: &str = "def page_count(items, size):\n    return (items + size) // size\n";
const FIXED: &str = "def page_count(items, size):\n    return (items + size - 1) // size\n";
const TESTS: &str = "from pages import page_count\n\n\ndef test_a():\n    assert page_count(21, 10) == 3\n\n\n\
    def test_b():\n    assert page_count(20, 10) == 2\n";

fn pages() -> Project {
    Project::new(&[("pages.py", PAGES), ("test_pages.py", TESTS)])
}

fn app(code: &str, test: &str) -> Project {
    let test =
        format!("from unittest.mock import Mock\n\nfrom app import *\n\n\ndef test_it(monkeypatch):\n    {test}\n");
    Project::new(&[("app.py", code), ("test_app.py", &test)])
}

fn diagnose(project: &Project) -> Json {
    project.run("fix --no-model --json").json()
}

#[test]
fn a_plain_bug_is_not_blamed_on_the_environment() {
    let cases = [
        (
            "def say(n):\n    return {111: 'Connection refused', 110: 'late'}[n - 1]\n",
            "assert say(111) == 'Connection refused'",
        ),
        (
            "def get(send):\n    try:\n        return send()\n    except TimeoutError:\n        return send()\n",
            "assert get(Mock(side_effect=[ConnectionRefusedError(), 1])) == 1",
        ),
        (
            "import os\ndef level():\n    name = os.environ.get('LEVEL')\n    return name.upper()\n",
            "monkeypatch.delenv('LEVEL', raising=False)\n    assert level() == 'INFO'",
        ),
        (
            "import os\ndef url():\n    return os.environ['DATABSE_URL']\n",
            "monkeypatch.setenv('DATABASE_URL', 'x')\n    assert url() == 'x'",
        ),
        ("def load(path):\n    return open(path).read()\n", "assert load('missing.ini') == ''"),
        ("import subprocess\ndef run():\n    return subprocess.run(['ehco']).returncode\n", "assert run() == 0"),
        ("import jsno\ndef dump(x):\n    return jsno.dumps(x)\n", "assert dump(1) == '1'"),
    ];
    for (code, test) in cases {
        let result = diagnose(&app(code, test));
        assert!(
            result["diagnosis"]["kind"] != "environment" && !result.to_string().contains("pip install"),
            "{result}"
        );
        assert!(result["suspects"][0]["file"] == "app.py", "{result}");
    }
}

#[test]
fn only_a_package_that_the_project_declares_is_advised() {
    let project = app("import structlog\n", "pass");
    project.write("requirements.txt", "structlog-extras\n");
    assert!(diagnose(&project)["warnings"].to_string().contains("nor a declared dependency"));
    project.write("requirements.txt", "Structlog>=24\n");
    assert_eq!(diagnose(&project)["diagnosis"]["command"], "pip install -r requirements.txt");
}

#[test]
fn a_rewording_ends_the_search_only_if_the_failure_shows_it() {
    let code = "import sqlite3\ndef first():\n    query = 'select 1 union select 2 order by 1 asc'\n    \
        return sqlite3.connect(':memory:').execute(query).fetchone()[0]\ndef label():\n    return 'Total so far'\n";
    let project = app(code, "assert label() == 'Total so far'");
    project.write("app.py", &code.replace("Total so far", "Amount to pay"));
    let result = diagnose(&project);
    assert!(result["diagnosis"]["kind"] == "outdated_test" && result["suspects"] == serde_json::json!([]), "{result}");
    assert!(result["test_patch"].is_string() && result["take_back_patch"].is_string(), "{result}");

    let reference = "import sqlite3\n    q = 'select 1 union select 2 order by 1 asc'\n    \
        best = sqlite3.connect(':memory:').execute(q).fetchone()[0]\n    assert first() == best";
    let project = app(code, reference);
    project.write("app.py", &code.replace("1 asc", "1 desc"));
    assert_eq!(diagnose(&project)["suspects"][0]["function"], "first");
}

#[test]
fn a_test_that_passes_only_when_it_is_traced_is_not_flaky() {
    let traced = "import sys\ndef is_traced():\n    tools = getattr(sys, 'monitoring', None)\n    \
        return bool(sys.gettrace() or tools and any(map(tools.get_tool, range(6))))\n";
    let result = app(traced, "assert is_traced()").run("locate --no-model --json").expect(0).json();
    assert!(result["diagnosis"]["kind"] != "flaky" && result["suspects"][0]["function"] == "is_traced", "{result}");
}

#[test]
fn a_name_with_several_homes_is_strong_only_if_the_run_or_the_project_decides() {
    let code = "def event():\n    return {'at': time()}\n";
    let applied = |test: &str, neighbour: &str| {
        let project = app(code, test);
        project.write("other.py", neighbour);
        let run = project.run("fix --no-model --apply-if-strong").expect(0);
        assert_eq!(run.err.contains("defined in several places"), project.read("app.py") == code, "{}", run.err);
        project.read("app.py").lines().next().unwrap().to_owned()
    };
    assert_eq!(applied("assert 'at' in event()", ""), "def event():");
    assert_eq!(applied("assert event()['at'].hour == 0", ""), "from datetime import time");
    assert_eq!(applied("assert 'at' in event()", "from time import time\n"), "from time import time");
}

#[test]
fn a_rename_that_reaches_into_a_string_is_not_strong() {
    let code = "def user_id():\n    return 1\n";
    let user = "import app\ndef show():\n    return app.user_id()\ndef read(row):\n    return row['user_id']\n";
    let project = app(code, "import user\n    assert user.show() == 1");
    project.write("user.py", user);
    project.commit();
    project.write("app.py", &code.replace("user_id", "member_id"));
    let result = diagnose(&project);
    assert!(result["confidence"] == "weak" && result["evidence"].to_string().contains("may be data"), "{result}");
}

#[test]
fn settings_cannot_hide_a_red_test() {
    let hiding = [
        ("aprt.toml", "command = ['python3', '-m', 'pytest', '-k', 'not test_b']\n"),
        ("aprt.toml", "test = ['test_a']\n"),
        ("pytest.ini", "[pytest]\naddopts = --deselect test_pages.py::test_b\n"),
    ];
    for (file, text) in hiding {
        let project = pages();
        project.write("pages.py", &format!("{PAGES}# tidy\n"));
        project.write(file, text);
        project.run("check").expect(1);
        project.commit();
        project.write("../diff", &project.git("diff HEAD^"));
        project.run("check ../diff").expect(1);
    }
    let project = pages();
    project.write("test.sh", "python3 -m pytest -q\n");
    project.commit();
    project.write("test.sh", "python3 -m pytest -q -k test_a\n");
    project.run("check -- sh test.sh").expect(4);
}

#[test]
fn a_flagged_pass_has_its_own_exit_code_and_an_update_of_the_tests_is_none() {
    let project = pages();
    project.write("pages.py", &PAGES.replace("    return", "    if items == 20:\n        return 2\n    return"));
    project.run("check").expect(4);
    project.write("pages.py", PAGES);
    project.write("test_pages.py", &TESTS.replace("== 2", "== 3"));
    project.run("check").expect(4);
    project.commit();
    project.write("pages.py", FIXED);
    project.write("test_pages.py", TESTS);
    assert_eq!(project.run("check --json").expect(0).json()["flagged"], false);
}

#[test]
fn no_line_of_a_diff_is_dropped_or_garbled() {
    let project = pages();
    project.write("pages.py", FIXED);
    let diff = project.git("diff");
    project.git("checkout -q .");
    project.write("../diff", &format!("{diff}+page_count = None\n"));
    assert!(project.run("check ../diff").expect(1).out.contains("'NoneType' object is not callable"));

    let latin = |number: &str| [b"# coding: latin-1\n# caf\xe9\nN = ", number.as_bytes(), b" # \xe8\n"].concat();
    fs::write(project.root.join("latin.py"), latin("0")).unwrap();
    project.commit();
    fs::write(project.root.join("latin.py"), latin("1")).unwrap();
    project.write("pages.py", &format!("{FIXED}# 5 €\n"));
    project.git("diff --output ../diff");
    project.git("checkout -q .");
    project.run("fix --no-model --patch ../diff --apply --json").expect(0);
    assert_eq!(project.read("pages.py"), format!("{FIXED}# 5 €\n"));
    assert_eq!(fs::read(project.root.join("latin.py")).unwrap(), latin("1"));

    fs::write(project.root.join("new.py"), latin("2")).unwrap();
    project.git("add new.py");
    project.git("diff --cached --output ../diff");
    project.git("rm -qf new.py");
    project.run("check ../diff").refuses("not UTF-8 to new.py", "git diff");
}

#[test]
fn the_uncommitted_change_has_its_new_files_and_not_those_outside_a_sparse_checkout() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let project = pages();
        ["far/m.py", "near/gone.py"].iter().for_each(|file| project.write(file, "X = 1\n"));
        project.commit();
        project.git(&format!("sparse-checkout set --cone {index} near"));
        fs::remove_file(project.root.join("near/gone.py")).unwrap();
        project.write("pages.py", FIXED);
        project.write("rates.json", "{}\n");
        let files = project.run("check --json").expect(0).json()["files"].take();
        let paths = Vec::from_iter(files.as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()));
        assert_eq!(paths, ["near/gone.py", "pages.py", "rates.json"], "{index}");
    }
}

#[test]
fn a_failed_coverage_threshold_is_not_green() {
    let project = app("def f():\n    return 1\ndef g():\n    return 2\n", "assert f()");
    project.write("pytest.ini", "[pytest]\naddopts = -p pytest_cov --cov=app --cov-fail-under=100\n");
    project.run("fix --no-model").refuses("no test fails, but", "coverage");
    project.write("pytest.ini", "[pytest]\naddopts = -p pytest_cov --cov=app --cov-fail-under=50\n");
    project.run("fix --no-model").expect(3);
}

#[test]
fn the_users_command_is_believed_over_the_driver() {
    let project = pages();
    project.write(
        "test_host.py",
        "import os, sys\n\n\ndef test_host():\n    if 'aprt_plugin' in sys.modules:\n        os._exit(1)\n",
    );
    project.commit();
    project.write("pages.py", FIXED);
    assert!(project.run("check").expect(0).err.contains("exit code is used"));
    project.run("fix --no-model").expect(3);
}

#[test]
fn a_command_that_ignores_the_patched_code_or_is_flaky_proves_nothing() {
    let project = pages();
    project.write("pages.py", FIXED);
    assert!(project.run("check -- true").expect(0).out.contains("does not use aprt's copy of pages.py"));

    let folder = tempfile::tempdir_in("/var/tmp").unwrap();
    let count = folder.path().join("count").display().to_string();
    project.write("test.sh", &format!("echo >> {count}; [ $(wc -l < {count}) = 3 ]\n"));
    project.commit();
    project.write("pages.py", ")(\n");
    project.run("check -- sh test.sh").refuses("all are flaky", "deterministic");
}

#[test]
fn accepting_keeps_a_files_extended_attributes() {
    let project = app("def f():\n    return floor(1.5)\n", "assert f() == 1");
    let file = project.root.join("app.py");
    xattr::set(&file, "user.note", b"kept").unwrap();
    project.run("fix --no-model --apply").expect(0);
    assert_eq!(xattr::get(&file, "user.note").unwrap().unwrap(), b"kept");
}

#[test]
fn an_error_at_import_is_no_build_error() {
    for (line, kind) in [("LIMIT = 6 + '1'", "exception"), ("LIMIT = 1 // 0", "exception"), ("LIMIT = = 7 7", "build")]
    {
        let test = "from calc import LIMIT\n\n\ndef test_it():\n    assert LIMIT == 7\n";
        let project = Project::new(&[("calc.py", &format!("{line}\n")), ("test_calc.py", test)]);
        let diagnosis = &project.run("fix --no-model --json").json()["diagnosis"];
        assert!(diagnosis["kind"] == kind && diagnosis["text"].as_str().unwrap().contains("calc.py:1"), "{diagnosis}");
    }
}

#[test]
#[ignore = "needs Maven"]
fn a_resource_that_a_patch_removes_is_gone_from_the_build_too() {
    let project = Project::from_fixture("everyday/java");
    let test = "package shop;\n\npublic class RatesTest {\n    @org.junit.Test\n    public void finds() {\n        \
        org.junit.Assert.assertNotNull(getClass().getResource(\"/rates.txt\"));\n    }\n}\n";
    project.write("src/test/java/shop/RatesTest.java", test);
    project.write("src/main/resources/rates.txt", "20\n");
    project.commit();
    project.git("rm -q src/main/resources/rates.txt");
    fs::write(project.home.join("own.diff"), project.git("diff --cached")).unwrap();
    project.git("reset -q --hard");
    let result = project.run("check ../home/own.diff --json").expect(1).json();
    assert!(result["breaks"][0]["test"].as_str().unwrap().contains("finds"), "{result}");
}
