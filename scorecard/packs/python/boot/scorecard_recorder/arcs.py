"""An *arc* is a step from one line to the next, as coverage.py counts branches.

The negative of a function's first line stands for its start and its end. In a set of lines, and in the record, an arc
is one number far below zero, so it is kept, replaced and forgotten with the lines.
"""

from __future__ import annotations

_HALF = 1 << 24  # More than any file has lines.
_WHOLE = 2 * _HALF


def number_of(start: int, end: int) -> int:
    return -((start + _HALF) * _WHOLE + end + _HALF)


def is_arc(number: int) -> bool:
    return number < -_HALF


def ends_of(number: int) -> tuple[int, int]:
    start, end = divmod(-number, _WHOLE)
    return start - _HALF, end - _HALF


class Unpacked(dict):  # type: ignore[type-arg]
    """For each arc as coverage.py's C tracer packs it: our number for it, and the line that it reached."""

    def __init__(self, first: set[int]) -> None:
        """Two lines lie below their two signs. Their width depends on the release, and the first arc has a sign."""
        super().__init__()
        self._width = (max(first).bit_length() - 1) // 2

    def __missing__(self, packed: int) -> tuple[int, ...]:
        rest, start = divmod(packed, 1 << self._width)
        signs, end = divmod(rest, 1 << self._width)
        start, end = -start if signs & 1 else start, -end if signs & 2 else end
        found = self[packed] = (number_of(start, end), end) if end > 0 else (number_of(start, end),)
        return found
