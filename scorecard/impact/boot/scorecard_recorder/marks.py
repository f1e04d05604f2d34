"""A digest of what a test left in a cell. An affected test that leaves the same as before affects no reader."""

from __future__ import annotations

import gc
import re
from collections import OrderedDict, defaultdict, deque
from functools import partial
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from zlib import adler32, crc32

from . import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_OBJECTS = 30_000
_HEAP_TYPE = 1 << 9
_BY_TEXT = (str, bytes, int, float, bool, complex, type(None), range, type(Ellipsis))
_BY_REFERENTS = frozenset(
    {object, list, tuple, deque, dict, defaultdict, OrderedDict, set, frozenset, SimpleNamespace}
    | {MethodType, partial, property, classmethod, staticmethod}
)
_ALSO_BY_REFERENTS = frozenset({"cell", "_local", "ReferenceType", "lock", "RLock"})


class _Unknown(Exception):
    """The value is too large, or holds something that cannot be read."""


def mark(values: list[Any]) -> int | None:
    try:
        text = "\0".join(_Walk().words(values)).encode("utf-8", "replace")
    except (_Unknown, RecursionError, ValueError):
        return None
    return crc32(text) << 32 | adler32(text)


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[int, Any]] = {}
        self._left = _MOST_OBJECTS

    def words(self, value: Any) -> list[str]:
        self._left -= 1
        kind = type(value)
        if self._left < 0:
            raise _Unknown
        if kind in _BY_TEXT:
            return [repr(value)]
        if kind is ModuleType or issubclass(kind, type):
            return [getattr(value, "__qualname__", None) or value.__name__]
        if kind not in (tuple, CodeType):  # Whether two of these are one object cannot matter.
            if id(value) in self._seen:
                return [f"@{self._seen[id(value)][0]}"]
            self._seen[id(value)] = len(self._seen), value
        if kind in (set, frozenset):
            return ["{", *sorted("\0".join(self.words(item)) for item in list(value)), "}"]
        return [kind.__name__, *(word for part in _parts(value) for word in self.words(part)), ")"]


def _parts(value: Any) -> list[Any]:
    kind = type(value)
    if kind is re.Pattern:
        return [value.pattern, value.flags]
    if kind is BuiltinFunctionType or kind.__name__ == "builtin_method":
        return [value.__name__, value.__self__]
    if kind is FunctionType:
        return [value.__code__, value.__defaults__, value.__closure__]
    if kind is CodeType:  # A test that runs the project's code is selected by its lines.
        return [value.co_name] if paths.source(value.co_filename) else [value.co_code, value.co_consts, value.co_names]
    native = next(base for base in kind.__mro__ if not base.__flags__ & _HEAP_TYPE or _is_extension(base))
    if native not in _BY_REFERENTS and native.__name__ not in _ALSO_BY_REFERENTS:
        raise _Unknown
    items = list(dict.items(value)) if issubclass(kind, dict) else []
    target = [value()] if native.__name__ == "ReferenceType" else []
    return [*items, *target, *_attributes(value), *([] if kind is dict else gc.get_referents(value))]


def _is_extension(kind: type) -> bool:
    """A class statement makes no `__new__` of the built-in sort."""
    return type(vars(kind).get("__new__")) is BuiltinFunctionType


def _attributes(value: Any) -> list[Any]:
    """Their names are not among an object's referents."""
    try:
        return list(object.__getattribute__(value, "__dict__").items())
    except AttributeError:
        return []
