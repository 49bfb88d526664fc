"""Notes which of many conditions hold, each time that a test comes to a spot of a function.

A line of the log is the spot, a letter for each condition (1, 0, or e for an error), and
for a spot that is a condition itself, a second line with its own letter.
"""

from __future__ import annotations

import json
import mmap
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

sys.path.insert(0, os.environ["APRT_TRACE"])
from aprt_replay import FOLDER, Guard, cut_off, in_a_child

sys.path.pop(0)

SECONDS = 1.0
PLAN = json.loads(Path(FOLDER, "conditions.json").read_bytes())
CONDITIONS = [compile(text, "<aprt>", "eval") for text, _ in PLAN]
# The conditions that call a helper of the project.
CALLS = [index for index, (_, is_call) in enumerate(PLAN) if is_call]
# Shared with the children: the letters of CALLS, and 1 for each that has not come to an end.
answers, endless = (mmap.mmap(-1, len(CALLS) + 1) for _ in range(2))


def letter(condition: Any, scope: dict[str, Any]) -> str:
    try:
        return "1" if eval(condition, scope) else "0"
    except BaseException:  # noqa: BLE001  (most conditions make no sense at most spots)
        return "e"


def call_helpers(scope: dict[str, Any]) -> dict[int, str]:
    """In a child, since a helper may change what it is given, or never end."""
    answers[:] = b"e" * len(answers)

    def call() -> None:
        guard = Guard()
        cut_off()
        guard.install()
        for at, index in enumerate(CALLS):
            if not endless[at]:
                endless[at] = 1
                answer = guard.guarded(partial(letter, CONDITIONS[index], scope))
                answers[at], endless[at] = ord(answer or "e"), guard.is_slow

    if CALLS and hasattr(os, "fork"):
        in_a_child(call)
    return dict(zip(CALLS, answers[:].decode()))


class Watcher:
    def __init__(self) -> None:
        self.pid, self.seconds, self.is_busy = 0, 0.0, False
        self.seen: set[str] = set()

    def log(self, line: str) -> None:
        if line not in self.seen:
            self.seen.add(line)
            with open(f"{FOLDER}/facts.log", "a") as log:
                print(line, file=log)

    def __call__(self, spot: int) -> Callable[[Any], bool]:
        """Gives what the spot's own condition, if it is one, is to be passed through."""
        if self.pid != os.getpid() and not self.is_busy:
            self.pid, self.seconds, self.seen = os.getpid(), 0.0, set()
        if self.is_busy or self.seconds > SECONDS:
            return bool
        start, frame, self.is_busy = time.monotonic(), sys._getframe(1), True
        # To look for something in an iterator would use it up.
        own = {
            name: object() if issubclass(type(value), Iterator) else value
            for name, value in frame.f_locals.items()
        }
        scope = {**frame.f_globals, **own}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            known = call_helpers(scope)
            letters = (
                known.get(index) or letter(one, scope)
                for index, one in enumerate(CONDITIONS)
            )
            line = f"{spot} {''.join(letters)}"
        self.log(line)
        self.seconds, self.is_busy = self.seconds + time.monotonic() - start, False

        def outcome(value: Any) -> bool:
            holds = bool(value)
            self.log(f"{line} {holds:d}")
            return holds

        return outcome


visit = vars(sys)["aprt_facts"] = Watcher()
