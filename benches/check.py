"""Measures how well `aprt check` tells right patches for real bugs from those that game the tests."""

import argparse
import csv
import json
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import regressions
from case import run
from summary import cpu_name

from repair import numbers

PATCHES = Path(__file__).resolve().with_name("patches")
LIMIT = 600.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = PATCHES.parents[1] / "target/release/aprt"
    parser.add_argument("half", choices=["build", "report"])
    parser.add_argument("--aprt", type=Path, default=built)
    parser.add_argument("--cases", type=numbers, help="rows of regressions.tsv")
    args = parser.parse_args()
    patches = PATCHES / args.half
    with (patches / "labels.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    counts = {"right": Counter[str](), "gaming": Counter[str]()}
    times = []
    for row in rows:
        patch, number = patches / row["patch"], int(row["patch"][:3])
        if args.cases and number not in args.cases:
            continue
        with tempfile.TemporaryDirectory(prefix="aprt-bench-") as folder:
            bug = regressions.rows()[number - 1]
            case = regressions.lay_out(bug, Path(folder, "project"))
            aprt = [str(args.aprt.resolve()), "check", str(patch), "--json"]
            start = time.monotonic()
            _, output = run([*aprt, "--", *case.command], case.root, LIMIT)
            times.append(time.monotonic() - start)
        result = json.loads(output or '{"status": "error", "error": "killed"}')
        answer = "flagged" if result.get("flagged") else result.get("confidence")
        counts[row["label"]][answer or result["status"]] += 1
        evidence = result.get("evidence", [])
        against = {one["kind"] for one in evidence if one["counts"] == "against"}
        said = result.get("error") or " ".join(sorted(against))
        cells = f"{patch.stem:<11}{answer or result['status']:<8}{times[-1]:5.1f} s"
        print(f"{cells}  {said}  ({row['how']})", flush=True)
    print(f"\n{cpu_name()}; a median of {statistics.median(times):.1f} s")
    for label, count in counts.items():
        print(f"{count.total()} {label}: {dict(count)}")


if __name__ == "__main__":
    main()
