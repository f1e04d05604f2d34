"""Which lines differ between two texts, as git would say."""

from collections.abc import Iterator


def hunks(old: list[bytes], new: list[bytes]) -> Iterator[tuple[range, range]]:
    """The numbers of the lines that each hunk removes and adds. difflib takes quadratic time on scattered edits."""
    from pygit2 import Patch  # Slow to load, and many runs compare nothing.
    from pygit2.enums import DiffOption

    before, after = (b"\n".join([*lines, b""]) for lines in (old, new))
    patch = Patch.create_from(before, after, flag=DiffOption.FORCE_TEXT, context_lines=0)
    for hunk in patch.hunks if patch else ():
        yield _numbers(hunk.old_start, hunk.old_lines), _numbers(hunk.new_start, hunk.new_lines)


def _numbers(start: int, count: int) -> range:
    """A side with no lines names the line before it."""
    return range(start, start + count) if count else range(start + 1, start + 1)
