"""Whether two collections hold the very same objects. No `__eq__` is called."""

from __future__ import annotations

import sys
from operator import is_

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

identity: Callable[[Any], int] = object.__hash__
"""Like `id`, which raises an audit event, and so would call the recorder's own hook for every object."""

_LONG = 200  # Items. A shorter list is compared sooner one by one.


def same(one: Any, other: Any) -> bool:
    return len(one) == len(other) and all(map(is_, one, other))


def _by_address() -> Callable[[list[Any], list[Any]], bool]:
    """CPython's list ends in a pointer to its items' addresses, and a capacity. Those bytes compare at once."""
    from _ctypes import _SimpleCData, sizeof

    pointer: Any = type("Pointer", (_SimpleCData,), {"_type_": "P"})
    memory: Any = type("Byte", (_SimpleCData,), {"_type_": "c"}) * (1 << 30)  # type: ignore[operator]
    width = sizeof(pointer)
    offset = list.__basicsize__ - 2 * width

    def addresses(items: list[Any]) -> Any:
        return memory.from_address(pointer.from_address(id(items) + offset).value)[: len(items) * width]

    def same_lists(one: list[Any], other: list[Any]) -> bool:
        return addresses(one) == addresses(other) if _LONG < len(one) == len(other) < 1 << 26 else same(one, other)

    return same_lists


try:
    same_lists = _by_address() if sys.implementation.name == "cpython" else same
except ImportError:  # A Python built without libffi.
    same_lists = same
