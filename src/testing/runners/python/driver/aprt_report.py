"""Reads aprt's request, watches over each test, and reports on it as JSON Lines.

These modules run in the user's interpreter (CPython 3.8+), so they keep to the standard
library.
"""

from __future__ import annotations

import json
import linecache
import os
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from aprt_alarm import Alarm, now
from aprt_coverage import Coverage
from aprt_locals import Locals
from aprt_stack import collapse, places
from aprt_tree import Redirect, Tree

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from aprt_alarm import Choice
    from aprt_locals import Values
    from aprt_stack import Place

MAX_MESSAGE, MAX_TEXT = 2_000, 16_000


class Request(TypedDict):
    report: str  # The file to append events to.
    root: str  # The scratch copy.
    origin: str  # The user's tree.
    only: list[str] | None  # Test ids to run, in this order.
    coverage: bool
    stop: bool  # At the first failure.
    patient: bool  # The code is unpatched: go on after a hang, and report variables.
    timeout: float  # Seconds for one test.


def is_disabled(*marked: object) -> bool:
    """Whether a test method or its class has one of unittest's marks for a test that will not pass."""
    marks = "__unittest_skip__", "__unittest_expecting_failure__"
    return any(getattr(one, mark, False) for one in marked for mark in marks)


class Failure(NamedTuple):
    message: str
    text: str
    stack: list[Place]
    values: Values


def clip(text: str, limit: int) -> str:
    mark = "\n[... cut ...]\n"
    half = (limit - len(mark)) // 2
    return text if len(text) <= limit else text[:half] + mark + text[-half:]


def definition(path: str, first: int) -> int | None:
    """The line of the `def` whose first decorator is on line `first`."""
    for number, line in enumerate(linecache.getlines(path)[first - 1 :], first):
        if line.lstrip().startswith(("def ", "async def ")):
            return number
    return None


def rank(node: str, only: dict[str, int]) -> int | None:
    """The position in `only` of a test, a part of its name, or a file or folder that it needs."""
    if node in only:
        return only[node]
    for wanted, position in only.items():
        name = wanted.rpartition("/")[2]
        if wanted.startswith("*"):
            if wanted[1:] in node:
                return position
        elif name in ("conftest.py", "__init__.py"):
            if node.startswith(wanted[: -len(name)]):
                return position
        elif node.startswith((wanted + "::", wanted + "/")):
            return position
    return None


class Reporter:
    """Serves one request. `finish` reports a test that will not stop, before the exit."""

    def __init__(self, path: str, choose: Choice, finish: Callable[[], object]) -> None:
        def give_up() -> None:
            finish()
            os._exit(1)

        self.request: Request = json.loads(Path(path).read_bytes())
        self.report = open(self.request["report"], "ab")  # noqa: SIM115 (as long-lived as the process)
        self.root = Tree(self.request["root"])
        self.redirect = Redirect(Tree(self.request["origin"]), self.root)
        self.redirect.install()
        wanted = self.request["coverage"]
        self.coverage = Coverage(self.root, self.request["root"]) if wanted else None
        self.alarm, self.locals = Alarm(choose, give_up), Locals()
        self.limit = self.request["timeout"]
        # Seconds in the phases of the test at hand.
        self.spent = 0.0
        only = self.request["only"]
        self.only = None if only is None else {node: at for at, node in enumerate(only)}

    def emit(self, event: str, **fields: object) -> None:
        # A lone surrogate is replaced, since strict JSON parsers refuse its escape.
        line = json.dumps({"event": event, **fields}, ensure_ascii=False) + "\n"
        self.report.write(line.encode(errors="replace"))
        self.report.flush()

    def start(self, node: str) -> None:
        self.emit("start", id=node)
        if self.alarm.stack:
            # One endless loop often hangs many tests.
            limit = self.request["timeout"]
            self.request["timeout"] = max(limit / 2, min(limit, 2))
        self.limit, self.alarm.stack, self.spent = self.request["timeout"], [], 0.0
        if self.coverage:
            self.coverage.reset()

    @contextmanager
    def phase(self, spent: float = 0) -> Iterator[None]:
        tracing = self.coverage.tracing() if self.coverage else nullcontext()
        began = now()
        try:
            with self.alarm.after(max(self.limit - spent, 0.001)), tracing:
                yield
        finally:
            self.spent += now() - began

    def values(self, error: BaseException | None) -> Values:
        if not self.request["patient"]:
            return {}
        with self.coverage.ignoring() if self.coverage else nullcontext():
            return self.locals.of(error)

    def should_stop(self, failed: bool) -> bool:
        if self.alarm.stack:
            return self.request["stop"] or not self.request["patient"]
        return failed and self.request["stop"]

    def finish(
        self, node: str, outcome: str, failures: list[Failure], **fields: object
    ) -> None:
        """Reports the test that was last started. A timeout fails it even if swallowed."""
        first = failures[0] if failures else Failure("", "", [], {})
        message, texts = first.message, [failure.text for failure in failures]
        stack = self.alarm.stack or [p for failure in failures for p in failure.stack]
        if self.alarm.stack:
            message = f"Timeout: still running after {self.limit:g} s"
            texts.insert(0, message)
            fields["hung"] = True
        if self.coverage:
            fields["lines"] = self.coverage.take()
        whole = Failure(message, "\n\n".join(texts), stack, first.values)
        self._test(node, whole, outcome="failed" if texts else outcome, **fields)

    def broken(
        self, node: str, path: str, error: BaseException | None, message: str, text: str
    ) -> None:
        """Reports a module that cannot be imported."""
        failure = Failure(
            message.strip(), text or message, places(error), self.values(error)
        )
        file = self.root.relative(path)
        self._test(node, failure, outcome="failed", seconds=0.0, file=file, line=None)

    def done(self, verbatim: bool = False) -> None:
        self.emit("done", leaks=self.redirect.leaks(), verbatim=verbatim)

    def _test(self, node: str, failure: Failure, **fields: object) -> None:
        relative = self.root.relative
        inside = [
            (file, line)
            for path, line in failure.stack
            if line and (file := relative(path))
        ]
        variables = [
            {"file": file, "line": line, "values": values}
            for (path, line), values in failure.values.items()
            if line and values and (file := relative(path))
        ]
        self.emit(
            "test",
            id=node,
            **fields,
            message=clip(failure.message, MAX_MESSAGE),
            text=clip(failure.text, MAX_TEXT),
            frames=[{"file": file, "line": line} for file, line in collapse(inside)],
            **({"locals": variables} if variables else {}),
        )
