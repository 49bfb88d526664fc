"""Turns unittest's callbacks into one report for each test.

As in pytest, a class's or a module's set-up counts as part of its first test and its
tear-down as part of its last, and a failed set-up fails each test that needed it.
"""

from __future__ import annotations

import inspect
import re
import unittest
from contextlib import ExitStack
from types import FrameType
from typing import TYPE_CHECKING, Any

from aprt_alarm import Timeout, now
from aprt_loader import Loader, is_unloaded
from aprt_report import Failure, Reporter, definition, is_disabled
from aprt_stack import places, summary

if TYPE_CHECKING:
    from aprt_stack import Place

CALLS = {"_callSetUp", "_callTestMethod", "_callTearDown", "_callCleanup"}
FIXTURES = {
    "_handleClassSetUp",
    "_tearDownPreviousClass",
    "_handleModuleFixture",
    "_handleModuleTearDown",
}


class FixtureTimeout(Timeout, Exception):
    """Around the fixtures of classes and modules, unittest catches only an `Exception`."""


def interruption(stack: list[FrameType]) -> type[Timeout] | None:
    runner = (f for f in stack if f.f_globals.get("__package__") == "unittest")
    names = {frame.f_code.co_name for frame in runner}
    if names & CALLS:
        return Timeout
    # Raised in unittest's own bookkeeping, the exception would end the run.
    reporting = "_createClassOrModuleLevelException" in names
    return FixtureTimeout if names & FIXTURES and not reporting else None


def location(test: Any) -> tuple[str, int | None]:
    if doctest := getattr(test, "_dt_test", None):
        return (
            doctest.filename or "",
            None if doctest.lineno is None else doctest.lineno + 1,
        )
    method: Any = getattr(type(test), getattr(test, "_testMethodName", ""), None)
    code = getattr(inspect.unwrap(getattr(test, "_testFunc", method)), "__code__", None)
    if not code:
        return "", None
    return code.co_filename, definition(code.co_filename, code.co_firstlineno)


def of_doctest(failure: Failure) -> Failure:
    """doctest gives its places, and any traceback, only as text."""
    _, mark, rest = failure.message.partition("Failed example:")
    if not mark:
        return failure
    first = mark + rest.partition("\n" + "-" * 70)[0]
    found = re.findall(r'File "(.+)", line (\d+)', failure.message.partition(first)[0])[
        -1:
    ]
    found += re.findall(r'File "(.+)", line (\d+)', first)
    message = re.sub(r"(?m)^    Traceback \(most.*\n(     .*\n)*", "", first)
    return failure._replace(
        message=message, stack=[(path, int(line)) for path, line in found]
    )


class Tracker:
    """The test in progress."""

    def __init__(self, request: str) -> None:
        self.reporter = Reporter(request, interruption, self.finish)
        self.loader = Loader(self.reporter)
        self.watch = ExitStack()
        self.test: Any = None
        self.failures: list[Failure] = []
        # What came of the last set-up that kept its tests from running.
        self.blocked: tuple[list[Failure], list[Place]] = [], []
        self.outcome = ""
        self.ran = False
        self.subtests = 0

    def begin(self, test: Any) -> None:
        self.finish()
        # The loader has reported it.
        if test is None or is_unloaded(test):
            return
        self.test, self.node, self.place = test, self.loader.name(test), location(test)
        self.failures, self.outcome, self.ran, self.subtests = [], "", False, 0
        self.reporter.start(self.node)
        self.began = now()
        self.rewind()

    def rewind(self) -> None:
        """Gives the next part of the test the whole time limit."""
        self.watch.close()
        if self.test is not None:
            self.watch.enter_context(self.reporter.phase())

    def fail(self, error: BaseException, text: str, label: str = "") -> None:
        values = {} if self.failures else self.reporter.values(error)
        failure = Failure(label + summary(error), label + text, places(error), values)
        self.failures.append(
            of_doctest(failure) if hasattr(self.test, "_dt_test") else failure
        )

    def finish(self) -> None:
        self.watch.close()
        if self.test is None:
            return
        alarm = self.reporter.alarm
        if not self.ran and (self.failures or self.outcome):
            self.blocked = self.failures, alarm.stack
        elif not self.ran:
            self.failures, alarm.stack = self.blocked
        method = getattr(self.test, getattr(self.test, "_testMethodName", ""), None)
        self.reporter.finish(
            self.node,
            self.outcome or "skipped",
            self.failures,
            seconds=now() - self.began,
            file=self.reporter.root.relative(self.place[0]),
            line=self.place[1],
            cases=1 + self.subtests,
            disabled=self.outcome == "skipped"
            or (not self.ran and is_disabled(self.test, method)),
        )
        self.test = None


