"""A pytest that has collected its tests, and forks to run some of them on patched functions.

Starting and collecting take many times as long as most tests. Whenever a patch or the project
might tell this from a fresh start, the request is left to the server: if a patch changes
more than function bodies, or a function that ran or was inspected during import; and always if
importing writes or holds a file, starts a thread or process, opens a socket, reads the clock or
registers a clean-up, or if collecting takes over 2.5 s.
"""

from __future__ import annotations

import atexit
import gc
import json
import linecache
import os
import random
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import pytest
from aprt_hotswap import Loaded, Stale
from aprt_plugin import FULL_REPORTS, Run, is_conftest
from aprt_server import forked
from aprt_watch import Watch

if TYPE_CHECKING:
    from collections.abc import Callable

    from aprt_hotswap import Swap
    from aprt_server import Cache

    # Runs pytest with these plugins.
    Main = Callable[[Cache, list[object]], int]


class Paused:
    """The plugin that answers requests in place of running the tests."""

    def __init__(self, run: Run, requests: IO[bytes], replies: IO[bytes]) -> None:
        self.run, self.requests, self.replies = run, requests, replies
        self.watch = Watch(run.reporter.root)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if not self.watch.end() or session.testsfailed or self._cleans_up(session):
            return True
        self.loaded, self.chance = Loaded(self.watch), random.getstate()
        gc.freeze()
        collected = Path(self.run.reporter.request["report"]).read_bytes()
        for line in self.requests:
            self.replies.write(self._answer(session, os.fsdecode(line[:-1]), collected))
        os._exit(0)

    def _cleans_up(self, session: pytest.Session) -> bool:
        """Whether the project has hooks for the session's end, which a fork never reaches."""
        hook, root = session.config.hook, self.watch.root
        return any(
            root.relative(last.function.__code__.co_filename)
            for caller in (hook.pytest_sessionfinish, hook.pytest_unconfigure)
            for last in caller.get_hookimpls()
        )

    def _answer(self, session: pytest.Session, request: str, collected: bytes) -> bytes:
        try:
            swaps = self.loaded.swaps()
        except Stale:
            return b"\n"
        return b"%d\n" % forked(lambda: self._test(session, request, collected, swaps))

    def _test(
        self, session: pytest.Session, request: str, collected: bytes, swaps: list[Swap]
    ) -> int:
        atexit._clear()
        # A fork reseeds it.
        random.setstate(self.chance)
        linecache.clearcache()
        for function, code in swaps:
            function.__code__ = code
        # Left open, it would warn, and a project may make errors of warnings.
        self.run.reporter.report.close()
        self.run.begin(request)
        self.run.failures = FULL_REPORTS
        self.run.reporter.report.write(collected)
        items = self.run.wanted(session.items)
        for item, following in zip(items, [*items[1:], None]):
            session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if session.shouldfail or session.shouldstop:
                break
        # What the tests set up is torn down. What the session did must last.
        import_module("_pytest.runner").pytest_sessionfinish(session)
        with suppress(AttributeError):
            import_module("_pytest.tmpdir").pytest_sessionfinish(session, 0)
        self.run.reporter.done()
        atexit._run_exitfuncs()
        with suppress(KeyError):
            sys.modules["multiprocessing.util"]._exit_function()
        return int(session.testsfailed > 0)


class Standby:
    """The server's side of a paused pytest."""

    def __init__(self, main: Main) -> None:
        self.main, self.pid = main, 0
        # It starts anew after ever more misses in a row, so little is lost where it never helps.
        self.misses, self.patience = 0, 2
        self.files: set[str] = set()

    def answer(self, path: str, enter: Callable[[], Cache]) -> int | None:
        """The exit code, if the request was served. `enter` prepares a child of the server."""
        request = json.loads(Path(path).read_bytes())
        parts = [node.partition("::") for node in request["only"] or [""]]
        files = {file for file, _, _ in parts}
        plain = all(test and not is_conftest(file) for file, _, test in parts)
        if request["patient"] or request["coverage"] or not plain:
            return None
        code = self._ask(path) if files <= self.files else None
        if request["stop"]:
            return code
        self.misses = self.misses + 1 if code is None else 0
        if self.misses < self.patience:
            return code
        self.misses, self.patience = 0, 2 * self.patience
        self._start({**request, "only": sorted(files)}, enter)
        self.files = files
        return self._ask(path)

    def _ask(self, path: str) -> int | None:
        with suppress(OSError, ValueError):
            self.requests.write(os.fsencode(path) + b"\n")
            return int(self.replies.readline())
        return None

    def _start(self, request: dict[str, Any], enter: Callable[[], Cache]) -> None:
        if self.pid:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
        requests, self.requests = pipe()
        self.replies, replies = pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.dup2(1, 2)
                self.requests.close()
                # The server learns of this process's end when the pipe closes.
                os.register_at_fork(after_in_child=replies.close)
                path = request["report"] + ".standby"
                Path(path + ".out").write_bytes(b"")
                Path(path).write_text(json.dumps({**request, "report": path + ".out"}))
                cache, run = enter(), Run(path)
                self.main(cache, [run, Paused(run, requests, replies)])
                atexit._run_exitfuncs()
            finally:
                os._exit(0)
        requests.close()
        replies.close()


def pipe() -> tuple[IO[bytes], IO[bytes]]:
    out, into = os.pipe()
    return os.fdopen(out, "rb"), os.fdopen(into, "wb", buffering=0)
