"""Starts the recorder before a program's first line, and then stands aside."""

import importlib.util
import os
import sys

folder = os.environ["APRT_TRACE"]
importlib.import_module("aprt_record")
sys.path[:] = [entry for entry in sys.path if entry != folder]
ours = sys.modules.pop(__name__)
if importlib.util.find_spec(__name__):
    importlib.import_module(__name__)
sys.modules.setdefault(__name__, ours)
