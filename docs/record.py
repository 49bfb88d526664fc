#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["pyte", "pytest"]
# ///
"""Record a run of aprt on the walkthrough's bug, in real time, as docs/demo.svg."""

import argparse
import itertools
import os
import pty
import re
import select
import subprocess
import sys
import tempfile
import termios
import time
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

import pyte
from pyte.screens import Char

COLUMNS, ROWS = 100, 28
# A cell, in units that keep every coordinate whole; the font is 0.6 em wide.
WIDE, HIGH = 6, 12
LARGEST = 150_000
# Every frame ends by hiding the cursor.
FRAME_END = b"\x1b[?25l"
# Fonts leave gaps between these, so they are drawn: arms left, right, up and down.
ENDS = {"l": "─┐┘╮╯┤┬┴┼", "r": "─┌└╭╰├┬┴┼", "u": "│└┘╰╯├┤┴┼", "d": "│┌┐╭╮├┤┬┼"}
ARMS = {c: [arm for arm in ENDS if c in ENDS[arm]] for c in "".join(ENDS.values())}
HEAVY = dict(zip("━┃┏┓┗┛┣┫┳┻╋", "─│┌┐└┘├┤┬┴┼"))
# How much of the cell's width each fills.
BLOCKS = {block: (8 - index) / 8 for index, block in enumerate("█▉▊▋▌▍▎▏")}


class Frame(NamedTuple):
    at: float
    cells: list[list[Char]]
    # The result of a step, which thinning must not drop.
    keep: bool = False

    def text(self) -> str:
        return "\n".join("".join(cell.data for cell in row) for row in self.cells)


