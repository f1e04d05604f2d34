"""What importing a module leaves: a digest of each of its names, and of each member of its classes.

When code that runs at import has changed, the module is imported again, and only the names whose digests differ count
as changed. A function or a class stands in a digest by its name, since edits to it are found in the source.
"""

from __future__ import annotations

import marshal
import os
import re
import sys
from functools import _lru_cache_wrapper, lru_cache
from types import FunctionType, ModuleType

from . import ROOT, paths, tracing
from .digests import BY_TEXT, Unknown, Walk, checksum
from .identity import identity
from .nodes import BOOKKEEPING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType
    from typing import Any

    Value = tuple[int | None, tuple[str, ...]]
    """A digest, or None for what cannot be read, and the names of the project's classes that the value holds."""

_NOT_VALUES = (BOOKKEEPING - {"__all__"}) | frozenset(
    """__doc__ __file__ __cached__ __name__ __package__ __module__ __firstlineno__ __classdictcell__
    __pydantic_validator__ __pydantic_serializer__""".split()  # These two are compiled from the schema beside them.
)
_MOST_OBJECTS, _MOST_IN_A_PART = 4_000, 400
_ADDRESS = re.compile(rb"(?<=[\w\]>]):\d{8,}")  # pydantic adds it to the name of a class.
_WITH_ADDRESSES = ("__pydantic_core_schema__", "__pydantic_decorators__")
_COLLECTIONS = (dict, list, tuple)
_CHECKOUT = os.environ.get(ROOT, "\0").encode("utf-8", "replace")  # A scratch copy must give the same digests.


class LoadedValues:
    def __init__(self, modules: set[str]) -> None:
        self.modules = modules  # The project's own.
        self.known: dict[int, tuple[Any, Value]] = {}  # By id: what is bound at the top of a module.
        self.unreadable: set[type] = set()  # Libraries' classes of which an instance could not be read to its end.
        self.ordinals: dict[int, tuple[CodeType, int]] = {}  # By id: which of a file's functions of one name it is.
        self._too_large: set[int] = set()  # By id: the libraries' objects that were so in the present module.

    def compiled(self, module: CodeType) -> None:
        counts: dict[str, int] = {}
        for code in tracing.nested(module):
            name = getattr(code, "co_qualname", code.co_name)
            counts[name] = counts.get(name, 0) + 1
            if counts[name] > 1:
                self.ordinals[identity(code)] = code, counts[name]

    def of(self, module: ModuleType, with_members: bool = True) -> dict[str, Value]:
        """A registry that is too large is tried again last, when the members that have names stand by their digests."""
        self._too_large.clear()
        entries = dict(self._entries(module, module.__name__, "", with_members))
        for name, value in list(vars(module).items()):
            if name in entries and identity(value) in self._too_large:
                self.known.pop(identity(value), None)
                self.unreadable.discard(type(value))
                self._too_large.remove(identity(value))
                entries[name] = self._value(value, is_shared=True)
        return entries

    def of_part(self, value: Any) -> Value:
        """Something small that an import leaves outside its own names, with the definitions that it holds."""
        fresh = LoadedValues(self.modules)
        fresh.ordinals = self.ordinals
        walk = _PartWalk(fresh, _MOST_IN_A_PART)
        try:
            return checksum(walk.text(value).encode("utf-8", "replace").replace(_CHECKOUT, b"")), tuple(walk.classes)
        except (Unknown, RecursionError, ValueError):
            return None, ()

    def of_cell(self, before: Value, bound: list[tuple[str, Any]], news: list[Any]) -> Value:
        """Add to what an import has put in a cell. `bound` has what goes by the cell's name, each after its owner.

        The whole value tells where in it the news went. Of several values with one name, that cannot be told.
        """
        if len({identity(value) for _, value in bound}) != 1 or before[0] is None:
            return None, ()
        parts = [before, *map(self.of_part, (bound[0], *news))]
        digests = sorted(digest for digest, _ in parts if digest is not None)
        held = tuple({name for _, names in parts for name in names})
        return checksum(repr(digests).encode()) if len(digests) == len(parts) else None, held

    def _entries(self, owner: Any, module: str, prefix: str, with_members: bool = True) -> Iterator[tuple[str, Value]]:
        for name, value in list(vars(owner).items()):
            if name in _DETAILS and (details := _DETAILS[name](value)):
                yield prefix + name, self._value(details)
            if name in _NOT_VALUES or type(name) is not str or sys.modules.get(f"{module}.{name}", self) is value:
                continue
            is_class = issubclass(type(value), type)
            if is_class and vars(value).get("__module__") == module and value.__qualname__ == prefix + name:
                yield prefix + name, self._value((type(value), *value.__mro__[1:]))
                for entry in self._entries(value, module, f"{prefix}{name}.") if with_members else ():
                    yield entry
                    if entry[1][0] is None:  # The whole class counts as changed then, whatever else it holds.
                        break
            else:
                yield prefix + name, self._value(value, is_shared=not prefix, name=name)

    def _value(self, value: Any, is_shared: bool = False, name: str = "") -> Value:
        if identity(value) in self.known:
            return self.known[identity(value)][1]
        walk = _ModuleWalk(self, _MOST_OBJECTS)
        try:
            data = _plain_data(value) or walk.text(value).encode("utf-8", "replace").replace(_CHECKOUT, b"")
            digest = checksum(_ADDRESS.sub(b"", data) if name in _WITH_ADDRESSES else data)
        except (Unknown, RecursionError, ValueError):
            digest = None
            self.unreadable.update(walk.open_types[:1] if walk.is_too_large else walk.open_types)
            if walk.is_too_large and walk.open_types and walk.open_types[0] is type(value):
                self._too_large.add(identity(value))
        found = digest, tuple(walk.classes)
        if is_shared and type(value) not in BY_TEXT and type(value) not in (tuple, frozenset):
            self.known[identity(value)] = value, found
        return found


