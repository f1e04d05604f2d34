"""Which tests a change to a Django module's `urlpatterns` reaches, by the routes that the recorder has listed."""

import re
from collections.abc import Iterator

from scorecard.packs.python.boot.scorecard_recorder import ANY_NAME, ANY_ROUTE, RESOLVED, REVERSED, ROUTE, ROUTES_OF
from scorecard.packs.python.selection.record import PythonRecord, Values
from scorecard.selection.record import SESSION, union

_NAME = ROUTE.rstrip(".")


def are_read(record: PythonRecord, path: str, name: str) -> bool:
    """Whether a name of a module is a list of routes that Django has read."""
    return name == _NAME and bool(record.users(ROUTES_OF + path))


def are_all_used(record: PythonRecord) -> bool:
    """Whether a library may keep what it has made of all routes, or code has changed them after their import."""
    return bool(record.users(ANY_ROUTE) & record.bit(SESSION))


def users_of_views(record: PythonRecord, path: str, edited: set[str]) -> int:
    """Those that came to a view which holds one of the `edited` definitions, or cannot be compared."""
    table = _table(record.values.get(path, {}))
    if not table:
        return _everyone(record)
    mask = record.users(ANY_ROUTE)
    for entry, (digest, held) in table.items():
        if digest is None or not edited.isdisjoint(held):
            mask |= record.users(f"{ANY_ROUTE}{path}:{entry}")
            mask |= _users_of_place(record, entry) if _parts(entry)[0] == ANY_NAME else 0
    return mask


def users_of_differences(record: PythonRecord, path: str, before: Values) -> int:
    """After the module was imported again: those that a new, a lost or another route may serve."""
    old, new = _table(before), _table(record.values.get(path, {}))
    if [entry for entry in old if entry in new] != [entry for entry in new if entry in old]:
        return _everyone(record)
    differing = [entry for entry in old | new if old.get(entry, (0,))[0] != new.get(entry, (0,))[0]]
    moved = [entry for entry in differing if (entry in old) != (entry in new) or _parts(entry)[0] == ANY_NAME]
    mask = record.users(*(f"{ANY_ROUTE}{path}:{entry}" for entry in differing), *([ANY_ROUTE] if differing else []))
    return mask | union(_users_of_place(record, entry) for entry in moved)


def _table(values: Values) -> Values:
    return {entry: value for entry, value in values.items() if entry.startswith(ROUTE)}


def _parts(entry: str) -> tuple[str, list[str]]:
    """A route's name and patterns."""
    _number, name, _options, *patterns = entry.split("\n")
    return name, patterns


def _users_of_place(record: PythonRecord, entry: str) -> int:
    """Those that asked for a route's name, or for a path that it may match."""
    name, patterns = _parts(entry)
    names = _keys(record, REVERSED) if name == ANY_NAME else [REVERSED + name]
    paths = (key for key in _keys(record, RESOLVED) if all(_may_match(each, key) for each in patterns))
    return record.users(*names, *paths)


def _may_match(pattern: str, key: str) -> bool:
    try:
        return re.search(pattern, key.partition(":")[2], re.DOTALL) is not None
    except re.error:
        return True


def _everyone(record: PythonRecord) -> int:
    return record.users(ANY_ROUTE, *_keys(record, RESOLVED), *_keys(record, REVERSED))


def _keys(record: PythonRecord, start: str) -> Iterator[str]:
    return (key for key in record.inputs if key.startswith(start))
