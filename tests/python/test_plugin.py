"""Drives the plugin as aprt does, in a fresh pytest and through the warm worker."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

DRIVER = Path(__file__).resolve().parents[2] / "src/testing/runners/python/driver"
MODES = ["cold", "warm"] if hasattr(os, "fork") else ["cold"]
LIB = """
def add(a, b):
    return a - b

def spin():
    while True:
        pass
"""


class Project:
    COLD = ("-m", "pytest", "-p", "aprt_plugin")
    WARM = ("-c", "import aprt_worker; aprt_worker.main()")

    def __init__(self, folder, warm):
        self.folder, self.warm, self.worker = folder, warm, None
        self.root, self.origin = folder / "link", folder / "origin"
        self.site = folder / "site-packages"
        for name in ("copy", "origin", "site-packages"):
            (folder / name).mkdir()
        self.root.symlink_to(folder / "copy")
        self.env = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join([str(DRIVER), str(self.site)]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        self.write(lib=LIB)

    def write(self, folder=None, **modules):
        for name, source in modules.items():
            path = (folder or self.root) / f"{name}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(source).lstrip("\n"))

    def run(self, *args, **fields):
        """Returns the tests by id, and keeps all the events."""
        report, request = self.folder / "report", self.folder / "request"
        report.write_text("")
        paths = {"report": report, "root": self.root, "origin": self.origin}
        usual = {
            "only": None,
            "coverage": False,
            "stop": False,
            "patient": True,
            "timeout": 20,
        }
        request.write_text(json.dumps({**paths, **usual, **fields}, default=str))
        if self.warm:
            self.worker = self.worker or subprocess.Popen(
                [sys.executable, *self.WARM, *args],
                cwd=self.root,
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            print(request, file=self.worker.stdin, flush=True)
            self.code = int(self.worker.stdout.readline())
        else:
            env = {**self.env, "APRT_REQUEST": str(request)}
            command = [sys.executable, *self.COLD, *args]
            self.code = subprocess.call(command, cwd=self.root, env=env, timeout=60)
        self.events = [json.loads(line) for line in report.read_bytes().splitlines()]
        return {event["id"]: event for event in self.events if event["event"] == "test"}

    def collected(self):
        return [event["id"] for event in self.events if event["event"] == "collected"]

    def close(self):
        if self.worker:
            assert self.worker.communicate(timeout=20)[0] == ""
            assert self.worker.returncode == 0


@pytest.fixture(params=MODES)
def project(request, tmp_path):
    project = Project(tmp_path, request.param == "warm")
    yield project
    project.close()


def outcomes(tests):
    return {node.split("::")[-1]: test["outcome"] for node, test in tests.items()}


def frames(test):
    return [f"{frame['file']}:{frame['line']}" for frame in test["frames"]]


def test_outcomes(project):
    project.write(
        test_a="""
        import os, unittest, pytest, lib
        @pytest.mark.filterwarnings(
            "default")
        def test_wrong():
            print("noise" * 9000)
            assert lib.add(1, 2) == 3
        def test_environment():
            assert "APRT_REQUEST" not in os.environ
        @pytest.mark.xfail
        def test_xfail(): assert False
        @pytest.mark.xfail(strict=True)
        def test_xpass(): pass
        @pytest.fixture
        def dirty():
            yield
            raise OSError("\\udc80")
        def test_teardown(dirty): pass
        class Case(unittest.TestCase):
            def test_subtests(self):
                for n in (1, 0):
                    with self.subTest(n=n):
                        self.assertEqual(n, 0)
        """
    )
    tests = project.run("-x", "--pdb", "--sw", "--tb=no", "--color=yes")
    assert outcomes(tests) == {
        "test_wrong": "failed",
        "test_environment": "passed",
        "test_xfail": "skipped",
        "test_xpass": "failed",
        "test_teardown": "failed",
        "test_subtests": "failed",
    }
    wrong = tests["test_a.py::test_wrong"]
    assert (wrong["file"], wrong["line"], frames(wrong)) == (
        "test_a.py",
        4,
        ["test_a.py:6"],
    )
    assert wrong["message"].startswith("assert -1 == 3")
    assert len(wrong["text"]) <= 16_000
    assert "noise" in wrong["text"] and "[... cut ...]" in wrong["text"]
    assert "1 != 0" in tests["test_a.py::Case::test_subtests"]["message"]
    assert project.events[1] == {"event": "start", "id": "test_a.py::test_wrong"}
    last = project.events[-1]
    assert (last["event"], last["leaks"], project.code) == ("done", [], 1)


def test_frames_follow_causes_and_collapse_recursion(project):
    project.write(
        test_a="""
        def down(n):
            if n:
                down(n - 1)
            1 / n
        def test_chain():
            try:
                down(70)
            except ZeroDivisionError as error:
                raise KeyError("k") from error
        """
    )
    test = project.run()["test_a.py::test_chain"]
    assert frames(test) == [f"test_a.py:{line}" for line in (9, 7, 3, 4)]
    assert test["message"] == "KeyError: 'k'"


def test_coverage_is_per_test_and_sees_threads(project):
    project.write(project.root / "env", vendored="def f(): pass")
    (project.root / "env/pyvenv.cfg").touch()
    project.write(
        test_a="""
        import threading, lib
        from env import vendored
        def test_direct(): lib.add(1, 2)
        def test_thread():
            thread = threading.Thread(target=lib.add, args=(1, 2))
            thread.start(), thread.join()
        def test_neither(): vendored.f()
        """
    )
    assert [test["lines"] for test in project.run(coverage=True).values()] == [
        {"test_a.py": [3], "lib.py": [2]},
        {"test_a.py": [5, 6], "lib.py": [2]},
        {"test_a.py": [7]},
    ]


def test_collection_error_comes_and_goes(project):
    project.write(bad="x = 1\ndef f(:", test_a="import bad\ndef test_a(): pass")
    project.write(test_b="def test_b(): pass")
    tests = project.run()
    assert outcomes(tests) == {"test_a.py": "failed", "test_b": "passed"}
    assert frames(tests["test_a.py"]) == ["test_a.py:1", "bad.py:2"]
    assert "SyntaxError" in tests["test_a.py"]["message"]
    assert project.collected() == ["test_b.py"]
    project.write(bad="")
    assert outcomes(project.run(only=["test_a.py"])) == {"test_a": "passed"}
    assert project.collected() == ["test_a.py"]


@pytest.mark.parametrize("folder", ["", "deep/"])
def test_broken_conftest_comes_and_goes(project, folder):
    node = f"{folder}conftest.py"
    project.write(
        project.root / folder, conftest="import bad", test_a="def test_a(): pass"
    )
    project.write(bad="missing")
    test = project.run()[node]
    assert frames(test) == [f"{node}:1", "bad.py:1"]
    assert test["message"].startswith("NameError")
    project.write(bad="")
    assert outcomes(project.run(only=[node])) == {"test_a": "passed"}
    assert node in project.collected()


def test_only_orders_and_stop_stops(project):
    project.write(
        test_a="def test_1(): pass\ndef test_2(): assert 0\ndef test_3(): pass",
        test_b="raise SystemError",
    )
    only = [f"test_a.py::test_{n}" for n in (3, 2, 1)]
    assert list(project.run(only=only)) == only
    assert list(project.run(only=only, stop=True)) == only[:2]
    assert project.run(only=[]) == {}


@pytest.mark.parametrize("conftest", ["", "import signal; del signal.SIGALRM"])
def test_timeouts(project, conftest):
    project.write(
        conftest=conftest if hasattr(os, "fork") else "",
        test_a="""
        import pytest, lib
        def test_hang(): lib.spin()
        def test_swallow():
            for _ in range(2):
                try: lib.spin()
                except BaseException: pass
        @pytest.fixture
        def stuck():
            yield
            lib.spin()
        def test_teardown(stuck): pass
        """,
        test_b="def test_after(): pass",
    )
    *hung, after = project.run(timeout=0.3, coverage=True).values()
    assert (len(hung), after["outcome"]) == (3, "passed")
    for test in hung:
        assert test["outcome"] == "failed" and test["message"].startswith("Timeout")
        assert frames(test)[-1] in ("lib.py:5", "lib.py:6")
        assert 6 in test["lines"]["lib.py"]


def test_a_faked_clock_neither_times_a_test_nor_times_it_out(project):
    project.write(
        test_a="""
        import time, pytest, freezegun
        @pytest.fixture
        def past():
            with freezegun.freeze_time("2011-06-24"):
                yield
        def test_a(past): time.sleep(0.05)
        """
    )
    (test,) = project.run().values()
    assert test["outcome"] == "passed" and 0.05 <= test["seconds"] < 1000


def test_a_test_that_will_not_stop_is_still_reported(project):
    project.write(
        test_a="""
        import time
        def test_stubborn():
            while True:
                try: time.sleep(1)
                except BaseException: pass
        """
    )
    (test,) = project.run(timeout=0.2).values()
    assert (test["outcome"], frames(test), project.code) == (
        "failed",
        ["test_a.py:4"],
        1,
    )


def install_editable(project):
    """Installs `by_path` and `by_hook` from the user's tree, in the two ways that pip does."""
    for tree, value in ((project.origin, "origin"), (project.root, "copy")):
        project.write(tree / "src", by_path=f"WHERE = {value!r}")
        project.write(
            tree / "pkgs/by_hook",
            __init__="from .sub import *",
            sub=f"WHERE = {value!r}",
        )
    project.write(project.origin / "src", uncopied="")
    project.write(
        project.site,
        sitecustomize=f"""
        import sys, __editable___x_finder as finder
        sys.path.append({str(project.origin / "src")!r})
        sys.meta_path.append(finder.Finder)
        """,
        __editable___x_finder=f"""
        from importlib.util import spec_from_file_location
        MAPPING = {{"by_hook": {str(project.origin / "pkgs/by_hook")!r}}}
        class Finder:
            @staticmethod
            def find_spec(name, path=None, target=None):
                if name in MAPPING:
                    return spec_from_file_location(name, MAPPING[name] + "/__init__.py")
        """,
    )


