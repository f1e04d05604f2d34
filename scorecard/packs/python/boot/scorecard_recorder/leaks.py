"""When to look for changed state, and whom to blame for it."""

from __future__ import annotations

import sys
import time

from . import EVERYONE
from .digests import UNREADABLE, mark
from .identity import identity
from .nodes import is_cache
from .process_state import ProcessState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .recorder import SessionRecorder
    from .state import Earlier

    Changes = dict[str, list[Any]]
    Mark = tuple[int | None, list[type]]

clock = time.perf_counter  # Tests freeze the module's.
_cpu_time = time.process_time  # What is spent on looks and digests must not depend on how busy the machine is.
# A look at all state is made after every test, or else once for a group of quick tests, within a share of the run.
_CHEAP_LOOK, _MODEST_LOOK = 9_000, 30_000  # References.
_SECONDS_PER_REFERENCE = 1.3e-8
_SHARE_FOR_MODEST_LOOKS, _SHARE_FOR_LARGE_LOOKS, _SHARE_FOR_SCOPES = 0.07, 0.025, 0.02
# Digests of a registry that every test adds to would take quadratic time. So all cells have some seconds and a share of
# the run for their digests, and one cell has half of that.
_MARKING_SECONDS, _MARKING_SHARE, _PARTIAL_MARKING_SHARE = 0.1, 0.03, 0.25
_MARKED_ANYWAY = ("env:", EVERYONE)  # Their values are short.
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
    def __init__(self, recorder: SessionRecorder, is_partial: bool) -> None:
        self._recorder = recorder
        self._is_partial = is_partial
        self._process = ProcessState()
        self._exact: set[str] = set()
        self._looked = 0  # References of the far list, in all looks.
        self._is_edited = False
        self._scopes: list[SetupScope] = []
        self._unwatched: set[str] = set()
        self._born = _cpu_time()
        self._marking: dict[str, float] = {}  # Seconds by cell, and in all.
        self._classes: dict[str, set[str]] = {}  # By cell: those that the journal has.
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
        made: dict[tuple[int, ...], Mark] = {}  # Several names often lead to one changed object.
        return {cell: self._mark(cell, [*held.get(cell, ()), *others.get(cell, ())], made) for cell in {*held, *others}}

    def _write(self, tests: list[str], marks: dict[str, int | None], exact: set[str]) -> None:
        if marks:
            self._recorder.journal.write("wrote", tests, set(marks), exact)
            self._recorder.journal.write("marks", tests, marks)
        if unwatched := self._recorder.state.unwatched - self._unwatched:
            self._recorder.journal.write("unwatched", unwatched)
            self._unwatched |= unwatched

    def _mark(self, cell: str, values: list[Any], made: dict[tuple[int, ...], Mark]) -> int | None:
        key = tuple(map(identity, values))
        if is_cache(cell) or cell in self._unwatched or not (key in made or self._can_afford(cell)):
            return None
        if key not in made:
            started = _cpu_time()
            made[key] = mark(values)
            for account in (cell, ""):
                self._marking[account] = self._marking.get(account, 0) + _cpu_time() - started
        digest, classes = made[key]
        self._note_classes(cell, classes)
        return digest

    def _can_afford(self, cell: str) -> bool:
        """A partial run is short, and its marks may spare the rest of the suite."""
        share = _PARTIAL_MARKING_SHARE if self._is_partial else _MARKING_SHARE
        budget, spent = _MARKING_SECONDS + share * (_cpu_time() - self._born), self._marking
        return cell.startswith(_MARKED_ANYWAY) or (spent.get("", 0) < budget and spent.get(cell, 0) < budget / 2)

    def _note_classes(self, cell: str, classes: list[type]) -> None:
        """By the names that the top of a module has for them and their bases."""
        bases = (base for kind in classes for base in kind.__mro__)
        own = (base for base in bases if vars(base).get("__module__") in self._recorder.state.modules)
        known = self._classes.setdefault(cell, set())
        if names := {base.__qualname__.partition(".")[0] for base in own} - known:
            known |= names
            self._recorder.journal.write("classes", cell, names)


def _names(function: Any) -> tuple[str, ...]:
    code = getattr(function, "__code__", None)
    return (code.co_names + code.co_varnames if code else ()) + (("patch",) if hasattr(function, "patchings") else ())
