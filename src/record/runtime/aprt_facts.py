"""Notes which of many conditions hold, each time that a test comes to a spot of a function.

A line of the log is the spot, a letter for each condition (1, 0, or e for an error), and
for a spot that is a condition itself, a second line with its own letter.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, os.environ["APRT_TRACE"])
from aprt_replay import FOLDER, Abandoned, has_effect

sys.path.pop(0)

SECONDS = 1.0
CONDITIONS = [
    compile(text, "<aprt>", "eval")
    for text in json.loads(Path(FOLDER, "conditions.json").read_bytes())
]


def letter(condition: Any, scope: dict[str, Any]) -> str:
    try:
        return "1" if eval(condition, scope) else "0"
    except BaseException:  # noqa: BLE001  (most conditions make no sense at most spots)
        return "e"


class Watcher:
    def __init__(self) -> None:
        self.pid, self.seconds, self.is_busy = 0, 0.0, False
        self.seen: set[str] = set()
        self.evaluator: int | None = None
        sys.addaudithook(self.audit)

    def audit(self, event: str, details: tuple[Any, ...]) -> None:
        """A condition may call a helper of the project, which must have no effect."""
        if self.evaluator == threading.get_ident() and has_effect(event, details):
            raise Abandoned

    def log(self, line: str) -> None:
        if line not in self.seen:
            self.seen.add(line)
            with open(f"{FOLDER}/facts.log", "a") as log:
                print(line, file=log)

    def __call__(self, spot: int) -> Callable[[Any], bool]:
        """Gives what the spot's own condition, if it is one, is to be passed through."""
        if self.pid != os.getpid():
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
            self.evaluator = threading.get_ident()
            try:
                line = f"{spot} {''.join(letter(one, scope) for one in CONDITIONS)}"
            finally:
                self.evaluator = None
        self.log(line)
        self.seconds, self.is_busy = self.seconds + time.monotonic() - start, False

        def outcome(value: Any) -> bool:
            holds = bool(value)
            self.log(f"{line} {holds:d}")
            return holds

        return outcome


visit = vars(sys)["aprt_facts"] = Watcher()
