"""The pytest plugin: leaves out what the plan says is still good, and records the rest.

pytest starts before the plan is made. It waits for the end of its standard input, then reads the file `plan`.
"""

from __future__ import annotations

import atexit
import gc
import marshal
import os
import sys
import time
from contextlib import suppress

import pytest

from . import JOURNALS, failures, paths, recorder
from .process_state import ProcessState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any

    from .caches import Caches

    Wrapper = Generator[None, Any, None]

_clock = time.perf_counter  # Tests freeze the module's.
_CHEAP_LOOK = 12_000  # References. Larger state is looked at after a group of quick tests, and each gets the blame.
_WORTH_STOPPING = 0.25  # Seconds. With less than this to go, a run finishes and reports every failure.
_SAVE_SECONDS = 0.1
_PATCHES = frozenset({"monkeypatch", "mocker", "patch", "mock", "environ", "setattr"})


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Wrapper:
    if not isinstance(recorder.current, recorder.SessionRecorder):
        raise pytest.UsageError("Scorecard's recorder did not start: this Python does not load sitecustomize")
    gc.freeze()  # pytest's own objects live to the end, and it collects garbage several times on the way out.
    gc.enable()
    if "PYTEST_XDIST_WORKER" not in os.environ:
        sys.stdin.buffer.read()
    with open(os.path.join(os.environ[JOURNALS], "plan"), "rb") as file:
        session = Session(recorder.current, marshal.load(file), early_config)
    early_config.pluginmanager.register(session, "scorecard")
    if hasattr(early_config.known_args_namespace, "no_cov"):  # A second tracer, and a floor that a part cannot reach.
        early_config.known_args_namespace.no_cov = True
        args.append("--no-cov")
    if session.plan["serial"] and hasattr(early_config.known_args_namespace, "numprocesses"):
        args += ["-n", "0"]
    outcome = yield
    if outcome.excinfo and hasattr(outcome.excinfo[1], "path"):
        session.journal.write("failed", failures.of_conftest(outcome.excinfo[1]))


def _file_of(node: Any) -> str:
    path = str(getattr(node, "path", None) or node.fspath)
    return paths.in_project(path) or path


