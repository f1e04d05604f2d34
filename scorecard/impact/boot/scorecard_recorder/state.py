"""State that outlives a test: what the project's modules, classes and wide fixtures hold, and who changes it.

Every object that could change is watched through the list of its referents, which the garbage collector gives
without running any of the object's code. A change is reported as cells: the names by which code reaches it.
"""

from __future__ import annotations

import gc
import sys
from collections import deque
from functools import _lru_cache_wrapper, partial
from itertools import chain, count, islice
from operator import is_
from types import BuiltinFunctionType, CodeType, FunctionType, GetSetDescriptorType, MethodType, ModuleType

from . import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    Cells = frozenset[str]

EVERYONE = "process"
"""The cell that every test reads."""

_ATOMS = frozenset({str, bytes, int, float, bool, complex, type(None), range})
_INERT = _ATOMS | {CodeType, BuiltinFunctionType, GetSetDescriptorType, object}
_CONTAINERS = (dict, list, set, deque)
_CARRIERS = (tuple, frozenset, property, classmethod, staticmethod, partial, MethodType)
_BOOKKEEPING = frozenset(
    "__builtins__ __spec__ __loader__ __warningregistry__ __annotations__ __annotations_cache__ __annotate__ "
    "__annotate_func__ __slotnames__ __path__ __all__ __dict__ __weakref__ __dataclass_fields__ __signature__ "
    "__orig_bases__ __parameters__ __type_params__ __static_attributes__ __wrapped__ _abc_impl _value2member_map_ "
    "pytestmark _classSetupFailed _class_cleanups tearDown_exceptions @py_builtins @pytest_ar".split()
)
# Libraries whose objects only cache what they could compute again.
_UNWATCHED = frozenset(
    "typing typing_extensions types _pytest pluggy pytest abc re pathlib logging enum inspect hypothesis _io "
    "dataclasses __future__ _frozen_importlib _frozen_importlib_external importlib decimal datetime".split()
)
_DEPTH, _CHILDREN, _CACHED_VALUES, _NODES = 8, 200, 16, 100_000

OWN, FOREIGN, CONTAINER, PROBE = range(4)
"""A namespace of the project, a library's namespace, any other holder of references, and a value to ask for."""


class Node:
    __slots__ = ("cells", "children", "depth", "kind", "owner", "seen", "subject")

    def __init__(self, subject: Any, kind: int, cells: Cells, depth: int, owner: Any = None) -> None:
        self.subject, self.kind, self.cells, self.depth, self.owner = subject, kind, cells, depth, owner
        self.children: list[int] = []
        self.seen = self.look()

    def look(self) -> Any:
        if self.kind == PROBE:
            return self.subject()
        return dict(self.subject) if self.kind in (OWN, FOREIGN) else gc.get_referents(self.subject)


def cell(name: str) -> str:
    """A cache's cell is marked: what is in it should follow from its key and from the code that fills it."""
    lower = name.lower()
    return f"{'cache' if 'cache' in lower or 'memo' in lower.replace('memory', '') else 'name'}:{name}"


