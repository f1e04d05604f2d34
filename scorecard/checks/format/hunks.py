"""The differences between two versions of a file, line by line: finding, choosing and applying them."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from scorecard.git.line_diff import hunks


class Hunk(NamedTuple):
    """`lines` take the place of the old lines from `start` up to `end`, counted from 0."""

    start: int
    end: int
    lines: tuple[bytes, ...]

    @property
    def growth(self) -> int:
        return len(self.lines) - (self.end - self.start)

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end

    def is_near(self, start: int, end: int, distance: int = 0) -> bool:
        """Whether at most `distance` lines lie between the hunk and the range."""
        return self.start <= end + distance and start <= self.end + distance


def split(data: bytes) -> list[bytes]:
    """Lines as git counts them, each with its ending."""
    *whole, last = data.split(b"\n")
    return [line + b"\n" for line in whole] + ([last] if last else [])


def between(old: bytes, new: bytes) -> list[Hunk]:
    """In order. Where lines are replaced one for one, each is a hunk, so that it can be taken without the others."""
    if old == new:
        return []
    before, after = split(old), split(new)
    found = []
    for removed, added in hunks(_comparable(before), _comparable(after)):
        start, lines = removed.start - 1, after[added.start - 1 : added.stop - 1]
        if len(removed) == len(lines):
            found += [Hunk(at, at + 1, (line,)) for at, line in enumerate(lines, start)]
        else:
            found.append(Hunk(start, start + len(removed), tuple(lines)))
    return found


def _comparable(lines: list[bytes]) -> list[bytes]:
    """A last line with no newline must differ from the same line with one."""
    return [line[:-1] + b"." if line.endswith(b"\n") else line + b"!" for line in lines]


def applied(data: bytes, hunks: Iterable[Hunk]) -> bytes:
    lines = split(data)
    for hunk in sorted(hunks, reverse=True):
        lines[hunk.start : hunk.end] = hunk.lines
    return b"".join(lines)


def clash(one: Hunk, other: Hunk) -> bool:
    """Whether two edits of one file cannot both be made: they share a line, or add lines at the same place."""
    return one.overlaps(other.start, other.end) or one.start == one.end == other.start == other.end


def widened(chosen: Sequence[Hunk], every: Sequence[Hunk], distance: int) -> list[Hunk]:
    """The chosen hunks, and each run of hunks at most `distance` lines apart that holds one of them."""
    runs: list[list[Hunk]] = []
    for hunk in every:
        if runs and hunk.start - runs[-1][-1].end <= distance:
            runs[-1].append(hunk)
        else:
            runs.append([hunk])
    wanted = set(chosen)
    return [hunk for run in runs if not wanted.isdisjoint(run) for hunk in run]


def newline_of(data: bytes) -> bytes | None:
    """The ending that all of the file's lines have; None if they are mixed, or there is none."""
    windows, every = data.count(b"\r\n"), data.count(b"\n")
    return None if not every or 0 < windows < every else b"\r\n" if windows else b"\n"


def with_newline(data: bytes, newline: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\n", newline)


class Edited:
    """A file that a change edited, and which of a fixer's hunks the change is to answer for."""

    def __init__(self, base: bytes, head: bytes) -> None:
        base, head = with_newline(base, b"\n"), with_newline(head, b"\n")
        self._base, self._head = split(base), split(head)
        self._edits = between(head, base)  # This way round, they are in the head's line numbers.
        self._ends = [edit.end for edit in self._edits]
        self._shifts = [0]
        for edit in self._edits:
            self._shifts.append(self._shifts[-1] + edit.growth)

    def rewrites_an_edit(self, hunk: Hunk) -> bool:
        """Whether the hunk replaces a line that the change wrote."""
        written = (edit for edit in self._edits if edit.start < edit.end)
        return hunk.start < hunk.end and any(edit.overlaps(hunk.start, hunk.end) for edit in written)

    def is_old(self, hunk: Hunk, at_base: Sequence[Hunk]) -> bool:
        """Whether the fixer wanted this place changed at the base too. `at_base` are its hunks there."""
        if self.rewrites_an_edit(hunk):
            return False
        start, end = self._at_base(hunk.start), self._at_base(hunk.end)
        near = [old for old in at_base if old.is_near(start, end)]
        if hunk.start == hunk.end:
            return any(old.growth > 0 for old in near)
        # Which of several blank lines a diff removes is a matter of chance.
        removed = self._head[hunk.start : hunk.end]
        return any(old.overlaps(start, end) or self._base[old.start : old.end] == removed for old in near)

    def _at_base(self, line: int) -> int:
        return line + self._shifts[bisect_right(self._ends, line)]
