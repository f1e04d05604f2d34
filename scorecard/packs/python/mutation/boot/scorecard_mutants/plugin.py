"""The pytest plugin: keeps the plan's tests, and with mutants in the plan, runs them in place of the suite."""

from __future__ import annotations

import gc
import marshal
import os
from importlib import import_module

import pytest

from . import FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any

paths = import_module("scorecard_recorder.paths")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Generator[None, Any, None]:
    if folder := os.environ.pop(FOLDER, None):  # A test's own pytest must not take the plan for its own.
        with open(os.path.join(folder, "plan"), "rb") as file:
            early_config.pluginmanager.register(MutationPlugin(marshal.load(file), folder), "scorecard-mutants")
        if hasattr(early_config.known_args_namespace, "no_cov"):
            early_config.known_args_namespace.no_cov = True
            args.append("--no-cov")
        if hasattr(early_config.known_args_namespace, "numprocesses"):
            args += ["-n", "0"]
    yield


class MutationPlugin:
    def __init__(self, plan: dict[str, Any], folder: str) -> None:
        self._plan = plan
        self._folder = folder
        self.on_report: Callable[[Any], None] = lambda report: None

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        return True if paths.in_project(str(collection_path)) in self._plan["skip_files"] else None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        """When a name has changed since it was recorded, nothing is left out."""
        if self._plan["tests"].keys() <= {item.nodeid for item in items}:
            items[:] = [item for item in items if item.nodeid in self._plan["tests"]]

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.on_report(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool | None:
        if self._plan["mutants"] is None:
            return None
        from .forks import ForkedSuite
        from .schedule import Schedule

        suite = ForkedSuite(session, {item.nodeid: item for item in session.items}, self._plan, self._folder)
        gc.freeze()  # A collection in a fork would copy every page.
        with open(os.path.join(self._folder, "results"), "wb", buffering=0) as results:
            Schedule(suite, results).run(self._plan["mutants"])
        return True
