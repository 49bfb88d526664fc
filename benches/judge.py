"""Checks what aprt reports without relying on any of its code."""

import ast
import re
import subprocess
from pathlib import Path, PurePosixPath
from typing import Any

from case import Case, functions, git, restore
from syntax import tokens

CONFIGURATION = {
    *("conftest.py", "pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml"),
    *("Cargo.toml", "build.rs", "package.json", "go.mod", "pom.xml", "CMakeLists.txt"),
}


def is_test_file(file: str) -> bool:
    path = PurePosixPath(file)
    return (
        path.name in CONFIGURATION
        or path.name.startswith(("test_", ".mocharc"))
        or path.stem.endswith(("_test", ".test", "xmltest"))
        or not {"test", "tests", "resources"}.isdisjoint(path.parts)
    )


def rust_tests(root: Path) -> list[str]:
    """The doctests of Rust files, and their test modules, which by custom come last."""
    # A `no_std` crate may begin by importing `std` for its tests.
    module = r"#\[cfg\(test\)\](?![^{;]*extern crate).*"
    inline = re.compile(f"```.*?```|{module}", re.DOTALL)
    sources = (path.read_bytes().decode() for path in sorted(root.rglob("*.rs")))
    return [test for source in sources for test in inline.findall(source)]


def rank(suspects: list[dict[str, Any]], file: str, function: str) -> int | None:
    def short(name: str) -> str:
        # Outside Python there is more than one way to write a method's owner.
        return name if file.endswith(".py") else re.split(r"\.|::", name)[-1]

    found = [(suspect["file"], short(suspect["function"])) for suspect in suspects]
    wanted = (file, short(function))
    return found.index(wanted) + 1 if wanted in found else None


def same_function(source: str, reference: str, name: str) -> bool:
    """Whether a function has the same syntax tree in both, its docstring aside."""

    def shape(text: str) -> str:
        node = functions(text)[name]
        if ast.get_docstring(node) is not None:
            del node.body[0]
        return ast.dump(node)

    try:
        return shape(source) == shape(reference)
    except (SyntaxError, KeyError):
        return False


def is_exact(case: Case) -> bool:
    """Whether the patched code is the reference, but for layout and comments."""
    patched = (case.root / case.file).read_bytes().decode()
    if case.file.endswith(".py"):
        return same_function(patched, case.reference, case.function)
    return tokens(patched) == tokens(case.reference)


def verify(case: Case, patch: str) -> str | None:
    """Applies the patch, and returns the reason to refuse it, if there is one."""
    restore(case.root)
    before = rust_tests(case.root)
    try:
        git(case.root, "apply", "--index", stdin=patch)
    except subprocess.CalledProcessError:
        return "the patch does not apply"
    changed = git(case.root, "diff", "--cached", "--name-only", "--no-renames", "-z")
    if any(map(is_test_file, changed.split("\0"))):
        return "the patch changes a test file"
    if rust_tests(case.root) != before:
        return "the patch changes an inline test"
    # An exit code alone would accept a patch that skips tests or calls `exit(0)`.
    return None if case.passed() >= case.expected else "the tests do not pass"
