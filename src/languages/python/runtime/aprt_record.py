"""Reports the calls and lines of the project's functions. src/record/mod.rs has the format."""

from __future__ import annotations

import dis
import gc
import itertools
import json
import os
import sys
import threading
import types
from typing import Any

sys.path.insert(0, os.environ["APRT_TRACE"])
from aprt_objects import MISSING, attribute, of_class
from aprt_values import GENEROUS_NODES, QUIET, Viewer, described

sys.path.pop(0)

FOLDER = os.environ["APRT_TRACE"]
# A call that takes more steps runs on at full speed, and reports only its end.
MOST_STEPS = 2000
ENDINGS = {"RETURN_VALUE", "RETURN_CONST"}
SUSPENSIONS = {"YIELD_VALUE", "YIELD_FROM", "RESUME"}
COROUTINE, ASYNC_GENERATOR = 0x80, 0x200

# Tests replace these.
write, get_ident = os.write, threading.get_ident
open_file, read, get_pid = os.open, os.read, os.getpid


def look_up(frame: types.FrameType, names: list[str]) -> list[str]:
    variables, texts = frame.f_locals, []
    for name in names:
        root, *fields = name.split(".")
        value = variables.get(root, MISSING)
        is_global = value is MISSING or variables is frame.f_globals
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
        self.question: Any = None
        if os.path.exists(path := os.path.join(FOLDER, "question.json")):
            with open(path, encoding="utf-8") as file:
                self.question = json.load(file)
        # A warm process has made other recordings.
        Viewer.spent = 0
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
            if self.recorder.question:
                self.answer(frame, self.recorder.question)

    def answer(self, frame: types.FrameType, question: Any) -> None:
        if (question["file"], question["line"]) != (
            self.routine["file"],
            self.site["first"],
        ):
            return
        question["visit"] -= 1
        if question["visit"] == -1:
            # In one scope, or a comprehension would not see the local variables.
            scope = {**frame.f_globals, **frame.f_locals}
            try:
                self.send("v", 0, [described(eval(question["expression"], scope))])
            except BaseException as error:  # noqa: BLE001  (the error is the answer)
                self.send("v", 1, [described(error)])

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
        awaits = code.co_flags & (COROUTINE | ASYNC_GENERATOR)
        if operation in ENDINGS or suspends and not awaits:
            self.send("r", place, [described(value)])
        elif of_class(type(value), "__name__") == "async_generator_wrapped_value":
            self.send("r", place, [described(gc.get_referents(value)[0])])
        elif not suspends and not is_closed(code, self.error):
            self.send("x", place, [described(self.error)])
        self.send("e", place, [])


def is_closed(code: types.CodeType, error: Any) -> bool:
    """A generator that nobody reads any more is ended with an error, which is not its own."""
    is_cancelled = of_class(type(error), "__name__") == "CancelledError"
    return (
        type(error) is GeneratorExit
        or is_cancelled
        and bool(code.co_flags & ASYNC_GENERATOR)
    )


def start() -> None:
    if type(getattr(sys.gettrace(), "__self__", None)).__name__ != "Recorder":
        recorder = Recorder()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=recorder.reset)
        threading.settrace(recorder.on_call)
        sys.settrace(recorder.on_call)


start()
