"""Secrets that show only when a text is read again: with its strings joined, or its escapes undone."""

import re
from bisect import bisect, bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from scorecard.secrets.kinds import Kind, SecretSpan, regex

Finder = Callable[[bytes], Sequence[SecretSpan]]

_REACH = 400  # What is read on each side of a hit: a name before it, or the rest of a token.
_JOIN_ADJACENT = (".py", ".ipynb", ".bzl", ".rb", ".dart", ".erl", ".c", ".h", ".cc", ".cpp", ".hpp", ".m", ".ino")
_ESCAPE = rb"%([2-7][0-9A-Fa-f])|(?:&#x|\\+u00)([2-7][0-9A-Fa-f]);?|&#0?(3[49]);|&(quot|apos|amp);"
_ENTITIES = {b"quot": b'"', b"apos": b"'", b"amp": b"&"}


class Unwrapping(NamedTuple):
    start: int
    end: int
    text: bytes = b""


def joined(kind: Kind, _path: str, data: bytes, find: Finder) -> Iterator[SecretSpan]:
    """The kind's group is a seam: from the quote that closes one string to the quote that opens the next."""
    for start, end, seams in _stretches(kind, data):
        yield from _reread(data, start, end, seams, find)


def adjacent(kind: Kind, path: str, data: bytes, find: Finder) -> Iterable[SecretSpan]:
    """Elsewhere strings side by side are arguments, or a list of imports."""
    return joined(kind, path, data, find) if path.endswith(_JOIN_ADJACENT) else ()


def escaped(kind: Kind, _path: str, data: bytes, find: Finder) -> Iterator[SecretSpan]:
    for start, end, _ in _stretches(kind, data):
        edits = (
            Unwrapping(*match.span(), _unescaped(match)) for match in re.compile(_ESCAPE).finditer(data, start, end)
        )
        yield from _reread(data, start, end, edits, find)


def _unescaped(match: re.Match[bytes]) -> bytes:
    if match[4]:
        return _ENTITIES[match[4]]
    return bytes([int(match[3]) if match[3] else int(match[1] or match[2], 16)])


def _stretches(kind: Kind, data: bytes) -> Iterator[tuple[int, int, list[Unwrapping]]]:
    """Runs of hits that lie close, each with its surroundings. No byte is in two."""
    run: list[Unwrapping] = []
    while True:
        match = regex(kind).search(data, run[-1].end if run else 0)
        if run and (not match or match.start() - run[-1].end > 2 * _REACH):
            yield max(0, run[0].start - _REACH), min(len(data), run[-1].end + _REACH), run
            run = []
        if not match:
            return
        run.append(Unwrapping(*match.span(match.lastindex or 0)))


def _reread(data: bytes, start: int, end: int, edits: Iterable[Unwrapping], find: Finder) -> Iterator[SecretSpan]:
    """The secrets of `data[start:end]` once it is edited, at their places in `data`."""
    text, places, shifts = bytearray(), [0], [start]
    for edit in edits:
        text += data[start : edit.start] + edit.text
        start = edit.end
        places.append(len(text))
        shifts.append(start - len(text))
    text += data[start:end]
    for span in find(bytes(text)):
        if bisect_left(places, span.start, 1) < bisect(places, span.end):  # The plain scan has judged the others.
            first, last = (at + shifts[bisect(places, at) - 1] for at in (span.start, span.end - 1))
            yield span._replace(start=first, end=last + 1)
