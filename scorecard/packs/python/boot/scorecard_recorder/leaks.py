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
    from .state import Earlier

    Changes = dict[str, list[Any]]

clock = time.perf_counter  # Tests freeze the module's.
_cpu_time = time.process_time  # What is spent on looks and digests must not depend on how busy the machine is.
# A look at all state is made after every test, or else once for a group of quick tests, within a share of the run.
_CHEAP_LOOK, _MODEST_LOOK = 9_000, 30_000  # References.
_SECONDS_PER_REFERENCE = 1.3e-8
_SHARE_FOR_MODEST_LOOKS, _SHARE_FOR_LARGE_LOOKS, _SHARE_FOR_SCOPES = 0.07, 0.025, 0.02
_MARKING_SECONDS = 0.025  # For one cell. Digests of a registry that every test adds to would take quadratic time.
_MARKING_SHARE = 0.02  # Of the run, for all cells.
_PATCHES = frozenset({"monkeypatch", "mocker", "patch", "mock", "environ", "setattr"})


class SetupScope:
    """The setup and the teardown around all tests of a class or a module, and what the two changed."""

    def __init__(self, is_thorough: bool, process: list[Any]) -> None:
        self.is_thorough = is_thorough  # Whether its looks take in the far list.
        self.process = process
        self.earlier: Earlier = {}
        self.process_cells: set[str] = set()
        self.writes: list[tuple[str, dict[str, int | None], set[str]]] = []  # The test, marks by cell, exact cells.


class Leaks:
    def __init__(self, recorder: SessionRecorder) -> None:
        self._recorder = recorder
        self._process = ProcessState()
        self._exact: set[str] = set()
        self._looked = 0  # References of the far list, in all looks.
        self._is_edited = False
        self._scopes: list[SetupScope] = []
        self._unwatched: set[str] = set()
        self._born = _cpu_time()
        self._marking: dict[str, float] = {}  # Seconds by cell, and in all.
        self.unexamined: list[str] = []

    @property
    def is_settled(self) -> bool:
        """Whether all that the tests so far have left is in the journal."""
        return not (self.unexamined or self._scopes)

    def before_file(self, folder: str) -> None:
        self._process.expect_on_path(folder)
        self._process.changes()

    def after_file(self, name: str) -> None:
        changed = self._process.changes()
        if changed:
            self._recorder.journal.write("wrote", [name], set(changed), set())

    def before_tests(self) -> None:
        self._recorder.state.watch(sys.modules["builtins"], "")
        self._recorder.state.begin_tests()
        self._recorder.caches.finish_test()
        self._process.changes()

    def before_test(self, name: str, edited: bool) -> None:
        if edited and self.unexamined:
            self.settle()
        self.unexamined.append(name)
        self._is_edited = edited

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

    def _is_due(self, extra_share: float = 0.0) -> bool:
        size = self._recorder.state.far.size
        share = extra_share + (_SHARE_FOR_MODEST_LOOKS if size <= _MODEST_LOOK else _SHARE_FOR_LARGE_LOOKS)
        return size <= _CHEAP_LOOK or self._looked * _SECONDS_PER_REFERENCE < share * _cpu_time()

    def look(self, exact: set[str] | None = None) -> None:
        state, exact = self._recorder.state, exact or set()
        self._looked += state.far.size
        if len(self.unexamined) == 1:
            self._blame(self.unexamined, state.changes(), self._others(), exact)
        else:
            self._blame(self.unexamined[-1:], state.changes(state.near), self._others(), exact)
            self._blame(self.unexamined, state.changes(state.far), {}, self._exact)
            del self.unexamined[:-1]  # The last may still be running.

    def settle(self, exact: set[str] | None = None) -> None:
        self.look(exact)
        self.unexamined, self._exact = [], set()

    def before_setup(self) -> SetupScope:
        is_thorough = self._is_due(_SHARE_FOR_SCOPES)
        self._catch_up(is_thorough)
        self._scopes.append(SetupScope(is_thorough, self._process.seen()))
        return self._scopes[-1]

    def after_setup(self, scope: SetupScope, first_test: str) -> SetupScope | None:
        """None if it changed nothing. Its teardown then counts as a part of a test."""
        self._look_into(scope, first_test)
        if scope.writes:
            return scope
        self._scopes.remove(scope)
        return None

    def before_teardown(self, scope: SetupScope) -> None:
        self._catch_up(scope.is_thorough)

    def after_teardown(self, scope: SetupScope, last_test: str) -> None:
        """What the teardown has put back was there only for tests that bring the setup about themselves."""
        self._look_into(scope, last_test)
        self._scopes.remove(scope)
        left = set().union(*(cells for node, (before, cells) in scope.earlier.items() if not node.is_back_to(before)))
        is_process_back = self._process.seen() == scope.process
        left |= {cell for cell in scope.process_cells if cell.startswith("name:") or not is_process_back}
        for test, marks, exact in scope.writes:
            self._write([test], {cell: mark for cell, mark in marks.items() if cell in left}, exact)

    def _followed_caches(self) -> set[str]:
        return set() if self._is_edited else self._recorder.caches.followed_throughout(())

    def _catch_up(self, is_thorough: bool) -> None:
        state = self._recorder.state
        if self.unexamined and is_thorough:
            self.look(self._followed_caches())
        elif self.unexamined:
            self._blame(self.unexamined[-1:], state.changes(state.near), self._others(), self._followed_caches())

    def _look_into(self, scope: SetupScope, test: str) -> None:
        state = self._recorder.state
        self._looked += state.far.size if scope.is_thorough else 0
        held = state.changes(*(() if scope.is_thorough else (state.near,)), earlier=scope.earlier)
        process = self._process.changes()
        scope.process_cells.update(process)
        if held or process:
            scope.writes.append((test, self._marks(held, process), self._followed_caches()))

    def _others(self) -> Changes:
        outside = self._recorder.outputs.left() | self._recorder.resources.changes()
        return {**self._process.changes(), **{cell: [UNREADABLE] for cell in outside}}

    def _blame(self, tests: list[str], held: Changes, others: Changes, exact: set[str]) -> None:
        marks = self._marks(held, others) if len(tests) == 1 else dict.fromkeys([*held, *others])
        self._write(tests, marks, exact)

    def _marks(self, held: Changes, others: Changes) -> dict[str, int | None]:
        return {cell: self._mark(cell, [*held.get(cell, ()), *others.get(cell, ())]) for cell in {*held, *others}}

    def _write(self, tests: list[str], marks: dict[str, int | None], exact: set[str]) -> None:
        if marks:
            self._recorder.journal.write("wrote", tests, set(marks), exact)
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
