"""Line coverage, by `sys.monitoring` where there is one and by a tracer elsewhere."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from aprt_tree import Tree, installed

if TYPE_CHECKING:
    from collections.abc import Iterator

# The runners' code that prints the values of a failed assertion.
REPORTERS = tuple(
    os.path.join(*path.split("/"))
    for path in (
        "_io/saferepr.py",
        "_io/pprint.py",
        "assertion/util.py",
        "unittest/util.py",
    )
)


def _reporting(frame: FrameType | None) -> bool:
    """Only failing tests get there, so a `__repr__` would look like the fault."""
    while frame and not frame.f_code.co_filename.endswith(REPORTERS):
        frame = frame.f_back
    return frame is not None


class Coverage:
    """The lines executed since the last `reset`.

    The callbacks run among the test's mocks, so they look only at strings; `take` asks
    the file system.
    """

    def __init__(self, root: Tree, alias: str) -> None:
        self.root = root
        inside = [entry for entry in sys.path if entry and root.relative(entry)]
        self.prefixes = (str(root.folder), alias, *inside)
        self.lines: dict[str, set[int]] = {}
        self.tracers: dict[str, Any] = {}
        self.monitoring: Any = getattr(sys, "monitoring", None)
        if self.monitoring:
            self._monitor()

    def _wanted(self, file: str) -> bool:
        return file.startswith(self.prefixes) and not installed(file)

    def _monitor(self) -> None:
        monitoring, events = self.monitoring, self.monitoring.events
        tool = 4  # Not one of those reserved for debuggers, coverage.py and profilers.

        def on_start(code: CodeType, _offset: int) -> object:
            if self._wanted(code.co_filename):
                monitoring.set_local_events(tool, code, events.LINE)
            return monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> object:
            if _reporting(sys._getframe(1)):
                return None
            self.lines.setdefault(code.co_filename, set()).add(line)
            return monitoring.DISABLE

        monitoring.use_tool_id(tool, "aprt")
        monitoring.register_callback(tool, events.PY_START, on_start)
        monitoring.register_callback(tool, events.LINE, on_line)
        monitoring.set_events(tool, events.PY_START)

    def _on_call(self, frame: FrameType, _event: str, _arg: object) -> Any:
        file = frame.f_code.co_filename
        if file not in self.tracers:
            self.tracers[file] = self._tracer(file) if self._wanted(file) else None
        return self.tracers[file]

    def _tracer(self, file: str) -> Any:
        lines = self.lines.setdefault(file, set())

        def on_line(frame: FrameType, _event: str, _arg: object) -> Any:
            if frame.f_lineno not in lines and not _reporting(frame):
                lines.add(frame.f_lineno)
            return on_line

        return on_line

    @contextmanager
    def tracing(self) -> Iterator[None]:
        if self.monitoring:
            yield
            return
        previous = sys.gettrace()
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(previous)

    @contextmanager
    def ignoring(self) -> Iterator[None]:
        before = {file: set(lines) for file, lines in list(self.lines.items())}
        yield
        self.reset()
        for file, lines in before.items():
            self.lines[file].update(lines)

    def reset(self) -> None:
        # In place, for threads that outlive a test keep their tracer.
        for lines in list(self.lines.values()):
            lines.clear()
        if self.monitoring:
            self.monitoring.restart_events()

    def take(self) -> dict[str, list[int]]:
        merged: dict[str, set[int]] = {}
        for path, lines in list(self.lines.items()):
            if lines and (file := self.root.relative(path)):
                merged.setdefault(file, set()).update(lines)
        return {file: sorted(filter(None, lines)) for file, lines in merged.items()}
