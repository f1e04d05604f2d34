"""Which lines differ between two texts, as git would say."""

from collections.abc import Iterator
from itertools import takewhile
from operator import eq


def hunks(old: list[bytes], new: list[bytes]) -> Iterator[tuple[range, range]]:
    """The numbers of the lines that each hunk removes and adds. One plain hunk is found without libgit2."""
    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    removed, added = old[start : len(old) - end], new[start : len(new) - end]
    if not set(removed).isdisjoint(added) or _can_slide(old, start, removed) or _can_slide(new, start, added):
        yield from _by_libgit2(old, new)
    elif removed or added:
        yield range(start + 1, start + 1 + len(removed)), range(start + 1, start + 1 + len(added))


def _common_start(old: list[bytes], new: list[bytes]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))


def _can_slide(text: list[bytes], start: int, lines: list[bytes]) -> bool:
    """Whether the same lines would be taken by a run that starts one line sooner or later. Git then has a choice."""
    after = start + len(lines)
    return bool(lines) and (lines[-1:] == text[max(start - 1, 0) : start] or lines[:1] == text[after : after + 1])


def _by_libgit2(old: list[bytes], new: list[bytes]) -> Iterator[tuple[range, range]]:
    """difflib takes quadratic time on scattered edits."""
    from pygit2 import Patch  # Slow to load, and many runs compare nothing.
    from pygit2.enums import DiffOption

    before, after = (b"\n".join([*lines, b""]) for lines in (old, new))
    patch = Patch.create_from(before, after, flag=DiffOption.FORCE_TEXT, context_lines=0)
    for hunk in patch.hunks if patch else ():
        yield _numbers(hunk.old_start, hunk.old_lines), _numbers(hunk.new_start, hunk.new_lines)


def _numbers(start: int, count: int) -> range:
    """A side with no lines names the line before it."""
    return range(start, start + count) if count else range(start + 1, start + 1)
