"""The pytest plugin: leaves out what the plan says is still good, and records the rest.

pytest starts before the plan is made. It waits for the end of its standard input, then reads the file `plan`.
"""

from __future__ import annotations

import gc
import sys
from contextlib import suppress

import pytest

from . import failures, fast_exit, paths, recorder, retry
from .fixtures import WideFixtures
from .leaks import Leaks, clock
from .unmocked import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any

    Wrapper = Generator[None, Any, None]

_WORTH_STOPPING = 0.1  # Seconds. With less than this to go, a run finishes and reports every failure.
_SAVE_SECONDS = 0.1


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Wrapper:
    if not isinstance(recorder.current, recorder.SessionRecorder):
        raise pytest.UsageError("Scorecard's recorder did not start: this Python does not load sitecustomize")
    gc.freeze()  # pytest's own objects live to the end, and it collects garbage several times on the way out.
    gc.enable()
    if "PYTEST_XDIST_WORKER" not in os.environ:
        sys.stdin.buffer.read()
        if retry.read_plan()["retry"] and retry.can_fork():
            retry.fork(recorder.current)
    session = Session(recorder.current, retry.read_plan(), early_config)
    early_config.pluginmanager.register(session, "scorecard")
    early_config.pluginmanager.register(WideFixtures(recorder.current, session.leaks), "scorecard-fixtures")
    if hasattr(early_config.known_args_namespace, "no_cov"):  # A second tracer, and a floor that a part cannot reach.
        early_config.known_args_namespace.no_cov = True
        args.append("--no-cov")
    if session.plan["serial"] and hasattr(early_config.known_args_namespace, "numprocesses"):
        args += ["-n", "0"]
    outcome = yield
    if outcome.excinfo and hasattr(outcome.excinfo[1], "path"):
        session.fail(failures.of_conftest(outcome.excinfo[1]))
        session.ask_for_retry()


def _file_of(node: Any) -> str:
    path = str(getattr(node, "path", None) or node.fspath)
    return paths.in_project(path) or path


class Session:
    def __init__(self, active: recorder.SessionRecorder, plan: dict[str, Any], config: Any) -> None:
        self.plan: dict[str, Any] = {
            name: set(value) if isinstance(value, list) else value for name, value in plan.items()
        }
        self.plan["skip_files"] -= set(plan["only"].values())
        self._only_names = {name for node in plan["only"] for name in node.partition("[")[0].split("::")[1:]}
        self.journal = active.journal
        self._recorder = active
        self._config = config
        self._root = str(config.rootpath)
        self.leaks = Leaks(active)
        self._last_save = 0.0
        self._failures: list[failures.Failure] = []
        self._skipped: set[str] = set()
        self._remaining = 0.0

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
        if type(plugin) is type(sys) and paths.source(vars(plugin).get("__file__") or "<"):
            self._recorder.imported(plugin, "session")
            self.journal.write("plugins", [paths.source(vars(plugin)["__file__"])])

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
        self.leaks.before_file(str(collector.path.parent))
        context = self._recorder.enter(f"file:{_file_of(collector)}")
        yield
        self._recorder.leave(context)
        self.leaks.after_file(context.name)
        self.journal.context(context)
        if type(vars(collector).get("_obj")) is type(sys):
            self._recorder.imported(vars(collector)["_obj"], context.name)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.fail(failures.of_collection(report, self._config))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Wrapper:
        yield
        self.journal.write("collected", [(item.nodeid, _file_of(item)) for item in items])
        skip, only = self.plan["skip_tests"], self.plan["only"]
        items[:] = [item for item in items if item.nodeid not in skip and (not only or item.nodeid in only)]
        if self.plan["other_shards"]:
            items[:] = [item for item in items if _file_of(item) not in self.plan["other_shards"]]
        self._remaining = sum(self._expected(item) for item in items)

    def _expected(self, item: Any) -> float:
        return float(self.plan["seconds"].get(item.nodeid, 0.01))

    def pytest_collection_finish(self) -> None:
        self._recorder.collect()
        self._recorder.flush()
        self.leaks.before_tests()
        self.journal.write("patterns", [*self._config.getini("python_files"), *self._config.option.doctestglob])
        self.journal.write("modules", {name.partition(".")[0] for name in list(sys.modules)})
        self.journal.save()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Wrapper:
        name, edited = f"test:{item.nodeid}", _file_of(item) in self.plan["edited"]
        self.leaks.before_test(name, edited)
        context = self._recorder.enter(name)
        self._recorder.in_test = True
        started = clock()
        yield
        self._recorder.in_test = False
        self._recorder.leave(context)
        self._remaining -= self._expected(item)
        is_settled = bool(self._failures) and self.plan["fail_fast"] and self._remaining > _WORTH_STOPPING
        self.leaks.after_test(item, edited, is_last=is_settled or nextitem is None)
        self._add_definition(context, item)
        self._recorder.flush()
        self.journal.context(context, skipped=item.nodeid in self._skipped, seconds=clock() - started)
        if is_settled:
            self.journal.write("stopped")
            item.session.shouldfail = "the verdict is settled"
        if not self.leaks.unexamined and clock() - self._last_save > _SAVE_SECONDS:
            self.journal.save()
            self._last_save = clock()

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
        """Nobody reads the dots, and each costs a write."""
        is_plain_pass = report.when == "call" and report.passed and not hasattr(report, "wasxfail")
        return ("passed", "", "") if is_plain_pass and type(report) is getattr(pytest, "TestReport", None) else None

    def fail(self, failure: failures.Failure) -> None:
        self.journal.write("failed", failure)
        self.journal.save()
        self._failures.append(failure)

    def ask_for_retry(self) -> None:
        """Not while a test's patches are in force. A folder that this run made could sway a second try."""
        if not self._recorder.outputs.has_new_folder and "PYTEST_XDIST_WORKER" not in os.environ:
            retry.ask(self.plan, self._failures, self.journal.folder)

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self._recorder.collect()
        self._recorder.collect_children()
        self._recorder.flush()
        self.journal.write("modules", {name.partition(".")[0] for name in list(sys.modules)})
        self.journal.write("ended", [])
        self.journal.save()
        with suppress(OSError):
            self.ask_for_retry()
