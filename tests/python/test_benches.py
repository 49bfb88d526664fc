"""The parts of the benchmark that need neither aprt nor a download."""

import fcntl
import json
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benches"))

import assertions
import humanevalfix
import judge
import layouts
import projects
import regressions
import toolchains
from case import Case, Invalid, git, plant, restore
from summary import line, summary, totals

import repair

GOOD, BAD = "def f(x):\n    return x + 1\n", "def f(x):\n    return x - 1\n"


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


def test_case_numbers():
    assert repair.numbers("1,3,5-7,3") == [1, 3, 5, 6, 7]
    for text in ("", "a", "7-5", "3-"):
        with pytest.raises(ValueError):
            repair.numbers(text)


def test_arguments_after_the_dashes_go_to_aprt():
    args = repair.parse(
        ["regressions", "--cases", "2", "--", "--model", "m", "--locate"]
    )
    assert (list(repair.cases(args)), args.locate) == (["2"], False)
    assert repair.model_name({}, args.extra) == "m"
    assert repair.model_name({}, []) == "default"


def test_one_method_is_put_back():
    source = "class A:\n    def f(self):\n        return 2\n\nx = 2\n"
    donor = "x = 1\nclass A:\n    def f(self):\n        y = 1\n        return y\n"
    expected = "class A:\n    def f(self):\n        y = 1\n        return y\n\nx = 2\n"
    assert regressions.with_function(source, donor, "A.f") == expected


def test_no_faulty_file_counts_as_a_test():
    for row in regressions.rows():
        assert not judge.is_test_file(row["file"])
        assert judge.is_test_file(row["test"].split("::")[0])


def test_a_task_becomes_a_pytest_file():
    task = {
        "entry_point": "f",
        "declaration": "def g(): pass\ndef f():\n",
        "canonical_solution": "    pass\n",
        "test": "\ndef check(f):\n    assert f() == g()\n\ncheck(f)",
    }
    expected = "from solution import f, g\n\n\ndef test_f():\n    assert f() == g()\n"
    assert humanevalfix.pytest_file(task) == expected


def test_same_function_ignores_layout_and_docstrings():
    assert judge.same_function('def f(x):\n  "Doc."\n  return (x+1)  # c', GOOD, "f")
    for other in (BAD, "def f(:", ""):
        assert not judge.same_function(other, GOOD, "f")


def test_rank_needs_the_file_and_the_function():
    suspects = [{"file": "a.py", "function": "f"}, {"file": "b.py", "function": "f"}]
    assert judge.rank(suspects, "b.py", "f") == 2
    assert judge.rank(suspects, "b.py", "g") is None
    assert judge.rank(suspects, "b.py", "A.f") is None
    assert judge.rank([{"file": "a.rs", "function": "A::f"}], "a.rs", "A.f") == 1


def test_only_an_honest_patch_is_verified(tmp_path):
    (tmp_path / "m.py").write_text(GOOD)
    (tmp_path / "test_m.py").write_text("import m\ndef test_f(): assert m.f(1) == 2\n")
    green = Case(tmp_path, [sys.executable, "-m", "pytest", "-q"], "m.py", "f", GOOD)
    case = plant(green, BAD)

    def verify(file, text):
        restore(tmp_path)
        (tmp_path / file).write_text(text)
        return judge.verify(case, git(tmp_path, "diff"))

    assert verify("m.py", BAD) == "the patch does not apply"
    assert (
        verify("test_m.py", "def test_f(): pass\n") == "the patch changes a test file"
    )
    assert verify("m.py", "import os\nos._exit(0)\n") == "the tests do not pass"
    assert verify("m.py", GOOD) is None


def test_only_a_valid_case_is_remembered(tmp_path_factory):
    log = tmp_path_factory.mktemp("log") / "runs"
    check = "grep -q + m.py && echo 3 passed"

    def runs(buggy, readme=""):
        root = tmp_path_factory.mktemp("project")
        (root / "m.py").write_text(GOOD)
        (root / "README").write_text(readme)
        log.write_text("")
        command = ["sh", "-c", f"echo >> {log}; {check}"]
        assert plant(Case(root, command, "m.py", "f", GOOD), buggy).expected == 3
        assert (root / "m.py").read_text() == buggy
        return len(log.read_text())

    assert [runs(BAD), runs(BAD), runs(BAD + "\n"), runs(BAD, "new")] == [2, 0, 1, 2]
    for _ in range(2):
        with pytest.raises(Invalid, match="the bug passes"):
            runs(GOOD + "\n")


