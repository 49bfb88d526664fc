"""Runs the tests that aprt asks for in a scratch copy, and reports on each as JSON Lines.

This runs in the user's interpreter (CPython 3.8+, pytest 6+), so it keeps to the standard
library and to old-style hook wrappers. `APRT_REQUEST` names a JSON file; see `Request`.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import json
import linecache
import os
import re
import signal
import sys
import textwrap
import threading
import traceback
from contextlib import contextmanager, nullcontext
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import TYPE_CHECKING, Any, TypedDict

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterator

    Place = tuple[str, int]
    Wrapper = Generator[None, Any, None]

STDLIB = os.path.join(os.path.dirname(os.__file__), "")
MAX_MESSAGE, MAX_TEXT, MAX_FRAMES, MAX_LEAKS = 2_000, 16_000, 50, 5

# Applied to whichever of these options the installed plugins define.
OVERRIDES: dict[str, object] = {
    # Which tests run, and in what order, must not depend on earlier runs or on chance.
    **dict.fromkeys(["lf", "failedfirst", "newfirst"], False),
    **dict.fromkeys(["stepwise", "stepwise_skip", "stepwise_reset"], False),
    **dict.fromkeys(["randomly_reorganize", "random_order_enabled"], False),
    # Nobody is at the keyboard.
    **dict.fromkeys(["usepdb", "trace", "looponfail"], False),
    # The tracer and the alarm see only this process.
    **dict.fromkeys(["distload", "forked"], False),
    "numprocesses": 0,
    "dist": "no",
    # A test that rewrites its expectation passes with any patch.
    **dict.fromkeys(["update_snapshots", "snapshot_update"], False),
    **dict.fromkeys(["force_regen", "regen_all"], False),
    # Messages are read from the `E` lines of the default style.
    "tbstyle": "auto",
    "fulltrace": False,
    "code_highlight": "no",
    "continue_on_collection_errors": True,
}

outermost = pytest.hookimpl(hookwrapper=True, tryfirst=True)


class Request(TypedDict):
    report: str  # The file to append events to.
    root: str  # The scratch copy.
    origin: str  # The user's tree.
    only: list[str] | None  # Node ids to run, in this order.
    coverage: bool
    stop: bool  # At the first failure.
    patient: bool  # Go on after a test hangs.
    timeout: float  # Seconds for one test.


def installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path or path.startswith(STDLIB)


class Tree:
    """A project's own files: those under a folder, less any Python environment in it."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(os.path.realpath(folder))
        self.known: dict[str, str | None] = {}

    def relative(self, path: str) -> str | None:
        if path not in self.known:
            self.known[path] = self._resolve(path)
        return self.known[path]

    def _resolve(self, path: str) -> str | None:
        if installed(path) or not os.path.exists(path):
            return None
        try:
            inner = Path(os.path.realpath(path)).relative_to(self.folder)
        except ValueError:
            return None
        for folder in [inner, *inner.parents][:-1]:
            for mark in ("pyvenv.cfg", "conda-meta"):
                if os.path.exists(self.folder / folder / mark):
                    return None
        return inner.as_posix()


class Redirect:
    """Makes imports that would read the user's tree read the copy."""

    def __init__(self, origin: Tree, root: Tree) -> None:
        self.origin, self.root = origin, root
        self.finding: set[str] = set()

    def install(self) -> None:
        moved = [self.twin(p) for p in [*sys.path, *self._hooked()] if self.strays(p)]
        sys.path[:] = map(self.twin, sys.path)
        sys.meta_path.insert(0, self)
        # Child interpreters lack this finder, and read the `.pth` files afresh.
        given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        entries = dict.fromkeys([*map(self.twin, given), *moved])
        os.environ["PYTHONPATH"] = os.pathsep.join(entries)

    @staticmethod
    def _hooked() -> Iterator[str]:
        """The folders that the import hooks of setuptools and `editables` serve."""
        for finder in sys.meta_path:
            module = sys.modules.get(finder.__module__)
            mapping = getattr(finder, "_redirections", getattr(module, "MAPPING", {}))
            for target in mapping.values() if "editable" in finder.__module__ else ():
                path = Path(target)
                yield str(path.parents[path.name == "__init__.py"])

    def strays(self, path: object) -> bool:
        # The copy may itself lie inside the user's tree.
        return (
            isinstance(path, str)
            and self.origin.relative(path) is not None
            and self.root.relative(path) is None
        )

    def twin(self, path: str) -> str:
        if not self.strays(path):
            return path
        twin = str(self.root.folder / str(self.origin.relative(path)))
        return twin if os.path.exists(twin) else path

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        # Another finder may delegate to all the rest, as this one does.
        if name in self.finding:
            return None
        self.finding.add(name)
        try:
            finders = (f for f in sys.meta_path if hasattr(f, "find_spec"))
            specs = (finder.find_spec(name, path, target) for finder in finders)
            spec = next(filter(None, specs), None)
        finally:
            self.finding.remove(name)
        if not (spec and spec.origin and self.strays(spec.origin)):
            return spec
        # A file loader is bound to its path; pytest's rewriter follows the spec.
        loader = None if hasattr(spec.loader, "path") else spec.loader
        twin = spec_from_file_location(name, self.twin(spec.origin), loader=loader)
        if twin and spec.submodule_search_locations is not None:
            folders = map(self.twin, spec.submodule_search_locations)
            twin.submodule_search_locations = list(folders)
        return twin

    def leaks(self) -> list[str]:
        # Plain attribute access would wake lazy modules.
        modules = [
            m for m in list(sys.modules.values()) if issubclass(type(m), ModuleType)
        ]
        files = (
            object.__getattribute__(m, "__dict__").get("__file__") for m in modules
        )
        return sorted({str(file) for file in files if self.strays(file)})[:MAX_LEAKS]


