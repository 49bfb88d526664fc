"""What an exception says, and where it passed."""

from __future__ import annotations

import traceback
from types import FrameType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator

    Place = tuple[str, int]

MAX_FRAMES = 50


def visits(
    error: BaseException | None, seen: set[int]
) -> Iterator[tuple[Place, FrameType | None]]:
    """Where an exception and its causes passed, outermost first."""
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        for frame, line in traceback.walk_tb(error.__traceback__):
            yield (frame.f_code.co_filename, line), frame
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            yield (error.filename, error.lineno), None
        if any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__):
            for member in error.exceptions:  # type: ignore[attr-defined]
                yield from visits(member, seen)
        error = error.__cause__ or error.__context__


def places(error: BaseException | None) -> list[Place]:
    return [place for place, _ in visits(error, set())]


def collapse(stack: list[Place]) -> list[Place]:
    """The last visit to each place, which folds recursion and keeps the innermost frames."""
    return list(dict.fromkeys(reversed(stack)))[:MAX_FRAMES][::-1]


def summary(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(type(error), error)).strip()