def test_editable_installs_import_the_copy(project):
    install_editable(project)
    project.write(
        test_a=f"""
        import subprocess, sys
        CHECK = "import by_path, by_hook; assert by_path.WHERE == by_hook.WHERE == 'copy'"
        def test_here(): exec(CHECK)
        def test_child(): subprocess.check_call([sys.executable, "-c", CHECK])
        def test_leak():
            sys.path.append({str(project.origin / "src")!r})
            import uncopied
        """
    )
    assert list(outcomes(project.run()).values()) == ["passed"] * 3
    assert [Path(leak).name for leak in project.events[-1]["leaks"]] == ["uncopied.py"]


def test_every_run_sees_the_latest_source(project):
    project.write(project.site, wrapper="from lib import add")
    project.write(test_a="import wrapper\ndef test_a(): assert wrapper.add(1, 2) == 3")
    for sign, outcome in (("-", "failed"), ("+", "passed"), ("*", "failed")):
        project.write(lib=LIB.replace("-", sign))
        assert outcomes(project.run()) == {"test_a": outcome}
    project.write(test_a="import wrapper\ndef test_a(): assert wrapper.add(1, 2) == 2")
    assert outcomes(project.run()) == {"test_a": "passed"}


def test_a_library_sees_the_variables_that_conftest_sets(project):
    project.write(project.site, configured="import os; MODE = os.environ.get('MODE')")
    project.write(
        conftest="import os; os.environ['MODE'] = 'test'",
        test_a="import configured\ndef test_a(): assert configured.MODE == 'test'",
    )
    assert [outcomes(project.run()) for _ in range(2)] == [{"test_a": "passed"}] * 2