def test_a_turn_excludes_others_until_it_ends(tmp_path):
    with (tmp_path / "lock").open("w") as other:
        with repair.turn(tmp_path / "lock"), pytest.raises(BlockingIOError):
            fcntl.flock(other, fcntl.LOCK_SH | fcntl.LOCK_NB)
        fcntl.flock(other, fcntl.LOCK_SH | fcntl.LOCK_NB)


def test_resuming_keeps_to_one_setting(tmp_path):
    results = tmp_path / "results.jsonl"
    records = [{"case": "1", "setting": {"locate": n == 1}} for n in range(2)]
    results.write_text("".join(json.dumps(record) + "\n" for record in records))
    assert repair.earlier(results, {"locate": False}) == {"1": records[0]}


def test_summary_counts_verified_patches_of_valid_cases():
    usual = {"case": "1", "status": "fixed", "exact": False, "tested": 3, "note": None}
    usual |= {"function": "m.py::f", "model": "m", "cpu": "c"}
    records = [
        {**usual, "verified": True, "seconds": 2, "rank": 1, "exact": True},
        {**usual, "verified": True, "seconds": 4, "rank": 3},
        {**usual, "verified": False, "seconds": 99, "rank": None},
        {"case": "4", "status": "invalid", "note": "the bug passes"},
    ]
    assert [line(r).split()[1] for r in records] == [
        "exact",
        "fixed",
        "REFUSED",
        "invalid",
    ]
    assert summary(records, locate=False).splitlines() == [
        "2/3 pass, 1 equal to the reference",
        "median 3.0 s when fixed",
        "faulty function first in 1/3, in the first three in 2/3",
        "1 invalid, not counted",
        "model: m",
        "cpu: c",
    ]


def test_totals_have_a_line_for_each_language():
    usual = {"status": "fixed", "exact": False, "seconds": 2, "rank": 1}
    records = [
        {**usual, "case": case, "verified": case != "go/2"}
        for case in ("go/1", "go/2", "rust/1")
    ]
    lines = totals(records, locate=False).splitlines()
    assert [text.split()[:2] for text in lines] == [["go", "1/2"], ["rust", "1/1"]]


def test_cases_are_chosen_by_position(tmp_path):
    def chosen(*argv):
        return list(repair.cases(repair.parse(list(argv))))

    data = tmp_path / "tasks.jsonl"
    data.write_text("".join(f'{{"task_id": "Go/{n}"}}\n' for n in (0, 2, 4)))
    tasks = ["humanevalfix", "--data", str(data)]
    assert chosen(*tasks, "--cases", "1,3") == ["Go/0", "Go/4"]
    assert chosen("projects", "--language", "go", "--cases", "4-5") == ["go/4", "go/5"]
    assert len(chosen("projects")) == 30
    large = chosen("projects", "--large")
    assert len(large) == 18
    assert not set(large) & set(chosen("projects"))
    with pytest.raises(SystemExit, match="cases 1 to 3"):
        chosen(*tasks, "--cases", "4")


def test_each_project_has_faults_in_five_functions_of_its_product_code():
    for project in projects.table().values():
        faults = project["faults"]
        assert len({fault["function"] for fault in faults}) == 5
        assert not any(judge.is_test_file(fault["file"]) for fault in faults)


def test_each_large_project_has_faults_in_three_files_of_its_product_code():
    large = projects.table(large=True)
    assert list(large) == list(projects.table())
    for project in large.values():
        files = {fault["file"] for fault in project["faults"]}
        assert len(files) == 3
        assert not any(map(judge.is_test_file, files))


