"""One watched object: what it held when last seen, who holds it, and whether a difference is a leak."""

from __future__ import annotations

import gc
import sys
from itertools import chain
from operator import length_hint
from types import BuiltinFunctionType, CodeType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType

from . import EVERYONE, paths
from .identity import identity, same

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Union

    Holder = Union[str, "StateNode"]
    """A cell, or the watched object that holds this one."""

    Children = dict[tuple[int, Holder], tuple[Any, list["StateNode"]]]
    """By a held value's id and what leads to it: the value, and the nodes that watch it."""

OWN, FOREIGN, CONTAINER, PROBE = range(4)
"""A namespace of the project, a library's namespace, any other holder of references, and a value to ask for."""

_ATOMS = frozenset({str, bytes, int, float, bool, complex, type(None), range})
INERT = _ATOMS | {CodeType, BuiltinFunctionType, GetSetDescriptorType, MemberDescriptorType, object}
BOOKKEEPING = frozenset(
    """__builtins__ __spec__ __loader__ __warningregistry__ __annotations__ __annotations_cache__ __annotate__
    __annotate_func__ __slotnames__ __path__ __all__ __dict__ __weakref__ __dataclass_fields__ __signature__
    __orig_bases__ __parameters__ __type_params__ __static_attributes__ __wrapped__ _abc_impl _value2member_map_
    pytestmark _classSetupFailed _class_cleanups tearDown_exceptions @py_builtins @pytest_ar""".split()
)
# What Django's test classes make anew for each test or class.
_OF_DJANGO = frozenset("client async_client atomics cls_atomics databases _pre_setup_ran_eagerly outbox".split())
# Libraries whose objects only keep what they could compute again.
_UNWATCHED = frozenset(
    """typing typing_extensions types _pytest pluggy pytest abc re pathlib logging enum inspect hypothesis _io
    dataclasses __future__ _frozen_importlib _frozen_importlib_external importlib decimal os
    scorecard_recorder""".split()
)


def is_unwatched(module: str) -> bool:
    return module.partition(".")[0] in _UNWATCHED


def cell(name: str) -> str:
    """A cache's cell is marked: what is in it should follow from its key and from the code that fills it."""
    lower = name.lower()
    return f"{'cache' if 'cache' in lower or 'memo' in lower.replace('memory', '') else 'name'}:{name}"


def is_cache(name: str) -> bool:
    return name.startswith("cache:")


def held(subjects: list[Any], keyed: list[Any]) -> list[Any]:
    found = gc.get_referents(*subjects)
    found += chain.from_iterable(map(dict.keys, keyed))
    return found


class StateNode:
    __slots__ = "batch children depth first holders is_memo key kind owner seen subject watch_list".split()

    def __init__(self, key: int, subject: Any, kind: int, depth: int, owner: Any) -> None:
        self.key, self.subject, self.kind, self.depth, self.owner = key, subject, kind, depth, owner
        self.holders: dict[Holder, int] = {}
        self.children: Children = {}
        self.watch_list: Any = None  # None once it is no longer watched.
        self.batch: Any = None
        self.seen: Any = None
        self.is_memo = False  # A library keeps a function's results in it, so that function's name leads to all of it.
        self.refresh()
        self.first: Any = self.seen if type(owner) is ModuleType else None  # Of a library's module, before any test.

    @property
    def subjects(self) -> list[Any]:
        """Since 3.13 an object may keep its attributes' values itself, and its __dict__ then shows none."""
        is_instance = self.kind in (OWN, FOREIGN) and self.depth and self.owner is not None
        return [self.subject, self.owner] if is_instance else [self.subject]

    @property
    def is_decorator(self) -> bool:
        return self.kind == FOREIGN and bool(self.depth) and "__wrapped__" in self.subject

    @property
    def keyed(self) -> list[Any]:
        """A dict whose keys are all strings does not count them among its referents."""
        return [self.subject] if self.kind == CONTAINER and issubclass(type(self.subject), dict) else []

    def refresh(self) -> Any:
        """Look again, and return what was seen before."""
        before = self.seen
        if self.kind == PROBE:
            self.seen = self.subject()
        else:
            self.seen = held([self.subject], self.keyed) if self.kind == CONTAINER else dict(self.subject)
        return before

    def hold(self, holder: Holder | None) -> None:
        if holder is not None:
            self.holders[holder] = self.holders.get(holder, 0) + 1

    def release(self, holder: Holder) -> bool:
        """Whether anything still holds it."""
        if self.holders.get(holder, 0) > 1:
            self.holders[holder] -= 1
        else:
            self.holders.pop(holder, None)
        return bool(self.holders) or not self.depth

    def unlist(self) -> None:
        if self.batch:
            self.batch.is_outdated = True
        self.watch_list = self.batch = None

    def forget(self) -> Children:
        children = self.children
        self.unlist()
        self.children, self.subject, self.seen, self.owner = {}, None, None, None
        return children

    def cells(self) -> set[str]:
        """Every name that leads here."""
        found: set[str] = set()
        pending, visited = [self], {self}
        for node in pending:
            for holder in node.holders:
                if isinstance(holder, str):
                    found.add(holder)
                elif holder not in visited:
                    visited.add(holder)
                    pending.append(holder)
        return found

    def root_cell(self, name: Any) -> str:
        """The cell of an entry of a module or a class. Nobody names a special method, only its class."""
        if type(self.owner) is ModuleType or not isinstance(name, str):
            return f"{EVERYONE}the attributes of `{getattr(self.owner, '__name__', 'a module')}`"
        special = name.startswith("__") and name.endswith("__") and self.owner is not None
        return f"name:{self.owner.__name__}" if special else cell(name)

    def review(self) -> list[tuple[str, Any]] | None:
        """Each cell that changed, with what is new in it. None when it holds the very same objects as before."""
        if not self.watch_list:
            return None
        before, now = self.refresh(), self.seen
        if self.kind == CONTAINER:
            if same(before, now):
                return None
            return [] if _alike(before, now) else [(name, self.subject) for name in self.cells()]
        if same(before.values(), now.values()):
            return None
        entries = [(name, name in now, now.get(name)) for name in self._changed_names(before)]
        return [(each, entry) for entry in entries for each in self._cells_of(entry[0])]

    def _changed_names(self, before: dict[Any, Any]) -> list[Any]:
        now = self.seen
        differing = (name for name in {**before, **now} if before.get(name, self) is not now.get(name, self))
        return [name for name in differing if self._matters(name, before, now)]

    def is_back_to(self, before: Any) -> bool:
        """Whether it was last seen as it once was, or is out of reach."""
        if not self.watch_list:
            return True
        if self.kind == PROBE:
            return bool(before == self.seen)
        return same(before, self.seen) if self.kind == CONTAINER else not self._changed_names(before)

    def is_bookkeeping(self, name: Any) -> bool:
        return name in BOOKKEEPING or (name in _OF_DJANGO and _is_reset_by_django(self.owner))

    def _cells_of(self, name: Any) -> set[str]:
        if not self.depth:
            of_class = [f"members:{self.owner.__name__}"] if issubclass(type(self.owner), type) else []
            return {self.root_cell(name), *of_class}
        is_named = isinstance(name, str) and is_cache(cell(name)) and not self.is_memo
        return {cell(name)} if is_named else self.cells()

    def _matters(self, name: Any, before: dict[Any, Any], now: dict[Any, Any]) -> bool:
        """Whether a namespace's changed entry is a leak, and not an import or a library's lazy setup."""
        if self.is_bookkeeping(name) or (name in before and name in now and _alike(before[name], now[name])):
            return False
        if name not in before and issubclass(type(now[name]), ModuleType):
            return False
        if type(self.owner) is ModuleType:
            is_emptied_again = now.get(name) is None and self.first.get(name) is None
            return is_patch(self.owner.__name__, name, before.get(name)) and not is_emptied_again
        if self.kind == FOREIGN and (name in before) != (name in now):  # It may keep, or drop, what it has computed.
            is_of_class = hasattr(type(self.owner), name)
            return is_stand_in(now.get(name)) if is_of_class else not hasattr(type(self.owner), "__getattr__")
        return True


