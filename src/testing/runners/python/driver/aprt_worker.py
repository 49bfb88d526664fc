"""pytest in the fork server.

python -c "import aprt_worker; aprt_worker.main()" PYTEST_ARGS
"""

from __future__ import annotations

import os
import sys
from importlib import import_module, metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aprt_server import Cache, Imports, serve

if TYPE_CHECKING:
    from collections.abc import Callable


def scan_plugins() -> list[str]:
    """The modules of installed plugins. Saves children from parsing the metadata again."""
    known: dict[tuple[str, str], Any] = {}
    modules = []
    for dist in metadata.distributions():
        path = str(getattr(dist, "_path", ""))
        points = known[path, "entry_points"] = dist.entry_points
        if plugins := [point for point in points if point.group == "pytest11"]:
            known[path, "files"] = dist.files
            modules += [point.value.partition(":")[0].strip() for point in plugins]

    def remembered(field: str) -> property:
        read = getattr(metadata.PathDistribution, field).fget

        def get(dist: Any) -> Any:
            key = str(dist._path), field
            return known[key] if key in known else read(dist)

        return property(get)

    for field in ("entry_points", "files"):
        setattr(metadata.PathDistribution, field, remembered(field))
    return [] if os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD") else modules


def cache_pytest(cache: Cache) -> None:
    rewrite: Any = import_module("_pytest.assertion.rewrite")
    code: Any = import_module("_pytest._code.code")
    find = code.getstatementrange_ast
    rewrite_test = rewrite._rewrite_test

    def rewritten(path: Any, config: Any) -> tuple[None, Any]:
        __tracebackhide__ = True
        source = Path(path).read_bytes()
        # The first of the pair serves only to write a `.pyc`.
        return None, cache.get(
            ("rewritten", str(path)), source, lambda: rewrite_test(path, config)[1]
        )

    def statement(line: int, source: Any, *args: Any, **kwargs: Any) -> Any:
        # To quote one statement in a traceback, pytest parses the whole file.
        text = str(source).encode(errors="replace")
        key = "statement", (line, len(source.lines))
        span = cache.get(key, text, lambda: find(line, source, *args, **kwargs)[1:])
        return (None, *span)

    code.getstatementrange_ast = statement
    rewrite._rewrite_test = rewritten
    # Preloaded plugins keep plain asserts; `-W error` must not make that fatal.
    rewrite.AssertionRewritingHook._warn_already_imported = lambda *_: None


def pytest_main(cache: Cache, plugins: list[object]) -> int:
    import pytest

    cache_pytest(cache)
    sys.argv[0] = str(Path(pytest.__file__).with_name("__main__.py"))
    return int(pytest.main(sys.argv[1:], plugins=plugins))


def run(request: str, cache: Cache, imports: Imports) -> int:
    import aprt_plugin

    class Notes:
        def pytest_collection_finish(self) -> None:
            imports.note()

    return pytest_main(cache, [aprt_plugin.Run(request), Notes()])


def main() -> None:
    if sys.path[0] == "":
        sys.path[0] = os.getcwd()
    standby = None

    def shortcut(request: str, enter: Callable[[], Cache]) -> int | None:
        nonlocal standby
        # Only if the server found pytest harmless to import.
        if "aprt_standby" not in sys.modules:
            return None
        import aprt_standby

        standby = standby or aprt_standby.Standby(pytest_main)
        return standby.answer(request, enter)

    serve(run, lambda: ["pytest", "aprt_standby", *scan_plugins()], shortcut)