class State:
    def __init__(self, on_cache: Callable[[str, CodeType | None], None]) -> None:
        self._on_cache = on_cache
        self._nodes: dict[int, Node] = {}
        self._probes: list[Node] = []
        self._subjects: list[Any] = []
        self._referents: list[Any] = []
        self._modules: set[str] = set()
        self._outdated = True

    @property
    def size(self) -> int:
        """What a look costs, in references."""
        return len(self._referents) + 20 * len(self._probes)

    def own(self, name: str) -> None:
        self._modules.add(name)

    def owns(self, name: str) -> bool:
        return name in self._modules

    def watch_module(self, module: ModuleType) -> None:
        self._modules.add(module.__name__)
        self._add(vars(module), OWN, frozenset(), 0)

    def watch(self, value: Any, cells: Cells) -> Callable[[], None]:
        """Returns what ends the watch."""
        keys = self._walk(value, cells, 1)
        return lambda: self._drop(keys)

    def changes(self) -> set[str]:
        """The cells that changed since the last look."""
        changed: set[str] = set()
        for probe in self._probes:
            now = probe.look()
            if now != probe.seen:
                probe.seen = now
                changed |= probe.cells
                self._walk_cached(probe)
        if not _same(gc.get_referents(*self._subjects), self._referents):
            for node in list(self._nodes.values()):
                if node.kind != PROBE:
                    changed.update(self._review(node))
            self._outdated = True
        self.settle()
        return changed

    def settle(self) -> None:
        """Take newly watched objects into the quick look. Call it directly after `changes` and a `watch`."""
        if self._outdated:
            self._outdated = False
            self._probes = [node for node in self._nodes.values() if node.kind == PROBE]
            self._subjects = [node.subject for node in self._nodes.values() if node.kind != PROBE]
            self._referents = gc.get_referents(*self._subjects)

    def _review(self, node: Node) -> Iterable[str]:
        before, now = node.seen, node.look()
        if node.kind == CONTAINER:
            if _same(before, now):
                return ()
            node.seen = now
            self._walk_children(node)
            return () if _alike(before, now) else node.cells
        if _same(before.values(), now.values()) and len(before) == len(now):
            return ()
        node.seen = now
        names = [name for name in {*before, *now} if before.get(name, node) is not now.get(name, node)]
        cells = [cell for name in names if _matters(node, name, before, now) for cell in self._cells(node, name)]
        self._walk_children(node)
        return cells

    def _cells(self, node: Node, name: Any) -> Cells:
        if isinstance(node.owner, ModuleType):
            return frozenset({EVERYONE})
        if node.kind == FOREIGN or not isinstance(name, str):
            return node.cells
        if name.startswith("__") and name.endswith("__"):
            return node.cells or frozenset({EVERYONE})
        own = cell(name)
        return frozenset({own}) if own.startswith("cache:") or node.depth == 0 else node.cells | {own}

    def _add(self, subject: Any, kind: int, cells: Cells, depth: int, owner: Any = None) -> list[int]:
        key = id(owner if kind == PROBE else subject)
        known = self._nodes.get(key)
        if known:
            if known.depth and len(known.cells) < 8:  # An alias: code may reach it by this name too.
                known.cells |= _like(cells, known.cells)
            return []
        if len(self._nodes) >= _NODES:
            return []
        node = self._nodes[key] = Node(subject, kind, cells, depth, owner)
        self._outdated = True
        if kind != PROBE:
            self._walk_children(node)
        return [key]

    def _walk_children(self, node: Node) -> None:
        if isinstance(node.owner, ModuleType):
            return
        if node.children:
            self._drop(node.children)
        if node.kind == CONTAINER:
            limit = _CACHED_VALUES if any(name.startswith("cache:") for name in node.cells) else _CHILDREN
            values = [(value, node.cells) for value in islice(node.seen, limit) if type(value) not in _INERT]
        else:
            items = [item for item in node.seen.items() if type(item[1]) not in _INERT and item[0] not in _BOOKKEEPING]
            values = [(value, self._cells(node, name)) for name, value in items]
        step = 3 if node.kind == FOREIGN else 1
        node.children = [key for value, cells in values for key in self._walk(value, cells, node.depth + step)]

    def _walk_cached(self, probe: Node) -> None:
        """A cached value is shared, so changing it is a leak like any other."""
        if type(probe.owner) is _lru_cache_wrapper and probe.seen[1] <= _CACHED_VALUES:
            cells = frozenset("name:" + name.partition(":")[2] for name in probe.cells)
            for value in gc.get_referents(probe.owner):
                kept = value.values() if type(value) is dict and "__wrapped__" not in value else [value]
                for item in kept if not isinstance(value, (type, FunctionType)) else ():
                    self._walk(item, cells, 2)

    def _drop(self, keys: list[int]) -> None:
        for key in keys:
            node = self._nodes.get(key)
            if node and node.depth and node.kind != PROBE:
                del self._nodes[key]
                self._outdated = True
                self._drop(node.children)

    def _walk(self, value: Any, cells: Cells, depth: int) -> list[int]:
        kind = type(value)  # Not isinstance, which would wake a lazy proxy.
        if kind in _INERT or depth > _DEPTH:
            return []
        if kind is FunctionType:
            return self._walk_function(value, cells, depth)
        if issubclass(kind, _CONTAINERS):
            return self._add(value, CONTAINER, _announced(cells, self._on_cache), depth)
        if issubclass(kind, _CARRIERS):
            inner = islice(gc.get_referents(value), _CHILDREN)
            return [key for item in inner if type(item) not in _INERT for key in self._walk(item, cells, depth + 1)]
        if issubclass(kind, type):
            if vars(value).get("__module__") in self._modules:
                self._add(gc.get_referents(vars(value))[0], OWN, frozenset({"name:" + value.__name__}), 0)
            return []
        if kind is ModuleType:
            if value.__name__ not in self._modules and value.__name__.partition(".")[0] not in _UNWATCHED:
                self._add(vars(value), FOREIGN, cells, 0, value)
            return []
        return self._walk_object(value, cells, depth)

    def _walk_function(self, function: FunctionType, cells: Cells, depth: int) -> list[int]:
        code = function.__code__
        own = paths.source(code.co_filename) is not None
        keys = []
        for name, holder in zip(code.co_freevars, function.__closure__ or ()):
            if name != "__class__":
                inner = frozenset({cell(name)}) if own else cells
                keys += self._add(holder, CONTAINER, _announced(inner, self._on_cache), depth + (1 if own else 3))
        if own:
            names = code.co_varnames[code.co_argcount - len(function.__defaults__ or ()) : code.co_argcount]
            for name, default in chain(
                zip(names, function.__defaults__ or ()), (function.__kwdefaults__ or {}).items()
            ):
                if issubclass(type(default), _CONTAINERS):
                    keys += self._walk(default, frozenset({cell(name)}), depth + 1)
            if vars(function).keys() - _BOOKKEEPING or code.co_name in code.co_names + code.co_freevars:
                keys += self._add(vars(function), OWN, cells, depth + 1)
        return keys

    def _walk_object(self, value: Any, cells: Cells, depth: int) -> list[int]:
        kind = type(value)
        if kind is _lru_cache_wrapper:
            code = getattr(value.__wrapped__, "__code__", None)
            if code is None or paths.source(code.co_filename) is None:
                return []
            cells = frozenset("cache:" + name.partition(":")[2] for name in cells)
            for name in cells:
                self._on_cache(name, code)
            return self._add(lambda: value.cache_info()[1::2], PROBE, cells, depth, value)
        module = str(kind.__module__)
        ask = _ASKED.get((module, kind.__name__))
        if ask:
            return self._add(lambda: ask(value), PROBE, cells, depth, value)
        own = module in self._modules
        if not own and module.partition(".")[0] in _UNWATCHED and kind.__name__ != "SimpleNamespace":
            return []
        try:
            namespace = object.__getattribute__(value, "__dict__")
        except (AttributeError, TypeError):
            return self._add(value, CONTAINER, cells, depth) if own or module == "_thread" else []
        if type(namespace) is not dict:
            return []
        return self._add(namespace, OWN if own else FOREIGN, cells, depth, kind)


