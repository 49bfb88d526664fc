"""Calls a function again, with arguments near those that a test has just given it.

The calls are made in a forked child that can reach no file, socket or program, so that
neither the test nor the machine notices. Each one is a line of JSON in the log.
"""

from __future__ import annotations

import ast
import copy
import functools
import gc
import hashlib
import inspect
import itertools
import json
import os
import re
import signal
import sys
import types
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

FOLDER = os.environ["APRT_TRACE"]
CALLS_OF_A_TEST, CALLS, VARIATIONS = 8, 20, 32
# For one attempt, in the processor's time; then for one call's child and for all, by the clock.
ATTEMPT_SECONDS, CALL_SECONDS, RUN_SECONDS = 0.05, 0.25, 1.0
ITEMS, NODES, LETTERS = 64, 600, 60
SCALARS = (type(None), bool, int, float, complex, str, bytes)
CODE = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, type)
# The audit events of whatever could be felt outside the process, but for `open`.
EFFECTS = re.compile(
    r"os\.(?!listdir|scandir|walk|putenv|unsetenv)|shutil|socket|subprocess|_posixsubprocess"
    r"|sqlite3|ctypes|mmap|pty|signal|syslog|tempfile|webbrowser"
)
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND

if TYPE_CHECKING:
    Arguments = dict[str, Any]  # By the parameter's name.


class Abandoned(BaseException):
    """The attempt is too slow, or would have had an effect."""


def in_a_child(work: Callable[[], None]) -> None:
    """Does the work in a forked child, and waits for that to end."""
    with warnings.catch_warnings():
        # Python warns of a fork among threads. The child's alarm ends any deadlock.
        warnings.simplefilter("ignore")
        child = os.fork()
    if child == 0:
        try:
            work()
        finally:
            os._exit(0)
    os.waitpid(child, 0)


