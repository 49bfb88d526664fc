"""Each language's usual test command, and how many tests its output says have passed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath


def pytest(output: str) -> int:
    return sum(map(int, re.findall(r"(\d+) passed", output)[-1:]))


def cargo(output: str) -> int:
    return sum(map(int, re.findall(r"test result: ok\. (\d+) passed", output)))


def npm(output: str) -> int:
    if mocha := re.search(r"^ +(\d+) passing", output, re.MULTILINE):
        return int(mocha[1])
    # node:test counts a file that exits before its tests as one test that passed.
    files = re.findall(r"^(?:ok \d+ -|✔) .*\.js\b", output, re.MULTILINE)
    return sum(map(int, re.findall(r"[#ℹ] pass (\d+)", output))) - len(files)


def go(output: str) -> int:
    return output.count("--- PASS: ")


def maven(output: str) -> int:
    totals = re.findall(r"Tests run: (\d+), .* Skipped: (\d+)$", output, re.MULTILINE)
    return sum(int(run) - int(skipped) for run, skipped in totals)


def ctest(output: str) -> int:
    return len(re.findall(r"Test +#\d+: .* Passed ", output))


@dataclass(frozen=True)
class Toolchain:
    command: list[str]
    passed: Callable[[str], int]
    ignored: str  # The lines that a project of this kind has in its .gitignore.


CMAKE = "cmake -B build && cmake --build build && ctest --test-dir build"
BY_SUFFIX = {
    ".py": Toolchain(["python3", "-B", "-m", "pytest", "-q"], pytest, "__pycache__/\n"),
    ".rs": Toolchain(["cargo", "test"], cargo, "/target\nCargo.lock\n"),
    ".js": Toolchain(["npm", "test"], npm, "node_modules/\n"),
    ".go": Toolchain(["go", "test", "-v", "-count=1", "./..."], go, "*.test\n"),
    ".java": Toolchain(["mvn", "--batch-mode", "test"], maven, "/target\n"),
    ".cpp": Toolchain(["sh", "-c", CMAKE], ctest, "/build\n"),
}
BY_SUFFIX[".c"] = BY_SUFFIX[".cpp"]


def toolchain(file: str) -> Toolchain:
    return BY_SUFFIX[PurePosixPath(file).suffix]
