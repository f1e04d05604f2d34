"""Listings of files, and the differences between them.

The index, HEAD and the work tree differ in a few files of many. So a listing that is made from another remembers where
it differs, and two with the same origin are compared only there.
"""

from collections.abc import Iterable, Mapping
from itertools import compress
from operator import ne

Entry = tuple[int, str]
"""A path's git mode and blob id. The id is empty for a file on disk that git has not hashed."""

Entries = Mapping[str, Entry]


class _Patched(dict[str, Entry]):
    origin: Entries
    touched: frozenset[str]  # Every other path is as it is in `origin`.


def patched(entries: Entries, changes: Iterable[tuple[str, Entry | None]]) -> dict[str, Entry]:
    """A copy of a listing, with some entries replaced. None removes one. Only those may be changed afterwards."""
    result, replaced = _Patched(entries), dict(changes)
    result.origin, touched = _lineage(entries)
    result.touched = touched.union(replaced)
    for path, entry in replaced.items():
        if entry:
            result[path] = entry
        else:
            result.pop(path, None)
    return result


def differing(old: Entries, new: Entries) -> list[str]:
    """The paths that were added, deleted or edited, in order."""
    (old_origin, old_touched), (new_origin, new_touched) = _lineage(old), _lineage(new)
    if old_origin is new_origin:
        return sorted(path for path in old_touched | new_touched if old.get(path) != new.get(path))
    if list(old) == list(new):  # The usual case, and three times as quick.
        return sorted(compress(old, map(ne, old.values(), new.values())))
    return sorted({path for path, _ in old.items() ^ new.items()})


def _lineage(entries: Entries) -> tuple[Entries, frozenset[str]]:
    return (entries.origin, entries.touched) if isinstance(entries, _Patched) else (entries, frozenset())
