"""The functions of Go, Rust, JavaScript and Java files, found by their indentation.

Published code is formatted: a function ends at the first `}` that lines up with its start.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from syntax import tokens

KEYWORD = r"(?!(?:if|else|for|while|switch|catch|try|return|throw|new|function)\b)"
HEADERS = {
    ".go": r"func (?:\((?:\w+ )?\*?(\w+)[^)]*\) )?(\w+)",
    ".rs": r"(?:(?:pub(?:\(\w+\))?|const|unsafe) )*fn (\w+)",
    ".js": r"(?:export )?(?:async )?function (\w+)"
    r"""|(?:var |let |const )?[\w.\["']*?(\w+)["'\]]* ?[:=] ?function\b"""
    rf"|(?:static |async )?{KEYWORD}(\w+) ?\([^()]*\) ?\{{",
    ".java": rf"{KEYWORD}(?:[\w<][\w<>\[\],.?& ]* )(\w+)\(",
}
OWNER = re.compile(
    r"(?:\w+ )*(?:class|enum|interface|trait|mod) (\w+)"
    r"|impl(?:<.*?>)? (?:.* for )?&?(\w+)"
)


@dataclass(frozen=True)
class Function:
    name: str  # With its owner, as in `Parser.next`.
    line: int  # Its first, counted from 1.
    text: str

    @property
    def signature(self) -> list[str]:
        return [word for word in tokens(self.text.split("{")[0]) if word != "final"]


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def last_line(lines: list[str], start: int) -> int | None:
    """Where the block that starts here closes. None for a declaration or a one-liner."""
    indent, opened = indentation(lines[start]), False
    for number in range(start, len(lines)):
        line = lines[number].rstrip()
        if opened and line.startswith(indent + "}"):
            return number
        if not opened and line.endswith((";", "}", "},")):
            return None
        opened = opened or "{" in line
    return None


def functions(source: str, file: str) -> Iterator[Function]:
    header = re.compile(HEADERS[PurePosixPath(file).suffix])
    lines = source.splitlines(keepends=True)
    owners: list[tuple[str, int]] = []
    for start, line in enumerate(lines):
        owners = [(name, end) for name, end in owners if end > start]
        owner, found = OWNER.match(line.lstrip()), header.match(line.lstrip())
        if not (owner or found) or (end := last_line(lines, start)) is None:
            continue
        if owner:
            owners.append((owner[1] or owner[2], end))
        elif found:
            owners.append((".".join(filter(None, found.groups())), end))
            dotted = ".".join(name for name, _ in owners)
            yield Function(dotted, start + 1, "".join(lines[start : end + 1]))


def counterpart(function: Function, others: list[Function]) -> Function | None:
    """The one function among these with the same name and signature."""
    same = [
        other
        for other in others
        if other.name == function.name and other.signature == function.signature
    ]
    return same[0] if len(same) == 1 else None


def replaced(source: str, function: Function, text: str) -> str:
    lines = source.splitlines(keepends=True)
    before, rest = lines[: function.line - 1], "".join(lines[function.line - 1 :])
    return "".join(before) + text + rest.removeprefix(function.text)
