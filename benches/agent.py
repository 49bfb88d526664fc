"""Times `explain` over MCP beside the failing test's own run, on real bugs. Needs the package mcp."""

import argparse
import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

import regressions
from case import Case, run
from summary import cpu_name

from mcp import Client, StdioServerParameters
from repair import numbers

ROUNDS = 3


async def measure(aprt: Path, case: Case) -> dict[str, float]:
    """Median seconds of each kind of call, and the bytes of a reply."""
    file, times = case.root / case.file, dict[str, list[float]]()
    source = case.root / "src" if (case.root / "src").is_dir() else case.root
    server = StdioServerParameters(
        command=str(aprt.resolve()),
        args=["mcp", "--", *case.command],
        cwd=case.root,
        env={**os.environ, "PYTHONPATH": str(source)},
    )
    async with Client(server) as client:

        async def explain(kind: str) -> str:
            start = time.monotonic()
            result = await client.call_tool("explain", {})
            times.setdefault(kind, []).append(time.monotonic() - start)
            times["bytes"] = [len(getattr(result.content[0], "text", ""))]
            return str(result.structured_content["failure"]["test"])

        test = await explain("first")
        # The command, with the one test in place of its file.
        alone = [test if word == test.split("::")[0] else word for word in case.command]
        for _ in range(ROUNDS):
            await explain("again")
            start = time.monotonic()
            run(alone, case.root, None)
            times.setdefault("test", []).append(time.monotonic() - start)
            file.write_bytes(file.read_bytes() + b"# An edit.\n")
            await explain("edited")
    return {kind: statistics.median(all) for kind, all in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[1] / "target/release/aprt"
    parser.add_argument("--aprt", type=Path, default=built)
    parser.add_argument("--cases", type=numbers, required=True)
    args = parser.parse_args()
    print(
        f"{cpu_name()}\n\n| case | the test | first | again | after an edit | bytes |"
    )
    for number in args.cases:
        with tempfile.TemporaryDirectory(prefix="aprt-bench-") as folder:
            bug = regressions.rows()[number - 1]
            case = regressions.lay_out(bug, Path(folder, "project"))
            seen = asyncio.run(measure(args.aprt, case))
        kinds = ("first", "again", "edited")
        ratios = " | ".join(f"{seen[kind] / seen['test']:.2f}×" for kind in kinds)
        print(f"| {number} | {seen['test']:.2f} s | {ratios} | {seen['bytes']:.0f} |")


if __name__ == "__main__":
    main()