class Recorder:
    def __init__(self, fd: int) -> None:
        self.fd, self.unread = fd, b""
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.stream = pyte.ByteStream(self.screen)
        self.frames: list[Frame] = []

    def watch(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if not select.select([self.fd], [], [], left)[0]:
                break
            try:
                self.unread += os.read(self.fd, 1 << 16)
            except OSError:
                sys.exit(f"aprt ended: {self.unread[-500:]!r}")
            *frames, self.unread = self.unread.split(FRAME_END)
            if frames:
                self.stream.feed(b"".join(frames))
                rows = (self.screen.buffer[y] for y in range(ROWS))
                cells = [[row[x] for x in range(COLUMNS)] for row in rows]
                self.frames.append(Frame(time.monotonic(), cells))

    def step(self, key: str, expected: str, hold: float, limit: float = 10) -> Frame:
        """Presses `key`, waits for `expected`, and leaves `hold` seconds to read it."""
        os.write(self.fd, key.encode())
        end = time.monotonic() + limit
        self.watch(0.2)
        while not (self.frames and re.search(expected, self.frames[-1].text())):
            if time.monotonic() > end:
                sys.exit("\n".join([*self.screen.display, f"never saw {expected}"]))
            self.watch(0.1)
        frame = self.frames[-1] = self.frames[-1]._replace(keep=True)
        self.watch(hold)
        return frame


def play(recorder: Recorder, still: bool) -> Frame:
    """Returns the frame with the passing patch."""
    recorder.step("", "passes the tests", 1, limit=900)
    poster = recorder.step("", ", now ", 0 if still else 3, limit=300)
    if not still:
        recorder.step("G", r"4 Patch\W+unpatched ", 3)
        recorder.step("v", "5 Run", 3)
        recorder.step("nn", "Values", 1)
        recorder.step("w", "was produced here", 3)
        recorder.step("4", "4 Patch", 1)
        recorder.step("b", "Branch: in place of", 3.5)
        recorder.step("\x1b", "b branch", 1)
        poster = recorder.step("g", "read it, then press a", 3)
        recorder.step("a", "is applied to your files", 3)
        recorder.step("u", "restored", 2.5)
    return poster


def lay_out(root: Path) -> None:
    """boltons 26.0.0, with `bytes2human` as 25.0.0 had it."""
    script = Path(__file__).parents[1] / "benches/regressions.py"
    subprocess.run([sys.executable, script, "3", root], check=True)


def record(command: list[str], still: bool) -> tuple[list[Frame], Frame, float]:
    """All frames, the one with the passing patch, and the time of quitting."""
    fd, child = pty.openpty()
    termios.tcsetwinsize(fd, (ROWS, COLUMNS))
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {
            "APRT_HOME": f"{home}/aprt",
            "COLORTERM": "truecolor",
            "NO_COLOR": "",
        }
        # aprt then finds this Python's pytest.
        env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
        lay_out(root := Path(home, "boltons"))
        process = subprocess.Popen(
            command,
            cwd=root,
            stdin=child,
            stdout=child,
            stderr=child,
            env=env,
            start_new_session=True,
        )
        os.close(child)
        recorder = Recorder(fd)
        try:
            poster, end = play(recorder, still), time.monotonic()
            os.write(fd, b"q")
            process.wait(30)
        finally:
            process.terminate()
            os.close(fd)
            process.wait()
    for frame in [poster] if still else recorder.frames:
        # Any absolute path, since a pane may cut a known one short.
        if path := re.search(r"(?<![\w./])/[\w.-]+/\S*", frame.text()):
            sys.exit(f"the screen shows a path of this machine: {path[0]}")
    return recorder.frames, poster, end


def shapes(frame: Frame, ink: str, paper: str) -> Iterator[tuple[int, str, str]]:
    """Layer, style and shape: path data for backgrounds (0) and lines (1), or text (2)."""

    def colours(cell: Char) -> tuple[str, str]:
        fg = ink if cell.fg == "default" else cell.fg
        bg = paper if cell.bg == "default" else cell.bg
        return (bg, fg) if cell.reverse else (fg, bg)

    def look(cell: Char) -> tuple[str, str, str]:
        faces = [
            (cell.bold, ";font-weight:bold"),
            (cell.italics, ";font-style:italic"),
        ]
        # A glyph from a fallback font has its own width, and would shift its neighbours.
        alone = "" if cell.data.isascii() else cell.data
        return colours(cell)[0], "".join(css for on, css in faces if on), alone

    for row, cells in enumerate(frame.cells):
        y = row * HIGH
        middle, x = y + HIGH // 2, 0
        for (bg, line), run in itertools.groupby(
            cells, lambda c: (colours(c)[1], c.underscore and colours(c)[0])
        ):
            width = WIDE * len(list(run))
            if bg != paper:
                yield 0, f"fill:#{bg}", f"M{x} {y}h{width}v{HIGH}h-{width}z"
            if line:
                yield 1, f"stroke:#{line}", f"M{x} {y + HIGH - 1}h{width}"
            x += width
        x = 0
        for (fg, face, alone), run in itertools.groupby(cells, look):
            text = [cell.data for cell in run]
            width = WIDE * len(text)
            pen = f"stroke:#{fg}" + (";stroke-width:1.4" if alone in HEAVY else "")
            alone = HEAVY.get(alone, alone)
            if alone == "─":
                yield 1, pen, f"M{x} {middle}h{width}"
            elif alone in ARMS:
                arms = {
                    "l": f"h-{WIDE // 2}",
                    "r": f"h{WIDE // 2}",
                    "u": f"v-{HIGH // 2}",
                    "d": f"v{HIGH // 2}",
                }
                for at in range(x + WIDE // 2, x + width, WIDE):
                    path = "".join(f"M{at} {middle}{arms[a]}" for a in ARMS[alone])
                    yield (
                        1,
                        pen,
                        f"M{at} {y}v{HIGH}" if alone == "│" else path,
                    )
            elif alone in BLOCKS:
                filled = width * BLOCKS[alone]
                yield 1, f"fill:#{fg}", f"M{x} {y + 1}h{filled:g}v{HIGH - 2}H{x}z"
            else:
                # Renderers collapse runs of spaces. `textLength` holds any font to the grid.
                for words in re.finditer(r"\S+( \S+)*", "".join(text)):
                    place = f'x="{x + WIDE * words.start()}" y="{y + 9}"'
                    if len(words[0]) > 2:
                        place += f' textLength="{WIDE * len(words[0])}"'
                    yield 2, f"fill:#{fg}{face}", f"{place}>{escape(words[0], False)}"
            x += width


def svg(frames: list[Frame], poster: Frame, end: float, ink: str, paper: str) -> str:
    """Each shape is written once; those that show at the same times share an animation."""
    shown: dict[tuple[int, str, str], list[int]] = defaultdict(list)
    for index, frame in enumerate(frames):
        for shape in shapes(frame, ink, paper):
            shown[shape].append(index)
    groups: dict[tuple[int, tuple[int, ...]], dict[str, list[str]]] = {}
    for (layer, style, data), indices in shown.items():
        groups.setdefault((layer, tuple(indices)), {}).setdefault(style, []).append(
            data
        )

    start, still = frames[0].at, [frame.at for frame in frames].index(poster.at)
    rules: dict[str, str] = {}
    timings: dict[tuple[int, ...], str] = {}
    css, body = "", ""
    for (layer, when), styles in sorted(groups.items()):
        drawn = ""
        for style, parts in styles.items():
            name = rules.setdefault(style, f"s{len(rules)}")
            if layer == 2:
                drawn += "".join(
                    f'<text class="{name}" {part}</text>' for part in parts
                )
            else:
                drawn += f'<path class="{name}" d="{"".join(parts)}"/>'
        if len(when) == len(frames):
            body += drawn
            continue
        if when not in timings:
            name = timings[when] = f"t{len(timings)}"
            steps = "".join(
                f"{100 * (frame.at - start) / (end - start):.4g}%{{opacity:{int(i in when)}}}"
                for i, frame in enumerate(frames)
                if i == 0 or (i in when) != (i - 1 in when)
            )
            css += f".{name}{{animation-name:{name}}}@keyframes {name}{{{steps}}}"
        # Where nothing animates, the passing patch is what shows.
        hidden = "" if still in when else ' opacity="0"'
        body += f'<g class="{timings[when]}"{hidden}>{drawn}</g>\n'
    css += "".join(f".{name}{{{style}}}" for style, name in rules.items())
    width, height = (COLUMNS + 2) * WIDE, (ROWS + 1) * HIGH
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width * 1.5:g}" height="{height * 1.5:g}"'
        f' viewBox="0 0 {width} {height}" font-size="10" stroke-width=".7"'
        ' font-family="DejaVu Sans Mono,Menlo,Consolas,Liberation Mono,monospace">\n'
        "<title>aprt finds a patch for a failing test</title>\n"
        "<style>path{shape-rendering:crispEdges;stroke-linecap:square}"
        f"g{{animation:{end - start:.1f}s step-end infinite}}{css}"
        "@media(prefers-reduced-motion:reduce){g{animation:none!important}}</style>\n"
        f'<rect width="{width}" height="{height}" rx="4" fill="#{paper}"/>\n'
        f'<g transform="translate({WIDE} {HIGH // 2})">{body}</g></svg>\n'
    )


