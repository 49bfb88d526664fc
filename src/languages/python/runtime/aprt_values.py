"""Describes a value within bounds. src/record/mod.rs has the format.

Nothing here calls a method of a value that a program could have overridden.
"""

from __future__ import annotations

import collections
import datetime
import enum
import itertools
import json
import types
from typing import Any

from aprt_libraries import Content, Text, reader
from aprt_objects import MISSING, attribute, inherited, of_class, per_class, stored

ITEMS, DEPTH, NODES, LETTERS, INNER_LETTERS = 12, 3, 30, 200, 60
GENEROUS_NODES, FEW_NODES = 60_000, 6
QUIET = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, type)
# Classes whose `repr` reads only their own state.
TRUSTED = {
    "datetime",
    "decimal",
    "fractions",
    "pathlib",
    "pathlib._local",
    "ipaddress",
    "uuid",
    "zoneinfo",
    "re",
}
BRACKETS: dict[Any, str] = {
    list: "[]",
    tuple: "()",
    set: "{}",
    frozenset: "{}",
    collections.deque: "[]",
}
FAMILIES = (
    enum.Enum,
    int,
    float,
    str,
    bytes,
    bytearray,
    dict,
    *BRACKETS,
    BaseException,
    datetime.date,
    *QUIET,
)

# Tests replace these.
encode = json.JSONEncoder().encode
DATE, MOMENT = datetime.date, datetime.datetime


@per_class
def trusted(kind: type, _: str) -> Any:
    """The nearest of its classes whose `repr` is safe."""
    bases = of_class(kind, "__mro__")
    return next(
        (
            base
            for base in bases
            if base is range or of_class(base, "__module__") in TRUSTED
        ),
        None,
    )


@per_class
def family(kind: type, _: str) -> Any:
    """The first of the classes with a notation of their own that it derives from."""
    base = next((base for base in FAMILIES if issubclass(kind, base)), object)
    is_printed = trusted(kind, "") not in (None, datetime.tzinfo)
    return range if base is object and is_printed else base


class Viewer:
    """Describes one value, within bounds."""

    # Parts that have been described. Past a point, each value gets fewer, to keep the run quick.
    spent = 0

    def __init__(self) -> None:
        self.nodes = NODES if Viewer.spent < GENEROUS_NODES else FEW_NODES

    def view(self, value: Any, depth: int = 0) -> Any:
        self.nodes -= 1
        kind = type(value)
        if value is None or kind is bool or kind is float or kind is complex:
            return repr(value)
        if kind is Text:
            return value.text[:LETTERS]
        if kind is Content:
            return self.items(value[:2], value.length, value.items, depth)
        if library := reader(kind, ""):
            read, base = library
            self.nodes += 1
            return self.view(read(base, value), depth)
        base = family(kind, "")
        if base is int:
            bits = int.bit_length(value)
            return int.__repr__(value) if bits < 600 else f"<int of {bits} bits…>"
        if base is str or base is bytes or base is bytearray:
            room, length = INNER_LETTERS if depth else LETTERS, base.__len__(value)
            shown = base.__repr__(base.__getitem__(value, slice(room)))
            return [shown + "…", length] if length > room else shown
        return self.composite(value, base, of_class(kind, "__name__"), depth)

    def composite(self, value: Any, base: Any, name: str, depth: int) -> Any:
        kind, is_opened = type(value), depth < DEPTH and self.nodes > 0
        if base is object:
            length, fields = stored(value, ITEMS) if is_opened else (1, [])
            return (
                self.items((name + "(", ")"), length, fields, depth)
                if length
                else f"<{name}…>"
            )
        if base is dict:
            labelled = (
                (self.label(key) + ": ", item) for key, item in dict.items(value)
            )
            ends = ("{", "}") if kind is dict else (name + "({", "})")
            return self.items(ends, dict.__len__(value), labelled, depth)
        if base is tuple and type(names := inherited(kind, "_fields")) is tuple:
            named = zip((f"{own}=" for own in names), tuple.__iter__(value))
            return self.items((name + "(", ")"), len(names), named, depth)
        if base in BRACKETS:
            length, start, end = (
                base.__len__(value),
                BRACKETS[base][0],
                BRACKETS[base][1],
            )
            ends = (start, ",)" if kind is tuple and length == 1 else end)
            if not (kind is list or kind is tuple or kind is set and length):
                ends = (f"{name}({start}", f"{end})") if length else (name + "(", ")")
            return self.items(
                ends, length, (("", item) for item in base.__iter__(value)), depth
            )
        if base is BaseException:
            given = BaseException.__dict__["args"].__get__(value)
            return self.items(
                (name + "(", ")"), len(given), (("", a) for a in given), depth - 1
            )
        return self.plain(value, base, name)

    def plain(self, value: Any, base: Any, name: str) -> str:
        if base is enum.Enum:
            return f"{name}.{attribute(value, '_name_')}"
        if base is float:
            return float.__repr__(value)
        if base is DATE:
            return self.moment(value, name)
        if base is type:
            return f"<class {of_class(value, '__name__')}>"
        if base is types.FunctionType:
            return f"<function {value.__name__}>"
        if base is range:
            return str(trusted(type(value), "").__repr__(value)[:LETTERS])
        return f"<{name}>"

    def moment(self, value: Any, name: str) -> str:
        """Without asking its time zone, which may be the program's."""
        if not issubclass(type(value), MOMENT):
            return f"{name}({DATE.isoformat(value)})"
        zone = MOMENT.__dict__["tzinfo"].__get__(value)
        text = f"{DATE.isoformat(MOMENT.date(value))} {MOMENT.time(value)}"
        if zone is None:
            return f"{name}({text})"
        is_plain = type(zone) is datetime.timezone
        return f"{name}({text} {zone if is_plain else self.label(zone)})"

    def label(self, key: Any) -> str:
        return (
            repr(key[:INNER_LETTERS])
            if type(key) is str
            else flat(Viewer().view(key, DEPTH - 1))
        )

    def items(self, ends: tuple[str, str], length: int, items: Any, depth: int) -> Any:
        shown = []
        for label, item in itertools.islice(items, ITEMS if depth < DEPTH else 0):
            if self.nodes <= 0:
                break
            shown.append([label, self.view(item, depth + 1)])
        Viewer.spent += len(shown)
        return [*ends, length, shown]


def flat(view: Any) -> str:
    if isinstance(view, str):
        return view
    if len(view) == 2:
        return str(view[0])
    inside = [label + flat(item) for label, item in view[3]]
    return str(view[0] + ", ".join(inside + ["…"] * (len(inside) < view[2])) + view[1])


def described(value: Any) -> str:
    try:
        return "null" if value is MISSING else encode(Viewer().view(value))
    except Exception:  # noqa: BLE001  (another thread may change a value, and the stack may be full)
        return "null"