def is_stand_in(value: Any) -> bool:
    """Whether it is what a test puts in the place of a library's function: a mock, or a function of the project."""
    if type(value) is FunctionType:
        return paths.source(value.__code__.co_filename) is not None
    return type(value).__name__.endswith("Mock")


def _is_reset_by_django(owner: Any) -> bool:
    if type(owner) is ModuleType:
        return owner.__name__ == "django.core.mail"
    return issubclass(type(owner), type) and any(base.__name__ == "SimpleTestCase" for base in owner.__mro__)


def is_patch(module: str, name: str, before: Any) -> bool:
    lazy = before is None and module != "builtins"
    return not (lazy or name.startswith(("_", "last_", "std")) or name.endswith("hook") or name == "inited")


def _alike(one: Any, other: Any, depth: int = 3) -> bool:
    """Whether plain data is equal. No `__eq__` of the project's is called."""
    kind = type(one)
    if one is other or kind is not type(other):
        return one is other
    if kind in _ATOMS:
        return bool(one == other)
    if kind not in (dict, list, tuple, set) or not depth or len(one) != len(other):
        return False
    pairs = zip(one.items(), other.items()) if kind is dict else zip(one, other)
    return all(_alike(left, right, depth - (kind is not dict)) for left, right in pairs)


def _total_changes(connection: Any) -> int | None:
    try:
        return int(connection.total_changes)
    except sys.modules["sqlite3"].Error:  # Closed, or another thread's.
        return None


_CONNECTIONS = frozenset("Connection connection AsyncConnection DuckDBPyConnection Redis FakeRedis MongoClient".split())
_ASKED: dict[tuple[str, str], Callable[[Any], Any]] = {
    ("itertools", "count"): repr,
    **{("builtins", f"{name}_iterator"): length_hint for name in ("list", "tuple", "range", "set")},
    ("builtins", "bytearray"): bytes,
    ("_contextvars", "ContextVar"): lambda variable: identity(variable.get(None)),
    ("sqlite3", "Connection"): _total_changes,
    ("random", "Random"): lambda generator: hash(generator.getstate()),
    ("_io", "StringIO"): lambda stream: stream.closed or stream.tell(),
    ("numpy", "ndarray"): lambda array: hash(array.flat[:4096].tobytes()),
}


def is_connection(kind: type) -> bool:
    """Whether a library's object leads to a server or a database whose content cannot be seen."""
    package = str(kind.__module__).partition(".")[0]
    return kind.__name__ in _CONNECTIONS and package not in ("sqlalchemy", "urllib3", "multiprocessing")


def asked_state(kind: type) -> Callable[[Any], Any] | None:
    """How to read an object whose state is not in its references."""
    return _ASKED.get((str(kind.__module__), kind.__name__))
