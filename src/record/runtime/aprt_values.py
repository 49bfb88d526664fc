"""Evaluates many expressions each time that a test comes to a value that a function computes.

A line of the log is `[hole, classes, texts]`. Expressions with the same value have the same
class, which is 0 for the value that the code has, and null where one makes no sense. A class
has a text if its value is a plain one.
"""

from __future__ import annotations

import json
import os
import sys
import time
import warnings
from collections import Counter
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

sys.path.insert(0, os.environ["APRT_TRACE"])
from aprt_replay import CALL_SECONDS, FOLDER, SCALARS, Guard, cut_off, digest, show

sys.path.pop(0)

VISITS_OF_A_TEST, VISITS, SECONDS = 10, 20, 2.0
OLD = "_aprt_old"
FORMS = [
    compile(text.replace("$", OLD), "<aprt>", "eval")
    for text in json.loads(Path(FOLDER, "forms.json").read_bytes())
]


def outcome(form: CodeType, scope: dict[str, Any]) -> tuple[str, str] | None:
    """The digest and the text of a value that could stand for the old one."""
    new, old = eval(form, scope), scope[OLD]
    kinds = {type(new), type(old)}
    if old is None or len(kinds) == 1 or kinds == {int, float}:
        return digest(new), show(new) if type(new) in SCALARS else ""
    return None


def evaluate(hole: int, scope: dict[str, Any]) -> None:
    """In a child, since an operator may have effects."""
    cut_off()
    log = os.open(f"{FOLDER}/values.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    start, guard = time.monotonic(), Guard()
    guard.install()
    known, texts = {digest(scope[OLD]): 0}, [""]
    classes: list[int | None] = []
    for form in FORMS:
        if time.monotonic() - start > CALL_SECONDS:
            break
        key, text = guard.guarded(partial(outcome, form, scope)) or (None, "")
        if key and key not in known:
            known[key] = len(texts)
            texts.append(text)
        classes.append(known[key] if key else None)
    os.write(log, json.dumps([hole, classes, texts]).encode() + b"\n")


class Evaluator:
    def __init__(self) -> None:
        self.pid, self.seconds, self.is_child = 0, 0.0, False
        self.counts: Counter[object] = Counter()

    def admits(self, hole: int) -> bool:
        if self.pid != os.getpid():
            self.pid, self.seconds, self.counts = os.getpid(), 0.0, Counter()
        in_test = (hole, os.environ.get("PYTEST_CURRENT_TEST"))
        if self.counts[hole] >= VISITS or self.counts[in_test] >= VISITS_OF_A_TEST:
            return False
        self.counts.update([hole, in_test])
        return self.seconds < SECONDS

    def __call__(self, hole: int, value: Any) -> Any:
        """Passes the value on."""
        if self.is_child or not hasattr(os, "fork") or not self.admits(hole):
            return value
        start, frame = time.monotonic(), sys._getframe(1)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            child = os.fork()
            if child == 0:
                try:
                    self.is_child = True
                    evaluate(hole, {**frame.f_globals, **frame.f_locals, OLD: value})
                finally:
                    os._exit(0)
        os.waitpid(child, 0)
        self.seconds += time.monotonic() - start
        return value


visit = vars(sys)["aprt_values"] = Evaluator()