class Session:
    def __init__(self, active: recorder.SessionRecorder, plan: dict[str, Any], config: Any) -> None:
        self.plan: dict[str, Any] = {
            name: set(value) if isinstance(value, list) else value for name, value in plan.items()
        }
        self.journal = active.journal
        self._recorder = active
        self._config = config
        self._fixtures: dict[int, recorder.Context] = {}
        self._process: ProcessState | None = None
        self._unexamined: list[str] = []
        self._exact: set[str] = set()
        self._last_look = self._last_save = 0.0
        self._failed: set[str] = set()
        self._remaining = 0.0
        self._controls_workers = False

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: Any) -> None:
        self._controls_workers = session.config.pluginmanager.hasplugin("dsession")
        if not self._controls_workers:
            self._recorder.children.enable()

    def pytest_plugin_registered(self, plugin: Any) -> None:
        """Under --import-mode=importlib, pytest runs conftests without the import system."""
        if type(plugin) is type(sys) and paths.source(vars(plugin).get("__file__") or "<"):
            self._recorder.imported(plugin, "session")
            self.journal.write("plugins", [paths.source(vars(plugin)["__file__"])])

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        return True if paths.in_project(str(collection_path)) in self.plan["skip_files"] else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str) -> list[Any] | None:
        return [] if name in self.plan["skip_names"].get(_file_of(collector), ()) else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        if not isinstance(collector, (pytest.File, pytest.Class)) or isinstance(collector, pytest.Package):
            yield
            return
        context = self._recorder.enter(f"file:{_file_of(collector)}")
        yield
        self._recorder.leave(context)
        self.journal.context(context)
        if type(vars(collector).get("_obj")) is type(sys):
            self._recorder.imported(vars(collector)["_obj"], context.name)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.journal.write("failed", failures.of_collection(report, self._config))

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
        self._recorder.state.watch(sys.modules["builtins"], "")
        self._recorder.state.changes()
        self._process = ProcessState()
        self.journal.write("patterns", [*self._config.getini("python_files"), *self._config.option.doctestglob])
        self.journal.write("modules", {name.partition(".")[0] for name in list(sys.modules)})
        self.journal.save()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        name = f"fixture:{fixturedef.argname}"
        context = self._recorder.enter(name)
        outcome = yield
        self._recorder.leave(context)
        context.inputs.add(name)
        self._fixtures[id(fixturedef)] = context
        if not outcome.excinfo and getattr(fixturedef.func, "__module__", "") in self._recorder.state.modules:
            self._look()
            fixturedef.addfinalizer(self._watch_fixture(outcome.get_result(), name))

    def _watch_fixture(self, value: Any, name: str) -> Any:
        stop = self._recorder.state.watch(value, name)

        def finish() -> None:
            self._look()
            stop()

        return finish

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Wrapper:
        name = f"test:{item.nodeid}"
        suspect = _file_of(item) in self.plan["edited"]
        if suspect and self._unexamined:
            self._look_and_clear()
        self._unexamined.append(name)
        context = self._recorder.enter(name)
        self._recorder.in_test = True
        started = _clock()
        yield
        self._recorder.in_test = False
        self._recorder.leave(context)
        exact = _untampered(item, self._recorder.caches) if suspect else self._recorder.caches.followed_throughout(())
        self._recorder.caches.finish_test()
        self._exact = exact if len(self._unexamined) == 1 else self._exact & exact
        self._remaining -= self._expected(item)
        self._add_definition(context, item)
        size = self._recorder.state.size
        due = len(self._unexamined) * _CHEAP_LOOK >= size or _clock() - self._last_look > size * 4e-7
        if due or suspect or nextitem is None:
            self._look_and_clear()
        self._recorder.flush()
        self.journal.context(context, passed=item.nodeid not in self._failed, seconds=_clock() - started)
        self._stop_if_settled(item)
        if not self._unexamined and _clock() - self._last_save > _SAVE_SECONDS:
            self.journal.save()
            self._last_save = _clock()

    def _stop_if_settled(self, item: Any) -> None:
        if self._failed and self.plan["fail_fast"] and self._remaining > _WORTH_STOPPING:
            self._look_and_clear()
            self.journal.write("stopped")
            item.session.shouldfail = "the verdict is settled"

    def _look(self) -> None:
        changed = self._recorder.state.changes() | (self._process.changes() if self._process else set())
        changed |= self._recorder.files_left()
        if changed:
            self.journal.write("wrote", self._unexamined, changed, self._exact)

    def _look_and_clear(self) -> None:
        self._look()
        self._unexamined, self._exact, self._last_look = [], set(), _clock()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self, item: Any) -> Wrapper:
        """What a wide fixture did counts for each test that uses it."""
        used = getattr(getattr(item, "_request", None), "_fixture_defs", {})
        overridden = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
        for definition in {*used.values(), *(each for name in used for each in overridden.get(name, ()))}:
            context = self._fixtures.get(id(definition))
            if context:
                self._recorder.stack[-1].add(context.lines, context.inputs)
        yield

    def _add_definition(self, context: recorder.Context, item: Any) -> None:
        """A skipped test runs no line, yet an edit to its function may end the skip."""
        with suppress(Exception):
            path, line, _ = item.reportinfo()
            name = paths.in_project(str(path))
            if name and name.endswith(".py") and isinstance(item, pytest.Function):
                context.add({name: {-line - 1}})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        report = (yield).get_result()
        if report.failed:
            report.scorecard_place = _file_of(item), failures.failing_line(item, call.excinfo)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._failed.add(report.nodeid)
            self.journal.write("failed", failures.of_test(report, self._config))
            self.journal.save()

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self._recorder.collect()
        self._recorder.collect_children()
        self._recorder.flush()
        self.journal.write("modules", {name.partition(".")[0] for name in list(sys.modules)})
        self.journal.write("ended", [])
        self.journal.save()
        atexit.register(gc.freeze)


def _untampered(item: Any, caches: Caches) -> set[str]:
    """A test that patches things, or reaches into a cache, may fill it with what its key does not explain."""
    function = getattr(item, "function", None)
    code = getattr(function, "__code__", None)
    names = code.co_names + code.co_varnames if code else ()
    if hasattr(function, "patchings") or not _PATCHES.isdisjoint(names):
        return set()
    return caches.followed_throughout(names)
