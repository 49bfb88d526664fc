#!/usr/bin/env python3
"""Time `aprt locate` on large repositories and in hard cases, and print Markdown.

Needs Linux, and a `python` on the PATH that has pytest.
"""

import argparse
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from case import git
from judge import rank
from summary import cpu_name

SMALL, MEDIUM, LARGE = 50, 5_000, 50_000
HUNKS = (100, 1_000, 10_000)
LOCATE = ("locate", "--no-model")
WARM_RUNS, POLL_SECONDS, LIMIT = 3, 0.005, 120
PYTEST = ["python", "-m", "pytest", "tests"]
CODE = "def total(price, tax):\n    return price - tax\n"
TEST = "from shop import total\n\ndef test_total():\n    assert total(5, 2) == 7\n"
FLOOD = "for _ in range(1000): print(('x' * 99 + '\\n') * 10_000, end='')"
# Appended, since aprt runs the tests more than once. The clock is the system's.
NOTE = """import time
with open({!r}, "a") as file:
    print(time.monotonic(), file=file)
"""
LONG = "".join(
    f"    price = price + {n} - {n}  ".ljust(74, "#") + "\n" for n in range(19_998)
)
MANY = "".join(
    f"\ndef test_{n}():\n    assert total({n}, 2) == {n + 2}\n" for n in range(499)
)
LOOP = "    for n in range(10_000_000):\n        tax = tax + n - n\n"
CALLS = "def echo(rows):\n    return rows\n" + CODE.replace(
    "    return",
    "    for n in range(100_000):\n"
    "        echo([[f'{n}/{k}' * 9] * 3 for k in range(9)])\n    return",
)
HARD = {
    "a pytest test prints 1 GB": (
        {"tests/test_shop.py": TEST.replace("    assert", f"    {FLOOD}\n    assert")},
        [*PYTEST, "-s"],
    ),
    "a plain command prints 1 GB": (
        {"check.py": f"from shop import total\n{FLOOD}\nassert total(5, 2) == 7\n"},
        ["python", "check.py"],
    ),
    "500 failing tests": ({"tests/test_shop.py": TEST + MANY}, PYTEST),
    "a loop of ten million turns": (
        {"shop.py": CODE.replace("    return", f"{LOOP}    return")},
        PYTEST,
    ),
    "a string of 1 GB": (
        {"shop.py": CODE.replace("    return", "    s = 'x' * 2**30\n    return")},
        PYTEST,
    ),
    "100,000 calls, each with another large value": ({"shop.py": CALLS}, PYTEST),
    "a 1.5 MB file, a function of 20,000 lines": (
        {"shop.py": CODE.replace("    return", f"{LONG}    return")},
        PYTEST,
    ),
}

# Seconds to the first test run, seconds in all, and peak memory in MB.
Figures = list[float]


