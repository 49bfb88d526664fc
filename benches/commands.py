"""Times each command on real bugs, through the command line, the interface and MCP.

No model is used. Needs Linux, and the packages mcp and pyte.
"""

import argparse
import asyncio
import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path

import regressions
import releases
from case import Case, run
from interface import launch
from summary import cpu_name

from mcp import Client, StdioServerParameters
from repair import numbers


class Timer:
    def __init__(self, aprt: Path, case: Case) -> None:
        self.aprt, self.case = str(aprt.resolve()), case
        self.seconds: dict[str, float] = {}

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = time.monotonic()
        yield
        self.seconds[name] = time.monotonic() - start
        print(f"{name}: {self.seconds[name]:.2f}", file=sys.stderr)

    def edit(self) -> None:
        """After this, no earlier run is of the same files."""
        with (self.case.root / self.case.file).open("ab") as file:
            file.write(b"\n")

    def fix(self) -> str:
        """The maintainers' fix, as a diff to the file as it is now."""
        now = releases.read(self.case.root / self.case.file)
        return releases.diff(self.case.file, now, self.case.reference)

    def runner(self, alone: list[str] | None) -> None:
        run(self.case.command, self.case.root, None)
        for name, command in [("the suite", self.case.command), ("one test", alone)]:
            if command:
                self.edit()
                with self.timing(name):
                    run(command, self.case.root, None)

    def command(self, name: str, *words: str, stdin: str = "") -> None:
        with self.timing(name):
            done = subprocess.run(
                [self.aprt, *words, "--", *self.case.command],
                input=stdin.encode(),
                capture_output=True,
                check=False,
            )
        # 4 is a pass that is flagged.
        if done.returncode not in (0, 4):
            raise SystemExit(f"{name} failed:\n{done.stderr.decode()}")

    def command_line(self) -> None:
        self.command("`explain`, first", "explain", "--no-model")
        for words in ["explain", "locate"]:
            self.edit()
            self.command(f"`{words}`", words, "--no-model")
        self.edit()
        self.command("`check`", "check", "-", stdin=self.fix())

    def interface(self) -> None:
        self.edit()
        words = [self.aprt, "--no-model", "--", *self.case.command]
        # The clock stops before aprt does.
        with ExitStack() as running, self.timing("interface, first values"):
            screen, _ = running.enter_context(launch(*words))
            screen.wait("the suspects", lambda: screen.find(r"(unpatched)"))

    async def agent(self) -> None:
        words = ["mcp", "--", *self.case.command]
        server = StdioServerParameters(
            command=self.aprt, args=words, env=dict(os.environ)
        )
        async with Client(server) as client:

            async def call(name: str, tool: str, **arguments: str) -> None:
                with self.timing(f"MCP {name}"):
                    result = await client.call_tool(tool, arguments)
                if result.is_error:
                    raise SystemExit(f"{name} failed: {result.content}")

            self.edit()
            await call("`explain`, first", "explain")
            await call("`explain`, again", "explain")
            self.edit()
            await call("`explain`", "explain")
            self.edit()
            await call("`locate`", "locate")
            self.edit()
            await call("`check`", "check", patch=self.fix())


def python_bug(number: int, root: Path) -> tuple[str, Case, list[str] | None]:
    """With all the tests in the failing one's folder, and a command for it alone."""
    bug = regressions.rows()[number - 1]
    folder = str(Path(bug["test"].split("::")[0]).parent)
    case = regressions.lay_out(bug | {"test": folder}, root)
    alone = [bug["test"] if word == folder else word for word in case.command]
    return bug["package"], case, alone


def other_bug(number: int, root: Path) -> tuple[str, Case, list[str] | None]:
    with releases.TABLE.open(encoding="utf-8") as table:
        rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        bug = list(rows)[number - 1]
    return Path(bug["package"]).name, releases.lay_out(bug, root), None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[1] / "target/release/aprt"
    parser.add_argument("--aprt", type=Path, default=built)
    for table in ["regressions", "releases"]:
        rows = f"rows of {table}.tsv"
        parser.add_argument(f"--{table}", type=numbers, default=[], help=rows)
    args = parser.parse_args()
    bugs = [(python_bug, number) for number in args.regressions]
    bugs += [(other_bug, number) for number in args.releases]
    columns = {}
    for lay_out, number in bugs:
        with tempfile.TemporaryDirectory(prefix="aprt-bench-") as folder:
            name, case, alone = lay_out(number, Path(folder, "project"))
            source = case.root / "src" if (case.root / "src").is_dir() else case.root
            os.environ |= {"APRT_HOME": f"{folder}/home", "PYTHONPATH": str(source)}
            timer = Timer(args.aprt, case)
            with chdir(case.root):
                timer.runner(alone)
                timer.command_line()
                timer.interface()
                asyncio.run(timer.agent())
        columns[f"{name}, {case.expected} tests"] = timer.seconds
    print(f"{cpu_name()}\n\n| seconds | {' | '.join(columns)} |")
    print("| --- |" + " ---: |" * len(columns))
    for row in dict.fromkeys(row for column in columns.values() for row in column):
        cells = (f"{own[row]:.2f}" if row in own else "" for own in columns.values())
        print(f"| {row} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
