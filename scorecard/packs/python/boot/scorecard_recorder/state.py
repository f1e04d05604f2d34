"""State that outlives a test: what the project's modules, classes and wide fixtures hold, and who changes it.

Every object that could change is watched through the list of its referents, which the garbage collector gives
without running any of the object's code. A change is reported as cells: the names through which code reaches it.
"""

from __future__ import annotations

import gc
import re
import sys
from collections import deque
from functools import _lru_cache_wrapper, partial
from itertools import chain, islice
from types import FunctionType, MethodType, ModuleType

from . import paths
from .digests import attributes
from .identity import identity, same
from .nodes import (
    BOOKKEEPING,
    CONTAINER,
    FOREIGN,
    INERT,
    OWN,
    PROBE,
    StateNode,
    asked_state,
    cell,
    is_cache,
    is_connection,
    is_unwatched,
)
from .watch_batches import WatchList

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from types import CodeType
    from typing import Any

    from .nodes import Children, Holder

    Earlier = dict[StateNode, tuple[Any, set[str]]]

_CONTAINERS = (dict, list, set, deque)
_CARRIERS = (tuple, frozenset, property, classmethod, staticmethod, partial, MethodType)
# Thread-local data, a suspended function's variables, and iterators that draw on others.
_HOLDERS = frozenset("_local generator cycle chain islice zip enumerate map filter".split())
_DEPTH, _CHILDREN, _CACHED_VALUES, _NODES = 8, 200, 16, 100_000
MADE_BY_TEST = re.compile(r"\btest\w*\.<locals>")
_CLASSES_OF_TESTS = 20
_NEAR, _MOST_NEAR = 3_000, 12_000  # References.


