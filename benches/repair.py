"""Measures how often aprt repairs, or locates, a bug when given only the tests.

It is told the test command for Python, and must detect it for the other languages.
Arguments after `--` go to aprt.
"""

import argparse
import fcntl
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import further
import humanevalfix
import judge
import projects
import regressions
import releases
from case import Case, Invalid, run
from summary import Record, cpu_name, line, summary, totals

T = TypeVar("T")
LayOut = Callable[[Path], Case]
PAUSE = 0.5


def numbers(text: str) -> list[int]:
    """`1,3,5-7` as 1, 3, 5, 6, 7."""
    chosen: list[int] = []
    for part in text.split(","):
        first, dash, last = part.partition("-")
        span = range(int(first), int(last if dash else first) + 1)
        if not span:
            raise ValueError(part)
        chosen += span
    return list(dict.fromkeys(chosen))


def parse(argv: list[str]) -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    add = common.add_argument
    add(
        "--aprt",
        type=Path,
        default=Path(__file__).resolve().parents[1] / "target/release/aprt",
    )
    add(
        "--locate",
        action="store_true",
        help="rank the faulty function, without repairing",
    )
    add("--results", type=Path, help="JSON Lines file to append to and resume from")
    add("--limit", type=float, default=1800, help="seconds after which aprt is killed")
    add("--lock", type=Path, help="file to hold an exclusive flock on during each case")
    parser = argparse.ArgumentParser(description=__doc__)
    suites = parser.add_subparsers(dest="suite", required=True)
    add = suites.add_parser(
        "regressions", parents=[common], help=regressions.__doc__
    ).add_argument
    add("--cases", type=numbers, help="rows of regressions.tsv, as in 1,3,5-9")
    halves = sorted({row["half"] for row in regressions.rows()})
    add("--half", choices=halves, help="only these rows")
    add = suites.add_parser(
        "humanevalfix", parents=[common], help=humanevalfix.__doc__
    ).add_argument
    add("--data", type=Path, required=True, help="the tasks, as JSON Lines")
    add("--inputs", type=Path, help="further inputs, to tell right from passing")
    add("--first", type=int, help="only this many tasks")
    add("--cases", type=numbers, help="positions in the file, as in 1,3-5")
    add = suites.add_parser(
        "projects", parents=[common], help=projects.__doc__
    ).add_argument
    add(
        "--language",
        action="append",
        choices=list(projects.table()),
        help="only this language; may be repeated",
    )
    add("--cases", type=numbers, help="only these faults of each project, as in 1,3-5")
    add("--large", action="store_true", help="the projects of 20,000 lines or more")
    add = suites.add_parser(
        "releases", parents=[common], help=releases.__doc__
    ).add_argument
    add(
        "--language",
        action="append",
        choices=list(releases.SUFFIXES),
        help="only this language; may be repeated",
    )
    add("--cases", type=numbers, help="only these bugs of each language, as in 1,3-5")
    add("--half", choices=("build", "report"), help="only these rows")
    split = argv.index("--") if "--" in argv else len(argv)
    args = parser.parse_args(argv[:split])
    args.extra = argv[split + 1 :]
    return args


def choose(items: list[T], positions: list[int] | None) -> dict[int, T]:
    """The items at these positions, counted from 1, or all of them."""
    numbered = dict(enumerate(items, 1))
    if not set(positions or ()) <= set(numbered):
        sys.exit(f"--cases: there are cases 1 to {len(items)}")
    return {n: numbered[n] for n in positions or numbered}


def cases(args: argparse.Namespace) -> dict[str, LayOut]:
    if args.suite == "humanevalfix":
        tasks = choose(humanevalfix.tasks(args.data)[: args.first], args.cases).values()
        return {task["task_id"]: partial(humanevalfix.lay_out, task) for task in tasks}
    if args.suite == "projects":
        table = projects.table(args.large)
        # Names of their own, so that one results file can hold both tables.
        size = "-large" if args.large else ""
        return {
            f"{language}{size}/{n}": partial(projects.lay_out, table[language], fault)
            for language in args.language or table
            for n, fault in choose(table[language]["faults"], args.cases).items()
        }
    if args.suite == "releases":
        return {
            f"{language}/{n}": partial(releases.lay_out, row)
            for language in args.language or releases.SUFFIXES
            for n, row in choose(releases.rows(language), args.cases).items()
            if args.half in (None, row["half"])
        }
    rows = choose(regressions.rows(), args.cases)
    return {
        str(n): partial(regressions.lay_out, row)
        for n, row in rows.items()
        if args.half in (None, row["half"])
    }