def _total_changes(connection: Any) -> int | None:
    try:
        return int(connection.total_changes)
    except sys.modules["sqlite3"].Error:  # Closed, or another thread's.
        return None


_ASKED: dict[tuple[str, str], Callable[[Any], Any]] = {
    (count.__module__, "count"): repr,
    ("builtins", "bytearray"): bytes,
    ("_contextvars", "ContextVar"): lambda variable: id(variable.get(None)),
    ("sqlite3", "Connection"): _total_changes,
    ("random", "Random"): lambda generator: hash(generator.getstate()),
    ("_io", "StringIO"): lambda stream: stream.closed or stream.tell(),
    ("numpy", "ndarray"): lambda array: hash(array.flat[:4096].tobytes()),
}
"""Objects whose state is not in their references."""


def _announced(cells: Cells, on_cache: Callable[[str, CodeType | None], None]) -> Cells:
    for name in cells:
        if name.startswith("cache:"):
            on_cache(name, None)
    return cells


def _like(cells: Cells, known: Cells) -> Cells:
    """Other names of a cache are names of a cache."""
    if any(name.startswith("cache:") for name in known):
        return frozenset(name.replace("name:", "cache:", 1) for name in cells)
    return cells


def _same(one: Any, other: Any) -> bool:
    return len(one) == len(other) and all(map(is_, one, other))


def _alike(one: Any, other: Any, depth: int = 3) -> bool:
    """Whether plain data is equal. No `__eq__` of the project's is called."""
    kind = type(one)
    if one is other or kind is not type(other):
        return one is other
    if kind in _ATOMS:
        return bool(one == other)
    if kind is dict and depth:
        return _alike(list(one.items()), list(other.items()), depth)
    if kind in (list, tuple, set) and depth and len(one) == len(other):
        return all(_alike(left, right, depth - 1) for left, right in zip(one, other))
    return False


def _matters(node: Node, name: Any, before: dict[Any, Any], now: dict[Any, Any]) -> bool:
    """Whether a namespace's changed entry is a leak, and not an import or a library's lazy setup."""
    if name in _BOOKKEEPING or (name in before and name in now and _alike(before[name], now[name])):
        return False
    if name not in before and type(now[name]) is ModuleType:
        return False
    if isinstance(node.owner, ModuleType):
        lazy = before.get(name) is None and node.owner.__name__ != "builtins"
        return not (lazy or name.startswith(("_", "last_", "std")) or name.endswith("hook") or name == "inited")
    if node.kind == FOREIGN and name not in before:
        return not (hasattr(node.owner, "__getattr__") or hasattr(node.owner, name))
    return True