def test_a_dying_test_has_no_verdict(project):
    project.write(test_a="import os\ndef test_a(): os._exit(0)")
    assert project.run() == {}
    assert project.events[-1]["event"] == "start"
    project.write(test_a="import pytest\ndef test_a(): pytest.exit('bye', 0)")
    assert project.run() == {}


def test_other_plugins_are_neutralised(project):
    del project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    project.write(
        test_a="""
        import sys, pytest, lib
        runs = []
        @pytest.mark.flaky(reruns=2)
        @pytest.mark.parametrize("n", range(6))
        def test_order(n):
            runs.append(n)
            assert runs == list(range(n + 1)) and n and not sys.gettrace()
        @pytest.mark.timeout(0.2)
        def test_slow(): lib.spin()
        """
    )
    tests = project.run("-n2", "--cov=.", "--cov-fail-under=100", "-Werror")
    assert list(outcomes(tests).values()) == ["failed", *["passed"] * 5, "failed"]
    assert tests["test_a.py::test_slow"]["message"].startswith("Timeout")


def test_late_failures_keep_their_message_and_frames(project):
    project.write(
        test_a="""
        import pytest, lib
        @pytest.mark.parametrize("n", range(32))
        def test_many(n): assert [lib.add(1, 2)] == [3]
        def test_raises(): lib.add(1, None)
        def test_fixture(missing): pass
        """
    )
    first, *_, last, raises, fixture = project.run().values()
    assert (last["message"], frames(last)) == (first["message"], frames(first))
    assert "parametrize" in first["text"] and "parametrize" not in last["text"]
    assert frames(raises) == ["test_a.py:4", "lib.py:2"]
    assert raises["message"].startswith("TypeError: unsupported operand")
    assert "return a - b" in raises["text"]
    assert "fixture 'missing' not found" in fixture["message"]


def test_locals(project):
    project.write(
        odd="""
        import sys
        class Raises:
            def __repr__(self): sys.exit(0)
        class Endless:
            def __repr__(self):
                while True: pass
        class Wide:
            def __repr__(self): return "w\\n" * 10**6
        def many():
            a = b = c = d = e = f = g = h = i = 1
            assert not a
        """,
        test_a="""
        import odd
        def test_a():
            import os as module
            function, kind, plain = odd.many, int, object()
            raises, endless, wide = odd.Raises(), odd.Endless(), odd.Wide()
            nested = {"k": [(1,), plain, set()], None: 0.5}
            huge, power, cycle = [list(range(10**4))] * 10**6, 1 << 10**6, []
            cycle.append(cycle)
            assert function()
        """,
    )
    (test,) = project.run(coverage=True).values()
    outer, inner = test["locals"]
    assert (outer["file"], outer["line"]) == ("test_a.py", 9)
    assert dict(outer["values"]) == {
        "wide": ("w " * 40)[:77] + "...",
        "nested": "{'k': [(1,), <object>, set()], None: 0.5}",
        "huge": repr([list(range(99))])[:77] + "...",
        "power": "<int of 1000001 bits>",
        "cycle": "[" * 77 + "...",
    }
    values = [[name, "1"] for name in "abcdefgh"]
    assert inner == {"file": "odd.py", "line": 11, "values": values}
    assert test["lines"]["odd.py"] == [10, 11]
    assert "locals" not in project.run(patient=False)["test_a.py::test_a"]
