"""Finds real bugs in consecutive releases of the packages in releases.toml.

It prints a row for releases.tsv if a release's tests fail with one function as the release
before had it. Read each row's diff: a new feature turns tests red just as a fix does.
"""

import argparse
import difflib
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import braces
import releases
from case import TEST_LIMIT, run
from judge import is_test_file
from syntax import tokens
from toolchains import toolchain

MOST_LINES = 15
# The name of a failed test. A build that fails prints none.
FAILURES = {
    "go": r"^--- FAIL: (\S+)",
    "javascript": r"^ +1\) (.+)|^ *not ok \d+ - (.+)",
    "rust": r"^test (.+) \.\.\. FAILED",
    "java": r"^\[ERROR\] (?:[a-z]\w*\.)*([\w$]+\.\w+).* <<< (?:FAILURE|ERROR)!$",
}
Row = dict[str, str]


def changed_lines(old: str, new: str) -> int:
    """How many lines differ, apart from layout, comments and Java's `final`."""

    def essence(text: str) -> list[str]:
        lines = re.sub(r"/\*.*?\*/|\bfinal\b", "", text, flags=re.DOTALL).splitlines()
        return [" ".join(words) for line in lines if (words := tokens(line))]

    before, after = essence(old), essence(new)
    if " ".join(before) == " ".join(after):
        return 0
    edits = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return sum(max(j - i, l - k) for kind, i, j, k, l in edits if kind != "equal")


def changes(old: str, new: str, file: str) -> Iterator[tuple[braces.Function, int]]:
    """The innermost functions with a small change, outside Rust's inline tests."""
    earlier = list(braces.functions(old, file))
    found = [
        (function, size)
        for function in braces.functions(new, file)
        if not re.match(r"tests?\.", function.name)
        and (before := braces.counterpart(function, earlier))
        and 0 < (size := changed_lines(before.text, function.text)) <= MOST_LINES
    ]
    for function, size in found:
        if not any(f != function and f.text in function.text for f, _ in found):
            yield function, size


def candidates(name: str, buggy: str, fixed: str) -> Iterator[Row]:
    language = releases.packages()[name]["language"]
    old, new = releases.release(name, buggy), releases.release(name, fixed)
    for path in sorted(new.rglob("*" + releases.SUFFIXES[language])):
        file = path.relative_to(new).as_posix()
        if is_test_file(file) or not (old / file).exists():
            continue
        sources = (p.read_text("utf-8", errors="replace") for p in (old / file, path))
        for function, size in changes(next(sources), next(sources), file):
            yield {
                "language": language,
                "package": name,
                "buggy": buggy,
                "fixed": fixed,
                "file": file,
                "function": function.name,
                "line": str(function.line),
                "changed_lines": str(size),
            }


def failed_test(language: str, output: str) -> str | None:
    found = re.search(FAILURES[language], output, re.MULTILINE)
    return found and next(filter(None, found.groups())).strip()


def confirmed(rows: list[Row], limit: float) -> Iterator[Row]:
    """Those candidates of one release that turn its green tests red."""
    name, version = rows[0]["package"], rows[0]["fixed"]
    command = toolchain(rows[0]["file"]).command
    with tempfile.TemporaryDirectory(prefix="aprt-bench-") as folder:
        root = Path(folder, "project")
        releases.unpack(name, version, root)
        if run(command, root, limit)[0] != 0:
            print(f"{name} {version} fails its own tests", file=sys.stderr)
            return
        for row in rows:
            buggy, reference = releases.texts(row)
            (root / row["file"]).write_bytes(buggy.encode())
            code, output = run(command, root, limit)
            (root / row["file"]).write_bytes(reference.encode())
            if code and (test := failed_test(row["language"], output)):
                yield {**row, "test": test, "half": releases.packages()[name]["half"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("package", nargs="+", choices=list(releases.packages()))
    add("--show", action="store_true", help="print the diffs, and run no test")
    add("--only", default="", help="a pattern to find in `FIXED_VERSION FUNCTION`")
    add("--limit", type=float, default=TEST_LIMIT, help="seconds for a run of tests")
    args = parser.parse_args()
    for name in args.package:
        for buggy, fixed in pairwise(releases.packages()[name]["versions"].split()):
            try:
                rows = [
                    row
                    for row in candidates(name, buggy, fixed)
                    if re.search(args.only, f"{fixed} {row['function']}")
                ]
            except subprocess.CalledProcessError:
                print(f"{name} {buggy} or {fixed} is not to be had", file=sys.stderr)
                continue
            if args.show:
                for row in rows:
                    print("#", *row.values(), f"\n{releases.fix(row)}")
            elif rows:
                for row in confirmed(rows, args.limit):
                    print(*row.values(), sep="\t", flush=True)


if __name__ == "__main__":
    main()