class State:
    def __init__(self, on_cache: Callable[[str, CodeType | None], None]) -> None:
        self._on_cache = on_cache
        self._nodes: dict[int, StateNode] = {}
        self.near = WatchList()  # What has changed before, and what the first modules and classes hold directly.
        self.far = WatchList()
        self.modules: set[str] = set()  # The project's own.
        self.unwatched: set[str] = set()  # Cells that any of their readers may change unseen.
        self.are_tests_running = False  # What changes during imports seldom changes again.
        self._classes_of_tests = 0
        self._lru_caches: dict[Any, set[str]] = {}  # Each with its cells.
        self._hits: dict[Any, int] = {}
        self._namespaces: list[tuple[str, dict[str, Any]]] = []  # Of the modules and classes that imports have made.

    def begin_tests(self) -> None:
        self.changes()
        self.hit_caches()
        self.are_tests_running = True
        for node in self._nodes.values():
            node.first = node.first and node.seen

    def watch_module(self, module: ModuleType) -> None:
        self.modules.add(module.__name__)
        self._add(vars(module), OWN, None, 0)

    def watch(self, value: Any, name: str) -> Callable[[], None]:
        """Returns what ends the watch."""
        nodes = self._walk(value, name, 1)
        return lambda: self._release({(0, name): (None, nodes)})

    def changes(self, *watch_lists: WatchList, earlier: Earlier | None = None) -> dict[str, list[Any]]:
        """The cells that changed since the last look at these lists, or at all, each with what is new in it.

        `earlier` is given what each changed node held before, and its cells.
        """
        changed: dict[str, list[Any]] = {}
        for watch_list in watch_lists or (self.near, self.far):
            for node, before, news in self._news(watch_list):
                for name, value in news:
                    changed.setdefault(name, []).append(value)
                if news and earlier is not None:
                    earlier.setdefault(node, (before, set()))[1].update(name for name, _ in news)
                if news and self.are_tests_running and self.near.size < _MOST_NEAR:
                    self.near.take_changed(node)
        return changed

    def bound(self, cell: str) -> list[tuple[str, Any]]:
        """The values that the project's modules and classes have under a cell's name, each after its owner's name."""
        name = cell.partition(":")[2]
        return [(owner, namespace[name]) for owner, namespace in self._namespaces if name in namespace]

    def hit_caches(self) -> set[str]:
        """Those that gave a value since the last call. A framework calls one with no line of a test naming it."""
        before, self._hits = self._hits, {cached: cached.cache_info()[0] for cached in self._lru_caches}
        hit = (cached for cached, hits in self._hits.items() if hits and hits != before.get(cached))
        return {name for cached in hit for name in self._lru_caches[cached]}

    def _news(self, watch_list: WatchList) -> Iterator[tuple[StateNode, Any, list[tuple[str, Any]]]]:
        for probe, before in watch_list.changed_probes():
            yield probe, before, [(name, probe.owner) for name in probe.cells()]
            self._walk_cached(probe)
        for node in watch_list.suspects():
            before, news = node.seen, node.review()
            if news is not None:
                yield node, before, news
                if node.kind != CONTAINER or not same(before[:_CHILDREN], node.seen[:_CHILDREN]):
                    self._walk_children(node)

    def _add(
        self, subject: Any, kind: int, holder: Holder | None, depth: int, owner: Any = None, is_memo: bool = False
    ) -> list[StateNode]:
        key = identity(owner if kind == PROBE else subject)
        node = self._nodes.get(key)
        if node is None and len(self._nodes) < _NODES:
            node = self._nodes[key] = StateNode(key, subject, kind, depth, owner)
            node.is_memo = is_memo or getattr(holder, "is_memo", False) or node.is_decorator
            node.hold(holder)
            if kind == OWN and not (depth or self.are_tests_running):
                name = subject.get("__name__") if owner is None else f"{owner.__module__}.{owner.__qualname__}"
                self._namespaces.append((name, subject))
            (self.near if depth <= 1 and self.near.size < _NEAR else self.far).add(node)
            self._walk_children(node)
        elif node:
            node.hold(holder)
        if kind != PROBE and isinstance(holder, str) and is_cache(holder):
            self._on_cache(holder, None)
        return [node] if node and holder is not None else []

    def _walk_children(self, node: StateNode) -> None:
        if node.kind == PROBE or type(node.owner) is ModuleType:
            return
        before, node.children, step = node.children, {}, 3 if node.kind == FOREIGN else 1
        for value, holder in _contents(node):
            key = identity(value), holder
            if key in before:
                node.children[key] = before.pop(key)
            elif key not in node.children:
                node.children[key] = value, self._walk(value, holder, node.depth + step)
        self._release(before)

    def _walk_cached(self, probe: StateNode) -> None:
        """A cached value is shared, so changing it is a leak like any other."""
        if type(probe.owner) is _lru_cache_wrapper and probe.seen[1] <= _CACHED_VALUES:
            for value in gc.get_referents(probe.owner):
                kept = list(value.values()) if type(value) is dict and "__wrapped__" not in value else [value]
                for item in kept if not isinstance(value, (type, FunctionType)) else ():
                    for name in probe.cells():
                        self._walk(item, name.replace("cache:", "name:", 1), 2)

    def _release(self, children: Children) -> None:
        """Stop watching what nothing holds any more, so that it can be freed."""
        for (_, holder), (_, nodes) in children.items():
            for node in nodes:
                if node.watch_list and not node.release(holder):
                    del self._nodes[node.key]
                    self._release(node.forget())

    def _walk(self, value: Any, holder: Holder, depth: int) -> list[StateNode]:
        kind = type(value)  # Not isinstance, which would wake a lazy proxy.
        if kind in INERT or depth > _DEPTH:
            return []
        if kind is FunctionType:
            return self._walk_function(value, holder, depth)
        if issubclass(kind, _CONTAINERS):
            if kind not in _CONTAINERS:
                attributes(value)  # The first look makes its `__dict__`. Made later, that would show as a change.
            return self._add(value, CONTAINER, holder, depth)
        if issubclass(kind, _CARRIERS):
            inner = (item for item in islice(gc.get_referents(value), _CHILDREN) if type(item) not in INERT)
            return [node for item in inner if item is not kind for node in self._walk(item, holder, depth + 1)]
        if issubclass(kind, (type, ModuleType)):
            self._walk_namespace(value, holder)
            return []
        return self._walk_object(value, holder, depth)

    def _walk_namespace(self, value: Any, holder: Holder) -> None:
        """Classes and modules are roots: code reaches what they hold by its own name."""
        if type(value) is ModuleType:
            if value.__name__ not in self.modules and not is_unwatched(value.__name__):
                self._add(vars(value), FOREIGN, None, 0, value)
        elif issubclass(type(value), type) and vars(value).get("__module__") in self.modules:
            self._walk_class(value, holder)

    def _walk_class(self, value: type, holder: Holder) -> None:
        """A registry can collect hundreds of classes from tests. It is cheaper to assume that they change."""
        namespace = gc.get_referents(vars(value))[0]
        if identity(namespace) not in self._nodes and MADE_BY_TEST.search(value.__qualname__):
            self._classes_of_tests += 1
            if self._classes_of_tests > _CLASSES_OF_TESTS:
                self.unwatched |= {holder} if isinstance(holder, str) else holder.cells()
                return
        self._add(namespace, OWN, None, 0, value)

    def _walk_function(self, function: FunctionType, holder: Holder, depth: int) -> list[StateNode]:
        code = function.__code__
        own = paths.source(code.co_filename) is not None
        is_decorator = not own and "__wrapped__" in vars(function)
        nodes = []
        for name, box in zip(code.co_freevars, function.__closure__ or ()):
            if name != "__class__":
                memoizes = is_decorator and is_cache(cell(name))
                within = holder if memoizes else _within(holder, name)
                nodes += self._add(box, CONTAINER, within, depth + (1 if own else 3), is_memo=memoizes)
        if own:
            defaults = function.__defaults__ or ()
            names = code.co_varnames[code.co_argcount - len(defaults) : code.co_argcount]
            for name, default in chain(zip(names, defaults), (function.__kwdefaults__ or {}).items()):
                self._walk(default, cell(name), depth + 1)
            if vars(function).keys() - BOOKKEEPING or code.co_name in code.co_names + code.co_freevars:
                nodes += self._add(vars(function), OWN, holder, depth + 1)
        return nodes

    def _walk_object(self, value: Any, holder: Holder, depth: int) -> list[StateNode]:
        kind = type(value)
        if kind is _lru_cache_wrapper:
            return self._walk_lru_cache(value, holder, depth)
        if value is getattr(sys.modules.get("random"), "_inst", None):  # No test can count on what it gives next.
            return []
        ask = asked_state(kind)
        if ask:
            return self._add(lambda: ask(value), PROBE, holder, depth, value)
        own = str(kind.__module__) in self.modules
        if not own and is_unwatched(str(kind.__module__)) and kind.__name__ != "SimpleNamespace":
            return []
        if not own and is_connection(kind):
            self.unwatched |= {holder} if isinstance(holder, str) else holder.cells()
        try:
            namespace = object.__getattribute__(value, "__dict__")
        except (AttributeError, TypeError):
            return self._add(value, CONTAINER, holder, depth) if own or kind.__name__ in _HOLDERS else []
        return self._add(namespace, OWN if own else FOREIGN, holder, depth, value) if type(namespace) is dict else []

    def _walk_lru_cache(self, cached: Any, holder: Holder, depth: int) -> list[StateNode]:
        code = getattr(cached.__wrapped__, "__code__", None)
        if code is None or paths.source(code.co_filename) is None:
            return []
        for name in {holder} if isinstance(holder, str) else holder.cells():
            marked = "cache:" + name.partition(":")[2]
            self._on_cache(marked, code)
            if depth <= 1:  # A module or a class holds it, so it lives to the end in any case.
                self._lru_caches.setdefault(cached, set()).add(marked)
            self._add(lambda: cached.cache_info()[1::2], PROBE, marked, depth, cached)
        return []


def _within(holder: Holder, name: Any) -> Holder:
    return cell(name) if isinstance(name, str) and is_cache(cell(name)) else holder


def _contents(node: StateNode) -> Iterable[tuple[Any, Holder]]:
    """What a node holds that could change, each with what leads to it."""
    if node.kind == CONTAINER:
        limit = _CACHED_VALUES if any(isinstance(each, str) and is_cache(each) for each in node.holders) else _CHILDREN
        return [(value, node) for value in islice(node.seen, limit) if type(value) not in INERT]
    items = [item for item in node.seen.items() if type(item[1]) not in INERT and not node.is_bookkeeping(item[0])]
    if node.is_memo:
        return [(value, node) for _, value in items]
    return [(value, _within(node, name) if node.depth else node.root_cell(name)) for name, value in items]
