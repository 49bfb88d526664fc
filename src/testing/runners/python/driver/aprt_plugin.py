"""A pytest plugin that runs the tests that aprt asks for, and reports on each.

`APRT_REQUEST` names a JSON file; see `aprt_report.Request`. The hook wrappers are of the
old style, for pytest 6.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
from pathlib import Path
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, Any

import pytest
from aprt_alarm import Timeout
from aprt_options import forbid_reruns, is_verbatim, override
from aprt_report import Failure, Reporter, definition, is_disabled, rank
from aprt_stack import places, summary
from aprt_traceback import cheapen, headline

if TYPE_CHECKING:
    from collections.abc import Generator

    from aprt_locals import Values
    from aprt_stack import Place

    Wrapper = Generator[None, Any, None]

# The failures of a run that get pytest's own traceback.
FULL_REPORTS = 30

outermost = pytest.hookimpl(hookwrapper=True, tryfirst=True)


class FixtureTimeout(Timeout, pytest.fail.Exception):  # type: ignore[misc,name-defined]
    """pytest keeps its stack of fixtures in order only for exceptions that it knows."""


def interruption(stack: list[FrameType]) -> type[Timeout] | None:
    runner = (f for f in stack if f.f_globals.get("__name__") == "_pytest.runner")
    phase = {f.f_code.co_name.replace("pytest_runtest_", "") for f in runner}
    # Raised in pytest's own bookkeeping, the exception would end the session.
    if not phase & {"setup", "call", "teardown"}:
        return None
    return Timeout if "call" in phase else FixtureTimeout


def is_conftest(node: str) -> bool:
    return os.path.basename(node) == "conftest.py"


class Run:
    """The hooks that serve one request."""

    def __init__(self, path: str) -> None:
        self.begin(path)
        self.rootdir = os.getcwd()  # pytest's, once it is known.
        self.reports: list[tuple[Any, list[Place], Values]] = []
        self.failures = 0
        self.is_verbatim = False

    def begin(self, path: str) -> None:
        self.reporter = Reporter(path, interruption, self._finish)

    def wanted(self, items: list[pytest.Item]) -> list[pytest.Item]:
        """Those that the request asks for, in its order."""
        if (only := self.reporter.only) is None:
            return items
        ranks = {i: at for i in items if (at := rank(i.nodeid, only)) is not None}
        return sorted(ranks, key=ranks.__getitem__)

    def _node(self, path: object) -> str:
        return Path(os.path.relpath(str(path), self.rootdir)).as_posix()

    def _emit_broken(self, node: str, path: object, error: Any, text: str) -> None:
        """Reports a module that cannot be imported."""
        message = headline(text)
        if type(error).__name__ == "ConftestImportFailure":
            # pytest blames a folder or the session, by version, or nothing at start-up.
            node, path, error = self._node(error.path), error.path, error.__context__
            message = summary(error)
        self.reporter.broken(node, str(path), error, message, text)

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
            self.reporter.emit("collected", id=self._node(plugin.__file__))

    @outermost
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        self.is_verbatim = is_verbatim(config)
        override(config, self.reporter.request["stop"])
        yield

    @outermost
    def pytest_collection(self, session: pytest.Session) -> Wrapper:
        config, only = session.config, self.reporter.only
        forbid_reruns(config)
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
            self.reporter.emit("collected", id=collector.nodeid)

    @outermost
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        yield
        items[:] = self.wanted(items)

    @outermost
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self.reporter.start(item.nodeid)
        self.item, self.reports = item, []
        # A test cut short by `pytest.exit` or an interrupt has no verdict.
        ended = not (yield).excinfo and self.reports
        if ended and self.reporter.should_stop(self._finish()):
            item.session.shouldfail = "stopping at the first failure"

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, settings: Any) -> bool:
        """Takes over pytest-timeout's limit, as there is only one SIGALRM."""
        self.reporter.limit = min(self.reporter.limit, settings.timeout)
        self.is_verbatim = False
        return True

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Wrapper:
        with self.reporter.phase(self.reporter.spent):
            yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Wrapper:
        with self.reporter.phase():
            yield

    # Teardown has the whole limit again, so that fixtures clean up after a hang.
    pytest_runtest_teardown = pytest_runtest_setup

    @outermost
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Wrapper:
        if self.failures >= FULL_REPORTS:
            cheapen(item)
        outcome = yield
        if not outcome.excinfo:
            report, error = (
                outcome.get_result(),
                call.excinfo.value if call.excinfo else None,
            )
            first = report.failed and not any(r.failed for r, *_ in self.reports)
            values = self.reporter.values(error) if first else {}
            self.reports.append((report, places(error), values))
            self.failures += report.failed

    def _finish(self) -> bool:
        """Reports the current test, and tells whether pytest failed it."""
        # Subtests come before their test's own report, which so has the last word.
        phases = {report.when: report for report, *_ in self.reports}.values()
        failed = [
            (r.longreprtext, stack, values)
            for r, stack, values in self.reports
            if r.failed
        ]
        failures = [
            Failure(headline(text), text, stack, values)
            for text, stack, values in failed
        ]
        if failures or self.reports and self.reporter.alarm.stack:
            for title, body in self.reports[-1][0].sections:
                failures.append(Failure("", f"--- {title} ---\n{body}", [], {}))
        path, above, _ = self.item.reportinfo()
        line = None
        if above is not None and isinstance(self.item, pytest.Function):
            line = definition(str(path), above + 1)
        calls = [report for report, *_ in self.reports if report.when == "call"]
        is_skipped = any(report.skipped for report in phases)
        marked = (getattr(self.item, name, None) for name in ("cls", "obj"))
        self.reporter.finish(
            self.item.nodeid,
            "skipped" if is_skipped else "passed",
            failures,
            seconds=self.reporter.spent,
            file=self.reporter.root.relative(str(path)),
            line=line,
            cases=sum(not report.skipped for report in calls),
            disabled=is_skipped or (not calls and is_disabled(*marked)),
        )
        return bool(failed)

    def pytest_sessionfinish(self) -> None:
        self.reporter.done(self.is_verbatim)


def _claim() -> list[Run]:
    """Takes the request out of the environment, which a pytest started by a test inherits."""
    path = os.environ.pop("APRT_REQUEST", None)
    return [Run(path)] if path else []


_pending = _claim()


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """The earliest hook that is given the plugin manager."""
    if _pending:
        pluginmanager.register(_pending.pop(), "aprt")
