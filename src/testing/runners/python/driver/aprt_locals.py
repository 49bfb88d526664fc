"""The variables on a failure's stack, shown briefly whatever their `repr` does."""

from __future__ import annotations

import re
import sys
import types
from collections import OrderedDict, defaultdict, deque
from itertools import islice
from time import perf_counter
from typing import TYPE_CHECKING, Any

from aprt_alarm import Alarm, Timeout
from aprt_stack import collapse, visits
from aprt_tree import installed

if TYPE_CHECKING:
    from collections.abc import Iterator

    from aprt_stack import Place

    Values = dict[Place, list[tuple[str, str]]]

MAX_VALUES, MAX_WIDTH = 8, 80
# Seconds for one call of a class's own `repr`, and for all of a run's.
REPR_SECONDS, RUN_SECONDS = 0.1, 2.0

CODE = (
    type,
    types.ModuleType,
    types.FunctionType,
    types.BuiltinFunctionType,
    types.MethodType,
)
BRACKETS: dict[type, tuple[str, str]] = {
    list: ("[", "]"),
    tuple: ("(", ")"),
    set: ("{", "}"),
    frozenset: ("frozenset({", "})"),
    deque: ("deque([", "])"),
    dict: ("{", "}"),
    defaultdict: ("defaultdict({", "})"),
    OrderedDict: ("OrderedDict({", "})"),
}
# An address, or the name of the running test, says nothing about the bug.
OPAQUE = re.compile(r"<.* (at 0x[0-9a-fA-F]+|testMethod=)")


class Locals:
    def __init__(self) -> None:
        self.alarm = Alarm(lambda _: Timeout, lambda: None)
        self.left = RUN_SECONDS
        self.slow: set[int] = set()

    def of(self, error: BaseException | None) -> Values:
        """Runs among the test's mocks, so it leaves the file system alone."""
        frames: dict[Place, types.FrameType] = {}
        outer = ""
        for place, frame in visits(error, set()):
            # Before 3.11 a subtest is reported late, when its test's loop has moved on.
            stale = outer == "subTest" and sys.version_info < (3, 11)
            if frame and not stale and not installed(place[0]):
                frames.pop(place, None)
                frames[place] = frame
            outer = frame.f_code.co_name if frame else ""
        return {
            place: list(islice(self._values(frames[place]), MAX_VALUES))
            for place in collapse(list(frames))
        }

    def _values(self, frame: types.FrameType) -> Iterator[tuple[str, str]]:
        for name, value in list(frame.f_locals.items()):
            # pytest's asserts keep their operands in names such as `@py_assert1`.
            hidden = not str(name).isidentifier() or name.startswith("__")
            if not hidden and (text := self._show(value, MAX_WIDTH)):
                yield (
                    name,
                    text if len(text) <= MAX_WIDTH else text[: MAX_WIDTH - 3] + "...",
                )

    def _show(self, value: Any, room: int) -> str | None:
        """A `repr` that is right for `room` characters at least, if there is a telling one."""
        # `isinstance` would wake a lazy proxy.
        kind = type(value)
        try:
            if kind in (str, bytes, bytearray):
                return repr(value[:room])
            if kind is int and value.bit_length() > 10_000:
                return f"<int of {value.bit_length()} bits>"
            if kind in (int, float, bool, type(None)) or kind in BRACKETS and not value:
                return repr(value)
            if kind in BRACKETS:
                return self._items(value, room)
            return None if issubclass(kind, CODE) else self._custom(value)
        except BaseException:  # noqa: BLE001 (a `repr` may even call `exit`)
            return None

    def _items(self, items: Any, room: int) -> str:
        text, close = BRACKETS[type(items)]
        for at, item in enumerate(items.items() if isinstance(items, dict) else items):
            for part, value in enumerate(item if isinstance(items, dict) else [item]):
                text += ": " if part else ", " if at else ""
                if len(text) > room:
                    return text
                text += (
                    self._show(value, room - len(text)) or f"<{type(value).__name__}>"
                )
        return text + ("," if type(items) is tuple and len(items) == 1 else "") + close

    def _custom(self, value: object) -> str | None:
        if self.left <= 0 or id(type(value)) in self.slow:
            return None
        start = perf_counter()
        try:
            with self.alarm.after(REPR_SECONDS):
                text = repr(value)[: 10 * MAX_WIDTH]
        finally:
            seconds = perf_counter() - start
            self.left -= seconds
            if seconds >= REPR_SECONDS:
                self.slow.add(id(type(value)))
        return None if OPAQUE.match(text) else re.sub(r"\s*\n\s*", " ", text)
