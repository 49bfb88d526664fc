"""Makes each call that a test makes of a function again, with many versions of its code.

The log has `[call]` for every call, and `[call, version, digest, error, text]` for every
outcome. The version of the function as it stands is null.
"""

from __future__ import annotations

import json
import mmap
import os
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, os.environ["APRT_TRACE"])
from aprt_replay import FOLDER, SCALARS, Replay, Visitor, digest, show

sys.path.pop(0)

CALLS = 24
COMPILING_SECONDS, CALL_SECONDS, RUN_SECONDS = 0.7, 0.5, 2.5
# A version that ends so is not tried again.
FATAL = ("SyntaxError", "Abandoned", "Endless", "NameError", "UnboundLocalError")

PLAN = json.loads(Path(FOLDER, "versions.json").read_bytes())
# Shared with the children: 1 for each version that has met a fatal error.
dead = mmap.mmap(-1, len(PLAN["edits"]) + 1)
versions: list[types.CodeType | None] = []


def compiled(source: bytes, like: types.CodeType) -> types.CodeType | None:
    # A method needs its class for `super()` and private names.
    home = f"class {PLAN['class'] or '_'}:\n".encode() if source[:1].isspace() else b""
    flags = like.co_flags & annotations.compiler_flag
    codes: list[types.CodeType]
    try:
        codes = [compile(home + source, like.co_filename, "exec", flags, True)]
    except (SyntaxError, ValueError, RecursionError):
        return None
    for code in codes:
        if code.co_name == like.co_name:
            return code
        codes += (own for own in code.co_consts if isinstance(own, types.CodeType))
    return None


class Sifting(Replay):
    number = 0

    def ending(self) -> list[str | None]:
        arguments = self.copied()
        try:
            result = self.outcome(arguments)
        except Exception as error:  # noqa: BLE001  (an outcome like any other)
            name = type(error).__name__
            return [digest([name, str(error)]), name, ""]
        # Each has a digest of its own, so that a large one cannot crowd out the rest.
        parts = "".join(map(digest, [result, *arguments.values()]))
        return [digest(parts), None, show(result)]

    def examples(self) -> Iterator[Any]:
        return iter(())

    def samples(self) -> Iterator[Any]:
        start, first = os.times().elapsed, self.guarded(self.ending)
        if first is None or first != self.guarded(self.ending):
            return
        yield [self.number, None, *first]
        for index, code in enumerate(versions):
            if os.times().elapsed - start > CALL_SECONDS:
                return
            if dead[index]:
                continue
            if code is None:
                ending: list[str | None] = ["", "SyntaxError", ""]
            elif code.co_freevars != self.function.__code__.co_freevars:
                ending = [f"unknown {index}", None, ""]
            else:
                self.function.__code__ = code
                ended = self.guarded(self.ending)
                ending = ended or ["", "Endless" if self.is_slow else "Abandoned", ""]
            dead[index] = ending[1] in FATAL and ending[1] != first[1]
            yield [self.number, index, *ending]


class Sifter(Visitor):
    calls = 0

    def has_room(self, name: str) -> bool:
        return self.calls <= CALLS

    def admits(self, name: str, arguments: dict[str, Any]) -> bool:
        # An object may have changed since an earlier call.
        is_plain = all(type(value) in SCALARS for value in arguments.values())
        if is_plain and not super().admits(name, arguments):
            return False
        self.calls += 1
        with open(f"{FOLDER}/replay.log", "a") as log:
            print([self.calls], file=log)
        return self.calls <= CALLS and self.seconds < RUN_SECONDS

    def prepare(self, function: Any) -> None:
        start, text = os.times().elapsed, PLAN["text"].encode()
        for first, end, new in PLAN["edits"] if function and not versions else ():
            if os.times().elapsed - start < COMPILING_SECONDS:
                source = text[:first] + new.encode() + text[end:]
                versions.append(compiled(source, function.__code__))

    def replay(self, name: str, function: Any, arguments: dict[str, Any]) -> Replay:
        sifting = Sifting(name, function, arguments)
        sifting.number = self.calls
        return sifting


visit = vars(sys)["aprt_sift"] = Sifter()
