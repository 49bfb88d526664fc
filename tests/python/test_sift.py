"""The runtimes that judge many edits or conditions within one run of a test."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

RUNTIMES = Path(__file__).parents[2] / "src/languages/python/runtime"
METHOD = "    def pages(self, items):\n        return items // self.__size\n"


def run(folder, runtime, code, **inputs):
    for source in RUNTIMES.glob("aprt_*.py"):
        shutil.copy(source, folder)
    for name, value in inputs.items():
        (folder / f"{name}.json").write_text(json.dumps(value))
    load = f"import runpy\nvisit = runpy.run_path({str(folder / runtime)!r})['visit']\n"
    environment = {"APRT_TRACE": str(folder)}
    subprocess.run(
        [sys.executable, "-c", load + code], env=environment, cwd=folder, check=True
    )
    return next(folder.glob("*.log")).read_text().splitlines()


def test_each_version_meets_each_call_and_the_program_notices_nothing(tmp_path):
    start = METHOD.index("items //")
    news = [
        "-(-items // self.__size)",
        "int(items / self.__size)",
        "nothing",
        "items +",
        "max(iter(int, 1) if 0 else (0 for _ in iter(int, 1)))",
        "open('spoilt', 'w')",
    ]
    edits = [[start, len(METHOD) - 1, new] for new in news]
    watched = METHOD.replace("return", "visit('Book.pages'); return")
    code = f"class Book:\n    __size = 10\n{watched}assert [Book().pages(n) for n in (20, 21)] == [2, 2]"
    plan = {"class": "Book", "text": METHOD, "edits": edits}
    rows = map(json.loads, run(tmp_path, "aprt_sift.py", code, versions=plan))
    ends = {(row[0], row[1]): row[3] or row[4] for row in rows if len(row) > 1}
    assert [ends[1, edit] for edit in (None, *range(6))] == [
        *("2", "2", "2"),
        *("NameError", "SyntaxError", "Endless", "Abandoned"),
    ]
    assert {edit: end for (call, edit), end in ends.items() if call == 2} == {
        None: "2",
        0: "3",
        1: "2",
    }
    assert not (tmp_path / "spoilt").exists()


def test_conditions_are_evaluated_without_using_up_an_iterator(tmp_path):
    code = (
        "def total(items, floor):\n    visit(0)\n    if visit(1)((floor > 1)):\n        return 0\n"
        "    return sum(items)\nassert total(iter([1, 2]), 1) == 3\ntotal([1], 2)"
    )
    texts = ["floor in items", "floor == 1", "items is None"]
    conditions = [[text, False] for text in texts]
    assert run(tmp_path, "aprt_facts.py", code, conditions=conditions) == [
        *("0 e10", "1 e10", "1 e10 0"),
        *("0 000", "1 000", "1 000 1"),
    ]


def test_a_helper_that_acts_or_never_ends_leaves_the_program_alone(tmp_path):
    code = (
        "out = open('out', 'w', buffering=1)\n"
        "def take(items): return items.pop()\n"
        "def spin(items):\n    while items is not None: pass\n"
        "def say(items): return print(items, file=out)\n"
        "def wipe(items): return open('wiped', 'w')\n"
        "def again(items): return total(items) > 1\n"
        "def total(items):\n    visit(0)\n    return sum(items)\n"
        "assert [total([2, 1]), total([0])] == [3, 0]"
    )
    helpers = ["again", "take", "spin", "say", "wipe"]
    conditions = [[f"{name}(items)", True] for name in helpers] + [["items", False]]
    lines = run(tmp_path, "aprt_facts.py", code, conditions=conditions)
    assert lines == ["0 11e0e1", "0 00e0e1"]
    assert (tmp_path / "out").read_text() == "" and not (tmp_path / "wiped").exists()
