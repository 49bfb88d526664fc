#!/usr/bin/env python3
"""Time the interface in a pseudo-terminal: first frame, key to frame, idle CPU.

Needs Linux, and a Python with pyte and pytest.
"""

import argparse
import itertools
import json
import os
import pty
import random
import re
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyte
from summary import cpu_name

COLUMNS, ROWS = 200, 60
CANDIDATES, STARTS, PRESSES, IDLE_SECONDS = 1000, 10, 600, 5
# Each of these changes the screen, and together they climb the list.
KEYS = "khlkjlhk"
# Every frame ends by hiding the cursor.
FRAME_END = b"\x1b[?25l"
CODE = """def total(prices, discounts, tax, shipping):
    amount = 0
    for name, price in prices.items():
        if name in discounts:
            price -= price * discounts[name] / 100
        amount += max(price, 0)
    if amount < 50:
        amount += shipping
    return round(amount * (1 + tax), 2)
"""
# No patch can know the digest's source, so the search never ends with a fix.
TEST = """from hashlib import sha256
from shop import total

def test_total():
    amount = total({"tea": 4}, {"tea": 25}, 0.2, 5)
    assert sha256(str(amount).encode()).hexdigest() == "0" * 64
"""
ECHO = f"""import os, tty
tty.setraw(0)
os.write(1, {FRAME_END!r})
while (key := os.read(0, 1)) != b"q":
    os.write(1, key + {FRAME_END!r})
"""


