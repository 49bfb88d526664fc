"""Keeps a forced value, which may be any path or number, from what cannot be taken back."""

from __future__ import annotations

import os
import re
import sys

FOLDER = os.environ["APRT_TRACE"]
HARM = re.compile(
    r"os\.(remove|rmdir|rename|truncate|chmod|chown|kill|system|exec|spawn|posix_spawn)"
    r"|shutil|subprocess|socket\.(connect|sendto)"
)


class Refused(BaseException):
    """The trial fails."""


def audit(event: str, _: object) -> None:
    if HARM.match(event) and os.environ.get("APRT_TRACE") == FOLDER:
        raise Refused(event)


def visit() -> None:
    """To have been loaded is enough."""


sys.addaudithook(audit)
vars(sys)["aprt_trial"] = visit
