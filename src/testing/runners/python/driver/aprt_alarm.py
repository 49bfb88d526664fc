"""Interrupts code that is out of time."""

from __future__ import annotations

import signal
import sys
import threading
import time
import traceback
from contextlib import contextmanager
from types import FrameType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from aprt_stack import Place

    # The exception to raise in these frames, or None where the runner could not take one.
    Choice = Callable[[list[FrameType]], type["Timeout"] | None]


def now(clock: Callable[[], float] = time.perf_counter) -> float:
    """Real seconds. A test may fake the clock wherever a module names it, as pytest's does."""
    return clock()


class Timeout(BaseException):
    """Not an `Exception`, which the code under test may catch and Hypothesis would shrink."""


class Alarm:
    """Interrupts a test that is out of time, and again while it swallows the exception."""

    INTERVAL, PATIENCE = 0.1, 20

    def __init__(self, choose: Choice, give_up: Callable[[], None]) -> None:
        self.choose, self.give_up = choose, give_up
        self.stack: list[Place] = []
        self.rings = 0

    @contextmanager
    def after(self, seconds: float) -> Iterator[None]:
        self.rings = 0
        in_main = threading.get_ident() == threading.main_thread().ident
        if in_main and hasattr(signal, "SIGALRM"):
            previous = signal.signal(signal.SIGALRM, self._on_signal)
            outer = signal.setitimer(signal.ITIMER_REAL, seconds, self.INTERVAL)
            try:
                yield
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
                signal.signal(signal.SIGALRM, previous)
                signal.setitimer(signal.ITIMER_REAL, *outer)
        else:
            over = threading.Event()
            args = (threading.get_ident(), seconds, over)
            threading.Thread(target=self._watch, args=args, daemon=True).start()
            try:
                yield
            finally:
                over.set()

    def _on_signal(self, _number: int, frame: FrameType | None) -> None:
        if error := self._ring(frame):
            raise error

    def _watch(self, thread: int, seconds: float, over: threading.Event) -> None:
        import ctypes

        while not over.wait(seconds):
            seconds = self.INTERVAL
            if error := self._ring(sys._current_frames()[thread]):
                interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
                interrupt(ctypes.c_ulong(thread), ctypes.py_object(error))

    def _ring(self, frame: FrameType | None) -> type[Timeout] | None:
        stack = list(traceback.walk_stack(frame))[::-1]
        error = self.choose([frame for frame, _ in stack])
        if error:
            self.stack = self.stack or [
                (f.f_code.co_filename, line) for f, line in stack
            ]
            self.rings += 1
            if self.rings > self.PATIENCE:
                self.give_up()
        return error
