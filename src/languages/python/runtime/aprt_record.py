"""Reports the calls and lines of the project's functions. src/record/mod.rs has the format.

Nothing here calls a method of a value that a program could have overridden.
"""

from __future__ import annotations

import collections
import datetime
import dis
import enum
import itertools
import json
import os
import sys
import threading
import types
from collections.abc import Callable
from typing import Any

FOLDER = os.environ["APRT_TRACE"]
# A call that takes more steps runs on at full speed, and reports only its end.
MOST_STEPS = 2000
ITEMS, DEPTH, NODES, LETTERS, INNER_LETTERS = 12, 3, 30, 200, 60
GENEROUS_NODES, FEW_NODES = 60_000, 6
MISSING = object()
QUIET = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, type)
# Classes whose `repr` reads only their own state.
TRUSTED = {
    "datetime",
    "decimal",
    "fractions",
    "pathlib",
    "pathlib._local",
    "uuid",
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
ENDINGS = {"RETURN_VALUE", "RETURN_CONST"}
SUSPENSIONS = {"YIELD_VALUE", "YIELD_FROM", "RESUME"}
COROUTINE = 0x80

# Tests replace these.
write, encode, get_ident = os.write, json.JSONEncoder().encode, threading.get_ident
DATE, MOMENT = datetime.date, datetime.datetime
open_file, read, get_pid = os.open, os.read, os.getpid


def of_class(kind: type, name: str) -> Any:
    """An attribute of a class, whatever its metaclass does."""
    return type.__dict__[name].__get__(kind)


def per_class(find: Callable[[type, str], Any]) -> Callable[[type, str], Any]:
    """Remembers by identity, since hashing a class would ask its metaclass."""
    known: dict[tuple[int, str], tuple[type, Any]] = {}

    def remembered(kind: type, name: str) -> Any:
        entry = known.get((id(kind), name))
        if entry is None:
            entry = known[id(kind), name] = (kind, find(kind, name))
        return entry[1]

    return remembered


def inherited(kind: type, name: str) -> Any:
    for base in of_class(kind, "__mro__"):
        found = of_class(base, "__dict__").get(name, MISSING)
        if found is not MISSING:
            return found
    return MISSING


# Unlike a class's constants, how it stores things does not change.
machinery = per_class(inherited)


@per_class
def slots(kind: type, _: str) -> Any:
    bases = [of_class(base, "__dict__") for base in of_class(kind, "__mro__")]
    members = (pair for base in bases if "__slots__" in base for pair in base.items())
    return [(n, m) for n, m in members if type(m) is types.MemberDescriptorType]


@per_class
def family(kind: type, _: str) -> Any:
    """The first of the classes with a notation of their own that it derives from."""
    if (
        kind is range
        or of_class(kind, "__module__") in TRUSTED
        and not issubclass(kind, DATE)
    ):
        return BaseException if issubclass(kind, BaseException) else range
    return next((base for base in FAMILIES if issubclass(kind, base)), object)


def own_fields(value: Any) -> dict[str, Any]:
    getter = machinery(type(value), "__dict__")
    if type(getter) in (types.GetSetDescriptorType, types.MemberDescriptorType):
        fields = getter.__get__(value)
        if type(fields) in (dict, types.MappingProxyType):
            return fields  # type: ignore[no-any-return]
    return {}


def attribute(value: Any, name: str) -> Any:
    """What is stored under a name. A property has nothing."""
    declared = inherited(type(value), name)
    if type(declared) is types.MemberDescriptorType:
        try:
            return declared.__get__(value)
        except AttributeError:
            return MISSING
    if machinery(type(declared), "__set__") is not MISSING:
        return MISSING
    if machinery(type(declared), "__get__") is not MISSING:
        declared = MISSING
    return own_fields(value).get(name, declared)


def stored(value: Any) -> tuple[int, list[tuple[str, Any]]]:
    """How many fields an object has, and the first of them."""
    fields = []
    for name, member in slots(type(value), ""):
        try:
            fields.append((name, member.__get__(value)))
        except AttributeError:
            continue
    own = own_fields(value)
    length = len(fields) + len(own)
    fields += itertools.islice(own.items(), ITEMS)
    return length, [(n + "=" if type(n) is str else "", item) for n, item in fields]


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
            length, fields = stored(value) if is_opened else (1, [])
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
        return repr(value)[:LETTERS] if base is range else f"<{name}>"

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


def look_up(frame: types.FrameType, names: list[str]) -> list[str]:
    variables, texts = frame.f_locals, []
    for name in names:
        root, *fields = name.split(".")
        value = variables.get(root, MISSING)
        is_global = value is MISSING
        if is_global:
            value = frame.f_globals.get(root, MISSING)
        for field in fields:
            value = MISSING if value is MISSING else attribute(value, field)
        is_quiet = issubclass(type(value), QUIET if is_global or fields else QUIET[0])
        texts.append("null" if is_quiet else described(value))
    return texts


class Recorder:
    def __init__(self) -> None:
        with open(os.path.join(FOLDER, "map.json"), encoding="utf-8") as file:
            self.routines = json.load(file)
        self.codes: dict[types.CodeType, Any] = {}
        self.numbers = itertools.count(1)
        self.reset()

    def reset(self) -> None:
        self.log, self.count, self.next_gap = -1, 0, 0
        self.head = self.start = self.end = 0

    def is_on(self, weight: int = 1) -> bool:
        if self.log < 0:
            window = read(open_file(f"{FOLDER}/window-0", os.O_RDONLY), 99)
            self.head, self.start, self.end = map(int, window.split())
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
            self.log = open_file(f"{FOLDER}/{get_pid()}.log", flags, 0o600)
        self.count += 1
        if self.count <= self.head or self.start <= self.count < self.end:
            return True
        self.count += weight - 1
        Viewer.spent = GENEROUS_NODES // 2
        if self.count >= self.next_gap:
            self.next_gap = self.count + max(512, self.count >> 12)
            self.send("g", self.count, 0, 0, [])
        return False

    def send(
        self, mark: str, thread: Any, call: int, place: int, values: list[str]
    ) -> None:
        line = "\t".join([mark, str(thread), str(call), str(place), *values])
        try:
            write(self.log, line.encode() + b"\n")
        except OSError:
            pass  # The program has closed every file; it must not notice the recorder.

    def find(self, code: types.CodeType) -> Any:
        path = code.co_filename.replace(os.sep, "/")
        if not path.startswith("/") and path[1:2] != ":":
            path = os.path.abspath(path).replace(os.sep, "/")
        fitting = (
            routine
            for routine in self.routines
            if routine["name"] == code.co_name
            and path.endswith("/" + routine["file"])
            and code.co_firstlineno <= routine["line"]
        )
        routine = min(fitting, key=lambda r: (-len(r["file"]), r["line"]), default=None)
        # A decorator's line counts as the first, and a function that is not recorded has no entry.
        lines = {line for _, line in dis.findlinestarts(code)} if routine else set()
        sites = {
            line: site
            for site in reversed(routine["sites"] if routine else [])
            for line in range(site["first"], site["end"])
        }
        return (routine, sites) if lines & sites.keys() else None

    def on_call(self, frame: types.FrameType, event: str, _: Any) -> Any:
        try:
            return self.enter(frame)
        except RecursionError:
            return None

    def enter(self, frame: types.FrameType) -> Any:
        found = self.codes.get(frame.f_code, MISSING)
        if found is MISSING:
            found = self.codes[frame.f_code] = self.find(frame.f_code)
        if found is None:
            return None
        routine, sites = found
        # What a call that is left out would have reported.
        if not self.is_on(3 + 2 * min(len(routine["sites"]), 8)):
            return None
        call = getattr(frame.f_trace, "__self__", None) or Call(self, routine, sites)
        call.send(
            "c", routine["id"], look_up(frame, routine["parameters"]), get_ident()
        )
        return call.on_event


class Call:
    def __init__(self, recorder: Recorder, routine: Any, sites: dict[int, Any]) -> None:
        self.recorder, self.routine, self.sites = recorder, routine, sites
        self.number = next(recorder.numbers)
        self.site: Any = None
        self.steps = 0
        self.error: Any = MISSING
        self.unwinding = False

    def send(self, mark: str, place: int, values: list[str], thread: Any = "") -> None:
        self.recorder.send(mark, thread, self.number, place, values)

    def begin_step(self, frame: types.FrameType, site: Any) -> None:
        self.site = site
        if self.recorder.is_on():
            self.send("s", site["id"], look_up(frame, site["before"]))

    def end_step(self, frame: types.FrameType) -> None:
        site = self.site
        if site and site["after"] and not self.unwinding and self.recorder.is_on():
            self.send("w", site["id"], look_up(frame, site["after"]))

    def on_event(self, frame: types.FrameType, event: str, argument: Any) -> Any:
        try:
            if event == "line":
                self.on_line(frame)
            elif event == "exception":
                self.error = argument[1]
                self.unwinding = not issubclass(argument[0], StopIteration)
            elif event == "return":
                self.on_return(frame, argument)
        except RecursionError:
            pass  # The program is about to meet the same limit.
        return self.on_event

    def on_line(self, frame: types.FrameType) -> None:
        site, last = self.sites.get(frame.f_lineno), self.site
        if site is None or site is last:
            return
        # A `with` is come back to when its block ends.
        if last and site["id"] < last["id"] and site["closes"]:
            return
        self.end_step(frame)
        self.steps, self.unwinding = self.steps + 1, False
        if self.steps <= MOST_STEPS:
            self.begin_step(frame, site)
        else:
            frame.f_trace_lines, self.site = False, None
            self.send("g", self.routine["id"], [])

    def on_return(self, frame: types.FrameType, value: Any) -> None:
        code, place = frame.f_code, self.routine["id"]
        operation = dis.opname[code.co_code[frame.f_lasti]]
        suspends = operation in SUSPENSIONS and not self.unwinding
        if not frame.f_trace_lines and not suspends and frame.f_lineno in self.sites:
            self.begin_step(frame, self.sites[frame.f_lineno])
        if operation in ENDINGS:
            self.unwinding = False
            self.end_step(frame)
        if not self.recorder.is_on(2):
            return
        if operation in ENDINGS or suspends and not code.co_flags & COROUTINE:
            self.send("r", place, [described(value)])
        elif not suspends and type(self.error) is not GeneratorExit:
            self.send("x", place, [described(self.error)])
        self.send("e", place, [])


def start() -> None:
    if type(getattr(sys.gettrace(), "__self__", None)).__name__ != "Recorder":
        recorder = Recorder()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=recorder.reset)
        threading.settrace(recorder.on_call)
        sys.settrace(recorder.on_call)


start()
