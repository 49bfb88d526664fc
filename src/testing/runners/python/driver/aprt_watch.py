"""Watches a project load, to tell whether forks of this process can stand in for fresh ones."""

from __future__ import annotations

import gc
import io
import os
import sys
import threading
from time import perf_counter
from types import (
    AsyncGeneratorType,
    CodeType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
)
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aprt_tree import Tree

# Audit events by which loading may leave something outside the process for tests to share.
EFFECTS = (
    *("socket.", "subprocess.", "sqlite3.", "tempfile.", "shutil.", "mmap."),
    *("os.mkdir", "os.fork", "os.system", "os.posix_spawn"),
)
# A time taken while loading would grow old, and what is registered for the exit would not run.
CALLS = ("time", "time_ns", "monotonic", "now", "utcnow", "register")
SUSPENDED: dict[type, str] = {
    GeneratorType: "gi_code",
    CoroutineType: "cr_code",
    AsyncGeneratorType: "ag_code",
}
# Watching slows calls many times over, and aprt waits only so long.
SECONDS = 2.5


class Watch:
    """From its creation until `end`."""

    def __init__(self, root: Tree) -> None:
        self.root, self.auditing, self.fit = root, True, True
        self.deadline = perf_counter() + SECONDS
        # Code that has been run or looked into, and so may have left its mark.
        self.used: dict[int, CodeType] = {}
        sys.addaudithook(self._audit)
        threading.setprofile(self._profile)
        sys.setprofile(self._profile)

    def _profile(self, frame: FrameType, event: str, callee: Any) -> None:
        if event == "call":
            code = frame.f_code
            self.used[id(code)] = code
            if perf_counter() > self.deadline:
                self._stop(fit=False)
        elif event == "c_call" and getattr(callee, "__name__", "") in CALLS:
            self.fit &= not self.root.relative(frame.f_code.co_filename)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self.auditing or event == "builtins.id":
            return
        if event == "object.__getattr__" and type(args[0]) is not FunctionType:
            return
        self.auditing = False
        try:
            if event == "object.__getattr__":
                self.used[id(args[0].__code__)] = args[0].__code__
            elif event.startswith(EFFECTS) or (
                event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
            ):
                frame: FrameType | None = sys._getframe()
                while frame and not self.root.relative(frame.f_code.co_filename):
                    frame = frame.f_back
                self.fit &= frame is None
        finally:
            self.auditing = self.fit

    def _stop(self, fit: bool) -> None:
        sys.setprofile(None)
        threading.setprofile(None)
        self.auditing, self.fit = False, self.fit and fit

    def end(self) -> bool:
        """Whether forks will do."""
        # A profiler of the project's own would have blinded ours.
        self._stop(sys.getprofile() == self._profile and threading.active_count() == 1)
        for found in gc.get_objects():
            if type(found) in SUSPENDED:
                code = getattr(found, SUSPENDED[type(found)])
                self.used[id(code)] = code
            # Forks would share an open file's position.
            elif type(found) is io.FileIO and not found.closed and found.readable():
                self.fit &= not self.root.relative(str(found.name))
        return self.fit