class Coverage:
    """The lines executed since the last `take`.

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
        add = self.lines.setdefault(file, set()).add

        def on_line(frame: FrameType, _event: str, _arg: object) -> Any:
            add(frame.f_lineno)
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


class Timeout(BaseException):
    """Not an `Exception`, which the code under test may catch and Hypothesis would shrink."""


class FixtureTimeout(Timeout, pytest.fail.Exception):  # type: ignore[misc,name-defined]
    """pytest keeps its stack of fixtures in order only for exceptions that it knows."""


class Alarm:
    """Interrupts a test that is out of time, and again while it swallows the exception."""

    INTERVAL, PATIENCE = 0.1, 20

    def __init__(self, give_up: Callable[[], None]) -> None:
        self.give_up = give_up
        self.stack: list[Place] = []
        self.rings = 0

    @contextmanager
    def after(self, seconds: float) -> Iterator[None]:
        self.rings = 0
        if hasattr(signal, "SIGALRM"):
            previous = signal.signal(signal.SIGALRM, self._on_signal)
            signal.setitimer(signal.ITIMER_REAL, seconds, self.INTERVAL)
            try:
                yield
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
                signal.signal(signal.SIGALRM, previous)
        else:
            over = threading.Event()
            args = (threading.get_ident(), seconds, over)
            threading.Thread(target=self._watch, args=args, daemon=True).start()
            try:
                yield
            finally:
                over.set()

    def _on_signal(self, _number: int, frame: FrameType | None) -> None:
        if error := self._ring(frame):
            raise error

    def _watch(self, thread: int, seconds: float, over: threading.Event) -> None:
        import ctypes

        while not over.wait(seconds):
            seconds = self.INTERVAL
            if error := self._ring(sys._current_frames()[thread]):
                interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
                interrupt(ctypes.c_ulong(thread), ctypes.py_object(error))

    def _ring(self, frame: FrameType | None) -> type[Timeout] | None:
        stack = list(traceback.walk_stack(frame))[::-1]
        runner = (
            f for f, _ in stack if f.f_globals.get("__name__") == "_pytest.runner"
        )
        phase = {f.f_code.co_name.replace("pytest_runtest_", "") for f in runner}
        # Raised in pytest's own bookkeeping, the exception would end the session.
        if not phase & {"setup", "call", "teardown"}:
            return None
        self.stack = self.stack or [(f.f_code.co_filename, line) for f, line in stack]
        self.rings += 1
        if self.rings > self.PATIENCE:
            self.give_up()
        return Timeout if "call" in phase else FixtureTimeout


def clip(text: str, limit: int) -> str:
    mark = "\n[... cut ...]\n"
    half = (limit - len(mark)) // 2
    return text if len(text) <= limit else text[:half] + mark + text[-half:]


def headline(text: str) -> str:
    """The last run of `E` lines, which in a chain is the exception that got out."""
    blocks = re.findall(r"(?:^E(?: {3}.*)?$\n?)+", text, re.MULTILINE)
    return (
        textwrap.dedent(re.sub(r"(?m)^E", "", blocks[-1])).strip() if blocks else text
    )


def places(error: BaseException | None, seen: set[int]) -> Iterator[Place]:
    """Where an exception and its causes passed, outermost first."""
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        for frame, line in traceback.walk_tb(error.__traceback__):
            yield frame.f_code.co_filename, line
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            yield error.filename, error.lineno
        if any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__):
            for member in error.exceptions:  # type: ignore[attr-defined]
                yield from places(member, seen)
        error = error.__cause__ or error.__context__


def definition(item: pytest.Item) -> int | None:
    """The line of a test's `def`; pytest gives that of its first decorator."""
    path, first, _ = item.reportinfo()
    if first is None or not isinstance(item, pytest.Function):
        return None
    for number, line in enumerate(linecache.getlines(str(path))[first:], first + 1):
        if line.lstrip().startswith(("def ", "async def ")):
            return number
    return None