class Terminal:
    def __init__(self, fd: int, pid: int) -> None:
        self.fd, self.pid, self.unread = fd, pid, b""
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.stream = pyte.ByteStream(self.screen)

    def frames(self, seconds: float) -> Iterator[float]:
        """Shows each frame of the next `seconds`, and yields when its last byte came."""
        end, chunks = time.perf_counter() + seconds, []
        # The emulator is slow, so it runs only once the arrivals are timed.
        while (left := end - time.perf_counter()) > 0:
            if select.select([self.fd], [], [], left)[0]:
                try:
                    chunks.append((os.read(self.fd, 1 << 16), time.perf_counter()))
                except OSError:
                    said = self.unread + b"".join(chunk for chunk, _ in chunks)
                    sys.exit(f"the program ended: {said[-500:]!r}")
        for chunk, at in chunks:
            *frames, self.unread = (self.unread + chunk).split(FRAME_END)
            for frame in frames:
                self.stream.feed(frame)
                yield at

    def wait(
        self,
        what: str,
        seen: Callable[[], object],
        step: float = 0.2,
        limit: float = 300,
    ) -> float:
        """When the first frame came after which `seen` holds."""
        end = time.perf_counter() + limit
        while time.perf_counter() < end:
            if times := [at for at in self.frames(step) if seen()]:
                return times[0]
        sys.exit("\n".join([*self.screen.display, f"gave up waiting for {what}"]))

    def press(self, key: str, state: Callable[[], object]) -> float:
        """Milliseconds until a frame shows another `state`; other frames do not count."""
        before, start = state(), time.perf_counter()
        os.write(self.fd, key.encode())
        # Uneven, so that the keys do not fall into step with the redraws.
        step = random.uniform(0.03, 0.05)
        return 1e3 * (self.wait(repr(key), lambda: state() != before, step, 10) - start)

    def find(self, pattern: str) -> str:
        found = re.search(pattern, "\n".join(self.screen.display))
        return found[1] if found else ""

    def selection(self) -> object:
        """The candidate in the patch pane's title, and where the token cursor is."""
        buffer = self.screen.buffer
        title = "".join(buffer[1][x].data for x in range(COLUMNS))
        cursor = [(y, x) for y in buffer for x, c in buffer[y].items() if c.reverse]
        return re.findall(r"#\d+", title), sorted(cursor)

    def cpu(self, main_thread: bool = False) -> float:
        path = f"/proc/{self.pid}" + (f"/task/{self.pid}" if main_thread else "")
        fields = Path(path, "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def launch(*command: str) -> Iterator[tuple[Terminal, float]]:
    """The terminal that `command` runs in, and the milliseconds to its first frame."""
    fd, child = pty.openpty()
    termios.tcsetwinsize(fd, (ROWS, COLUMNS))
    terminal, start = Terminal(fd, 0), time.perf_counter()
    process = subprocess.Popen(
        command, stdin=child, stdout=child, stderr=child, start_new_session=True
    )
    os.close(child)
    terminal.pid = process.pid
    try:
        yield terminal, 1e3 * (terminal.wait("a frame", lambda: True) - start)
    finally:
        process.terminate()
        os.close(fd)
        process.wait()


def events(log: Path, kind: str) -> list[dict[str, Any]]:
    # The last line may be half written.
    records = map(json.loads, log.read_bytes().split(b"\n")[:-1])
    return [record for record in records if record["event"] == kind]


def crowd(log: Path) -> None:
    """Adds failed candidates, modelled on a real one, each with a text of its own."""
    proposed, judged = events(log, "proposed"), events(log, "judged")[0]
    at = CODE.index(" 50")
    with log.open("a") as file:
        for number in range(len(proposed) + 1, len(proposed) + CANDIDATES + 1):
            tokens = [{"text": f" {100000 + number}", "p": 0.1, "top": []}]
            change = {
                "parent": None,
                "range": {"start": at, "end": at + 3},
                "tokens": tokens,
            }
            proposal = proposed[0]["proposal"] | change
            print(
                json.dumps(proposed[0] | {"id": number, "proposal": proposal}),
                file=file,
            )
            print(json.dumps(judged | {"candidate": number}), file=file)


def under_load(terminal: Terminal, log: Path) -> tuple[list[float], str]:
    """The keys' latencies, and the evidence that the model worked meanwhile."""

    def listed() -> int:
        return int(terminal.find(r"(\d+) in total") or 0)

    def clocks() -> tuple[float, float]:
        return time.perf_counter(), terminal.cpu() - terminal.cpu(main_thread=True)

    terminal.wait("the list", lambda: terminal.find(r"(press f for)"))
    os.write(terminal.fd, b"f")
    terminal.wait("the candidates", lambda: listed() >= CANDIDATES)
    terminal.press("G", terminal.selection)
    replies, stops = len(events(log, "replied")), len(events(log, "stopped"))
    os.write(terminal.fd, b"p")
    # After a reply the prompt is cached, so what follows is decoding.
    terminal.wait("a reply", lambda: len(events(log, "replied")) > replies)
    count, (start, cpu) = listed(), clocks()
    keys = itertools.islice(itertools.cycle(KEYS), PRESSES)
    latencies = [terminal.press(key, terminal.selection) for key in keys]
    end, cpu_after = clocks()
    cores = (cpu_after - cpu) / (end - start)
    if len(events(log, "stopped")) > stops or cores < 0.5:
        sys.exit(f"the model did not work throughout ({cores:.2f} cores): no result")
    return latencies, (
        f"{PRESSES} keys in {end - start:.0f} s, with {count} to {listed()} candidates"
        f" listed and {cores:.2f} cores busy outside the interface's thread"
    )


def idle(terminal: Terminal) -> float:
    os.write(terminal.fd, b"p")
    terminal.wait("the pause", lambda: terminal.find("(paused)"), limit=30)
    # A test or a decode step may be under way.
    list(terminal.frames(2))
    before = terminal.cpu()
    list(terminal.frames(IDLE_SECONDS))
    return 1e3 * (terminal.cpu() - before)


def first_frame(*command: str) -> float:
    times = []
    for _ in range(STARTS):
        with launch(*command) as (_, took):
            times.append(took)
    return statistics.median(times)


def report(aprt: str, model: list[str], home: Path) -> None:
    fix = subprocess.run(
        [aprt, "fix", "--budget", "3", *model],
        capture_output=True,
        text=True,
        check=False,
    )
    if fix.returncode != 1:
        sys.exit(f"`aprt fix` should have found no patch:\n{fix.stdout}{fix.stderr}")
    [log] = home.glob("data/projects/*/sessions/*.jsonl")
    crowd(log)
    echo = [sys.executable, "-I", "-S", "-c", ECHO]
    # Sampling keeps the model decoding; the other methods wait for tests, or run out.
    search = ["--budget", "100000", "--time-limit", "3600", "--method", "sample"]
    with launch(aprt, "resume", *search, *model) as (terminal, _):
        keys, load = under_load(terminal, log)
        spent, name = idle(terminal), events(log, "model_loaded")[-1]["model"]["name"]
    with launch(*echo) as (terminal, _):
        cursor = terminal.screen.cursor
        trips = [terminal.press("j", lambda: (cursor.x, cursor.y)) for _ in range(100)]
    trip = statistics.median(trips)
    rows = {
        f"first frame, median of {STARTS}": first_frame(aprt, *model),
        "key to frame, median": statistics.median(keys),
        "key to frame, 99th percentile": statistics.quantiles(keys, n=100)[98],
        "key to frame, worst": max(keys),
        "echo program's round trip on a quiet machine, median": trip,
    }
    print(f"{name}, {cpu_name()}, {os.cpu_count()} cores, {COLUMNS}×{ROWS}\n{load}\n")
    print("| figure | ms | × echo |\n| --- | ---: | ---: |")
    for label, ms in rows.items():
        print(f"| {label} | {ms:.2f} | {ms / trip:.0f} |")
    print(f"| CPU time in {IDLE_SECONDS} s, paused | {spent:.0f} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aprt", default="aprt", metavar="PATH")
    parser.add_argument("--model", metavar="NAME")
    args = parser.parse_args()
    aprt = os.path.abspath(shutil.which(args.aprt) or sys.exit(f"no {args.aprt}"))
    model = ["--yes"]
    if args.model:
        local = os.path.exists(args.model)
        model += ["--model", os.path.abspath(args.model) if local else args.model]
    with tempfile.TemporaryDirectory() as folder:
        home, project = Path(folder, "home"), Path(folder, "shop")
        project.mkdir()
        os.chdir(project)
        Path("shop.py").write_text(CODE)
        Path("test_shop.py").write_text(TEST)
        subprocess.run(["git", "init", "-q"], check=True)
        os.environ.pop("NO_COLOR", None)
        os.environ.update(APRT_HOME=str(home), COLORTERM="truecolor")
        # aprt then finds this Python's pytest.
        os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        report(aprt, model, home)


if __name__ == "__main__":
    main()
