"""The paused pytest must give the verdicts of a fresh one, and spare it only when it can."""

import os

import pytest
from test_plugin import Project, frames

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

LIB = """
import functools
LIMIT = 1
def base():
    return 1
BASE = base()
def peeked():
    return 1
PEEKED = type(base)(peeked.__code__, {})
class Box:
    @functools.lru_cache
    def size(self, more=0):
        return 1 + more
def last():
    return 1
"""
TESTS = """
import os, lib
from lib import last
LOADED_IN = os.getpid()
def test_a():
    values = [lib.LIMIT, lib.BASE, lib.PEEKED(), lib.Box().size(), last()]
    raise ValueError(sum(values), "paused" if LOADED_IN != os.getpid() else "fresh")
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, warm=True)
    project.write(lib=LIB, test_a=TESTS)
    yield project
    project.close()


def run(project):
    tests = project.run(only=["test_a.py::test_a"], patient=False)
    return tests["test_a.py::test_a"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("1 + more", "2 + more", "6, 'paused'"),
        ("last():\n    return 1", "last():\n    a = 2\n    return a", "6, 'paused'"),
        ("last():\n    return 1", "last():\n    return 1.0", "5.0, 'paused'"),
        ("LIMIT = 1", "LIMIT = 2", "6, 'fresh'"),
        ("more=0", "more=1", "6, 'fresh'"),
        ("base():\n    return 1", "base():\n    return 2", "6, 'fresh'"),
        ("peeked():\n    return 1", "peeked():\n    return 2", "6, 'fresh'"),
    ],
)
def test_a_patch_and_its_undoing_are_seen(project, old, new, expected):
    assert "5, 'fresh'" in run(project)["message"]
    assert "5, 'paused'" in run(project)["message"]
    project.write(lib=LIB.replace(old, new))
    assert expected in run(project)["message"]
    project.write(lib=LIB)
    assert "(5, " in run(project)["message"]
    assert (project.code, project.events[-1]["event"]) == (1, "done")
    assert project.collected() == ["test_a.py"]


def test_a_project_that_makes_errors_of_warnings_sees_none_from_the_pause(project):
    (project.root / "pytest.ini").write_text("[pytest]\nfilterwarnings = error\n")
    collect = "__import__('gc').collect(); assert LOADED_IN != os.getpid() #"
    project.write(test_a=TESTS.replace("raise ValueError", collect))
    assert [run(project)["outcome"] for _ in range(2)] == ["failed", "passed"]


def test_frames_have_the_new_lines_and_a_hang_or_a_syntax_error_is_survived(project):
    run(project), run(project)
    project.write(lib=LIB.replace("return 1 + more", "pass\n        return 1 / more"))
    assert frames(run(project))[-1] == "lib.py:13"
    project.write(lib=LIB.replace("return 1 + more", "while True: pass"))
    hung = project.run(only=["test_a.py::test_a"], patient=False, timeout=0.2)
    assert "Timeout" in hung["test_a.py::test_a"]["message"]
    project.write(lib=LIB.replace("1 + more", "1 +"))
    broken = project.run(only=["test_a.py::test_a"], patient=False)
    assert "SyntaxError" in broken["test_a.py"]["message"]
    project.write(lib=LIB)
    assert "5, 'paused'" in run(project)["message"]


@pytest.mark.parametrize(
    "effect",
    [
        "open('state', 'w').close()",
        "DATA = open('lib.py')",
        "import time; DEADLINE = time.time() + 5",
        "import atexit; atexit.register(print)",
        "def pytest_unconfigure(): pass",
        "import multiprocessing as m, time; m.get_context('fork').Process(target=time.sleep, args=[600], daemon=True).start()",
        "import sqlite3; DB = sqlite3.connect('state')",
        "import threading, time; threading.Thread(target=time.sleep, args=[5], daemon=True).start()",
    ],
)
def test_a_project_that_sets_something_up_as_it_loads_starts_afresh(project, effect):
    project.write(conftest=effect)
    assert all("5, 'fresh'" in run(project)["message"] for _ in range(3))


def test_a_seed_holds_and_code_that_loading_started_is_never_swapped(project):
    lib = """
        import random, threading
        random.seed(7)
        def counter(): yield 10
        def pooled(): SEEN.append(100)
        COUNTER, SEEN = counter(), []
        (thread := threading.Thread(target=pooled)).start(), thread.join()
    """
    test = "from lib import *\ndef test_a(): raise ValueError(next(COUNTER) + SEEN[0], random.random())"
    project.write(lib=lib, test_a=test)
    first = run(project)["message"]
    assert [run(project)["message"] for _ in range(2)] == [first, first]
    for old, new, total in [("10\n", "20\n", "120"), ("100", "200", "210")]:
        project.write(lib=lib.replace(old, new))
        assert run(project)["message"] == first.replace("110", total)
