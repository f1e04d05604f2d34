"""The recorder as a pytest plugin."""

from __future__ import annotations

import gc
import sys
from contextlib import suppress

import pytest

from . import BEFORE_PLUGINS, NO_COVER, failures, fast_exit, fixtures, paths, recorder
from .session import RecordedSession, read_plan
from .unmocked import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any

    Wrapper = Generator[None, Any, None]

_DOCTEST_FILES = ["test*.txt"]  # pytest's default, which its option does not show.


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Wrapper:
    if not isinstance(recorder.current, recorder.SessionRecorder):
        raise pytest.UsageError("Scorecard's recorder did not start: this Python does not load sitecustomize")
    gc.freeze()  # pytest's own objects live to the end, and it collects garbage several times on the way out.
    gc.enable()
    session = PytestSession(recorder.current, read_plan(), early_config)
    early_config.pluginmanager.register(session, "scorecard")
    early_config.pluginmanager.register(fixtures.WideFixtures(recorder.current, session.leaks), "scorecard-fixtures")
    if hasattr(early_config.known_args_namespace, "no_cov"):  # A second tracer, and a floor that a part cannot reach.
        early_config.known_args_namespace.no_cov = True
        args.append("--no-cov")
        for module in list(sys.modules.values()):
            origin = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(origin, str) and (path := paths.source(origin)):
                recorder.current.depend(BEFORE_PLUGINS + path, everywhere=True)
    if session.plan["serial"] and hasattr(early_config.known_args_namespace, "numprocesses"):
        args += ["-n", "0"]
    outcome = yield
    if outcome.excinfo and hasattr(outcome.excinfo[1], "path"):
        session.fail(failures.of_conftest(outcome.excinfo[1]))


def _file_of(node: Any) -> str:
    path = str(getattr(node, "path", None) or node.fspath)
    return paths.in_project(path) or path


def _pauses_coverage(item: Any) -> bool:
    return bool(item.get_closest_marker("no_cover")) or "no_cover" in getattr(item, "fixturenames", ())


class _NothingToPause:
    """pytest-cov pauses its controller for a `no_cover` test, even when it is switched off and has none."""

    cov = None

    def pause(self) -> None:
        pass

    resume = pause


class PytestSession(RecordedSession):
    def __init__(self, active: recorder.SessionRecorder, plan: dict[str, Any], config: Any) -> None:
        super().__init__(active, plan)
        self._only_names = {name for node in plan["only"] for name in node.partition("[")[0].split("::")[1:]}
        self._config = config
        self._root = str(config.rootpath)
        self._skipped: set[str] = set()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self) -> Wrapper:
        outcome = yield
        if self.plan["folders"] is not None and not outcome.excinfo and "PYTEST_XDIST_WORKER" not in os.environ:
            fast_exit.exit_status.append(int(outcome.get_result()))

    def pytest_configure(self, config: Any) -> None:
        if self.plan["skip_files"] or self.plan["skip_names"] or self.plan["skip_tests"] or self.plan["other_shards"]:
            config.option.warn_unused_snapshots = True  # syrupy would fail a part of the suite for the rest's.

    def pytest_plugin_registered(self, plugin: Any) -> None:
        """Under --import-mode=importlib, pytest runs conftests without the import system."""
        if isinstance(plugin, type(sys)) and (path := paths.source(vars(plugin).get("__file__") or "<")):
            self.recorder.imported(plugin, "session", path)
            self.journal.write("plugins", [path])
            self._note_fixtures(plugin)

    def _note_fixtures(self, module: Any) -> None:
        self.journal.write("fixtures", {paths.source(vars(module)["__file__"]): fixtures.of_module(module)})

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        path, folders = paths.in_project(str(collection_path)), self.plan["folders"]
        is_barren = path and folders is not None and path not in folders and os.path.isdir(collection_path)
        return True if is_barren or path in self.plan["skip_files"] else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str) -> list[Any] | None:
        is_another = self._only_names and name.lower().startswith("test") and name not in self._only_names
        return [] if is_another or name in self.plan["skip_names"].get(_file_of(collector), ()) else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        if not isinstance(collector, (pytest.File, pytest.Class)) or isinstance(collector, pytest.Package):
            yield
            return
        context = self.begin_file(_file_of(collector), str(collector.path.parent))
        yield
        self.end_file(context)
        module = vars(collector).get("_obj")
        if isinstance(module, type(sys)) and paths.source(vars(module).get("__file__") or "<"):
            self.recorder.imported(module, context.name, _file_of(collector))
            self._note_fixtures(module)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.fail(failures.of_collection(report, self._config))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Wrapper:
        yield
        if self.by_hand:
            self.by_hand.match_pytest(items, self._config)
        chosen = self.choose([(item.nodeid, _file_of(item)) for item in items])
        items[:] = [item for item in items if item.nodeid in chosen]

    def pytest_collection_finish(self) -> None:
        config = self._config
        patterns = [*config.getini("python_files"), *(getattr(config.option, "doctestglob", []) or _DOCTEST_FILES)]
        collectors = (
            each.function.__module__ for each in config.pluginmanager.hook.pytest_collect_file.get_hookimpls()
        )
        self.journal.write("collectors", [name for name in collectors if not name.startswith("_pytest.")])
        self.begin_tests(patterns)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        self.leaks.before_tests()  # pytest has undone the filters of warnings that imports set, and no test did that.

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Wrapper:
        measuring = self._config.pluginmanager.get_plugin("_cov")
        if measuring and measuring.cov_controller is None and _pauses_coverage(item):
            measuring.cov_controller = _NothingToPause()
        context = self.begin_test(item.nodeid, _file_of(item))
        if (yield).excinfo:
            self.abandon_test(context)
            return
        self._add_definition(context, item)
        if _pauses_coverage(item):
            context.inputs.add(NO_COVER)
        function, skipped = getattr(item, "function", None), item.nodeid in self._skipped
        if self.end_test(context, _file_of(item), function, skipped=skipped, is_last=nextitem is None):
            item.session.shouldfail = "the verdict is settled"

    def _add_definition(self, context: recorder.Context, item: Any) -> None:
        """A skipped test runs no line, yet an edit to its function may end the skip."""
        with suppress(Exception):
            path, line, _ = item.location
            name = paths.in_project(os.path.join(self._root, path))
            if name and name.endswith(".py") and isinstance(item, pytest.Function):
                context.add({name: {-line - 1}})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        report = (yield).get_result()
        if report.failed:
            report.scorecard_place = _file_of(item), failures.failing_line(item, call.excinfo)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.skipped:
            self._skipped.add(report.nodeid)
        if report.failed:
            self.fail(failures.of_test(report, self._config))

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: Any) -> tuple[str, str, str] | None:
        """Nobody reads the dots of a quiet run, and each costs a write."""
        if getattr(self._config.option, "verbose", 0) >= 0:
            return None
        is_plain_pass = report.when == "call" and report.passed and not hasattr(report, "wasxfail")
        return ("passed", "", "") if is_plain_pass and type(report) is getattr(pytest, "TestReport", None) else None

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self.recorder.collect_children()

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self.recorder.tracer.was_displaced()  # pytest's last garbage collection can remove it, and loses nothing.
        self.end()
        fast_exit.skip_idle_collections()
