"""Drives unittest as aprt does, in a fresh process and through the warm server."""

import subprocess
import sys
from pathlib import Path

import pytest
from test_plugin import LIB, MODES, Project, frames, install_editable, outcomes

DRIVER = ("-c", "import aprt_unittest; aprt_unittest.main()")


class Unittest(Project):
    COLD, WARM = (*DRIVER, "run"), (*DRIVER, "serve")


@pytest.fixture(params=MODES)
def project(request, tmp_path):
    project = Unittest(tmp_path, request.param == "warm")
    yield project
    project.close()


def case(*methods, imports="lib"):
    """A module whose methods begin on line 3, one a line."""
    body = "".join(f"    def {method}\n" for method in methods)
    return f"import unittest, {imports}\nclass A(unittest.TestCase):\n{body}"


def test_outcomes(project):
    project.write(
        test_a="""
        import os, unittest, lib
        from unittest import mock
        class A(unittest.TestCase):
            @mock.patch("os.path.exists", lambda path: False)
            def test_wrong(self):
                print("noise")
                self.assertEqual(lib.add(1, 2), 3)
            def test_environment(self): self.assertNotIn("APRT_REQUEST", os.environ)
            @unittest.skip("no")
            def test_skip(self): pass
            @unittest.expectedFailure
            def test_xfail(self): self.fail()
            @unittest.expectedFailure
            def test_xpass(self): pass
            def test_cleanup(self): self.addCleanup(lib.add, 1, None)
            def test_exit(self): raise SystemExit(0)
        class B(unittest.IsolatedAsyncioTestCase):
            async def test_async(self): self.assertTrue(lib.add(1, 1))
        """,
        test_b="import unittest; raise unittest.SkipTest('no')",
    )
    tests = project.run("-v", "-f", "-b")
    assert outcomes(tests) == {
        **dict.fromkeys(["test_wrong", "test_xpass", "test_cleanup"], "failed"),
        **dict.fromkeys(["test_exit", "test_async"], "failed"),
        **dict.fromkeys(["test_skip", "test_xfail", "test_b"], "skipped"),
        "test_environment": "passed",
    }
    wrong = tests["test_a.py::A::test_wrong"]
    assert (wrong["file"], wrong["line"]) == ("test_a.py", 5)
    assert (wrong["message"], frames(wrong)) == (
        "AssertionError: -1 != 3",
        ["test_a.py:7"],
    )
    assert "Traceback" in wrong["text"] and "noise" in wrong["text"]
    assert [e["id"] for e in project.events if e["event"] == "start"] == list(tests)
    last = project.events[-1]
    assert (last["event"], last["leaks"], project.code) == ("done", [], 1)


def test_subtests_and_locals(project):
    project.write(
        test_a="""
        import unittest, lib
        class A(unittest.TestCase):
            def check(self, n, act):
                for n in n:
                    with self.subTest(n=n): act(n)
            def test_fails(self): self.check([0, None, "x", 1], lambda n: lib.add(n, 1))
            def test_passes(self): self.check([0, 1], lambda n: n or self.skipTest(""))
            def test_skips(self): self.check([0, 1], self.skipTest)
        """
    )
    fails, passes, skips = project.run().values()
    assert (passes["outcome"], skips["outcome"]) == ("passed", "skipped")
    assert (
        fails["message"].startswith("(n=None) TypeError") and "(n='x')" in fails["text"]
    )
    *outer, inner = fails["locals"]
    assert inner == {"file": "lib.py", "line": 2, "values": [["a", "None"], ["b", "1"]]}
    assert {tuple(pair) for frame in outer for pair in frame["values"]} == {
        ("n", "None")
    }
    assert "locals" not in project.run(patient=False)["test_a.py::A::test_fails"]


