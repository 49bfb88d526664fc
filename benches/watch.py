#!/usr/bin/env python3
"""Peak memory of `aprt --watch` while a file is saved again and again, against one run.

Needs Linux, and a Python with pyte and pytest.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from interface import CODE, TEST, launch
from summary import cpu_name

SAVES, INTERVAL = 16, 0.6


def peak(command: list[str], saves: int) -> float:
    """In MB, once the search after the last save has spent its budget."""
    with launch(*command) as (terminal, _):
        terminal.wait("a verdict", lambda: terminal.find(r" ([1-9]\d*) tested"))
        for save in range(saves):
            Path("shop.py").write_text(f"{CODE}# {save}\n")
            list(terminal.frames(INTERVAL))
        terminal.wait("the end", lambda: terminal.find("(the budget is spent)"))
        status = Path(f"/proc/{terminal.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[1] / "target/release/aprt"
    parser.add_argument("--aprt", default=str(built), metavar="PATH")
    parser.add_argument("--model", default="smollm2-135m", metavar="NAME")
    args = parser.parse_args()
    aprt = os.path.abspath(shutil.which(args.aprt) or sys.exit(f"no {args.aprt}"))
    command = [aprt, "--watch", "--yes", "--budget", "40", "--model", args.model]
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "shop")
        project.mkdir()
        os.chdir(project)
        Path("shop.py").write_text(CODE)
        Path("test_shop.py").write_text(TEST)
        subprocess.run(["git", "init", "-q"], check=True)
        os.environ["APRT_HOME"] = str(Path(folder, "home"))
        # aprt then finds this Python's pytest.
        os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        once, watching = peak(command, 0), peak(command, SAVES)
    print(f"{args.model}, {cpu_name()}, {os.cpu_count()} cores\n")
    print(f"| one run | {SAVES} saves, {INTERVAL} s apart | ratio |")
    print("| ---: | ---: | ---: |")
    print(f"| {once:.0f} MB | {watching:.0f} MB | {watching / once:.2f} |")


if __name__ == "__main__":
    main()
