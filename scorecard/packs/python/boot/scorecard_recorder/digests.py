"""A digest of what a test left in a cell. An affected test that leaves the same as before affects no reader."""

from __future__ import annotations

import gc
import re
from collections import OrderedDict, defaultdict, deque
from functools import partial
from io import BufferedReader, BufferedWriter, TextIOWrapper
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from zlib import adler32, crc32

from . import paths
from .identity import identity
from .nodes import BOOKKEEPING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_MOST_OBJECTS = 40_000
_DEEPEST = 24  # A RecursionError would remove an older Python's tracer.
_HEAP_TYPE = 1 << 9
BY_TEXT = frozenset({str, bytes, int, float, bool, complex, type(None), range, type(Ellipsis)})
_BY_REPR = frozenset(
    {("datetime", name) for name in ("date", "datetime", "time", "timedelta", "timezone")}
    | {(module, name) for module in ("pathlib", "pathlib._local") for name in ("PosixPath", "WindowsPath")}
    | {("decimal", "Decimal"), ("logging", "Logger"), ("typing", "TypeVar")}
    | {("builtins", f"{name}_descriptor") for name in ("member", "getset", "method", "wrapper")}
    | {("operator", "attrgetter"), ("operator", "itemgetter"), ("typing", "_SpecialForm")}
)
_BY_REFERENTS = frozenset(
    {object, list, tuple, deque, dict, defaultdict, OrderedDict, set, frozenset, SimpleNamespace}
    | {MethodType, partial, property, classmethod, staticmethod}
)
_ALSO_BY_REFERENTS = frozenset(
    "cell _local ReferenceType lock RLock mappingproxy GenericAlias UnionType Generic _tuplegetter ContextVar".split()
)


_FILES = (TextIOWrapper, BufferedReader, BufferedWriter)

UNREADABLE = iter(())  # Stands for a value of which no digest can be made.


class Unknown(Exception):
    """The value is too large, or holds something that cannot be read."""


def mark(values: list[Any]) -> tuple[int | None, list[type]]:
    """A digest, or None, and the classes of which it holds no more than the name."""
    walks = [Walk() for _ in values]
    try:
        texts = sorted(walk.text(value) for walk, value in zip(walks, values))
    except (Unknown, RecursionError, ValueError):
        return None, []
    met = {key: kind for walk in walks for key, kind in walk.met.items()}
    return checksum("\0".join(texts).encode("utf-8", "replace")), list(met.values())


def checksum(data: bytes) -> int:
    return crc32(data) << 32 | adler32(data)


class Walk:
    def __init__(self, most_objects: int = _MOST_OBJECTS) -> None:
        self._seen: dict[int, tuple[int, Any]] = {}
        self._left = most_objects
        self._depth = 0
        self.met: dict[int, type] = {}  # By id, since a metaclass may refuse to hash.

    @property
    def is_too_large(self) -> bool:
        return self._left < 0

    def text(self, value: Any) -> str:
        kind = type(value)
        if kind in BY_TEXT:
            return repr(value)
        named = value if issubclass(kind, type) else kind
        self.met[identity(named)] = named
        if named is value and "<locals>" not in value.__qualname__:
            return str(value.__qualname__)
        return self.described(value)

    def described(self, value: Any) -> str:
        """A value by what it holds."""
        kind = type(value)
        if (str(kind.__module__), kind.__name__) in _BY_REPR:
            return repr(value)
        if issubclass(kind, ModuleType):
            return str(object.__getattribute__(value, "__dict__").get("__name__"))
        if kind not in (tuple, CodeType):  # Whether two of these are one object cannot matter.
            key = identity(value)
            if key in self._seen:
                return f"@{self._seen[key][0]}"
            self._seen[key] = len(self._seen), value
        return f"{kind.__name__}({self._inside(value)})"

    def _inside(self, value: Any) -> str:
        is_set = type(value) in (set, frozenset)
        parts = list(value) if is_set or type(value) in (list, tuple) else self.parts(value)
        self._left -= len(parts)
        if self.is_too_large or self._depth > _DEEPEST:
            raise Unknown
        self._depth += 1
        texts = list(map(self.text, parts))
        self._depth -= 1
        return "\0".join(sorted(texts) if is_set else texts)

    def parts(self, value: Any) -> list[Any]:
        return _parts(value)


def _parts(value: Any) -> list[Any]:
    kind = type(value)
    if kind in _PARTS:
        return _PARTS[kind](value)
    if issubclass(kind, type):  # A class that a function made holds what that call gave it.
        space = [item for item in vars(value).items() if item[0] not in BOOKKEEPING]
        return [value.__qualname__, value.__bases__, *space]
    if kind in _FILES and value.closed:  # As `with open(...) as file` leaves it.
        return []
    if kind.__name__ == "builtin_method":
        return _PARTS[BuiltinFunctionType](value)
    return _held(value)


def _held(value: Any) -> list[Any]:
    kind = type(value)
    native = next(base for base in kind.__mro__ if not base.__flags__ & _HEAP_TYPE or _is_extension(base))
    if native in (str, int, float, bytes):  # Such as a member of an enum.
        return [native.__repr__(value), *attributes(value)]
    if native not in _BY_REFERENTS and native.__name__ not in _ALSO_BY_REFERENTS:
        raise Unknown
    items = list(dict.items(value)) if issubclass(kind, dict) else []
    target = [value()] if native.__name__ == "ReferenceType" else []
    return [*items, *target, *attributes(value), *gc.get_referents(value)]


def _code_parts(code: CodeType) -> list[Any]:
    """A test that runs the project's code is selected by its lines."""
    return [code.co_name] if paths.source(code.co_filename) else [code.co_code, code.co_consts, code.co_names]


_PARTS: dict[type, Callable[[Any], list[Any]]] = {
    dict: lambda mapping: [*mapping, *mapping.values()],
    re.Pattern: lambda pattern: [pattern.pattern, pattern.flags],
    BuiltinFunctionType: lambda function: [function.__name__, function.__self__],
    FunctionType: lambda function: [function.__code__, function.__defaults__, function.__closure__],
    CodeType: _code_parts,
}


def _is_extension(kind: type) -> bool:
    """A class statement makes no `__new__` of the built-in sort."""
    return type(vars(kind).get("__new__")) is BuiltinFunctionType


def attributes(value: Any) -> list[Any]:
    """Their names are not among an object's referents."""
    try:
        return list(object.__getattribute__(value, "__dict__").items())
    except (AttributeError, TypeError):
        return []
