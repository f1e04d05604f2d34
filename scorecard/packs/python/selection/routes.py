"""Which tests a change to a Django module's `urlpatterns` reaches, by the routes that the recorder has listed."""

import re
from collections.abc import Iterator

from scorecard.packs.python.boot.scorecard_recorder import ANY_NAME, ANY_ROUTE, ROUTE
from scorecard.packs.python.selection.record import PythonRecord, Values
from scorecard.selection.record import union

NAME = ROUTE.rstrip(".")


def users_of_views(record: PythonRecord, path: str, edited: set[str]) -> int:
    """Those that came to a view which holds one of the `edited` definitions, or cannot be compared."""
    table = _table(record.values.get(path, {}))
    if not table:
        return _everyone(record)
    mask = record.users(ANY_ROUTE)
    for entry, (digest, held) in table.items():
        if digest is None and _name(entry) == ANY_NAME:
            mask |= _users_of_place(record, entry)
        if digest is None or not edited.isdisjoint(held):
            mask |= record.users(f"route:{path}:{entry}")
    return mask


def users_of_differences(record: PythonRecord, path: str, before: Values) -> int:
    """After the module was imported again: those that a new, a lost or another route may serve."""
    old, new = _table(before), _table(record.values.get(path, {}))
    if [entry for entry in old if entry in new] != [entry for entry in new if entry in old]:
        return _everyone(record)
    differing = [entry for entry in old | new if old.get(entry, (0,))[0] != new.get(entry, (0,))[0]]
    mask = record.users(*(f"route:{path}:{entry}" for entry in differing), *([ANY_ROUTE] if differing else []))
    return mask | union(_users_of_place(record, entry) for entry in old.keys() ^ new.keys())


def _table(values: Values) -> Values:
    return {entry: value for entry, value in values.items() if entry.startswith(ROUTE)}


def _name(entry: str) -> str:
    return entry.split("\n")[1]


def _users_of_place(record: PythonRecord, entry: str) -> int:
    """Those that asked for a route's name, or for a path that it may match."""
    name, patterns = _name(entry), entry.split("\n")[3:]
    names = _keys(record, "reverse:") if name == ANY_NAME else [f"reverse:{name}"]
    paths = (key for key in _keys(record, "resolve:") if all(_may_match(each, key) for each in patterns))
    return record.users(*names, *paths)


def _may_match(pattern: str, key: str) -> bool:
    try:
        return re.search(pattern, key.partition(":")[2], re.DOTALL) is not None
    except re.error:
        return True


def _everyone(record: PythonRecord) -> int:
    return record.users(ANY_ROUTE, *_keys(record, "resolve:"), *_keys(record, "reverse:"))


def _keys(record: PythonRecord, start: str) -> Iterator[str]:
    return (key for key in record.inputs if key.startswith(start))