def cut_off() -> None:
    """In a child: what is open leads nowhere from here on, and it ends soon."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, 4 * CALL_SECONDS)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in os.listdir("/dev/fd"):
        os.dup2(nowhere, int(descriptor))
    sys.dont_write_bytecode = True


def fields(value: Any) -> dict[str, Any]:
    if isinstance(value, (*SCALARS, *CODE)):
        return {}
    slots = (vars(base).get("__slots__", ()) for base in type(value).__mro__)
    names = (n for own in slots for n in ([own] if isinstance(own, str) else own))
    stored = {
        n: getattr(value, n) for n in names if n[:2] != "__" and hasattr(value, n)
    }
    return {**stored, **getattr(value, "__dict__", {})}


def without_addresses(value: Any) -> str:
    return re.sub(r"(?: object)? at 0x[0-9a-fA-F]+", "", repr(value))


def digest(value: Any) -> str:
    """The same for values that a test could hardly tell apart, such as 2 and 2.0."""
    budget = iter(range(NODES))

    def shape(value: Any, depth: int) -> str:
        if isinstance(value, float):
            return str(int(value)) if value.is_integer() else f"{value:.9g}"
        if isinstance(value, SCALARS):
            return repr(value)
        name = getattr(value, "__name__", "") if isinstance(value, CODE) else None
        if name is not None or depth > 5 or next(budget, None) is None:
            return name or ""
        if isinstance(value, (set, frozenset)):
            return str(sorted(map(without_addresses, value)))
        if isinstance(value, (dict, list, tuple)):
            items = value.items() if isinstance(value, dict) else value
            parts = [shape(item, depth + 1) for item in itertools.islice(items, ITEMS)]
            ordered = sorted(parts) if type(value) is dict else parts
            return f"{type(value).__name__}{len(value)}({','.join(ordered)})"
        own = fields(value)
        inside = shape(own, depth) if own else without_addresses(value)
        return type(value).__name__ + inside

    text = shape(value, 0).encode(errors="replace")
    return hashlib.sha256(text).hexdigest()[:16]


def show(value: Any) -> str:
    text = " ".join(without_addresses(value).splitlines())
    return text if len(text) <= LETTERS else text[: LETTERS - 1] + "…"


def is_literal(value: Any) -> bool:
    try:
        return bool(ast.literal_eval(show(value)) == value)
    except (ValueError, SyntaxError):
        return False


def near(value: Any) -> list[Any]:
    """Values of the same type, the mildest change first."""
    kind = type(value)
    if kind is bool:
        return [not value]
    if kind is int or kind is float:
        step = 1 if kind is int else 0.5
        others = [value + step, value - step, value * 2, value + 7, value * 3 + step]
        return [*others, kind(0), kind(1), -value]
    if kind in (str, bytes, list, tuple):
        others = [value[:-1], value[1:], value[::-1], value * 2, value + value[:1]]
        others += [value[1:] + value[:1], value[:1], value[:0]]
        if kind is str or kind is bytes:
            return [*others, value.swapcase(), value[-1:] + value]
        for at in sorted({0, len(value) // 2, len(value) - 1}) if value else ():
            items = near(value[at])[:3]
            others += [value[:at] + kind([item]) + value[at + 1 :] for item in items]
        return others
    if kind is dict:
        pairs = list(value.items())
        varied = [
            {**value, key: new} for key, old in pairs[:4] for new in near(old)[:2]
        ]
        return [dict(pairs[:-1]), dict(pairs[1:]), *varied, {}]
    return [kind(sorted(value, key=repr)[1:])] if kind in (set, frozenset) else []


def places(arguments: Arguments) -> dict[tuple[str, str], Any]:
    """Each argument, and each field of one."""
    found = {(name, ""): value for name, value in arguments.items()}
    for name, value in arguments.items():
        found.update({(name, key): item for key, item in fields(value).items()})
    return found


def failure(error: Exception) -> dict[str, str]:
    message = " ".join(str(error).split())[: 2 * LETTERS]
    message = re.sub(r" at 0x[0-9a-fA-F]+", "", message)
    return {
        "raised": type(error).__name__,
        "message": message,
        "text": "",
        "digest": "",
    }


class Guard:
    """Stops the project's code in a child, when it is slow or would have an effect."""

    is_abandoned = is_slow = False

    def install(self) -> None:
        signal.signal(signal.SIGVTALRM, self.time_out)
        sys.addaudithook(self.audit)

    def abandon(self) -> None:
        self.is_abandoned = True
        raise Abandoned

    def time_out(self, *_: Any) -> None:
        self.is_slow = True
        self.abandon()

    def audit(self, event: str, details: tuple[Any, ...]) -> None:
        if EFFECTS.match(event) or event == "open" and details[2] & WRITING:
            self.abandon()

    def guarded(self, work: Callable[[], Any]) -> Any:
        """None if it is too slow, or would have had an effect."""
        self.is_abandoned = self.is_slow = False
        try:
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, ATTEMPT_SECONDS)
                sample = work()
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except BaseException:  # noqa: BLE001  (abandoned, or it has ended the program)
            return None
        return None if self.is_abandoned else sample


