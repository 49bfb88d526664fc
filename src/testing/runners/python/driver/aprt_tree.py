"""Tells the project's files from the rest, and keeps imports inside the copy."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterator

STDLIB = os.path.join(os.path.dirname(os.__file__), "")
MAX_LEAKS = 5


def installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path or path.startswith(STDLIB)


class Tree:
    """A project's own files: those under a folder, less any Python environment in it."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(os.path.realpath(folder))
        self.known: dict[str, str | None] = {}

    def relative(self, path: str) -> str | None:
        if path not in self.known:
            self.known[path] = self._resolve(path)
        return self.known[path]

    def _resolve(self, path: str) -> str | None:
        if installed(path) or not os.path.exists(path):
            return None
        try:
            inner = Path(os.path.realpath(path)).relative_to(self.folder)
        except ValueError:
            return None
        for folder in [inner, *inner.parents][:-1]:
            for mark in ("pyvenv.cfg", "conda-meta"):
                if os.path.exists(self.folder / folder / mark):
                    return None
        return inner.as_posix()


class Redirect:
    """Makes imports that would read the user's tree read the copy."""

    def __init__(self, origin: Tree, root: Tree) -> None:
        self.origin, self.root = origin, root
        self.finding: set[str] = set()

    def install(self) -> None:
        moved = [self.twin(p) for p in [*sys.path, *self._hooked()] if self.strays(p)]
        sys.path[:] = map(self.twin, sys.path)
        sys.meta_path.insert(0, self)
        # Child interpreters lack this finder, and read the `.pth` files afresh.
        given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        entries = dict.fromkeys([*map(self.twin, given), *moved])
        os.environ["PYTHONPATH"] = os.pathsep.join(entries)

    @staticmethod
    def _hooked() -> Iterator[str]:
        """The folders that the import hooks of setuptools and `editables` serve."""
        for finder in sys.meta_path:
            module = sys.modules.get(finder.__module__)
            mapping = getattr(finder, "_redirections", getattr(module, "MAPPING", {}))
            for target in mapping.values() if "editable" in finder.__module__ else ():
                path = Path(target)
                yield str(path.parents[path.name == "__init__.py"])

    def strays(self, path: object) -> bool:
        # The copy may itself lie inside the user's tree.
        return (
            isinstance(path, str)
            and self.origin.relative(path) is not None
            and self.root.relative(path) is None
        )

    def twin(self, path: str) -> str:
        if not self.strays(path):
            return path
        twin = str(self.root.folder / str(self.origin.relative(path)))
        return twin if os.path.exists(twin) else path

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        # Another finder may delegate to all the rest, as this one does.
        if name in self.finding:
            return None
        self.finding.add(name)
        try:
            finders = (f for f in sys.meta_path if hasattr(f, "find_spec"))
            specs = (finder.find_spec(name, path, target) for finder in finders)
            spec = next(filter(None, specs), None)
        finally:
            self.finding.remove(name)
        if not (spec and spec.origin and self.strays(spec.origin)):
            return spec
        # A file loader is bound to its path; pytest's rewriter follows the spec.
        loader = None if hasattr(spec.loader, "path") else spec.loader
        twin = spec_from_file_location(name, self.twin(spec.origin), loader=loader)
        if twin and spec.submodule_search_locations is not None:
            folders = map(self.twin, spec.submodule_search_locations)
            twin.submodule_search_locations = list(folders)
        return twin

    def leaks(self) -> list[str]:
        # Plain attribute access would wake lazy modules.
        modules = [
            m for m in list(sys.modules.values()) if issubclass(type(m), ModuleType)
        ]
        files = (
            object.__getattribute__(m, "__dict__").get("__file__") for m in modules
        )
        return sorted({str(file) for file in files if self.strays(file)})[:MAX_LEAKS]