def thin(frames: list[Frame], gap: float) -> list[Frame]:
    """Drops frames that are soon replaced; the rest keep their real times."""
    slots = itertools.groupby(frames, lambda frame: (frame.at - frames[0].at) // gap)
    last = {list(slot)[-1].at for _, slot in slots} | {frames[0].at}
    return [frame for frame in frames if frame.keep or frame.at in last]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aprt", default="aprt", metavar="PATH")
    parser.add_argument("--model", metavar="NAME")
    parser.add_argument("--theme", default="dark", metavar="NAME")
    parser.add_argument(
        "--still", type=Path, metavar="FILE.svg", help="write only the passing patch"
    )
    args = parser.parse_args()
    command = [args.aprt, "--yes", "--theme", args.theme]
    command += ["--model", args.model] if args.model else []
    command += ["--", "pytest", "tests/test_strutils.py"]
    frames, poster, end = record(command, bool(args.still))
    ink, paper = ("1f2328", "ffffff") if args.theme == "light" else ("d7dae0", "16191f")
    # A theme that paints its own background gets it in the margin too.
    if (own := poster.cells[0][0].bg) != "default":
        paper = own
    for gap in (0.1 * 1.3**power for power in range(30)):
        kept = [poster] if args.still else thin(frames, gap)
        picture = svg(kept, poster, end, ink, paper).encode()
        if len(picture) < LARGEST:
            target = args.still or Path(__file__).with_name("demo.svg")
            target.write_bytes(picture)
            print(
                f"{target}: {len(kept)} frames, {end - kept[0].at:.0f} s, {len(picture) // 1000} kB"
            )
            return
    sys.exit(f"the recording does not fit in {LARGEST} bytes")


if __name__ == "__main__":
    main()