@pytest.mark.parametrize(
    ("fixture", "expected"),
    [
        ("def setUpModule(): lib.add(1, None)", "failed failed"),
        ("def tearDownModule(): lib.add(1, None)", "passed failed"),
        ("A.setUpClass = lambda: lib.add(1, None)", "failed failed"),
        ("A.tearDownClass = lambda: lib.add(1, None)", "passed failed"),
        ("def setUpModule(): raise unittest.SkipTest", "skipped skipped"),
    ],
)
def test_fixtures_count_against_their_tests(project, fixture, expected):
    plain = case("test_1(self): pass", "test_2(self): pass")
    project.write(test_a=plain, test_b=plain + fixture, test_c=plain)
    tests = project.run().values()
    around = ["passed", "passed"]
    assert [test["outcome"] for test in tests] == around + expected.split() + around
    for test in tests:
        assert frames(test) == ["test_b.py:5", "lib.py:2"] * (
            test["outcome"] == "failed"
        )


def test_coverage_is_per_test(project):
    project.write(
        test_a=case("test_1(self): lib.add(1, 2)", "test_2(self): pass"),
        test_b=case("test_1(self): pass") + "def setUpModule(): lib.add(1, 2)",
    )
    assert [test["lines"] for test in project.run(coverage=True).values()] == [
        {"test_a.py": [3], "lib.py": [2]},
        {"test_a.py": [4]},
        {"test_b.py": [3, 4], "lib.py": [2]},
    ]


@pytest.mark.parametrize(
    "args",
    ["", "discover -s t -t .", "t.test_a t.test_b.A.test_b", "t/test_a.py t/test_b.py"],
)
def test_errors_in_loading_come_and_go(project, args):
    project.write(
        project.root / "t",
        __init__="import base",
        test_a=case("test_a(self): pass", imports="bad"),
        test_b=case("test_b(self): pass"),
    )
    project.write(base="import missing")
    (test,) = project.run(*args.split()).values()
    assert (test["id"], frames(test)) == (
        "t/__init__.py",
        ["t/__init__.py:1", "base.py:1"],
    )
    project.write(base="", bad="x = 1\ndef f(:")
    tests = project.run(*args.split(), only=["t/__init__.py"])
    assert outcomes(tests) == {"t/test_a.py": "failed", "test_b": "passed"}
    assert frames(tests["t/test_a.py"]) == ["t/test_a.py:1", "bad.py:2"]
    assert "SyntaxError" in tests["t/test_a.py"]["message"]
    assert set(project.collected()) == {"t/__init__.py", "t/test_b.py"}
    assert sum(event["event"] == "start" for event in project.events) == 1
    project.write(bad="")
    assert list(project.run(*args.split(), only=["t/test_a.py"])) == [
        "t/test_a.py::A::test_a"
    ]
    assert ("t/test_a.py" in project.collected(), project.code) == (True, 0)


def test_load_tests_and_doctests(project):
    project.write(
        documented='''
        def half(n):
            """
            >>> half(4)
            2
            """
            return n * 2
        def inverse(n):
            """
            >>> inverse(0)
            """
            return 1 / n
        ''',
        other=case("test_1(self): pass"),
        test_a="""
        import doctest
        def load_tests(loader, tests, pattern):
            tests.addTests(doctest.DocTestSuite("documented"))
            tests.addTests(loader.loadTestsFromNames(["other", "other"]))
            return tests
        """,
        test_b="def load_tests(*_): raise KeyError('k')",
    )
    tests = project.run(coverage=True)
    assert tests.pop("test_b.py")["message"] == "KeyError: 'k'"
    half, inverse, _, twin = tests.values()
    assert (half["id"], twin["id"]) == (
        "test_a.py::documented.half",
        "test_a.py::A::test_1#2",
    )
    assert (
        " ".join(half["message"].split())
        == "Failed example: half(4) Expected: 2 Got: 8"
    )
    assert (frames(half), half["lines"]) == (
        ["documented.py:3"],
        {"documented.py": [6]},
    )
    assert frames(inverse) == ["documented.py:9", "documented.py:11"]
    assert (
        "ZeroDivisionError" in inverse["message"] and "File" not in inverse["message"]
    )
    for node in (half["id"], twin["id"]):
        assert list(project.run(only=[node])) == [node]


