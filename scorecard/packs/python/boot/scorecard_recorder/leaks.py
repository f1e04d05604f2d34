"""When to look for changed state, and whom to blame for it."""

from __future__ import annotations

import sys
import time

from .digests import UNREADABLE, mark
from .nodes import is_cache
from .process_state import ProcessState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .recorder import SessionRecorder

    Changes = dict[str, list[Any]]

clock = time.perf_counter  # Tests freeze the module's.
_cpu_time = time.process_time  # What is spent on looks and digests must not depend on how busy the machine is.
_CHEAP_LOOK = 9_000  # References. A larger far list is checked once for a group of quick tests.
_SECONDS_BETWEEN_LOOKS = 6e-7  # For each reference.
_MARKING_SECONDS = 0.025  # For one cell. Digests of a registry that every test adds to would take quadratic time.
_MARKING_SHARE = 0.02  # Of the run, for all cells.
_PATCHES = frozenset({"monkeypatch", "mocker", "patch", "mock", "environ", "setattr"})


class Leaks:
    def __init__(self, recorder: SessionRecorder) -> None:
        self._recorder = recorder
        self._process = ProcessState()
        self._exact: set[str] = set()
        self._last_look = 0.0
        self._unwatched: set[str] = set()
        self._born = _cpu_time()
        self._marking: dict[str, float] = {}  # Seconds by cell, and in all.
        self.unexamined: list[str] = []

    def before_file(self, folder: str) -> None:
        self._process.expect_on_path(folder)
        self._process.changes()

    def after_file(self, name: str) -> None:
        changed = self._process.changes()
        if changed:
            self._recorder.journal.write("wrote", [name], set(changed), set())

    def before_tests(self) -> None:
        self._recorder.state.watch(sys.modules["builtins"], "")
        self._recorder.state.changes()
        self._recorder.caches.finish_test()
        self._process.changes()

    def before_test(self, name: str, edited: bool) -> None:
        if edited and self.unexamined:
            self.settle()
        self.unexamined.append(name)

    def after_test(self, function: Any, edited: bool, is_last: bool) -> None:
        caches, state = self._recorder.caches, self._recorder.state
        names = _names(function) if edited else ()
        # A test that patches things, or reaches into a cache, may fill it with what its key does not explain.
        exact = caches.followed_throughout(names) if _PATCHES.isdisjoint(names) else set()
        caches.finish_test()
        self._exact = exact if len(self.unexamined) == 1 else self._exact & exact
        if edited or is_last or self._is_due():
            self.settle(exact)
        else:
            self._blame(self.unexamined[-1:], state.changes(state.near), self._others(), exact)

    def _is_due(self) -> bool:
        size = self._recorder.state.far.size
        return size <= _CHEAP_LOOK or _cpu_time() - self._last_look > size * _SECONDS_BETWEEN_LOOKS

    def look(self, exact: set[str] | None = None) -> None:
        state, exact = self._recorder.state, exact or set()
        if len(self.unexamined) == 1:
            self._blame(self.unexamined, state.changes(), self._others(), exact)
        else:
            self._blame(self.unexamined[-1:], state.changes(state.near), self._others(), exact)
            self._blame(self.unexamined, state.changes(state.far), {}, self._exact)

    def settle(self, exact: set[str] | None = None) -> None:
        self.look(exact)
        self.unexamined, self._exact, self._last_look = [], set(), _cpu_time()

    def _others(self) -> Changes:
        outside = self._recorder.outputs.left() | self._recorder.resources.changes()
        return {**self._process.changes(), **{cell: [UNREADABLE] for cell in outside}}

    def _blame(self, tests: list[str], held: Changes, others: Changes, exact: set[str]) -> None:
        cells = {*held, *others}
        if cells:
            values = {cell: [*held.get(cell, ()), *others.get(cell, ())] for cell in cells}
            marks = {cell: self._mark(cell, values[cell]) if len(tests) == 1 else None for cell in cells}
            self._recorder.journal.write("wrote", tests, cells, exact)
            self._recorder.journal.write("marks", tests, marks)
        if unwatched := self._recorder.state.unwatched - self._unwatched:
            self._recorder.journal.write("unwatched", unwatched)
            self._unwatched |= unwatched

    def _mark(self, cell: str, values: list[Any]) -> int | None:
        started, spent = _cpu_time(), self._marking
        is_affordable = spent.get("", 0) < 2 * _MARKING_SECONDS + _MARKING_SHARE * (started - self._born)
        if is_cache(cell) or cell in self._unwatched or spent.get(cell, 0) > _MARKING_SECONDS or not is_affordable:
            return None
        digest = mark(values)
        for account in (cell, ""):
            spent[account] = spent.get(account, 0) + _cpu_time() - started
        return digest


def _names(function: Any) -> tuple[str, ...]:
    code = getattr(function, "__code__", None)
    return (code.co_names + code.co_varnames if code else ()) + (("patch",) if hasattr(function, "patchings") else ())
