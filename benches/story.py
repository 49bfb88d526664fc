"""Measures how often the story of `aprt explain --no-model` reaches a real bug.

It takes the suites and the choice of cases that repair.py does.
"""

import difflib
import json
import sys
import tempfile
import time
from pathlib import Path

import judge
from case import Case, Invalid, run
from summary import Record

import repair


def touched(buggy: str, fixed: str) -> set[int]:
    """The lines that the fix changes. Where it only adds, the code on either side."""
    old, new = (text.split("\n") for text in (buggy, fixed))
    code = [number for number, line in enumerate(old, 1) if line.strip(" \t\r{}")]
    lines: set[int] = set()
    for kind, start, end, _, _ in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind == "insert":
            lines.update([number for number in code if number <= start][-1:])
            lines.update([number for number in code if number > start][:1])
        elif kind != "equal":
            lines.update(range(start + 1, end + 1))
    return lines


def measure(case: Case, aprt: str, export: Path, limit: float) -> Record:
    command = [aprt, "explain", "--no-model", "--json", "--export", str(export)]
    if case.file.endswith(".py"):
        command += ["--", *case.command]
    start = time.monotonic()
    reply = json.loads(run(command, case.root, limit)[1] or "{}")
    seconds = time.monotonic() - start
    buggy = (case.root / case.file).read_bytes().decode()
    lines = touched(buggy.replace("\r\n", "\n"), case.reference.replace("\r\n", "\n"))
    story = [scene for scene in reply.get("story", []) if scene["file"] == case.file]
    name = case.function.replace("::", ".").split(".")[-1]
    return {
        "function": f"{case.file}::{case.function}",
        "lines": len(reply.get("story", [])),
        "enters": any(name in scene["function"].split(".") for scene in story),
        "shows": any(
            lines & set(range(scene["line"], scene.get("last_line", scene["line"]) + 1))
            for scene in story
        ),
        "rank": judge.rank(reply.get("suspects") or [], case.file, case.function),
        "touched": sorted(lines),
        "seconds": round(seconds, 1),
        "text": run([aprt, "open", str(export)], case.root, limit)[1],
    }


def totals(records: list[Record]) -> str:
    def count(key: str) -> int:
        return sum(bool(record[key]) for record in records)

    first = sum(record["rank"] == 1 for record in records)
    return (
        f"of {len(records)}: {count('lines')} have a story, {count('enters')} enter the "
        f"function, {count('shows')} show a line of the fix, {first} rank it first"
    )


def main() -> None:
    args = repair.parse(sys.argv[1:])
    done = repair.earlier(args.results, {"suite": args.suite})
    groups: dict[str, list[Record]] = {}
    for name, lay_out in repair.cases(args).items():
        if name not in done:
            with tempfile.TemporaryDirectory(prefix="aprt-bench-") as folder:
                try:
                    case = lay_out(Path(folder, "project"))
                except Invalid as reason:
                    print(f"{name}: invalid, since {reason}")
                    continue
                aprt, export = str(args.aprt.resolve()), Path(folder, "run.aprt")
                result = measure(case, aprt, export, args.limit)
            done[name] = {"case": name, "setting": {"suite": args.suite}, **result}
            if args.results:
                with args.results.open("a", encoding="utf-8") as results:
                    print(json.dumps(done[name]), file=results)
        shown = ("lines", "enters", "shows", "rank", "seconds", "function")
        print(name, *(f"{key}={done[name][key]}" for key in shown), flush=True)
        groups.setdefault(name.rpartition("/")[0] or "python", []).append(done[name])
    for language, records in groups.items():
        print(f"{language}, {totals(records)}")


if __name__ == "__main__":
    main()