def test_a_suite_of_the_projects_own_still_runs(project):
    project.write(
        test_a=case("test_a(self): self.assertTrue(lib.ready)")
        + "class Suite(unittest.TestSuite):\n"
        + "    def run(self, result): lib.ready = True; super().run(result)\n"
        + "def load_tests(loader, tests, pattern): return Suite(tests)"
    )
    for only in (None, ["test_a.py::A::test_a"]):
        assert outcomes(project.run(only=only)) == {"test_a": "passed"}


def test_only_orders_and_stop_stops(project):
    project.write(
        project.root / "tests",
        test_a=case("test_1(self): pass", "test_2(self): 1 / 0", "test_3(self): pass"),
        test_b="raise SystemError",
    )
    args, only = (
        ["discover", "-s", "tests"],
        [f"tests/test_a.py::A::test_{n}" for n in (3, 2, 1)],
    )
    assert list(project.run(*args, only=only)) == only
    assert list(project.run(*args, only=only, stop=True)) == only[:2]
    assert project.run(*args, only=[]) == {}


def test_timeouts(project):
    project.write(
        test_a="""
        import unittest, lib
        class A(unittest.TestCase):
            def test_hang(self): lib.spin()
            def test_subtests(self):
                for n in range(99):
                    with self.subTest(n): lib.spin()
            def test_swallow(self):
                try: lib.spin()
                except BaseException: pass
        class B(unittest.TestCase):
            setUpClass = lib.spin
            def test_fixture(self): pass
        """,
        test_b=case("test_after(self): pass"),
    )
    *hung, after = project.run(timeout=0.2, coverage=True).values()
    assert (len(hung), after["outcome"]) == (4, "passed")
    for test in hung:
        assert test["message"] == "Timeout: still running after 0.2 s"
        assert frames(test)[-1] in ("lib.py:5", "lib.py:6")
        assert 6 in test["lines"]["lib.py"]
    assert len(project.run(timeout=0.2, patient=False)) == 1


def test_every_test_behind_a_fixture_that_hangs_has_hung(project):
    tests = case("test_1(self): pass", "test_2(self): pass")
    project.write(test_a=tests + "setUpModule = lib.spin")
    messages = [test["message"] for test in project.run(timeout=0.2).values()]
    assert messages == ["Timeout: still running after 0.2 s"] * 2


def test_an_early_exit_is_no_verdict(project):
    project.write(test_a=case("test_a(self): os._exit(0)", imports="os"))
    assert (project.run(), project.events[-1]["event"]) == ({}, "start")
    project.write(
        test_a=case("test_a(self): pass") + "def setUpModule(): raise SystemExit(0)"
    )
    assert (project.run(), project.events[-1]["event"], project.code) == (
        {},
        "start",
        2,
    )


def test_editable_installs_import_the_copy(project):
    install_editable(project)
    project.write(
        test_a=case(
            "test_copy(self): assert by_path.WHERE == by_hook.WHERE == 'copy'",
            "test_leak(self): import uncopied",
            imports=f"sys, by_path, by_hook; sys.path.append({str(project.origin / 'src')!r})",
        )
    )
    assert list(outcomes(project.run()).values()) == ["passed"] * 2
    assert [Path(leak).name for leak in project.events[-1]["leaks"]] == ["uncopied.py"]


def test_every_run_sees_the_latest_source(project):
    project.write(project.site, wrapper="from lib import add")
    project.write(
        test_a=case("test_a(self): assert wrapper.add(1, 2) == 3", imports="wrapper")
    )
    for sign, outcome in (("-", "failed"), ("+", "passed"), ("*", "failed")):
        project.write(lib=LIB.replace("-", sign))
        assert outcomes(project.run()) == {"test_a": outcome}


def test_the_server_declines_to_hold_a_module_of_the_project(tmp_path):
    project = Unittest(tmp_path, warm=True)
    project.write(bisect="from _bisect import bisect_right as bisect")
    command = [sys.executable, *project.WARM]
    ended = subprocess.run(
        command,
        cwd=project.root,
        env=project.env,
        input=b"",
        capture_output=True,
        check=False,
    )
    assert (ended.returncode, b"bisect" in ended.stderr) == (1, True)