class Result(unittest.TextTestResult):
    def __init__(self, tracker: Tracker, *args: Any, **kwargs: Any) -> None:
        self.tracker = tracker
        # The test whose turn comes once the last one's module is torn down.
        self.next: Any = None
        super().__init__(*args, **kwargs)

    @property
    def failfast(self) -> bool:
        """Makes a test that hangs give up its other subtests. `-f` would hide results."""
        return bool(self.tracker.reporter.alarm.stack)

    @failfast.setter
    def failfast(self, _value: bool) -> None:
        pass

    def stop(self) -> None:
        """Only the request says when to stop."""

    def _consider_stopping(self) -> None:
        self.shouldStop |= self.tracker.reporter.should_stop(not self.wasSuccessful())

    def _fail(self, test: Any, err: Any, label: str = "") -> None:
        if self.tracker.test is not None:
            self.tracker.fail(err[1], self._exc_info_to_string(err, test), label)  # type: ignore[attr-defined]

    def startTest(self, test: Any) -> None:
        # A suite with a `run` of its own may not have announced it.
        if test is not self.tracker.test:
            self.tracker.begin(test)
        super().startTest(test)
        self.tracker.ran = True
        self.tracker.rewind()

    def stopTest(self, test: Any) -> None:
        super().stopTest(test)
        self._consider_stopping()
        self.tracker.rewind()

    def addSuccess(self, test: Any) -> None:
        super().addSuccess(test)
        self.tracker.outcome = "passed"

    def addSkip(self, test: Any, reason: str) -> None:
        super().addSkip(test, reason)
        if test is self.tracker.test or not self.tracker.ran:
            self.tracker.outcome = "skipped"

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        super().addExpectedFailure(test, err)
        self.tracker.outcome = "skipped"

    def addUnexpectedSuccess(self, test: Any) -> None:
        super().addUnexpectedSuccess(test)
        message = "Unexpected success: the test is marked as an expected failure"
        self.tracker.failures.append(Failure(message, message, [], {}))

    def addError(self, test: Any, err: Any) -> None:
        self._fail(test, err)
        super().addError(test, err)
        self._consider_stopping()

    def addFailure(self, test: Any, err: Any) -> None:
        self._fail(test, err)
        super().addFailure(test, err)

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        self.tracker.subtests += 1
        if err:
            self._fail(test, err, subtest._subDescription() + " ")
        else:
            # unittest gives no verdict on a test that skips one of its subtests.
            self.tracker.outcome = self.tracker.outcome or "passed"
        super().addSubTest(test, subtest, err)


def announce_tests() -> None:
    """Has suites tell a `Result` where one test's tear-down ends and the next set-up begins."""
    suite: Any = unittest.TestSuite
    end_class, end_module = suite._tearDownPreviousClass, suite._handleModuleTearDown

    def after_class(self: Any, test: Any, result: Any) -> None:
        end_class(self, test, result)
        if isinstance(result, Result):
            result.next = test
            if test.__class__.__module__ == self._get_previous_module(result):
                result.tracker.begin(test)

    def after_module(self: Any, result: Any) -> None:
        end_module(self, result)
        if isinstance(result, Result):
            result.tracker.begin(result.next)

    suite._tearDownPreviousClass, suite._handleModuleTearDown = (
        after_class,
        after_module,
    )
