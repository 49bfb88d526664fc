"""The driver for unittest.

    python -c "import aprt_unittest; aprt_unittest.main()" run|serve UNITTEST_ARGS

`run` serves the request that `APRT_REQUEST` names, and `serve` those named on stdin.
"""

from __future__ import annotations

import os
import sys
import traceback
import unittest
from functools import partial
from typing import TYPE_CHECKING, Any

from aprt_result import Result, Tracker, announce_tests

if TYPE_CHECKING:
    from collections.abc import Callable

INCOMPLETE = 2


def run(request: str, loaded: Callable[[], None] = lambda: None) -> int:
    tracker = Tracker(request)

    class Runner(unittest.TextTestRunner):
        resultclass = staticmethod(partial(Result, tracker))

        def run(self, test: Any) -> Any:
            loaded()
            with tracker.watch:
                return super().run(tracker.loader.select(test))

    announce_tests()
    try:
        program = unittest.main(
            None, testRunner=Runner, testLoader=tracker.loader, exit=False
        )
    except BaseException:  # noqa: BLE001 (an `exit(0)` in a fixture must not look like a pass)
        traceback.print_exc()
        return INCOMPLETE
    tracker.finish()
    tracker.reporter.done()
    return int(not program.result.wasSuccessful())


def main() -> None:
    mode = sys.argv.pop(1)
    # As `-m unittest` leaves them.
    sys.argv[0] = f"{os.path.basename(sys.executable)} -m unittest"
    if sys.path[0] == "":
        sys.path[0] = os.getcwd()
    if mode == "run":
        sys.exit(run(os.environ.pop("APRT_REQUEST")))
    from aprt_server import serve

    serve(lambda request, _cache, imports: run(request, imports.note))
