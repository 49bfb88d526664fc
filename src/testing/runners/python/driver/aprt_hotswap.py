"""Gives loaded functions the code that their files now have, where that is as good as an import."""

from __future__ import annotations

import gc
import inspect
import warnings
from collections import defaultdict
from pathlib import Path
from types import CodeType, FunctionType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator

    from aprt_watch import Watch

    Swap = tuple[FunctionType, CodeType]


class Stale(Exception):
    """Only a fresh import will do."""


def inner(code: CodeType) -> list[CodeType]:
    return [const for const in code.co_consts if isinstance(const, CodeType)]


def is_function(code: CodeType) -> bool:
    return bool(code.co_flags & inspect.CO_OPTIMIZED)


def meaning(code: CodeType, deep: bool) -> object:
    """What code does, wherever it stands in its file. `deep` includes the code within."""

    def constant(value: object) -> object:
        if isinstance(value, CodeType):
            return meaning(value, deep) if deep else value.co_name
        # A class keeps the number of its first line, from Python 3.13.
        if "__firstlineno__" in code.co_names and value == code.co_firstlineno:
            return None
        return repr(value)

    return (
        (code.co_code, code.co_flags, getattr(code, "co_exceptiontable", b"")),
        (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount),
        (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars),
        [constant(value) for value in code.co_consts],
    )


def functions(old: CodeType, new: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
    """The outermost functions of two versions of a module, which must differ in no more."""
    if meaning(old, deep=False) != meaning(new, deep=False):
        raise Stale
    for before, after in zip(inner(old), inner(new)):
        if is_function(before):
            yield before, after
        else:
            yield from functions(before, after)


def compiled(source: bytes, path: str) -> CodeType:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return compile(source, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Stale from error


class Loaded:
    """The project's functions, once `watch` has seen it load."""

    def __init__(self, watch: Watch) -> None:
        self.used = watch.used
        self.sources = {
            code.co_filename: Path(code.co_filename).read_bytes()
            for code in self.used.values()
            if code.co_name == "<module>" and watch.root.relative(code.co_filename)
        }
        self.modules: dict[str, CodeType] = {}
        self.live: dict[tuple[str, CodeType], list[FunctionType]] = defaultdict(list)
        for found in gc.get_objects():
            if type(found) is FunctionType:
                code = found.__code__
                if code.co_filename in self.sources:
                    self.live[code.co_filename, code].append(found)

    def swaps(self) -> list[Swap]:
        """What brings the process up to date with the files."""
        try:
            now = {path: Path(path).read_bytes() for path in self.sources}
        except OSError as error:
            raise Stale from error
        changed = (path for path in now if now[path] != self.sources[path])
        return [swap for path in changed for swap in self._swaps(path, now[path])]

    def _swaps(self, path: str, source: bytes) -> Iterator[Swap]:
        if path not in self.modules:
            self.modules[path] = compiled(self.sources[path], path)
        for old, new in functions(self.modules[path], compiled(source, path)):
            # Code that an import hook has rewritten equals none of ours.
            live = self.live.get((path, old), [])
            if old != new and meaning(old, deep=True) != meaning(new, deep=True):
                used = any(id(function.__code__) in self.used for function in live)
                kinds = [(code.co_freevars, code.co_flags) for code in (old, new)]
                if used or not live or kinds[0] != kinds[1]:
                    raise Stale
            yield from ((function, new) for function in live)
