"""pytest's reports of failures: reading them, and writing cheaper ones like them."""

from __future__ import annotations

import linecache
import re
import textwrap
from typing import Any

from aprt_stack import collapse, places
from aprt_tree import installed


def headline(text: str) -> str:
    """The last run of `E` lines, which in a chain is the exception that got out."""
    blocks = re.findall(r"(?:^E(?: {3}.*)?$\n?)+", text, re.MULTILINE)
    return (
        textwrap.dedent(re.sub(r"(?m)^E", "", blocks[-1])).strip() if blocks else text
    )


def cheapen(item: Any) -> None:
    """Spares a test pytest's traceback, which parses the file of every frame."""

    def brief(excinfo: Any, style: object = None) -> Any:
        # Only pytest can say what is wrong here.
        if excinfo.typename == "FixtureLookupError":
            return type(item)._repr_failure_py(item, excinfo, style)
        stack = [place for place in places(excinfo.value) if not installed(place[0])]
        quoted = (
            f"\n{path}:{line}:\n    {linecache.getline(path, line).strip()}"
            for path, line in collapse(stack)
            if line
        )
        # pytest's summary shows the first line.
        message = excinfo.exconly(tryshort=True)
        return re.sub(r"(?m)^", "E   ", message) + "".join(quoted)

    item._repr_failure_py = brief