class Replay(Guard):
    """One call that a test made."""

    first_key = ""

    def __init__(self, name: str, function: Any, arguments: Arguments) -> None:
        self.name, self.function, self.arguments = name, function, arguments
        self.signature = inspect.signature(function, follow_wrapped=False)
        self.parameters = self.signature.parameters
        defaults = [parameter.default for parameter in self.parameters.values()]
        # A copy of a marker would no longer be that marker.
        known = (*defaults, *function.__globals__.values())
        self.markers = {
            id(value): value
            for value in known
            if not fields(value) and not isinstance(value, (list, dict, set))
        }

    def copied(self) -> Arguments:
        memo, copies = dict(self.markers), {}
        for name, value in self.arguments.items():
            try:
                copies[name] = copy.deepcopy(value, memo)
            except Exception:  # noqa: BLE001  (a lock or a file, which is then shared)
                memo, copies[name] = dict(self.markers), value
        return copies

    def outcome(self, arguments: Arguments) -> Any:
        bound = self.signature.bind_partial()
        bound.arguments.update(arguments)
        result = self.function(*bound.args, **bound.kwargs)
        if inspect.iscoroutine(result):
            try:
                result.send(None)
            except StopIteration as end:
                return end.value
            self.abandon()
        is_lazy = isinstance(result, Iterator)
        return list(itertools.islice(result, ITEMS)) if is_lazy else result

    def written(self, arguments: Arguments) -> str:
        """The call as people would write it, without the arguments that have their default."""
        words: list[str] = []
        starred = inspect.getargs(self.function.__code__).varargs
        has_more = bool(starred and arguments[starred])
        for name, value in arguments.items():
            kind, default = self.parameters[name].kind, self.parameters[name].default
            if kind is inspect.Parameter.VAR_POSITIONAL:
                words += map(show, value)
            elif kind is inspect.Parameter.VAR_KEYWORD:
                words += (f"{key}={show(item)}" for key, item in value.items())
            elif has_more and kind is not inspect.Parameter.KEYWORD_ONLY:
                words += [show(value)] * (name not in ("self", "cls"))
            elif default is not inspect.Parameter.empty:
                words += [f"{name}={show(value)}"] * (show(value) != show(default))
            elif name not in ("self", "cls"):
                is_named = kind is inspect.Parameter.KEYWORD_ONLY
                words.append(f"{name}=" * is_named + show(value))
        return f"{self.name}({', '.join(words)})"

    def sample(self, place: tuple[str, str] | None, value: Any) -> dict[str, Any]:
        arguments, given = self.copied(), ""
        if place and place[1]:
            setattr(arguments[place[0]], place[1], copy.deepcopy(value))
            given = f" with {'.'.join(place)}={show(value)}"
        elif place:
            arguments[place[0]] = copy.deepcopy(value)
        before = {at: digest(item) for at, item in places(arguments).items()}
        call = self.written(arguments) + given
        sample: dict[str, Any] = {
            "key": digest([call, *(before[name, ""] for name in arguments)]),
            "call": call,
            "names": list(arguments),
            "varies": place and [self.first_key, ".".join(place)],
            "literal": "." not in self.name
            and all(map(is_literal, arguments.values())),
        }
        try:
            result = self.outcome(arguments)
        except Exception as error:  # noqa: BLE001  (an outcome like any other)
            return {**sample, **failure(error)}
        changed = {
            ".".join(filter(None, at)): item
            for at, item in places(arguments).items()
            if before.get(at) != digest(item) and (at[1] or not fields(item))
        }
        # What a function with a result does besides is mostly the keeping of caches.
        effects = changed if result is None else {}
        text = ", ".join(f"{at}={show(effects[at])}" for at in sorted(effects)[:4])
        return {
            **sample,
            "text": text or show(result),
            "digest": digest([result, effects]),
            "literal": sample["literal"] and not effects and is_literal(result),
        }

    def attempt(self, place: tuple[str, str] | None = None, value: Any = None) -> Any:
        return self.guarded(lambda: self.sample(place, value))

    def samples(self) -> Iterator[Any]:
        start, first = os.times().elapsed, self.attempt()
        # A call that does not repeat itself says nothing about a patch.
        if first is None or first != self.attempt():
            return
        self.first_key = first["key"]
        yield first
        rows = [
            [(place, other) for other in near(value) if other != value]
            for place, value in places(self.arguments).items()
        ]
        in_turn = filter(None, itertools.chain(*itertools.zip_longest(*rows)))
        for place, other in itertools.islice(in_turn, VARIATIONS):
            if os.times().elapsed - start > CALL_SECONDS:
                return
            yield from filter(None, [self.attempt(place, other)])

    def examples(self) -> Iterator[Any]:
        """Those in the function's docstring, whether or not the tests run them."""
        docstring = self.function.__doc__ or ""
        if ">>> " not in docstring:
            return
        import doctest  # It is slow to load, and seldom needed.

        names = dict(self.function.__globals__)

        def sample(source: str) -> dict[str, Any]:
            head: dict[str, Any] = {
                "key": digest(source),
                "call": source,
                "names": [],
                "varies": None,
            }
            try:
                exec(source, names)  # noqa: S102  (the project's own docs)
                outcome = {"text": "a result", "digest": "result"}
            except Exception as error:  # noqa: BLE001  (an outcome like any other)
                outcome = failure(error)
            return {**head, "documented": True, "literal": False, **outcome}

        for example in doctest.DocTestParser().get_examples(docstring)[:CALLS]:
            found = self.guarded(functools.partial(sample, example.source.strip()))
            yield from [found] if found and not example.exc_msg else []

    def run(self, is_first: bool) -> None:
        """In the child."""
        cut_off()
        log = os.open(f"{FOLDER}/replay.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.install()
        examples = self.examples() if is_first else ()
        for sample in itertools.chain(self.samples(), examples):
            os.write(log, json.dumps(sample).encode() + b"\n")


def sketch(value: Any, depth: int = 0) -> object:
    """Tells calls apart without running any of the program's code."""
    if type(value) in (list, tuple) and depth < 3:
        return tuple(sketch(item, depth + 1) for item in value[:ITEMS])
    return value if type(value) in SCALARS else id(value)


class Visitor:
    """What the test's own process does when a function is entered."""

    def __init__(self) -> None:
        self.is_child = False
        self.reset()

    def reset(self) -> None:
        self.pid, self.seconds = os.getpid(), 0.0
        self.seen: set[object] = set()
        self.counts: Counter[object] = Counter()
        self.functions: dict[types.CodeType, Any] = {}

    def __call__(self, name: str) -> None:
        if not self.is_child and hasattr(os, "fork"):
            self.visit(name, sys._getframe(1))

    def has_room(self, name: str) -> bool:
        in_test = self.counts[name, os.environ.get("PYTEST_CURRENT_TEST")]
        is_full = self.counts[name] >= CALLS or in_test >= CALLS_OF_A_TEST
        return not is_full and self.seconds <= RUN_SECONDS

    def admits(self, name: str, arguments: Arguments) -> bool:
        call = (name, *map(sketch, arguments.values()))
        if call in self.seen:
            return False
        self.seen.add(call)
        self.counts.update([name, (name, os.environ.get("PYTEST_CURRENT_TEST"))])
        return True

    def prepare(self, function: Any) -> None:
        """Does what all children share."""

    def replay(self, name: str, function: Any, arguments: Arguments) -> Replay:
        return Replay(name, function, arguments)

    def visit(self, name: str, frame: types.FrameType) -> None:
        if self.pid != os.getpid():
            self.reset()
        code = frame.f_code
        if not self.has_room(name):
            return
        names, starred, keywords = inspect.getargs(code)
        names[code.co_argcount : code.co_argcount] = filter(None, [starred])
        arguments = {n: frame.f_locals[n] for n in filter(None, [*names, keywords])}
        if not self.admits(name, arguments):
            return
        if code not in self.functions:
            gc.unfreeze()  # The warm worker hides what it has loaded from the collector.
            owners = gc.get_referrers(code)
            functions = (one for one in owners if type(one) is types.FunctionType)
            self.functions[code] = next(functions, None)
        start = os.times().elapsed
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of what is compiled.
            self.prepare(self.functions[code])

        def replay() -> None:
            self.is_child = True
            self.replay(name, self.functions[code], arguments).run(
                self.counts[name] == 1
            )

        in_a_child(replay)
        self.seconds += os.times().elapsed - start


visit = vars(sys)["aprt_replay"] = Visitor()