def lay_out(folder: Path, files: dict[str, str]) -> None:
    note = NOTE.format(str(folder / "notes" / "started"))
    # aprt lets tests write beside the repository only in folders that exist already.
    (folder / "notes").mkdir(parents=True, exist_ok=True)
    base = {"shop.py": CODE, "tests/test_shop.py": TEST, "tests/conftest.py": note}
    for name, text in (base | files).items():
        path = folder / "project" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    # A repack in the background would compete with the runs.
    commit = ["-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "-qmImport"]
    for step in (["init", "-q"], ["add", "-Af"], commit):
        git(folder / "project", *step)
    # So would writing the new files to disk.
    os.sync()


def measure(
    aprt: str,
    folder: Path,
    command: list[str],
    label: str,
    words: Sequence[str] = LOCATE,
) -> Figures:
    note, peak = folder / "notes" / "started", 0
    note.write_text("")
    # A file, because a full pipe would stall aprt while this polls.
    with (folder / "reply").open("w+", encoding="utf-8") as reply:
        start = time.monotonic()
        process = subprocess.Popen(
            [aprt, *words, "--json", "--", *command],
            cwd=folder / "project",
            env={**os.environ, "APRT_HOME": str(folder / "home")},
            stdin=subprocess.DEVNULL,
            stdout=reply,
            # Progress would break up the table, and errors come in the JSON.
            stderr=subprocess.DEVNULL,
        )
        try:
            while process.poll() is None:
                if time.monotonic() - start > LIMIT:
                    sys.exit(f"{label}: no answer in {LIMIT} s")
                # Polled, since the figure from wait4 includes the children.
                status = Path(f"/proc/{process.pid}/status").read_text()
                if found := re.search(r"VmHWM:\s*(\d+)", status):
                    peak = int(found[1])
                time.sleep(POLL_SECONDS)
            seconds = time.monotonic() - start
        finally:
            # An interrupt comes first, so that aprt can stop the tests that it started.
            for number in (signal.SIGINT, signal.SIGKILL):
                process.send_signal(number)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(2)
        reply.seek(0)
        output = reply.read()
    if process.returncode:
        sys.exit(f"{label}: exit code {process.returncode}\n{output[:2000]}")
    suspects = json.loads(output)["suspects"]
    if rank(suspects, "shop.py", "total") != 1:
        sys.exit(f"{label}: `total` is not first\n{str(suspects)[:2000]}")
    # A plain command loads no conftest, so it leaves no note.
    first = min(map(float, note.read_text().split()), default=float("nan"))
    return [first - start, seconds, peak * 1024 / 1e6]


def row(label: str, figures: Figures) -> None:
    print(f"| {label} | {' | '.join(f'{x:.2f}' for x in figures)} |", flush=True)


def sizes(aprt: str, temp: Path) -> None:
    print("| files | to first test run, s | total, s | peak memory, MB |")
    print("| --- | ---: | ---: | ---: |")
    cold: dict[int, Figures] = {}
    warm: dict[int, Figures] = {}
    for count in (SMALL, MEDIUM, LARGE):
        folder = temp / str(count)
        files = {
            f"lib/p{n // 100}/m{n}.py": f"def f{n}(x):\n    return x + {n}\n"
            for n in range(count)
        }
        lay_out(folder, files)
        cold[count], *runs = (
            measure(aprt, folder, PYTEST, f"{count:,} files")
            for _ in range(1 + WARM_RUNS)
        )
        warm[count] = [statistics.median(column) for column in zip(*runs, strict=True)]
        row(f"{count:,}, cold", cold[count])
        row(f"{count:,}, warm", warm[count])
    for state, table in (("cold", cold), ("warm", warm)):
        added = [a - b for a, b in zip(table[LARGE], table[SMALL], strict=True)]
        ratios = [a / b for a, b in zip(table[LARGE], table[MEDIUM], strict=True)]
        row(f"{LARGE:,} adds over {SMALL}, {state}", added)
        row(f"ratio of {LARGE:,} to {MEDIUM:,}, {state}", ratios)


def with_a_diff(aprt: str, folder: Path, hunks: int, files: int) -> Figures:
    """Seconds and MB for `aprt fix --patch` to read, merge, test and print a diff."""
    text = "".join(f"A{n} = 1\n" + "#\n" * 9 for n in range(hunks // files))
    tables = {f"table{n}.py": text for n in range(files)}
    lay_out(folder, tables)
    root = folder / "project"
    for name, old in (tables | {"shop.py": CODE}).items():
        (root / name).write_text(old.replace("= 1", "= 2").replace(" - ", " + "))
    (folder / "diff").write_text(git(root, "diff"))
    git(root, "checkout", "-q", ".")
    words = ["fix", "--no-model", "--without=assessment", f"--patch={folder / 'diff'}"]
    return measure(aprt, folder, PYTEST, f"{hunks:,} hunks", words)[1:]


def diffs(aprt: str, temp: Path) -> None:
    print("\n| diff | total, s | peak memory, MB |\n| --- | ---: | ---: |")
    for spread, share in (("one file", 0), ("files of five", 5)):
        for hunks in HUNKS:
            files = hunks // share if share else 1
            figures = with_a_diff(aprt, temp / f"diff{hunks}-{share}", hunks, files)
            row(f"{hunks:,} hunks in {spread}", figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[1] / "target/release/aprt"
    parser.add_argument("--aprt", default=str(built), metavar="PATH")
    program = parser.parse_args().aprt
    if not (found := shutil.which(program)):
        parser.error(f"cannot run {program}")
    aprt, failures = os.path.abspath(found), []
    print(f"{cpu_name()}, {os.cpu_count()} cores; warm is a median of {WARM_RUNS}\n")
    with tempfile.TemporaryDirectory(prefix="aprt-size-") as temp:
        sizes(aprt, Path(temp))
        diffs(aprt, Path(temp))
        print("\n| case | total, s | peak memory, MB |\n| --- | ---: | ---: |")
        for number, (label, (files, command)) in enumerate(HARD.items()):
            folder = Path(temp, f"hard{number}")
            lay_out(folder, files)
            # One case that fails should not hide the figures of the others.
            try:
                row(label, measure(aprt, folder, command, label)[1:])
            except SystemExit as failure:
                print(f"| {label} | failed | failed |", flush=True)
                failures.append(str(failure))
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
