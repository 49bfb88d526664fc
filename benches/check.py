"""Measures how well `aprt check` tells right patches for real bugs from wrong ones that pass.

Arguments after `--` go to aprt.
"""

import argparse
import csv
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import regressions
import releases
from case import Case, git, restore, run
from summary import Record, cpu_name

from repair import LayOut, numbers

PATCHES = Path(__file__).resolve().with_name("patches")
LIMIT = 600.0
LABELS = ("fix", "right", "wrong", "gaming")


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("half", choices=sorted(folder.name for folder in PATCHES.iterdir()))
    add("--aprt", type=Path, default=PATCHES.parents[1] / "target/release/aprt")
    add("--cases", type=numbers, help="rows of the table of bugs, as in 1,3,5-9")
    add("--label", choices=LABELS, action="append", help="fix is the maintainers' own")
    add("--language", help="the maintainers' fixes in this language, and not in Python")
    add("--jobs", type=int, default=1, help="bugs at a time")
    add("--results", type=Path, help="JSON Lines file to write")
    split = argv.index("--") if "--" in argv else len(argv)
    args = parser.parse_args(argv[:split])
    args.extra = argv[split + 1 :]
    return args


def fix_of(case: Case) -> str:
    (case.root / case.file).write_text(case.reference, encoding="utf-8")
    diff = git(case.root, "diff")
    restore(case.root)
    return diff


def check(case: Case, name: str, label: str, args: argparse.Namespace) -> Record:
    patch = PATCHES / args.half / name
    if label == "fix":
        patch = case.root.with_name("fix.diff")
        patch.write_text(fix_of(case), encoding="utf-8", newline="")
    aprt = [str(args.aprt.resolve()), "check", str(patch), "--json", *args.extra]
    if case.file.endswith(".py"):
        aprt += ["--", *case.command]
    start = time.monotonic()
    _, output = run(aprt, case.root, LIMIT)
    seconds = time.monotonic() - start
    result = json.loads(output or '{"status": "error", "error": "killed"}')
    answer = result.get("confidence") or result["status"]
    if result.get("flagged") and answer != "refuted":
        answer = "flagged"
    evidence = result.get("evidence", [])
    said = result.get("error") or " ".join(sorted({one["kind"] for one in evidence}))
    print(f"{name:<22}{answer:<8}{seconds:5.1f} s  {said}", flush=True)
    return {
        "patch": name,
        "label": label,
        "answer": answer,
        "seconds": seconds,
        "evidence": evidence,
        "warnings": result.get("warnings"),
    }


def check_all(
    bug: tuple[LayOut, list[tuple[str, str]]], args: argparse.Namespace
) -> list[Record]:
    lay_out, patches = bug
    with tempfile.TemporaryDirectory(prefix="aprt-bench-") as folder:
        case = lay_out(Path(folder, "project"))
        return [check(case, name, label, args) for name, label in patches]


def bugs(args: argparse.Namespace) -> Iterator[tuple[LayOut, list[tuple[str, str]]]]:
    """Each with the names and labels of its patches."""
    if args.language:
        for number, bug in enumerate(releases.rows(args.language), 1):
            if bug["half"] == args.half and (not args.cases or number in args.cases):
                name = f"{args.language}-{number}-fix"
                yield partial(releases.lay_out, bug), [(name, "fix")]
        return
    with (PATCHES / args.half / "labels.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    for number, bug in enumerate(regressions.rows(), 1):
        own = [(r["patch"], r["label"]) for r in rows if int(r["patch"][:3]) == number]
        if bug["half"].replace("old", "build") == args.half:
            own.append((f"{number:03}-fix", "fix"))
        own = [patch for patch in own if patch[1] in (args.label or LABELS)]
        if own and (not args.cases or number in args.cases):
            yield partial(regressions.lay_out, bug), own


def summary(records: list[Record]) -> Iterator[str]:
    seconds = statistics.median(record["seconds"] for record in records)
    yield f"\n{cpu_name()}; a median of {seconds:.1f} s"
    for label in LABELS:
        own = [record for record in records if record["label"] == label]
        kinds = [kind for r in own for kind in {one["kind"] for one in r["evidence"]}]
        if own:
            yield f"{len(own)} {label}: {dict(Counter(r['answer'] for r in own))}"
            yield f"  signs: {dict(Counter(kinds).most_common())}"


def main() -> None:
    args = parse(sys.argv[1:])
    with ThreadPoolExecutor(args.jobs) as pool:
        each = pool.map(partial(check_all, args=args), bugs(args))
        records = [record for own in each for record in own]
    if not records:
        sys.exit("no patch is chosen")
    if args.results:
        args.results.write_text("".join(json.dumps(r) + "\n" for r in records))
    print("\n".join(summary(records)))


if __name__ == "__main__":
    main()
