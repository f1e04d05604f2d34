"""The lines that run to fill a cache. They count for every test that reads it, not only for the first."""

from __future__ import annotations

from . import tracing
from .identity import identity
from .nodes import INERT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

_FOLLOWED_CALLS = 8  # In one test. Each costs a rearming, so later calls show only the lines that are new to it.
_GUARDED_VALUES = 16
_COLLECTIONS = (dict, list, set)


class Caches:
    def __init__(
        self, tracer: tracing.Monitor | tracing.Tracer, collect: Callable[[], Any], watch: Callable[[Any, str], Any]
    ) -> None:
        """`collect` hands the lines that have run to whoever they belong to, `active` caches included."""
        self._watch = watch
        self._values: dict[int, dict[int, Any]] = {}
        self._tracer = tracer
        self._collect = collect
        self._cells: dict[int, set[str]] = {}
        self._codes: list[CodeType] = []
        self._named: set[str] = set()
        self._followed: set[str] = set()
        self._calls: dict[int, int] = {}
        self._depths: dict[int, int] = {}
        self._lost: set[str] = set()
        if isinstance(tracer, tracing.Monitor):
            tracer.on_calls(self._enter, self._leave)

    @property
    def active(self) -> set[str]:
        return {cell for key in list(self._depths) for cell in self._cells[key]}

    @property
    def busy(self) -> set[str]:
        """The caches that this test filled too often for every line of each filling to be seen."""
        return {cell for key, calls in self._calls.items() if calls > _FOLLOWED_CALLS for cell in self._cells[key]}

    def loaded(self, module: CodeType) -> None:
        functions = [code for code in tracing.nested(module) if code.co_flags & 1]
        self._codes += functions
        for cell in self._named:
            self._follow_users(cell, functions)

    def found(self, cell: str, filler: CodeType | None) -> None:
        """A cache that a known function fills, or else any function that names it."""
        if filler:
            self._follow(cell, filler)
        elif cell not in self._named:
            self._named.add(cell)
            self._follow_users(cell, self._codes)

    def followed_throughout(self, touched: tuple[str, ...]) -> set[str]:
        """The caches whose every filling in this test was followed, less containers that the test names itself."""
        return self._followed - self._lost - {cell for cell in self._named if cell.partition(":")[2] in touched}

    def after_look(self) -> None:
        """Between imports: each filling that was not followed has been blamed on its author."""
        self._lost = set()

    def finish_test(self) -> None:
        self._calls, self._depths, self._lost = {}, {}, set()

    def _follow_users(self, cell: str, codes: list[CodeType]) -> None:
        name = cell.partition(":")[2]
        for code in codes:
            if name in code.co_names or name in code.co_freevars or name in code.co_varnames[: code.co_argcount]:
                self._follow(cell, code)

    def _follow(self, cell: str, code: CodeType) -> None:
        if isinstance(self._tracer, tracing.Monitor) and cell not in self._cells.get(identity(code), ()):
            self._cells.setdefault(identity(code), set()).add(cell)
            self._followed.add(cell)
            self._lost.add(cell)  # It may have been filled already, in this test.
            self._tracer.follow_calls(code)

    def _enter(self, code: CodeType) -> None:
        key = identity(code)
        if key in self._depths:
            self._depths[key] += 1
            return
        self._calls[key] = self._calls.get(key, 0) + 1
        self._collect()
        self._depths[key] = 1  # A call that raises never leaves: the rest of its test then counts too.
        if self._calls[key] <= _FOLLOWED_CALLS:
            self._tracer.rearm()

    def _leave(self, code: CodeType, value: Any) -> None:
        key = identity(code)
        self._guard(key, value)
        depth = self._depths.get(key, 0)
        if depth == 1:
            self._collect()
            self._depths.pop(key, None)
        elif depth:
            self._depths[key] = depth - 1

    def _guard(self, key: int, value: Any) -> None:
        """The caller may change a cached value at once, before any look between tests has seen it."""
        values = self._values.setdefault(key, {})
        if identity(value) in values or not self._is_shared(key, value):
            return
        if len(values) >= _GUARDED_VALUES:
            self._lose_collection(key, value)
            return
        values[identity(value)] = value
        for cell in self._cells[key]:
            self._watch(value, cell.replace("cache:", "name:", 1))

    def _is_shared(self, key: int, value: Any) -> bool:
        return type(value) in _COLLECTIONS or (type(value) not in INERT and bool(self._cells[key] - self._named))

    def _lose_collection(self, key: int, value: Any) -> None:
        if type(value) in _COLLECTIONS:
            self._lost |= self._cells[key]
