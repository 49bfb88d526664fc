"""Checks what aprt reports without relying on any of its code."""

import ast
import subprocess
from pathlib import PurePosixPath
from typing import Any

from case import Case, functions, git, restore

CONFIGURATION = {"conftest.py", "pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml"}


def is_test_file(file: str) -> bool:
    path = PurePosixPath(file)
    return (
        path.name in CONFIGURATION
        or path.name.startswith("test_")
        or path.stem.endswith("_test")
        or not {"test", "tests"}.isdisjoint(path.parts)
    )


def rank(suspects: list[dict[str, Any]], file: str, function: str) -> int | None:
    found = [(suspect["file"], suspect["function"]) for suspect in suspects]
    return found.index((file, function)) + 1 if (file, function) in found else None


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


def verify(case: Case, patch: str) -> str | None:
    """Applies the patch, and returns the reason to refuse it, if there is one."""
    restore(case.root)
    try:
        git(case.root, "apply", "--index", stdin=patch)
    except subprocess.CalledProcessError:
        return "the patch does not apply"
    changed = git(case.root, "diff", "--cached", "--name-only", "--no-renames", "-z")
    if any(map(is_test_file, changed.split("\0"))):
        return "the patch changes a test file"
    # An exit code alone would accept a patch that skips tests or calls `exit(0)`.
    return None if case.passed() >= case.expected else "the tests do not pass"