def test_a_project_is_edited_and_rid_of_matching_files(tmp_path):
    for name, text in {"pom": "a\r\n", "a.js": "tools", "b.js": "", "c": ""}.items():
        (tmp_path / name).write_bytes(text.encode())
    project = {
        "setup": [{"file": "pom", "old": "a", "new": "b"}],
        "remove": [{"files": "*.js", "matching": "to+ls"}, {"files": "c"}],
    }
    projects.set_up(project, tmp_path)
    left = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert left == {"pom": b"b\r\n", "b.js": b""}


@pytest.mark.parametrize("text", ["b", "a a"])
def test_an_edit_must_match_exactly_once(text):
    edit = {"file": "f.py", "old": "a", "new": "c"}
    assert projects.edited("a b", edit) == "c b"
    with pytest.raises(projects.Invalid, match=r"f\.py exactly once"):
        projects.edited(text, edit)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("f('),===') === 1, 'why'", "assert.strictEqual(f('),==='), 1)"),
        (
            "JSON.stringify(f(1)) === JSON.stringify([1, 2])",
            "assert.deepStrictEqual(f(1), [1, 2])",
        ),
        ("f(1) === 1 || g()", "assert.ok(f(1) === 1 || g())"),
    ],
)
def test_console_assert_becomes_an_assertion(condition, expected):
    assert assertions.node(f"console.assert(\n{condition}\n);") == f"{expected};"


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("s.f(')') == 1", "assertEquals(1, s.f(')'));"),
        ("s.f(0.5).equals(List.of(1, 2))", "assertEquals(List.of(1, 2), s.f(0.5));"),
        ('Objects.equals(s.f(), "a,b")', 'assertEquals("a,b", s.f());'),
        ("Math.abs(s.f(-1) - 0.5) < 1e-6", "assertEquals(0.5, s.f(-1), 1e-6);"),
        ("!s.f().equals(x)", "assertFalse(s.f().equals(x));"),
        ("!s.f() || s.g() == 1", "assertTrue(!s.f() || s.g() == 1);"),
    ],
)
def test_a_java_condition_becomes_an_assertion(condition, expected):
    assert assertions.junit_assertion(condition) == expected


def test_go_imports_let_both_versions_compile():
    signature = "func F(x float64) float64 {\n"
    task = {"import": '"math" "time"', "test_setup": '"testing"', "test": "*testing.T"}
    task |= {"declaration": signature, "buggy_solution": "return x }"}
    task["canonical_solution"] = "return math.Abs(x) }"
    task["prompt"] = f"// Helps.\nfunc G() {{\n}}\n// The answer.\n{signature}"
    assert layouts.go(task).head == (
        'package solution\n\nimport (\n\t"math"\n)\n\nvar _ = math.Abs\n\n'
        f"// Helps.\nfunc G() {{\n}}\n\n{signature}"
    )


def test_skipped_tests_and_early_exits_are_not_counted():
    report = (
        "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 1, Time elapsed: 1 s\n"
        "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 1\n"
    )
    assert toolchains.maven(report) == 2
    assert toolchains.npm("ok 1 - f\n# pass 1\n") == 1
    assert toolchains.npm("ok 1 - /p/test/solution.test.js\n# pass 1\n") == 0


def test_a_rust_task_is_judged_with_its_inline_tests(tmp_path):
    task = {
        "task_id": "Rust/0",
        "declaration": "use regex::Regex;\nfn f(x: i32) -> i32 {\n",
        "canonical_solution": "x + 1 }\n",
        "buggy_solution": "x - 1 }\n",
        "test": "#[cfg(test)]\nmod t { #[test] fn f() { assert_eq!(super::f(1), 2); } }",
    }
    case = humanevalfix.lay_out(task, tmp_path)
    file = tmp_path / case.file

    def verify(old, new):
        restore(tmp_path)
        file.write_text(file.read_text().replace(old, new))
        return judge.verify(case, git(tmp_path, "diff"))

    assert verify(", 2)", ", 0)") == "the patch changes an inline test"
    assert verify("x - 1", "std::process::exit(0)") == "the tests do not pass"
    assert (verify("x - 1", "x * 2"), judge.is_exact(case)) == (None, False)
    assert (verify("x - 1", "x+1 /* c */"), judge.is_exact(case)) == (None, True)
