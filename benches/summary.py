"""The lines that the benchmark prints."""

import platform
import re
import statistics
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", info.read_text() if info.exists() else "")
    return found[1] if found else platform.processor() or platform.machine()


def line(record: Record) -> str:
    verdict = record["status"]
    if verdict == "fixed":
        verdict = (
            "exact" if record["exact"] else "fixed" if record["verified"] else "REFUSED"
        )
    cells = [f"{record['case']:<14}", f"{verdict:<9}"]
    if record["status"] != "invalid":
        cells += [f"{record['seconds']:6.1f} s", f"{record['tested']:4} tested"]
        label = {True: "right", False: "wrong", None: ""}[record.get("right")]
        cells += [f"{record.get('confidence') or '':<6}", f"{label:<5}"]
        cells += [f"rank {record['rank'] or '-':<3}", record["function"]]
    return "  ".join([*cells, record["note"] or ""]).rstrip()


def counts(records: list[Record], locate: bool) -> list[str]:
    valid = [record for record in records if record["status"] != "invalid"]
    total, lines = len(valid), []
    if not locate:
        times = [record["seconds"] for record in valid if record["verified"]]
        exact = sum(record["exact"] for record in valid)
        lines.append(f"{len(times)}/{total} pass, {exact} equal to the reference")
        if times:
            lines.append(f"median {statistics.median(times):.1f} s when fixed")
        for confidence in ("strong", "weak"):
            own = [r for r in valid if r.get("confidence") == confidence]
            known = [r["right"] for r in own if r.get("right") is not None]
            right = f", of which {sum(known)} right" if known else ""
            if own:
                lines.append(f"{len(own)} {confidence}{right}")
        read = [r["tokens"]["read"] for r in valid if r["verified"] and r.get("tokens")]
        if read:
            lines.append(f"median {statistics.median(read):.0f} tokens read for a fix")
    ranks = [record["rank"] for record in valid if record["rank"]]
    first, three = ranks.count(1), sum(rank <= 3 for rank in ranks)
    lines.append(
        f"faulty function first in {first}/{total}, in the first three in {three}/{total}"
    )
    recorded = [record for record in valid if record.get("recording")]
    if locate and recorded:
        made = [record["recording"] for record in recorded]
        costs = sorted(recording["seconds"] for recording in made)
        shares = [r["recording"]["seconds"] / r["seconds"] for r in recorded]
        lines.append(
            f"{sum(recording['steps'] > 0 for recording in made)} recorded"
            f" in a median of {statistics.median(costs):.2f} s"
            f" ({statistics.median(shares):.0%} of the run),"
            f" {sum(cost <= 1 for cost in costs)} within 1 s, at most {costs[-1]:.1f} s"
            f" and {max(recording['builds'] for recording in made)} builds"
        )
    if total < len(records):
        lines.append(f"{len(records) - total} invalid, not counted")
    return lines


def totals(records: list[Record], locate: bool) -> str:
    """A line for each language, which is the first part of a case's name."""
    languages: dict[str, list[Record]] = {}
    for record in records:
        languages.setdefault(record["case"].split("/")[0], []).append(record)
    return "\n".join(
        f"{language:<14}  {'; '.join(counts(own, locate))}"
        for language, own in languages.items()
    )


def summary(records: list[Record], locate: bool) -> str:
    valid = [record for record in records if record["status"] != "invalid"]
    lines = counts(records, locate)
    for field in ("model", "cpu"):
        lines.append(
            f"{field}: {', '.join(sorted({record[field] for record in valid}))}"
        )
    return "\n".join(lines)