def _metadata(annotations: Any) -> list[Any]:
    """What `Annotated` adds to types. The types themselves are followed in the source."""
    found = annotations.values() if type(annotations) is dict else ()
    return [vars(each)["__metadata__"] for each in found if type(each).__name__ == "_AnnotatedAlias"]


def _field_options(fields: Any) -> list[Any]:
    found = fields.values() if type(fields) is dict else ()
    return [
        [getattr(each, name, None) for name in ("metadata", "default_factory", "init", "compare")] for each in found
    ]


_DETAILS = {"__annotations__": _metadata, "__dataclass_fields__": _field_options}


def _plain_data(value: Any) -> bytes | None:
    """A large table of strings and numbers is read at the speed of C. This version of marshal ignores identity."""
    try:
        data = marshal.dumps(value, 2) if type(value) in _COLLECTIONS else b""
    except ValueError:
        return None
    return None if _CHECKOUT in data else data


class _ModuleWalk(Walk):
    def __init__(self, values: LoadedValues, most_objects: int) -> None:
        super().__init__(most_objects)
        self.open_types: list[type] = []  # Of the libraries' objects that are being read.
        self._values = values
        self.classes: set[str] = set()

    def text(self, value: Any) -> str:
        kind = type(value)
        if kind in BY_TEXT:
            return repr(value)
        if self._depth and (name := _name_in_library(value)):
            return name
        if identity(value) in self._values.known:
            digest, classes = self._values.known[identity(value)][1]
            self.classes.update(classes)
            if digest is None:
                raise Unknown
            return f"#{digest}"
        named = value if issubclass(kind, type) else kind
        if vars(named).get("__module__") in self._values.modules:
            self.classes.add(named.__qualname__.partition(".")[0])
        if named is value and _is_found_by_name(value):
            return f"{value.__module__}.{value.__qualname__}"
        if kind in self._values.unreadable:
            raise Unknown
        if named is value or not _is_installed(str(kind.__module__)):
            return self.described(value)
        self.open_types.append(kind)
        text = self.described(value)
        self.open_types.pop()
        return text

    def parts(self, value: Any) -> list[Any]:
        if type(value) is _lru_cache_wrapper:
            # No test will run the code that made what it holds.
            if value.cache_info().currsize and value.__module__ in self._values.modules:
                raise Unknown
            return [vars(value).get("__wrapped__")]
        if type(value) is not FunctionType:
            return super().parts(value)
        code = value.__code__
        _, ordinal = self._values.ordinals.get(identity(code), (0, 1))
        name = f"{value.__module__}.{value.__qualname__} {code.co_name} {ordinal}"
        made = [code] if code.co_filename.startswith("<") else []
        held: list[Any] = [value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value)]
        held.append(None if value.__doc__ in code.co_consts[:1] else value.__doc__)  # As a decorator has rewritten it.
        held.append(_metadata(value.__annotations__) if sys.version_info < (3, 14) else None)  # Later ones are lazy.
        return [name, *made, *(each or None for each in held)]


class _PartWalk(_ModuleWalk):
    """It lists the project's functions beside its classes, since an edit to either leaves the digest as it was."""

    def text(self, value: Any) -> str:
        if type(value) is FunctionType and paths.source(value.__code__.co_filename):
            self.classes.update([value.__code__.co_name, value.__qualname__.partition(".")[0]])
        elif issubclass(type(value), ModuleType) and value.__name__ in self._values.modules:
            raise Unknown
        return super().text(value)


def _name_in_library(value: Any) -> str | None:
    """That of a library's one registry or sentinel, which many of its objects refer to."""
    kind = type(value)
    is_class = issubclass(kind, type)
    return None if is_class else _own_instances(str(kind.__module__), kind.__name__).get(identity(value))


@lru_cache(maxsize=None)
def _own_instances(module: str, kind: str) -> dict[int, str]:
    space = list(vars(sys.modules[module]).items()) if module in sys.modules and _is_installed(module) else ()
    return {identity(each): f"{module}.{name}" for name, each in space if type(each).__name__ == kind}


@lru_cache(maxsize=None)
def _is_installed(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None)
    return paths.is_installed(str(file))


def _is_found_by_name(kind: type) -> bool:
    found: Any = sys.modules.get(str(vars(kind).get("__module__")))
    for name in kind.__qualname__.split("."):
        found = vars(found).get(name) if issubclass(type(found), (type, ModuleType)) else None
    return found is kind or not kind.__flags__ & 1 << 9  # Only a class statement or a call makes a heap type.
