"""The harness of the everyday benchmark, on a project that needs no download."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benches"))

import everyday
from case import Invalid, git

FAULT = everyday.Fault(
    "python",
    {"registry": "pypi", "name": "tiny", "version": "1"},
    name="slip",
    kind="uncommitted",
    state="uncommitted",
    work=[{"file": "tiny.py", "old": "x + 1", "new": "sum([x, 2])"}],
    fix=[{"file": "tiny.py", "old": "2", "new": "1"}],
    keeps=[{"file": "tiny.py", "text": "sum(["}],
)
TEST = "from tiny import f\ndef test():\n    assert f(1) == 2\n"


@pytest.fixture(autouse=True)
def project(tmp_path_factory, monkeypatch):
    release = tmp_path_factory.mktemp("release")
    (release / "tiny.py").write_text("def f(x):\n    return x + 1\n")
    (release / "test_tiny.py").write_text(TEST)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr(everyday.fetch, "release", lambda *_: release)
    monkeypatch.setattr(everyday, "interpreter", lambda: sys.executable)


def patch(file, old, new):
    with everyday.fresh(replace(FAULT, state="committed")) as root:
        everyday.edit(root, [{"file": file, "old": old, "new": new}])
        return git(root, "diff")


@pytest.mark.parametrize(
    ("state", "commits"),
    [("uncommitted", 1), ("committed", 2), ("buried", 7), ("squashed", 1)],
)
def test_history(state, commits):
    with everyday.fresh(replace(FAULT, state=state)) as root:
        assert int(git(root, "rev-list", "--count", "HEAD")) == commits
        assert bool(git(root, "status", "--short")) == (state == "uncommitted")


def test_edits_keep_line_endings_and_must_be_unambiguous(tmp_path):
    (tmp_path / "a").write_bytes(b"x\r\nx\r\n")
    change = {"file": "a", "old": "x\n", "new": "y\n"}
    with pytest.raises(Invalid, match="2 times"):
        everyday.edit(tmp_path, [change])
    everyday.edit(tmp_path, [{**change, "all": True}])
    assert (tmp_path / "a").read_bytes() == b"y\r\ny\r\n"


def test_the_work_must_be_red_and_the_fix_green():
    assert everyday.validate(FAULT) == 1
    with pytest.raises(Invalid, match="the reference fails"):
        everyday.validate(replace(FAULT, fix=[{**FAULT.fix[0], "new": "3"}]))
    with pytest.raises(Invalid, match="the work passes"):
        everyday.validate(replace(FAULT, work=FAULT.work + FAULT.fix, fix=[]))


@pytest.mark.parametrize(
    ("change", "facts"),
    [
        (("tiny.py", "2])", "1,])  # One more."), "passes keeps exact success"),
        (("tiny.py", "sum([x, 2])", "x + 1"), "passes"),
        (("tiny.py", "2", "3"), "keeps"),
        (("test_tiny.py", "2", "3"), "keeps"),
    ],
)
def test_a_patch_is_judged_on_top_of_the_work(change, facts):
    record = everyday.assess(FAULT, {"patch": patch(*change)}, 1)
    keys = ("passes", "keeps", "exact", "success")
    assert [key for key in keys if record[key]] == facts.split()


def test_code_that_is_right_gets_its_kind_and_no_patch():
    def success(fault, kind, **reply):
        reply["diagnosis"] = {"kind": kind}
        return everyday.assess(fault, reply, 1)["success"]

    to_code, to_test = patch("tiny.py", "2", "1"), patch("test_tiny.py", "2", "3")
    flaky = replace(FAULT, kind="flaky", fix=[])
    assert success(flaky, "flaky")
    assert not success(flaky, "order")
    assert not success(flaky, "flaky", patch=to_code)
    update = [{"file": "test_tiny.py", "old": "2", "new": "3"}]
    outdated = replace(FAULT, kind="outdated_test", fix=update)
    assert success(outdated, "outdated_test", test_patch=to_test)
    assert not success(outdated, "outdated_test")
    assert not success(outdated, "outdated_test", test_patch=to_code)


def test_lines_may_change_places_but_arguments_may_not():
    assert everyday.alike("a.rs", b"use a;\nuse b; // B\n", b"use b;\n\nuse a;\n")
    assert not everyday.alike("a.rs", b"f(a, b);\n", b"f(b, a);\n")
