"""Loads tests as unittest does, names them, and picks those that were asked for."""

from __future__ import annotations

import os
import traceback
import unittest
from collections import Counter
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from aprt_report import Reporter, rank
from aprt_stack import summary

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

internals: Any = unittest.loader


def leaves(test: Any, opens: Callable[[Any], bool] = lambda _: True) -> Iterator[Any]:
    if isinstance(test, unittest.BaseTestSuite) and opens(test):
        for member in test:
            yield from leaves(member, opens)
    else:
        yield test


def is_plain(suite: Any) -> bool:
    """A suite with a `run` of its own may set up what its tests need."""
    kind, plain = type(suite), unittest.TestSuite
    return (kind.run, kind.__call__) == (plain.run, plain.__call__)


def is_package(path: str) -> bool:
    return os.path.basename(path) == "__init__.py"


def is_unloaded(test: Any) -> bool:
    """Whether this stands in for the tests of a file that could not be loaded."""
    return isinstance(test, internals._FailedTest)


def short_name(test: Any) -> str:
    kind = type(test)
    name = test.id() if hasattr(test, "id") else kind.__qualname__
    prefix = f"{kind.__module__}.{kind.__qualname__}."
    return name.replace(prefix, f"{kind.__qualname__}::", 1)


class Loader(unittest.TestLoader):
    """A test is named after the file that loaded it, so that no other need be imported."""

    def __init__(self, reporter: Reporter) -> None:
        super().__init__()
        self.reporter = reporter
        # By identity, since equal tests may be loaded twice. Holding a test keeps its `id`.
        self.names: dict[int, tuple[Any, str]] = {}
        self.counts: Counter[str] = Counter()
        self.broken: set[str] = set()
        self.in_module = False
        self.error: BaseException | None = None
        only = reporter.only or ()
        self.files = dict.fromkeys((node.partition("::")[0] for node in only), 0)

    def name(self, test: Any) -> str:
        """Forgets the test, as unittest does to free what it holds."""
        known = self.names.pop(id(test), None)
        return (
            known[1]
            if known
            else self._unique(f"{type(test).__module__}::{short_name(test)}")
        )

    def select(self, suite: Any) -> Any:
        only = self.reporter.only
        if only is None:
            return suite
        ranks = []
        for unit in leaves(suite, is_plain):
            found = [self._rank(test, only) for test in leaves(unit)]
            if wanted := [at for at in found if at is not None]:
                ranks.append((min(wanted), unit))
        ranks.sort(key=lambda pair: pair[0])
        # Tests that share a fixture stay together, or it would be set up again.
        modules: dict[str, dict[type, list[Any]]] = {}
        for _, unit in ranks:
            classes = modules.setdefault(type(unit).__module__, {})
            classes.setdefault(type(unit), []).append(unit)
        groups = (group for classes in modules.values() for group in classes.values())
        return unittest.TestSuite(unit for group in groups for unit in group)

    def _rank(self, test: Any, only: dict[str, int]) -> int | None:
        if is_unloaded(test):
            # Last, so that a package that was broken all along stops no other test.
            return len(only)
        return rank(self.names[id(test)][1], only) if id(test) in self.names else 0

    def _unique(self, name: str) -> str:
        self.counts[name] += 1
        return name if self.counts[name] == 1 else f"{name}#{self.counts[name]}"

    def _file(self, path: str) -> str:
        return self.reporter.root.relative(path) or path

    def _wanted(self, path: str) -> bool:
        if self.reporter.only is None or is_package(path):
            return True
        return rank(self._file(path), self.files) is not None

    def _collected(self, path: str) -> None:
        self.reporter.emit("collected", id=self._file(path))

    def _load(self, path: str, load: Callable[[], Any]) -> Any:
        """The tests of one file, or None if it has none that are wanted."""
        if self.in_module:
            return load()
        if not self._wanted(path):
            return None
        self.in_module = not is_package(path)
        try:
            suite = load()
        finally:
            self.in_module = False
        if suite is not None:
            self._claim(suite, path)
        return suite

    def _claim(self, suite: Any, path: str) -> None:
        file = self._file(path)
        tests = [test for test in leaves(suite) if id(test) not in self.names]
        for test in tests:
            self.names[id(test)] = test, self._unique(f"{file}::{short_name(test)}")
        failed = [test for test in tests if is_unloaded(test)]
        if not failed:
            self._collected(path)
        elif file not in self.broken:
            self.broken.add(file)
            # unittest keeps only the text of an error in an import.
            error = self.error or failed[0]._exception
            text = "".join(
                traceback.format_exception(type(error), error, error.__traceback__)
            )
            self.reporter.broken(file, path, error, summary(error), text)
        self.error = None

    def _get_module_from_name(self, name: str) -> Any:
        try:
            return super()._get_module_from_name(name)  # type: ignore[misc]
        except unittest.SkipTest:
            raise
        except BaseException as error:
            self.error = self.error or error
            raise

    def _find_test_path(self, path: str, *args: Any, **kwargs: Any) -> tuple[Any, bool]:
        find, recurse = super()._find_test_path, False  # type: ignore[misc]

        def load() -> Any:
            nonlocal recurse
            suite, recurse = find(path, *args, **kwargs)
            return suite

        file = os.path.join(path, "__init__.py") if os.path.isdir(path) else path
        return self._load(file, load), recurse

    def loadTestsFromName(self, name: str, module: Any = None) -> Any:
        load = super().loadTestsFromName
        if module is not None or self.in_module:
            return load(name, module)
        # Left to itself, unittest ends at a syntax error, and blames no file for the rest.
        path, parts = name, name.split(".")
        for end in range(1, len(parts) + 1):
            prefix = ".".join(parts[:end])
            if not (spec := find_spec(prefix)):
                break
            path = spec.origin or path
            # A namespace package has no file to fail.
            if spec.origin and (failed := self._import(prefix, path)):
                return failed
            if spec.submodule_search_locations is None:
                break
        return self._load(path, lambda: load(name)) or self.suiteClass([])

    def _import(self, name: str, path: str) -> Any:
        """Returns a suite that stands for the failure, if there is one."""
        if not self._wanted(path):
            return None
        try:
            self._get_module_from_name(name)
        except (Exception, SystemExit):  # noqa: BLE001 (whatever the module raises)
            failed = internals._make_failed_import_test(name, self.suiteClass)[0]
            self._claim(failed, path)
            return failed
        if is_package(path):
            self._collected(path)
        return None
