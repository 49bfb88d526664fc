"""Times aprt on a suite with one slow test, in each language, beside the runner itself."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from summary import cpu_name

ROOT = Path(__file__).resolve().parents[1]


@dataclass
class Sample:
    """A project of tests/fixtures/projects, whose bug is a + in place of a -."""

    file: str
    bug: str
    red: str
    suite: str
    alone: str
    # Added to a file, with SECONDS in it.
    slow: tuple[str, str]


CMAKE = "cmake -S . -B build && cmake --build build && ctest --test-dir build"
SAMPLES = {
    "unittest": Sample(
        "src/shop/prices.py",
        "+ saving",
        "discount",
        "python3 -m pytest",
        "python3 -m pytest -k discount",
        ("tests/test_wait.py", "import time\ndef test_wait(): time.sleep(SECONDS)\n"),
    ),
    "node-test": Sample(
        "src/stats.js",
        "+ Math.min",
        "spans",
        "node --test",
        "node --test test/stats.test.js",
        (
            "test/wait.test.js",
            (
                'import test from "node:test";\n'
                'test("waits", () => new Promise((end) => setTimeout(end, SECONDS * 1e3)));\n'
            ),
        ),
    ),
    "cargo-workspace": Sample(
        "price/src/lib.rs",
        "+ saving",
        "discount",
        "cargo test --no-fail-fast",
        "cargo test discount",
        (
            "price/tests/wait.rs",
            "#[test]\nfn waits() { std::thread::sleep(std::time::Duration::from_secs(SECONDS)) }\n",
        ),
    ),
    "go": Sample(
        "price/price.go",
        "+ saving",
        "TestDiscounted",
        "go test -count=1 ./...",
        "go test -count=1 -run TestDiscounted ./...",
        (
            "price/wait_test.go",
            (
                'package price\nimport ("testing"; "time")\n'
                "func TestWait(t *testing.T) { time.Sleep(SECONDS * time.Second) }\n"
            ),
        ),
    ),
    "maven-junit4": Sample(
        "src/main/java/shop/Prices.java",
        "+ discount",
        "tenPercentOff",
        "mvn -q test",
        "mvn -q test -Dtest=PricesTest#tenPercentOff",
        (
            "src/test/java/shop/WaitTest.java",
            (
                "package shop;\npublic class WaitTest { @org.junit.Test\n"
                "public void waits() throws Exception { Thread.sleep(SECONDS * 1000); } }\n"
            ),
        ),
    ),
    "cmake-c": Sample(
        "src/prices.c",
        "+ saving",
        "discount",
        CMAKE,
        f"{CMAKE} -R discount",
        ("CMakeLists.txt", "add_test(NAME wait COMMAND sleep SECONDS)\n"),
    ),
}


def seconds_until(command: str, root: Path, words: str | None = None) -> list[float]:
    """Until the command prints the words, if it does, and until it ends."""
    start, times = time.monotonic(), list[float]()
    pipe, merged = subprocess.PIPE, subprocess.STDOUT
    with subprocess.Popen(
        command, shell=True, cwd=root, stdout=pipe, stderr=merged, text=True
    ) as process:
        lines = []
        for line in process.stdout or []:
            lines.append(line)
            if words and words in line and not times:
                times.append(time.monotonic() - start)
    if words and not times:
        raise SystemExit(f"`{command}` did not print {words!r}:\n{''.join(lines)}")
    return [*times, time.monotonic() - start]


def measure(aprt: Path, name: str, root: Path, wait: int) -> list[float]:
    sample = SAMPLES[name]
    shutil.copytree(ROOT / "tests/fixtures/projects" / name, root)
    for path in list(root.rglob("*.in")):
        path.rename(path.with_suffix(""))
    (root / sample.slow[0]).parent.mkdir(exist_ok=True)
    with (root / sample.slow[0]).open("a") as file:
        file.write(sample.slow[1].replace("SECONDS", str(wait)))
    (root / ".gitignore").write_text("build\ntarget\n.pytest_cache\n__pycache__\n")
    source = root / sample.file
    broken = source.read_text()
    edits = iter(range(1, 100))

    def save(is_fixed: bool) -> None:
        """With another number of blank lines, so that no earlier run is of these files."""
        right = broken.replace(sample.bug, sample.bug.replace("+", "-"))
        source.write_text((right if is_fixed else broken) + "\n" * next(edits))

    def commit() -> None:
        user = "-c user.name=bench -c user.email=bench@example.org"
        seconds_until(f"git init && git add -A && git {user} commit -m work", root)

    save(False)
    seconds_until(sample.alone, root)
    commit()
    save(False)
    [suite] = seconds_until(sample.suite, root)
    save(False)
    [alone] = seconds_until(sample.alone, root)
    run = f"{aprt} --test-timeout {3 * wait}"
    values = "suspect 1"
    [first, _] = seconds_until(f"{run} explain --no-model", root, values)
    save(False)
    [edited, _] = seconds_until(f"{run} explain --no-model", root, values)
    [_, again] = seconds_until(f"{run} explain --no-model", root, values)
    save(True)
    [_, check] = seconds_until(f"{run} check", root, "passes")
    commit()
    save(False)
    [shown, fix] = seconds_until(f"{run} fix --no-model", root, "waiting for the whole")
    return [alone, first, edited, suite, again, shown, fix / suite, check / suite]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aprt", type=Path, default=ROOT / "target/release/aprt")
    parser.add_argument("--seconds", type=int, default=20, help="of the slow test")
    parser.add_argument("--only", choices=SAMPLES, action="append")
    args = parser.parse_args()
    print(
        f"{cpu_name()}\n\n| project | red test | first values | after an edit | suite "
        "| explain again | first patch | fix / suite | check / suite |"
    )
    print("| --- |" + " ---: |" * 8)
    for name in args.only or SAMPLES:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["APRT_HOME"] = f"{folder}/home"
            root = Path(folder, "project")
            figures = measure(args.aprt.resolve(), name, root, args.seconds)
        cells = " | ".join(f"{figure:.2f}" for figure in figures)
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
