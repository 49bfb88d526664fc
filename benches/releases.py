"""Real bugs in Go, JavaScript, Rust and Java, made as those of `regressions` are."""

import csv
import difflib
import json
import shutil
import tomllib
from pathlib import Path
from typing import Any

import braces
import fetch
from case import Case, Invalid, plant
from projects import set_up
from toolchains import toolchain

TABLE = Path(__file__).with_suffix(".tsv")
PACKAGES = TABLE.with_suffix(".toml")
SUFFIXES = {"go": ".go", "javascript": ".js", "rust": ".rs", "java": ".java"}
REGISTRIES = {"go": "go", "javascript": "npm", "rust": "crates", "java": "maven"}

# A release's own POM needs a parent, whose checks are slow or fail on a current JDK.
POM = """\
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>bench</groupId>
  <artifactId>project</artifactId>
  <version>1</version>
  <properties>
    <maven.compiler.release>11</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>
  <dependencies>
{dependencies}
  </dependencies>
  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.4</version>
      </plugin>
    </plugins>
  </build>
</project>
"""
DEPENDENCY = """\
    <dependency>
      <groupId>{}</groupId>
      <artifactId>{}</artifactId>
      <version>{}</version>
    </dependency>"""


def packages() -> dict[str, dict[str, Any]]:
    return tomllib.loads(PACKAGES.read_text(encoding="utf-8"))


def rows(language: str) -> list[dict[str, str]]:
    with TABLE.open(encoding="utf-8") as table:
        every = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [row for row in every if row["language"] == language]


def release(name: str, version: str, runner: str | None = None) -> Path:
    return fetch.release(
        REGISTRIES[packages()[name]["language"]], name, version, runner
    )


def read(path: Path) -> str:
    # As bytes, since some of these files end their lines in CRLF.
    return path.read_bytes().decode()


def pom(libraries: list[str]) -> str:
    listed = (DEPENDENCY.format(*library.split(":")) for library in libraries)
    return POM.format(dependencies="\n".join(listed))


def unpack(name: str, version: str, root: Path) -> None:
    """Puts a release at `root`, ready for its language's usual test command."""
    package = packages()[name]
    shutil.copytree(release(name, version, package.get("runner")), root, symlinks=True)
    tools = toolchain("any" + SUFFIXES[package["language"]])
    with (root / ".gitignore").open("a", encoding="utf-8") as ignored:
        ignored.write(f"\n{tools.ignored}")
    if "script" in package:
        manifest = json.loads(read(root / "package.json"))
        manifest["scripts"] = {"test": package["script"]}
        (root / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    if "libraries" in package:
        (root / "pom.xml").write_text(pom(package["libraries"]))
    set_up(package, root)


def with_function(source: str, donor: str, row: dict[str, str]) -> str:
    """`source`, with the row's function as `donor` has it."""
    earlier = list(braces.functions(donor, row["file"]))
    for function in braces.functions(source, row["file"]):
        here = (function.name, function.line) == (row["function"], int(row["line"]))
        if here and (old := braces.counterpart(function, earlier)):
            return braces.replaced(source, function, old.text)
    raise Invalid(f"{row['function']} is not in both releases")


def texts(row: dict[str, str]) -> tuple[str, str]:
    """The row's file with the bug, and without it."""
    donor, reference = (
        read(release(row["package"], row[version]) / row["file"])
        for version in ("buggy", "fixed")
    )
    return with_function(reference, donor, row), reference


def diff(file: str, before: str, after: str) -> str:
    def lines(text: str) -> list[str]:
        # Only at LF, as git splits them.
        *whole, last = text.split("\n")
        unended = [f"{last}\n\\ No newline at end of file\n"] if last else []
        return [f"{line}\n" for line in whole] + unended

    names = f"a/{file}", f"b/{file}"
    return "".join(difflib.unified_diff(lines(before), lines(after), *names))


def fix(row: dict[str, str]) -> str:
    """The maintainers' fix, as a patch that `git apply` takes in the laid-out case."""
    return diff(row["file"], *texts(row))


def lay_out(row: dict[str, str], root: Path) -> Case:
    unpack(row["package"], row["fixed"], root)
    file, (buggy, reference) = row["file"], texts(row)
    case = Case(root, toolchain(file).command, file, row["function"], reference)
    return plant(case, buggy)
