"""What libraries hold of the project, and what tests have left patched in them."""

from __future__ import annotations

import gc
import sys
from _weakref import ref
from functools import _lru_cache_wrapper
from itertools import chain, compress, repeat
from operator import is_
from types import BuiltinFunctionType, FrameType, FunctionType, ModuleType

from . import paths
from .identity import identity, same
from .nodes import is_patch, is_stand_in
from .state import MADE_BY_TEST

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    Namespace = dict[str, Any]

_RUNNERS = frozenset({"_pytest", "pytest", "pluggy", "xdist", "execnet", "__main__", __name__.partition(".")[0]})


_FUNCTIONS = (FunctionType, BuiltinFunctionType)
_TABLES = (dict, list)
_LARGEST_REGISTRY = 200
_NOT_REGISTRIES = ("typing", "typing_extensions")  # They keep every overload, and what its annotations name.


def _namespaces() -> Iterator[tuple[str, Namespace, str | None]]:
    """Every module's name and namespace, and its path if it is the project's."""
    for name, module in list(sys.modules.items()):
        if issubclass(type(module), ModuleType):
            space = object.__getattribute__(module, "__dict__")
            file = space.get("__file__")
            yield name, space, paths.source(file) if type(file) is str else None


def _is_library(name: str, path: str | None) -> bool:
    return path is None and name.partition(".")[0] not in _RUNNERS


def held_by_libraries(ours: Iterable[Any]) -> dict[str, set[str]]:
    """By module of the project: the names whose values a library can reach by itself, as a registry does.

    The search starts at the libraries' modules. It enters neither caches, nor the test runner, nor `ours`.
    """
    spaces = list(_namespaces())
    own = {identity(space): path for _, space, path in spaces if path}
    held: dict[str, set[str]] = {path: set() for path in own.values()}
    seen = {identity(sys.modules), *map(identity, ours), *(identity(space) for _, space, _ in spaces)}
    pending: list[Any] = [
        space for name, space, path in spaces if _is_library(name, path) and name not in _NOT_REGISTRIES
    ]
    entered: dict[type, bool] = {FrameType: False, _lru_cache_wrapper: False}
    while pending:
        referents = gc.get_referents(*pending) + [ref.__call__(each) for each in pending if issubclass(type(each), ref)]
        tracked = list(filter(gc.is_tracked, referents))
        found = dict(zip(map(identity, tracked), tracked))
        fresh = list(map(found.get, found.keys() - seen))
        seen.update(found)
        entered.update((kind, _is_entered(kind)) for kind in set(map(type, fresh)) - entered.keys())
        pending = [each for each in fresh if entered[type(each)]]
        for function in [each for each in fresh if type(each) is FunctionType and identity(each.__globals__) in own]:
            held[own[identity(function.__globals__)]].add(function.__qualname__.partition(".")[0])
    for _, space, path in spaces:
        if path:
            held[path].update(name for name, value in list(space.items()) if identity(value) in seen)
    return held


def _is_entered(kind: type) -> bool:
    return str(kind.__module__).partition(".")[0] not in _RUNNERS and kind.__name__ != "_abc_data"


class Patches:
    """Compares the libraries' modules and classes before the first test and after the last."""

    def __init__(self) -> None:
        self._before = {name: space.copy() for name, space in _library_namespaces()}

    def left(self) -> set[str]:
        found, spaces = set(), list(_library_namespaces())
        for owner, space in spaces:
            before = self._before.get(owner, {})
            if not same(before.values(), space.values()):
                changed = [(name, value) for name, value in list(space.items()) if before.get(name) is not value]
                found |= {f"{owner}.{name}" for name, value in changed if _is_left(owner, name, before, value)}
        if _hold_a_test_s_function(list(chain.from_iterable(space.values() for _, space in spaces))):
            entries = ((owner, *entry) for owner, space in spaces for entry in list(space.items()))
            tables = (entry for entry in entries if type(entry[2]) in _TABLES and entry[1] != "__builtins__")
            found.update(f"{owner}.{name}" for owner, name, table in tables if _hold_a_test_s_function([table]))
        return found


def _library_namespaces() -> Iterator[tuple[str, Any]]:
    for module, space, path in _namespaces():
        if _is_library(module, path):
            yield module, space
            own = space.copy()
            for name in compress(own, map(issubclass, map(type, own.values()), repeat(type))):
                if vars(own[name]).get("__module__") == module:
                    yield f"{module}.{name}", vars(own[name])


def _hold_a_test_s_function(values: list[Any]) -> bool:
    """Whether any is a table with a function that a test made, as after `yaml.add_representer(kind, lambda ...)`."""
    tables = {identity(each): each for each in _of_types(values, _TABLES) if len(each) <= _LARGEST_REGISTRY}
    functions = _of_types(gc.get_referents(*tables.values()), (FunctionType,))
    return any(MADE_BY_TEST.search(each.__qualname__) for each in functions)


def _of_types(values: list[Any], kinds: tuple[type, ...]) -> Iterator[Any]:
    """At the speed of C, since every run looks at every name of every library."""
    return chain.from_iterable(compress(values, map(is_, map(type, values), repeat(kind))) for kind in kinds)


def _is_left(owner: str, name: Any, before: Namespace, value: Any) -> bool:
    return is_stand_in(value) or (type(before.get(name)) in _FUNCTIONS and is_patch(owner, str(name), before[name]))
