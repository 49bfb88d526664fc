"""Whether a patched Python function agrees with its reference on further inputs.

As a program, it reads the two texts, the function's name and the inputs as JSON.
"""

import copy
import json
import math
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

CALL_SECONDS = 1.0
# The patched code may be slower than the reference, and right all the same.
PATCHED_SECONDS = 5.0


def inputs(table: Path) -> dict[str, list[list[Any]]]:
    """The argument lists of each task of HumanEvalFix, by its id."""
    rows = map(json.loads, table.read_bytes().splitlines())
    return {f"Python/{row['task']}": row["inputs"] for row in rows}


def agrees(reference: str, patched: str, name: str, calls: list[list[Any]]) -> bool:
    request = json.dumps([reference, patched, name, calls]).encode()
    done = subprocess.run(
        [sys.executable, __file__], input=request, capture_output=True, check=False
    )
    return done.returncode == 0


def is_same(one: Any, other: Any) -> bool:
    if isinstance(one, (list, tuple)) and type(one) is type(other):
        return len(one) == len(other) and all(map(is_same, one, other))
    if isinstance(one, float) and isinstance(other, (int, float)):
        return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-6)
    return bool(one == other)


def main() -> None:
    def load(text: str) -> Any:
        module: dict[str, Any] = {}
        exec(text, module)  # noqa: S102
        return module[name]

    def call(function: Any, arguments: list[Any], seconds: float) -> Any:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            return function(*copy.deepcopy(arguments))
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def give_up(*_: object) -> None:
        raise TimeoutError

    *texts, name, calls = json.load(sys.stdin)
    reference, patched = map(load, texts)
    signal.signal(signal.SIGALRM, give_up)
    for arguments in calls:
        try:
            expected = call(reference, arguments, CALL_SECONDS)
        except Exception:  # noqa: BLE001, S112  (no input for this reference)
            continue
        if not is_same(expected, call(patched, arguments, PATCHED_SECONDS)):
            sys.exit(f"they differ on {arguments}")


if __name__ == "__main__":
    main()