def model_name(reply: Record, extra: list[str]) -> str:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--model", default="default")
    parser.add_argument("--no-model", dest="model", action="store_const", const="none")
    return str(reply.get("model") or parser.parse_known_args(extra)[0].model)


def is_right(name: str, case: Case, args: argparse.Namespace) -> bool | None:
    """Of the patch that has been applied. None if there is nothing to tell it by."""
    if args.suite != "humanevalfix" or not args.inputs:
        return None
    patched = (case.root / case.file).read_text(encoding="utf-8")
    calls = further.inputs(args.inputs)[name]
    return further.agrees(case.reference, patched, case.function, calls)


def measure(name: str, case: Case, args: argparse.Namespace) -> Record:
    verb = "locate" if args.locate else "fix"
    aprt = [str(args.aprt.resolve()), verb, "--json", "--yes", *args.extra]
    if case.file.endswith(".py"):
        aprt += ["--", *case.command]
    start = time.monotonic()
    code, output = run(aprt, case.root, args.limit)
    seconds = time.monotonic() - start
    try:
        reply = json.loads(output)
    except ValueError:
        reason = "killed at the limit" if code is None else f"exit code {code}, no JSON"
        reply = {"status": "error", "error": reason}
    patch, note, verified = reply.get("patch"), reply.get("error"), False
    if reply.get("status") == "fixed":
        note = judge.verify(case, patch or "")
        verified = note is None
    return {
        "function": f"{case.file}::{case.function}",
        "status": "located"
        if args.locate and code == 0
        else reply.get("status", "error"),
        "verified": verified,
        "exact": verified and judge.is_exact(case),
        "right": is_right(name, case, args) if verified else None,
        "confidence": reply.get("confidence"),
        "evidence": reply.get("evidence"),
        "rivals": reply.get("rivals"),
        "seconds": round(seconds, 2),
        "aprt_seconds": reply.get("seconds"),
        "recording": reply.get("recording"),
        "method": reply.get("method"),
        "tokens": reply.get("tokens"),
        "tested": reply.get("tested") or 0,
        "rank": judge.rank(reply.get("suspects") or [], case.file, case.function),
        "note": note and str(note),
        "patch": patch,
        "model": model_name(reply, args.extra),
        "cpu": cpu_name(),
    }


def earlier(results: Path | None, setting: Record) -> dict[str, Record]:
    """The recorded cases that were run the same way; others would spoil the summary."""
    lines = results.read_bytes().splitlines() if results and results.exists() else []
    records = map(json.loads, filter(None, lines))
    return {
        record["case"]: record for record in records if record["setting"] == setting
    }


@contextmanager
def turn(lock: Path | None) -> Iterator[None]:
    """Holds the lock, if there is one, and then gives others the time to take it."""
    if lock is None:
        yield
        return
    with lock.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
    time.sleep(PAUSE)


def main() -> None:
    args = parse(sys.argv[1:])
    if not args.aprt.is_file():
        sys.exit(f"{args.aprt} is missing: run `cargo build --release`, or give --aprt")
    setting = {"suite": args.suite, "locate": args.locate, "extra": args.extra}
    done, chosen = earlier(args.results, setting), cases(args)
    for name, lay_out in chosen.items():
        if name not in done:
            with (
                turn(args.lock),
                tempfile.TemporaryDirectory(prefix="aprt-bench-") as folder,
            ):
                try:
                    result = measure(name, lay_out(Path(folder, "project")), args)
                except Invalid as reason:
                    result = {"status": "invalid", "note": str(reason)}
            done[name] = {"case": name, "setting": setting, **result}
            if args.results:
                with args.results.open("a", encoding="utf-8") as results:
                    print(json.dumps(done[name]), file=results)
        print(line(done[name]), flush=True)
    records = [done[name] for name in chosen]
    if args.suite in ("projects", "releases"):
        print(f"\n{totals(records, args.locate)}")
    print(f"\n{summary(records, args.locate)}")


if __name__ == "__main__":
    main()
