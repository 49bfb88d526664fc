"""Keeps pytest and its plugins from hiding, shuffling or rewriting results."""

from __future__ import annotations

from typing import Any

# Applied to whichever of these options the installed plugins define.
OVERRIDES: dict[str, object] = {
    # Which tests run, and in what order, must not depend on earlier runs or on chance.
    **dict.fromkeys(["lf", "failedfirst", "newfirst"], False),
    **dict.fromkeys(["stepwise", "stepwise_skip", "stepwise_reset"], False),
    **dict.fromkeys(["randomly_reorganize", "random_order_enabled"], False),
    # Nobody is at the keyboard.
    **dict.fromkeys(["usepdb", "trace", "looponfail"], False),
    # The tracer and the alarm see only this process.
    **dict.fromkeys(["distload", "forked"], False),
    "numprocesses": 0,
    "dist": "no",
    # A test that rewrites its expectation passes with any patch.
    **dict.fromkeys(["update_snapshots", "snapshot_update"], False),
    **dict.fromkeys(["force_regen", "regen_all"], False),
    # Messages are read from the `E` lines of the default style.
    "tbstyle": "auto",
    "fulltrace": False,
    "code_highlight": "no",
    "continue_on_collection_errors": True,
}


# With any of these set, the user's own command may fail where aprt's run of it passes.
STRICTER = [
    *("cov_source", "numprocesses", "tx", "forked", "looponfail"),
    *("lf", "failedfirst", "newfirst", "stepwise"),
    *("randomly_reorganize", "random_order_enabled", "random_order_bucket"),
]


def is_verbatim(config: Any) -> bool:
    return not any(map(vars(config.option).get, STRICTER))


def override(config: Any, stop: bool) -> None:
    options = vars(config.option)
    options.update({k: v for k, v in OVERRIDES.items() if k in options})
    options["maxfail"] = int(stop)
    if options.get("randomly_seed") in ("default", "last"):
        options["randomly_seed"] = 0


def forbid_reruns(config: Any) -> None:
    # Their markers ask for reruns whatever the options say.
    for name in ("rerunfailures", "flaky"):
        if config.pluginmanager.has_plugin(name):
            config.pluginmanager.unregister(name=name)
