"""The libraries that are held, kept out of sight until a run imports them."""

from __future__ import annotations

import os
import sys
from _operator import is_
from contextlib import suppress

from .libraries import machinery, namespace, origin_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from .libraries import Libraries

_GONE = object()
_OVERLOADS = "_overload_registry"  # typing's. Each module adds its own, and reads no other's.


class Hidden:
    """So `sys.modules` is as in a cold run, and a forgotten `import a.b` fails as it would there."""

    def __init__(self, libraries: Libraries) -> None:
        self.held = dict(libraries.held)
        self._bindings = {name: list(libraries.bindings(library)) for name, library in self.held.items()}
        self._contents = {
            name: [
                (value, _contents(value))
                for space, key, value in bindings
                if (key in self.held[name].used or key not in self.held[name].names) and key != _OVERLOADS
            ]
            for name, bindings in self._bindings.items()
        }
        self._parents: dict[str, dict[str, Any]] = {}  # The namespace from which each submodule was taken.
        self._checked: set[str] = set()
        for name, library in self.held.items():
            parent, _, child = name.rpartition(".")
            space = namespace(sys.modules.get(parent))
            if space.get(child, _GONE) is library.module:
                self._parents[name] = space
        for name, space in self._parents.items():
            space.pop(name.rpartition(".")[2], None)  # A package may have two names, as urllib3 has under requests.
        for name in self.held:
            del sys.modules[name]

    def with_imports(self, name: str) -> list[str]:
        """A module, and the hidden ones that importing it would load."""
        found, seen = [name], {name}
        for each in found:
            fresh = self.held[each].imports & self.held.keys()
            found += fresh - seen
            seen |= fresh
        return found

    def show(self, names: Iterable[str]) -> None:
        for name in list(names):
            module = sys.modules.setdefault(name, self.held.pop(name).module)
            if name in self._parents:
                self._parents[name].setdefault(name.rpartition(".")[2], module)

    def is_out_of_date(self, name: str) -> bool:
        """Whether the run has changed something that the module's import stood on."""
        library, variables = self.held[name], vars(os.environ)["_data"]
        return (
            name in sys.modules
            or any(variables.get(variable) != value for variable, value in library.variables.items())
            or any(space.get(key, _GONE) is not value for space, key, value in self._bindings[name])
            or not all(_are_same(before, _contents(value)) for value, before in self._contents[name])
            or not all(self._is_found_as_before(top, origin) for top, origin in library.found.items())
        )

    def _is_found_as_before(self, top: str, origin: str | None) -> bool:
        """The run's path has the project's folders, where a file may now take a library's place."""
        if top in sys.modules:
            return origin != ""
        if top not in self._checked and origin_of(machinery._find_spec(top, None)) == origin:
            self._checked.add(top)
        return top in self._checked


def _contents(value: Any) -> list[Any]:
    """What a container or an object, such as a library's settings, holds directly. None of its own code runs."""
    kind = type(value)
    for base in (list, set):
        if issubclass(kind, base):
            return list(base.__iter__(value))
    if not issubclass(kind, (dict, type, type(sys), type(_contents))):
        with suppress(AttributeError):
            value = object.__getattribute__(value, "__dict__")
    return [*dict.keys(value), *dict.values(value)] if issubclass(type(value), dict) else []


def _are_same(before: list[Any], now: list[Any]) -> bool:
    return len(before) == len(now) and all(map(is_, before, now))
