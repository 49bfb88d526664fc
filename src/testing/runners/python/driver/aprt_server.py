"""A fork server that spares each run the start-up of the runner (Unix only).

Each line of stdin is the path of a request, and is answered by a line with the exit code.
The server holds nothing that a patch can change: only installed modules, and results that
are reused only when their source is the same byte for byte.
"""

from __future__ import annotations

import atexit
import gc
import inspect
import marshal
import os
import sys
import sysconfig
import tempfile
import threading
from contextlib import suppress
from importlib import import_module
from importlib.machinery import SourceFileLoader
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    # Runs the request at a path, in a child, and returns the exit code.
    Child = Callable[[str, "Cache", "Imports"], int]
    # May answer a request in a quicker way, given what prepares a child.
    Shortcut = Callable[[str, Callable[[], "Cache"]], int | None]

STANDARD = tuple(
    os.path.join(folder, "")
    for folder in (sysconfig.get_path("stdlib"), os.path.dirname(__file__))
)


def forked(work: Callable[[], int]) -> int:
    """Runs `work` in a silent child, and returns its exit code as a shell would."""
    pid = os.fork()
    if pid == 0:
        code = 3  # pytest's "internal error".
        try:
            os.dup2(1, 2)
            code = work()
        finally:
            # Tearing down the interpreter takes longer than most tests.
            os._exit(code)
    status = os.waitpid(pid, 0)[1]
    return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)


def loaded() -> tuple[list[str], set[str]]:
    """The names of the imported modules: those of libraries, and those of the project."""
    libraries, project = [], set()
    for name, module in list(sys.modules.items()):
        # Plain attribute access would wake lazy modules.
        with suppress(AttributeError, KeyError):
            fields = object.__getattribute__(module, "__dict__")
            file = fields["__file__"]
            if not (
                file.startswith(STANDARD)
                or "site-packages" in file
                or "dist-packages" in file
            ):
                project.add(name)
            elif fields["__spec__"].name == name:
                libraries.append(name)
    return libraries, project


def load(names: list[str]) -> None:
    for name in names:
        import_module(name)
    # The first traceback makes `inspect` index every module; a miss does so now.
    inspect.getmodule(load.__code__, "missing")


def preload(names: list[str], project: set[str]) -> None:
    """Imports each package that proves harmless when imported in a throwaway child."""

    def attempt(group: list[str]) -> bool:
        def trial() -> int:
            before = loaded()[1]
            load(group)
            # The project's code would go stale in the server; a thread would not be forked.
            tainted = loaded()[1] - before or (project - before) & set(sys.modules)
            return int(bool(tainted) or threading.active_count() > 1)

        if forked(trial) != 0:
            return False
        load(group)
        return True

    if names and not attempt(names):
        packages: dict[str, list[str]] = {}
        for name in names:
            packages.setdefault(name.partition(".")[0], []).append(name)
        for group in packages.values():
            attempt(group)


class Cache:
    """What children derive from source text. A `.pyc` trusts a timestamp, so will not do."""

    def __init__(self) -> None:
        self.known: dict[tuple[str, object], tuple[bytes, Any]] = {}
        self.fresh: dict[tuple[str, object], tuple[bytes, Any]] = {}

    def get(
        self, key: tuple[str, object], source: bytes, build: Callable[[], Any]
    ) -> Any:
        __tracebackhide__ = True
        if key not in self.known or self.known[key][0] != source:
            self.known[key] = self.fresh[key] = source, build()
        return self.known[key][1]

    def install(self) -> None:
        to_code = SourceFileLoader.source_to_code

        def compiled(
            loader: Any, data: Any, path: Any, *args: Any, **kwargs: Any
        ) -> Any:
            __tracebackhide__ = True

            def build() -> Any:
                __tracebackhide__ = True
                return to_code(loader, data, path, *args, **kwargs)

            plain = (type(loader), type(data), kwargs) == (SourceFileLoader, bytes, {})
            return self.get(("compiled", str(path)), data, build) if plain else build()

        sys.dont_write_bytecode = True
        SourceFileLoader.source_to_code = compiled  # type: ignore[assignment,method-assign]


class Imports:
    """What loading the tests imported, for the server to import in advance."""

    def __init__(self) -> None:
        self.environment = self._environment()
        self.libraries: list[str] = []
        self.project: set[str] = set()

    @staticmethod
    def _environment() -> dict[str, str]:
        return {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}

    def note(self) -> None:
        # Tests may set variables for libraries that read them as they are imported.
        if self._environment() == self.environment:
            self.libraries, self.project = loaded()


class Server:
    def __init__(self, child: Child, modules: list[str], shortcut: Shortcut) -> None:
        self.child, self.shortcut = child, shortcut
        self.cache = Cache()
        self.tried: set[str] = set()
        self._preload(modules, set())

    def _preload(self, names: Iterable[str], project: set[str]) -> None:
        new = [
            name for name in names if name not in self.tried and name not in sys.modules
        ]
        self.tried.update(new)
        preload(new, project)
        # Otherwise each child's collections would walk, and so copy, the whole heap.
        gc.freeze()

    def serve(self, request: str, replies: IO[str]) -> None:
        code = self.shortcut(request, lambda: self._enter(replies))
        if code is not None:
            print(code, file=replies, flush=True)
            return
        with tempfile.TemporaryFile() as notes:
            code = forked(lambda: self._child(request, notes, replies))
            print(code, file=replies, flush=True)
            notes.seek(0)
            try:
                fresh, libraries, project = marshal.loads(notes.read())
            except (EOFError, ValueError):
                return  # The child died early.
        self.cache.known.update(fresh)
        self._preload(libraries, project)

    def _enter(self, replies: IO[str]) -> Cache:
        # A process left behind by a test must not hold the pipe open.
        replies.close()
        self.cache.install()
        return self.cache

    def _child(self, request: str, notes: IO[bytes], replies: IO[str]) -> int:
        imports = Imports()
        code = self.child(request, self._enter(replies), imports)
        notes.write(
            marshal.dumps((self.cache.fresh, imports.libraries, imports.project))
        )
        notes.flush()
        # Temporary folders and helper processes are cleaned up here.
        atexit._run_exitfuncs()
        return code


def serve(
    child: Child,
    modules: Callable[[], list[str]] = list,
    shortcut: Shortcut = lambda *_: None,
) -> None:
    """`modules` names what to import in advance."""
    # A project's `random.py` stands in for the standard one even here, and would go stale.
    for name in loaded()[1]:
        if os.path.dirname(str(sys.modules[name].__file__)) == os.getcwd():
            sys.exit(f"the project's {name} module is loaded too early to be patched")
    # The protocol moves to private descriptors, out of reach of whatever an import prints.
    with os.fdopen(os.dup(0), "rb") as requests, os.fdopen(os.dup(1), "w") as replies:
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, 0)
        os.dup2(null, 1)
        server = Server(child, modules(), shortcut)
        for line in requests:
            server.serve(os.fsdecode(line.rstrip(b"\n")), replies)
