"""Real bugs: a package's fixed release, with one function as the release before had it.

`regressions.py ROW FOLDER` lays one out, and prints its test command.
"""

import csv
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from cache import cache_home, fingerprint, remembered
from case import TEST_LIMIT, Case, Invalid, functions, plant, run

TABLE = Path(__file__).with_name("regressions.tsv")
CACHE = cache_home() / "aprt-regressions"
PACKAGES = (
    "pytest pytest-mock pytest-benchmark freezegun wcwidth six orderedmultidict numpy "
    "simplejson text-unidecode hypothesis python-dateutil tzdata markupsafe pytz "
    "orderly-set pyyaml pretend tomli-w typing-extensions cryptography pygments "
    "markdown-it-py tornado whatever sh ephemeral-port-reserve attrs click referencing "
    "jaraco.itertools jaraco.functools jaraco.test more-itertools "
    "beautifulsoup4 lxml html5lib blinker pyjwt"
)


def rows() -> list[dict[str, str]]:
    with TABLE.open(encoding="utf-8") as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def interpreter() -> str:
    """The Python of an environment that has what the packages' tests need."""
    folder = CACHE / "venv"
    python, stamp = str(folder / "bin" / "python"), folder / "installed"
    # The stamp is written last, so an interrupted install starts again.
    if not stamp.exists() or stamp.read_text() != PACKAGES:
        print(f"Making a virtual environment in {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", *PACKAGES.split()], check=True
        )
        stamp.write_text(PACKAGES)
    return python


def release(package: str, version: str) -> Path:
    """The unpacked source distribution of one release."""
    folder = CACHE / f"{package}-{version}"
    if not folder.exists():
        pip = [
            interpreter(),
            "-m",
            "pip",
            "download",
            "-q",
            "--no-deps",
            "--no-binary",
            package,
        ]
        # Inside the cache, so that the last step is an atomic rename.
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            subprocess.run([*pip, "-d", scratch, f"{package}=={version}"], check=True)
            shutil.unpack_archive(next(Path(scratch).iterdir()), Path(scratch, "tree"))
            next(Path(scratch, "tree").iterdir()).rename(folder)
    return folder


def with_function(source: str, donor: str, name: str) -> str:
    """`source`, with the function `name` as `donor` has it."""
    here, there = functions(source)[name], functions(donor)[name]
    lines, donated = source.split("\n"), donor.split("\n")
    lines[here.lineno - 1 : here.end_lineno] = donated[
        there.lineno - 1 : there.end_lineno
    ]
    return "\n".join(lines)


def command(test: str, root: Path) -> list[str]:
    """pytest on the test's file, less the tests that fail here even without the bug."""
    options = ["-q", "-o", "addopts=", "-p", "no:cacheprovider"]
    pytest = [interpreter(), "-B", "-m", "pytest", *options, test.split("::")[0]]

    def broken() -> list[str]:
        # In a copy, since what a run leaves behind would change the fingerprint.
        with tempfile.TemporaryDirectory(prefix="aprt-bench-") as folder:
            copy = shutil.copytree(root, Path(folder, root.name))
            code, report = run([*pytest, "--tb=no", "-rfE"], copy, TEST_LIMIT)
        if code is None:
            raise Invalid("the reference hangs")
        failed = re.findall(r"^(?:FAILED|ERROR) ([^\s\[]+)", report, re.MULTILINE)
        return sorted(set(failed))

    nodes = remembered(["broken", fingerprint(root), pytest], broken)
    return pytest + [f"--deselect={node}" for node in nodes]


def lay_out(row: dict[str, str], root: Path) -> Case:
    file, function = row["file"], row["function"]
    shutil.copytree(release(row["package"], row["fixed"]), root)
    reference = (root / file).read_text(encoding="utf-8")
    donor = (release(row["package"], row["buggy"]) / file).read_text(encoding="utf-8")
    case = Case(root, command(row["test"], root), file, function, reference)
    return plant(case, with_function(reference, donor, function))


if __name__ == "__main__":
    _, row, folder = sys.argv
    print(shlex.join(lay_out(rows()[int(row) - 1], Path(folder)).command))
