"""Ending a partial run's process without taking the interpreter apart, which takes as long as dozens of tests."""

from __future__ import annotations

import atexit
import gc
import sys

from . import paths
from .unmocked import os

exit_status: list[int] = []  # Given by the plugin, once pytest has one.


def prepare() -> None:
    """Called before the project's code runs, so that its own exit handlers come first."""
    atexit.register(_leave)


def skip_idle_collections() -> None:
    """pytest 8.4 ends with five garbage collections. After one that frees nothing, the rest have nothing to search."""

    def on_collection(phase: str, details: dict[str, int]) -> None:
        if phase == "stop" and details["generation"] == 2 and not details["collected"]:
            gc.freeze()

    gc.callbacks.append(on_collection)


def _leave() -> None:
    if exit_status and not _has_native_code():
        for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
            if not stream.closed:
                stream.flush()
        os._exit(exit_status[0])
    gc.freeze()


def _has_native_code() -> bool:
    """Only that can crash in the teardown, and so fail a run whose tests have passed."""
    modules = [module for module in list(sys.modules.values()) if type(module) is type(sys)]
    return "ctypes" in sys.modules or any(map(_is_foreign_extension, modules))


def _is_foreign_extension(module: object) -> bool:
    file = str(vars(module).get("__file__"))
    return file.endswith((".so", ".pyd")) and (paths.is_installed(file) or not file.startswith(paths.STDLIB))
