"""Making a fix of a staged file in the user's version of it too, which has unstaged edits."""

import re
from typing import NamedTuple

from scorecard.checks.format import hunks
from scorecard.checks.format.hunks import Hunk

# An edit with one of these can put other lines inside a string, a here-document or a block, where spaces count.
_OPENS_TEXT = re.compile(rb"""["'`<>|~]""")


class MergedText(NamedTuple):
    text: bytes
    is_only_spacing: bool  # No edit can have relied on what the fix changed.


def merged(staged: bytes, fixed: bytes, theirs: bytes) -> MergedText:
    """`theirs` with every part of the fix that touches none of its edits."""
    if theirs == staged:
        return MergedText(fixed, is_only_spacing=True)
    if newline := hunks.newline_of(theirs):  # git may convert the endings between the index and the work tree.
        staged, fixed = hunks.with_newline(staged, newline), hunks.with_newline(fixed, newline)
    edits, lines = hunks.between(staged, theirs), hunks.split(staged)
    fixes = [fix for fix in hunks.between(staged, fixed) if not any(hunks.clash(fix, edit) for edit in edits)]
    edited = b"".join(line for edit in edits for line in (*lines[edit.start : edit.end], *edit.lines))
    is_plain = not edits or (not _OPENS_TEXT.search(edited) and all(_is_spacing(lines, fix) for fix in fixes))
    return MergedText(hunks.applied(staged, [*edits, *fixes]), is_plain)


def _is_spacing(lines: list[bytes], fix: Hunk) -> bool:
    """Whether it changes only spaces within lines, or blank lines. Indentation and line breaks can carry meaning."""
    return _without_spacing(lines[fix.start : fix.end]) == _without_spacing(list(fix.lines))


def _without_spacing(lines: list[bytes]) -> list[bytes]:
    return [line[: len(line) - len(line.lstrip())] + b"".join(line.split()) for line in lines if line.strip()]
