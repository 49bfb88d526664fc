"""A real project in each of six languages, with small faults put in, one at a time."""

import re
import shutil
import tomllib
from pathlib import Path
from typing import Any

import fetch
from case import Case, Invalid, plant
from regressions import interpreter
from toolchains import toolchain

TABLE = Path(__file__).with_suffix(".toml")
LARGE = TABLE.with_name("projects-large.toml")


def table(large: bool = False) -> dict[str, dict[str, Any]]:
    return tomllib.loads((LARGE if large else TABLE).read_text(encoding="utf-8"))


def edited(text: str, edit: dict[str, str]) -> str:
    if text.count(edit["old"]) != 1:
        raise Invalid(f"the old text is not in {edit['file']} exactly once")
    return text.replace(edit["old"], edit["new"])


def set_up(project: dict[str, Any], root: Path) -> None:
    """Makes the changes that a release needs for a green and quick suite."""
    for edit in project.get("setup", []):
        path = root / edit["file"]
        path.write_bytes(edited(path.read_bytes().decode(), edit).encode())
    for removal in project.get("remove", []):
        for path in list(root.glob(removal["files"])):
            if re.search(removal.get("matching", "").encode(), path.read_bytes()):
                path.unlink()


def lay_out(project: dict[str, Any], fault: dict[str, str], root: Path) -> Case:
    registry, name, version = project["registry"], project["name"], project["version"]
    release = fetch.release(registry, name, version, project.get("runner"))
    shutil.copytree(release, root, symlinks=True)
    file, tools = fault["file"], toolchain(fault["file"])
    with (root / ".gitignore").open("a", encoding="utf-8") as ignored:
        ignored.write(f"\n{tools.ignored}")
    set_up(project, root)
    # As bytes, since some of these files end their lines in CRLF.
    reference = (root / file).read_bytes().decode()
    command = tools.command
    if file.endswith(".py"):
        command = [interpreter(), *command[1:]]
    case = Case(root, command, file, fault["function"], reference)
    return plant(case, edited(reference, fault))
