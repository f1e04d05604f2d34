"""When to look for changed state, and whom to blame for it."""

from __future__ import annotations

import sys
import time

from .marks import mark
from .nodes import is_cache
from .process_state import ProcessState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .recorder import SessionRecorder

clock = time.perf_counter  # Tests freeze the module's.
_CHEAP_LOOK = 12_000  # References. Larger state is looked at after a group of quick tests, and each gets the blame.
_SECONDS_BETWEEN_LOOKS = 4e-7  # For each reference.
_MARKING_SECONDS = 0.05  # For one cell. Digests of a registry that every test adds to would take quadratic time.
_PATCHES = frozenset({"monkeypatch", "mocker", "patch", "mock", "environ", "setattr"})


class Leaks:
    def __init__(self, recorder: SessionRecorder) -> None:
        self._recorder = recorder
        self._process = ProcessState()
        self._exact: set[str] = set()
        self._last_look = 0.0
        self._marking: dict[str, float] = {}
        self.unexamined: list[str] = []

    def before_file(self, folder: str) -> None:
        self._process.expect_on_path(folder)
        self._process.changes()

    def after_file(self, name: str) -> None:
        changed = self._process.changes()
        if changed:
            self._recorder.journal.write("wrote", [name], changed, set())

    def before_tests(self) -> None:
        self._recorder.state.watch(sys.modules["builtins"], "")
        self._recorder.state.changes()
        self._recorder.caches.finish_test()
        self._process.changes()

    def before_test(self, name: str, edited: bool) -> None:
        if edited and self.unexamined:
            self.settle()
        self.unexamined.append(name)

    def after_test(self, item: Any, edited: bool, is_last: bool) -> None:
        caches = self._recorder.caches
        names = _names(item) if edited else ()
        # A test that patches things, or reaches into a cache, may fill it with what its key does not explain.
        exact = caches.followed_throughout(names) if _PATCHES.isdisjoint(names) else set()
        caches.finish_test()
        self._exact = exact if len(self.unexamined) == 1 else self._exact & exact
        size = self._recorder.state.size
        due = len(self.unexamined) * _CHEAP_LOOK >= size or clock() - self._last_look > size * _SECONDS_BETWEEN_LOOKS
        if due or edited or is_last:
            self.settle()

    def look(self) -> None:
        held, other = self._recorder.state.changes(), self._process.changes() | self._recorder.outputs.left()
        if not (held or other):
            return
        self._recorder.journal.write("wrote", self.unexamined, other.union(held), self._exact)
        marks: dict[str, int | None] = dict.fromkeys(other.union(held))
        for name in held.keys() - other if len(self.unexamined) == 1 else ():
            if self._marking.get(name, 0) < _MARKING_SECONDS and not is_cache(name):
                started = clock()
                marks[name] = mark(held[name])
                self._marking[name] = self._marking.get(name, 0) + clock() - started
        self._recorder.journal.write("marks", self.unexamined, marks)

    def settle(self) -> None:
        self.look()
        self.unexamined, self._exact, self._last_look = [], set(), clock()


def _names(item: Any) -> tuple[str, ...]:
    function = getattr(item, "function", None)
    code = getattr(function, "__code__", None)
    return (code.co_names + code.co_varnames if code else ()) + (("patch",) if hasattr(function, "patchings") else ())
