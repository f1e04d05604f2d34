"""Django's routes: the table that each module's `urlpatterns` makes, and which of them each test uses.

A route is one of its module's values. It is named by its name, its options and its patterns, and its digest is that of
its view.
"""

from __future__ import annotations

import re
import sys
from types import FunctionType, ModuleType

from . import ANY_NAME, ANY_ROUTE, RESOLVED, REVERSED, ROUTE, patching, paths
from .callers import LIBRARY, user_of
from .digests import UNREADABLE
from .identity import identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .recorder import SessionRecorder
    from .values import Value

_RESOLVERS = "django.urls.resolvers"
_TABLES = ("url_patterns", "reverse_dict", "namespace_dict", "app_dict")
_DEEPEST = 20
_START = re.compile(r"(?<![\\\[])\^|\\A")
_LOOKS_BACK = re.compile(r"\(\?<|\\[bB]")


class _Route:
    def __init__(self, name: str, options: list[Any], patterns: list[str], view: Any) -> None:
        self.name = name
        self.options = options  # All else that the levels on the way to it were given.
        self.patterns = patterns
        self.view = view


class Routes:
    def __init__(self, recorder: SessionRecorder, digest: Callable[[Any], Value]) -> None:
        self._recorder = recorder
        self._depend = recorder.depend
        self._digest = digest
        self._keys: dict[int, list[str]] = {}  # By the id of a view: its routes, as inputs.
        self._tables: dict[ModuleType, dict[str, _Route]] = {}
        patching.when_imported(_RESOLVERS, self._follow_resolvers)
        patching.when_imported("django.urls.base", self._follow_reverse)

    def imported(self, module: ModuleType, path: str) -> None:
        if "urlpatterns" in vars(module) and _RESOLVERS in sys.modules:
            self._tables[module] = self._table(module)
            for entry, route in self._tables[module].items():
                self._keys.setdefault(identity(route.view), []).append(f"{ANY_ROUTE}{path}:{entry}")

    def values(self, module: ModuleType) -> dict[str, Value]:
        return {
            entry: self._digest([route.view, route.options]) for entry, route in self._tables.get(module, {}).items()
        }

    def end(self) -> None:
        """A table that other code has changed since its import does not tell who uses what."""
        for module, table in self._tables.items():
            now = self._table(module)
            if list(now) != list(table) or not all(map(self._has_same_view, table.values(), now.values())):
                self._depend(ANY_ROUTE, True)

    def _table(self, module: ModuleType) -> dict[str, _Route]:
        counts: dict[str, int] = {}
        table = {}
        for route in _routes(vars(module).get("urlpatterns"), [], []):
            digest = self._digest(route.options)[0]
            entry = "\n".join([route.name if digest else ANY_NAME, str(digest), *route.patterns])
            counts[entry] = counts.get(entry, 0) + 1
            table[f"{ROUTE}{counts[entry]}\n{entry}"] = route
        return table

    def _has_same_view(self, one: _Route, other: _Route) -> bool:
        """A test that reloads the module makes its views anew."""
        return one.view is other.view or self._digest(one.view)[0] == (self._digest(other.view)[0] or 0)

    def _follow_resolvers(self, module: Any) -> None:
        def on_resolve(match: Any, resolver: Any, path: Any) -> None:
            if sys._getframe(2).f_globals is not vars(module):
                for key in (RESOLVED + str(path), *self._keys.get(identity(match and match.func), [ANY_ROUTE])):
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
        self._depend(REVERSED + view.rpartition(":")[2] if issubclass(type(view), str) else ANY_ROUTE, False)

    def _on_table(self, caller: Any) -> None:
        """Code that goes through all routes, as for a schema. A library may keep what it makes of them."""
        module = str(caller.f_globals.get("__name__"))
        if module.startswith("django.core.checks.") or (module, caller.f_code.co_name) == (_RESOLVERS, "check"):
            if self._recorder.stack[1:]:  # The runner's own checks are made again by every run.
                self._depend(ANY_ROUTE, False)
        elif module == "django.conf.urls.i18n":  # It asks only whether there is a prefix for the language.
            self._depend(RESOLVED, False)
        elif not module.startswith("django.urls."):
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


def _is_making_routes(frame: Any) -> bool:
    """Whether a module of routes is being imported. What a library makes for it is then in its table."""
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return bool(frame) and "urlpatterns" in frame.f_code.co_names and bool(paths.source(frame.f_code.co_filename))


def _routes(items: Any, options: list[Any], patterns: list[str]) -> Iterator[_Route]:
    """Those of a list, and of the lists that it includes. Another module of the project has its own table."""
    django = vars(sys.modules[_RESOLVERS])
    listed: Any = items if type(items) in (list, tuple) and len(patterns) < _DEEPEST else [None]
    for item in listed:
        if not _is_plain(item, django):
            yield _Route(ANY_NAME, options, patterns, UNREADABLE)
            continue
        own, shape = vars(item), vars(item.pattern)
        more = [own.get(name) for name in ("default_args", "default_kwargs", "app_name", "namespace")]
        more += [type(item.pattern), *map(shape.get, ("_route", "_regex", "prefix_default_language"))]
        here = [*options, more], [*patterns, _pattern(shape)]
        if type(item) is django["URLPattern"]:
            yield _Route(str(own.get("name")), *here, own["callback"])
            continue
        inner: Any = own.get("urlconf_name")
        file = vars(inner).get("__file__") if issubclass(type(inner), ModuleType) else None
        is_own = bool(file and paths.source(file))
        if is_own or own.get("namespace") or own.get("app_name") or "prefix_default_language" in shape:
            yield _Route(ANY_NAME, *here, inner.__name__ if is_own else "")
        if not is_own:
            yield from _routes(vars(inner).get("urlpatterns") if file else inner, *here)


def _is_plain(item: Any, django: dict[str, Any]) -> bool:
    """Whether it is as Django makes it, and has a pattern that will not stop the others from being read."""
    if type(item) not in (django["URLPattern"], django["URLResolver"]) or type(item.pattern).__module__ != _RESOLVERS:
        return False
    if any(
        type(getattr(type(each), name, None)) is FunctionType for each in (item, item.pattern) for name in vars(each)
    ):
        return False
    try:
        if type(vars(item.pattern).get("_route", vars(item.pattern).get("_regex"))) is str:
            django["normalize"](item.pattern.regex.pattern)
    except Exception:
        return False
    return True


def _pattern(shape: dict[str, Any]) -> str:
    """One that is found in every path that a level of a route can match."""
    route, regex = shape.get("_route"), shape.get("_regex")
    if type(route) is str:
        found = ".*".join(map(re.escape, re.split(r"<[^>]*>", route))) + ("$" if shape.get("_is_endpoint") else "")
    else:
        found = _START.sub("", regex) if type(regex) is str and route is None and not _LOOKS_BACK.search(regex) else ""
    return "" if "\n" in found else found