def is_conftest(node: str) -> bool:
    return os.path.basename(node) == "conftest.py"


def rank(node: str, only: dict[str, int]) -> int | None:
    """The position in `only` of a test, or of a collector or conftest.py above it."""
    if node in only:
        return only[node]
    for wanted, position in only.items():
        if is_conftest(wanted):
            if node.startswith(wanted[: -len("conftest.py")]):
                return position
        elif node.startswith((wanted + "::", wanted + "/")):
            return position
    return None


class Run:
    """The hooks that serve one request."""

    def __init__(self, path: str) -> None:
        self.request: Request = json.loads(Path(path).read_bytes())
        self.report = open(self.request["report"], "ab")  # noqa: SIM115 (as long-lived as the process)
        self.root = Tree(self.request["root"])
        self.redirect = Redirect(Tree(self.request["origin"]), self.root)
        self.redirect.install()
        wanted = self.request["coverage"]
        self.coverage = Coverage(self.root, self.request["root"]) if wanted else None
        self.rootdir = os.getcwd()  # pytest's, once it is known.
        self.alarm = Alarm(self._give_up)
        self.limit = self.request["timeout"]
        self.reports: list[tuple[Any, list[Place]]] = []

    def _emit(self, event: str, **fields: object) -> None:
        # A lone surrogate is replaced, since strict JSON parsers refuse its escape.
        line = json.dumps({"event": event, **fields}, ensure_ascii=False) + "\n"
        self.report.write(line.encode(errors="replace"))
        self.report.flush()

    def _emit_test(
        self, node: str, message: str, text: str, stack: list[Place], **fields: object
    ) -> None:
        inside = [(self.root.relative(path), line) for path, line in reversed(stack)]
        # Keeping the last visit to each place collapses recursion and keeps the innermost.
        unique = [place for place in dict.fromkeys(inside) if all(place)][:MAX_FRAMES]
        self._emit(
            "test",
            id=node,
            **{"outcome": "failed", "seconds": 0.0, "line": None, **fields},
            message=clip(message, MAX_MESSAGE),
            text=clip(text, MAX_TEXT),
            frames=[{"file": file, "line": line} for file, line in reversed(unique)],
        )

    def _node(self, path: object) -> str:
        return Path(os.path.relpath(str(path), self.rootdir)).as_posix()

    def _emit_broken(self, node: str, path: object, error: Any, text: str) -> None:
        """Reports a module that cannot be imported."""
        message = headline(text)
        if type(error).__name__ == "ConftestImportFailure":
            # pytest blames a folder or the session, by version, or nothing at start-up.
            node, path, error = self._node(error.path), error.path, error.__context__
            message = "".join(traceback.format_exception_only(type(error), error))
        stack, file = list(places(error, set())), self.root.relative(str(path))
        self._emit_test(node, message.strip(), text or message, stack, file=file)

    @outermost
    def pytest_load_initial_conftests(self, early_config: Any) -> Wrapper:
        self.rootdir = str(
            getattr(early_config, "rootpath", None) or early_config.rootdir
        )
        # pytest-cov starts its tracer in this hook, before the options are final.
        early_config.known_args_namespace.cov_source = []
        excinfo = (yield).excinfo
        if excinfo and excinfo[0].__name__ == "ConftestImportFailure":
            self._emit_broken("", "", excinfo[1], "")

    def pytest_plugin_registered(self, plugin: object) -> None:
        if isinstance(plugin, ModuleType) and is_conftest(
            vars(plugin).get("__file__") or ""
        ):
            self._emit("collected", id=self._node(plugin.__file__))

    @outermost
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        options = vars(config.option)
        options.update({k: v for k, v in OVERRIDES.items() if k in options})
        options["maxfail"] = int(self.request["stop"])
        if options.get("randomly_seed") in ("default", "last"):
            options["randomly_seed"] = 0
        yield

    @outermost
    def pytest_collection(self, session: pytest.Session) -> Wrapper:
        config, only = session.config, self.request["only"]
        # Their markers ask for reruns whatever the options say.
        for name in ("rerunfailures", "flaky"):
            if config.pluginmanager.has_plugin(name):
                config.pluginmanager.unregister(name=name)
        if only is not None:
            files = [os.path.join(self.rootdir, node.split("::")[0]) for node in only]
            if all(os.path.isfile(file) and not is_conftest(file) for file in files):
                config.args, config.option.pyargs = list(dict.fromkeys(files)), False
        yield

    @outermost
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        outcome = yield
        if outcome.excinfo:
            return
        report = outcome.get_result()
        if report.failed:
            excinfo = getattr(getattr(report, "call", None), "excinfo", None)
            path = getattr(collector, "path", None) or collector.fspath
            error = excinfo.value if excinfo else None
            self._emit_broken(collector.nodeid, path, error, report.longreprtext)
        elif report.passed and isinstance(collector, pytest.File):
            self._emit("collected", id=collector.nodeid)

    @outermost
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        yield
        if self.request["only"] is not None:
            only = {node: at for at, node in enumerate(self.request["only"])}
            ranks = {i: at for i in items if (at := rank(i.nodeid, only)) is not None}
            items[:] = sorted(ranks, key=ranks.__getitem__)

    @outermost
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self._emit("start", id=item.nodeid)
        self.item, self.limit = item, self.request["timeout"]
        self.reports, self.alarm.stack = [], []
        if self.coverage:
            self.coverage.reset()
        # A test cut short by `pytest.exit` or an interrupt has no verdict.
        if not (yield).excinfo and self.reports:
            failed = self._finish()
            # pytest does not count a timeout that the test swallowed.
            hung = bool(self.alarm.stack)
            if failed and (
                self.request["stop"] or hung and not self.request["patient"]
            ):
                item.session.shouldfail = "stopping at the first failure"
            if hung:
                # One endless loop often hangs many tests.
                limit = self.request["timeout"]
                self.request["timeout"] = max(limit / 2, min(limit, 2))

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, settings: Any) -> bool:
        """Takes over pytest-timeout's limit, as there is only one SIGALRM."""
        self.limit = min(self.limit, settings.timeout)
        return True

    @contextmanager
    def _phase(self, spent: float) -> Iterator[None]:
        tracing = self.coverage.tracing() if self.coverage else nullcontext()
        with self.alarm.after(max(self.limit - spent, 0.001)), tracing:
            yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Wrapper:
        with self._phase(sum(report.duration for report, _ in self.reports)):
            yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Wrapper:
        with self._phase(0):
            yield

    # Teardown has the whole limit again, so that fixtures clean up after a hang.
    pytest_runtest_teardown = pytest_runtest_setup

    @outermost
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Wrapper:
        outcome = yield
        if not outcome.excinfo:
            error = call.excinfo.value if call.excinfo else None
            self.reports.append((outcome.get_result(), list(places(error, set()))))

    def _finish(self) -> bool:
        """Reports the current test, and tells whether it failed."""
        # Subtests come before their test's own report, which so has the last word.
        phases = {report.when: report for report, _ in self.reports}.values()
        failures = [(r.longreprtext, stack) for r, stack in self.reports if r.failed]
        texts = [text for text, _ in failures]
        message = headline(texts[0]) if texts else ""
        stack = self.alarm.stack or [place for _, stack in failures for place in stack]
        if self.alarm.stack:
            message = f"Timeout: still running after {self.limit:g} s"
            texts.insert(0, message)
        outcome = "skipped" if any(report.skipped for report in phases) else "passed"
        if texts:
            outcome = "failed"
            sections = self.reports[-1][0].sections if self.reports else []
            texts += [f"--- {title} ---\n{body}" for title, body in sections]
        self._emit_test(
            self.item.nodeid,
            message,
            "\n\n".join(texts),
            stack,
            outcome=outcome,
            seconds=sum((report.duration for report in phases), 0.0),
            file=self.root.relative(str(self.item.reportinfo()[0])),
            line=definition(self.item),
            **({"lines": self.coverage.take()} if self.coverage else {}),
        )
        return bool(texts)

    def _give_up(self) -> None:
        """Ends the process when a test will not stop, saving what is known of the hang."""
        self._finish()
        os._exit(1)

    def pytest_sessionfinish(self) -> None:
        self._emit("done", leaks=self.redirect.leaks())


def _claim() -> list[Run]:
    """Takes the request out of the environment, which a pytest started by a test inherits."""
    path = os.environ.pop("APRT_REQUEST", None)
    return [Run(path)] if path else []


_pending = _claim()


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """The earliest hook that is given the plugin manager."""
    if _pending:
        pluginmanager.register(_pending.pop(), "aprt")
