"""Django's routes: the table that each module's `urlpatterns` makes, and which of them each test uses.

A route is one of its module's values. It is named by its name, its options and its patterns, and its digest is that of
its view.
"""

from __future__ import annotations

import re
import sys
from types import ModuleType

from . import ANY_NAME, ANY_ROUTE, ROUTE, patching, paths
from .callers import LIBRARY, user_of
from .digests import UNREADABLE
from .identity import identity
from .values import of_part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .values import Value

_RESOLVERS = "django.urls.resolvers"
_OF_DJANGO_S_OWN = ("django.urls.", "django.core.checks.")  # The checks are made again by every run.
_TABLES = ("url_patterns", "reverse_dict", "namespace_dict", "app_dict")
_DEEPEST = 20
_START = re.compile(r"(?<![\\\[])\^|\\A")
_LOOKS_BACK = re.compile(r"\(\?<|\\[bB]")


class Routes:
    def __init__(self, depend: Callable[[str, bool], None]) -> None:
        self._depend = depend
        self._keys: dict[int, list[str]] = {}  # By the id of a view: its routes, as inputs.
        self._tables: dict[ModuleType, list[tuple[str, Any]]] = {}
        patching.when_imported(_RESOLVERS, self._follow_resolvers)
        patching.when_imported("django.urls.base", self._follow_reverse)

    def imported(self, module: ModuleType, path: str) -> None:
        if "urlpatterns" in vars(module) and _RESOLVERS in sys.modules:
            self._tables[module] = _table(module)
            for entry, view in self._tables[module]:
                self._keys.setdefault(identity(view), []).append(f"route:{path}:{entry}")

    def values(self, module: ModuleType, modules: set[str]) -> dict[str, Value]:
        return {entry: of_part(view, modules) for entry, view in self._tables.get(module, ())}

    def end(self) -> None:
        """A table that other code has changed since its import does not tell who uses what."""
        for module, table in self._tables.items():
            now = _table(module)
            if len(now) != len(table) or not all(map(_is_same_route, table, now)):
                self._depend(ANY_ROUTE, True)

    def _follow_resolvers(self, module: Any) -> None:
        def on_resolve(match: Any, resolver: Any, path: Any) -> None:
            if sys._getframe(2).f_globals is not vars(module):
                for key in (f"resolve:{path!s}", *self._keys.get(identity(match and match.func), [ANY_ROUTE])):
                    self._depend(key, False)

        patching.after_calls(module.URLResolver, "resolve", on_resolve)
        patching.after_calls(
            module.URLResolver, "_reverse_with_prefix", lambda _, __, view, *a, **k: self._reversed(view)
        )
        for name in _TABLES:
            setattr(module.URLResolver, name, _Noted(name, vars(module.URLResolver)[name], self._on_table))

    def _follow_reverse(self, module: Any) -> None:
        """`reverse` gives up on an unknown namespace before it asks a resolver."""

        def on_resolver(*_: Any, **__: Any) -> None:
            if (caller := sys._getframe(2)).f_code.co_name == "reverse":
                self._reversed(caller.f_locals.get("viewname"))

        patching.after_calls(module, "get_resolver", on_resolver)

    def _reversed(self, view: Any) -> None:
        self._depend(f"reverse:{view.rpartition(':')[2]}" if type(view) is str else ANY_ROUTE, False)

    def _on_table(self, caller: Any) -> None:
        """Code that goes through all routes, as for a schema. A library may keep what it makes of them."""
        if not str(caller.f_globals.get("__name__")).startswith(_OF_DJANGO_S_OWN):
            self._depend(ANY_ROUTE, user_of(caller) == LIBRARY and not _is_making_routes(caller))


class _Noted:
    """A property or a cached property that reports who reads it."""

    def __init__(self, name: str, original: Any, note: Callable[[Any], None]) -> None:
        self._name, self._original, self._note = name, original, note

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self._original
        self._note(sys._getframe(1))
        known = vars(instance)
        return known[self._name] if self._name in known else self._original.__get__(instance, owner)

    def __set__(self, instance: Any, value: Any) -> None:
        vars(instance)[self._name] = value

    def __delete__(self, instance: Any) -> None:
        if vars(instance).pop(self._name, self) is self:
            raise AttributeError(self._name)


def _is_same_route(one: tuple[str, Any], other: tuple[str, Any]) -> bool:
    """A test that reloads the module makes its views anew."""
    if one[0] != other[0] or one[1] is other[1]:
        return one[0] == other[0]
    return of_part(one[1], set())[0] == (of_part(other[1], set())[0] or 0)


def _is_making_routes(frame: Any) -> bool:
    """Whether a module of routes is being imported. What a library makes for it is then in its table."""
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return bool(frame) and "urlpatterns" in frame.f_code.co_names and bool(paths.source(frame.f_code.co_filename))


def _table(module: ModuleType) -> list[tuple[str, Any]]:
    counts: dict[str, int] = {}
    table = []
    for name, options, patterns, view in _routes(vars(module).get("urlpatterns"), [], []):
        digest = of_part(options, set())[0]
        entry = "\n".join([name if digest else ANY_NAME, str(digest), *patterns])
        counts[entry] = counts.get(entry, 0) + 1
        table.append((f"{ROUTE}{counts[entry]}\n{entry}", view if digest else UNREADABLE))
    return table


def _routes(items: Any, options: list[Any], patterns: list[str]) -> Iterator[tuple[str, list[Any], list[str], Any]]:
    """Each with its name, what else `reverse` uses of it, and its view. Another module's routes are its own affair."""
    django = vars(sys.modules[_RESOLVERS])
    listed: Any = items if type(items) in (list, tuple) and len(patterns) < _DEEPEST else [None]
    for item in listed:
        if type(item) not in (django["URLPattern"], django["URLResolver"]):
            yield ANY_NAME, options, patterns, UNREADABLE
            continue
        own, shape = vars(item), vars(item.pattern)
        more = [own.get(name) for name in ("default_args", "default_kwargs", "app_name", "namespace")]
        more += [type(item.pattern), *map(shape.get, ("_route", "_regex", "prefix_default_language"))]
        here = [*options, more], [*patterns, _pattern(shape)]
        inner: Any = own.get("urlconf_name")
        file = vars(inner).get("__file__") if issubclass(type(inner), ModuleType) else None
        if type(item) is django["URLPattern"]:
            yield str(own.get("name")), *here, own["callback"]
        elif file and paths.source(file):
            yield ANY_NAME, [*here[0], inner.__name__], here[1], ""
        else:
            yield from _routes(vars(inner).get("urlpatterns") if file else inner, *here)


def _pattern(shape: dict[str, Any]) -> str:
    """One that is found in every path that a level of a route can match."""
    route, regex = shape.get("_route"), shape.get("_regex")
    if type(route) is str:
        found = ".*".join(map(re.escape, re.split(r"<[^>]*>", route))) + ("$" if shape.get("_is_endpoint") else "")
    else:
        found = _START.sub("", regex) if type(regex) is str and route is None and not _LOOKS_BACK.search(regex) else ""
    return "" if "\n" in found else found
