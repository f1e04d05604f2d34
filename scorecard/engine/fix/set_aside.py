"""Unstaged edits that a hook manager has set aside while its hooks run.

The manager keeps them in a patch against the index, and applies it afterwards. If a fix has changed the staged lines
that the patch quotes, it no longer applies, and the edits are missing from the user's file. So that file's part of the
patch is written anew, against the fixed content.
"""

import codecs
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scorecard.base import process_tree
from scorecard.base.files import write_atomically
from scorecard.checks.format import hunks
from scorecard.checks.format.hunks import Hunk
from scorecard.engine.fix import writer
from scorecard.git.repository import Repository

_RECENT_SECONDS = 3600  # pre-commit never deletes its patches.
_CONTEXT_LINES = 3
_FILE = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_INDEX = re.compile(rb"^index ([0-9a-f]{4,})\.\.([0-9a-f]+)", re.MULTILINE)
# With diff.suppressBlankEmpty, a blank line of context has no space.
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+[^\n]*\n((?:[-+ \\][^\n]*\n|\n)*)", re.MULTILINE)


class Rebased(NamedTuple):
    """One file's part of a patch, as it is and as it is to be."""

    patch: Path
    old: bytes
    new: bytes


class SetAside(NamedTuple):
    """One file's part of a patch."""

    patch: Path
    is_own: bool  # The manager that started this hook wrote it. Any other patch is only read.
    text: bytes
    staged_id: str  # Perhaps only its start, as for the next one.
    edited_id: str  # All zeros for a file that the user deleted.
    quoted: list[Hunk]  # With their context. A binary patch has none.

    def is_for(self, path: str, staged_id: str) -> bool:
        names = self.text.partition(b"\n")[0].removeprefix(b"diff --git ")
        names = codecs.escape_decode(names)[0] if names.startswith(b'"') else names
        name = rb'"?(?:\w/)?%b"?' % re.escape(os.fsencode(path))
        return staged_id.startswith(self.staged_id) and bool(re.fullmatch(b"%b %b" % (name, name), names))

    @property
    def is_deletion(self) -> bool:
        return not self.edited_id.strip("0")

    def is_understood(self, repository: Repository, staged: bytes) -> bool:
        """Whether the hunks, as they were read, give the user's very content. If not, the file must not be fixed."""
        theirs = self.restored(staged)
        is_same = not theirs if self.is_deletion else writer.store(repository, theirs).startswith(self.edited_id)
        return bool(self.quoted) and is_same

    def survives(self, staged: bytes, fixed: bytes) -> bool:
        """Whether git will apply the patch to the fixed file, and at the same lines."""
        lines, fixes = hunks.split(staged), hunks.between(staged, fixed)
        for hunk in self.quoted:
            # A patch that reaches either end of the file must still do so.
            start, end = hunk.start - (hunk.start == 0), hunk.end + (hunk.end == len(lines))
            if any(fix.overlaps(start, end) for fix in fixes):
                return False
            is_moved = any(fix.growth and fix.start <= hunk.start for fix in fixes)
            if is_moved and (b"\n" + fixed).count(b"\n" + b"".join(lines[hunk.start : hunk.end])) != 1:
                return False
        return True

    def restored(self, staged: bytes) -> bytes:
        """The file as the user has it."""
        return hunks.applied(staged, self.quoted)

    def rebased(self, repository: Repository, staged: bytes, fixed: bytes, carried: bytes | None) -> Rebased | None:
        """The part that turns the fixed file into `carried`, or without that, into the file as the user had it.

        None where the patch must not be touched.
        """
        if not (self.is_own and fixed):
            return None
        wanted = self.restored(staged) if carried is None or self.is_deletion else carried
        ids = writer.store(repository, fixed), self.edited_id if self.is_deletion else writer.store(repository, wanted)
        header = _INDEX.sub(f"index {'..'.join(ids)}".encode(), self.text[: self.text.index(b"\n@@ ") + 1])
        return Rebased(self.patch, self.text, header + _one_hunk(hunks.split(fixed), hunks.split(wanted)))


def _one_hunk(old: list[bytes], new: list[bytes]) -> bytes:
    """git refuses a patch that has no edit, so for equal files it replaces the first line with itself."""
    start = _shared_lines(old, new) if old != new else 0
    rest = start + (old == new)
    same_end = _shared_lines(old[rest:][::-1], new[rest:][::-1])
    before, after = old[max(0, start - _CONTEXT_LINES) : start], old[len(old) - same_end :][:_CONTEXT_LINES]
    removed, added = old[start : len(old) - same_end], new[start : len(new) - same_end]
    first, context = start - len(before) + 1, len(before) + len(after)
    sizes = first, len(removed) + context, first if new else 0, len(added) + context
    lines = (
        mark + (line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n")
        for mark, listed in ((b" ", before), (b"-", removed), (b"+", added), (b" ", after))
        for line in listed
    )
    return b"@@ -%d,%d +%d,%d @@\n" % sizes + b"".join(lines)


def _shared_lines(one: list[bytes], other: list[bytes]) -> int:
    """How many lines are the same, from the start."""
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def rewrite(parts: Sequence[Rebased]) -> None:
    for patch in {part.patch for part in parts}:
        new = {part.old: part.new for part in parts if part.patch == patch}
        write_atomically(patch, b"".join(new.get(text, text) for text in _FILE.split(patch.read_bytes())))


def find(repository: Repository) -> list[SetAside]:
    """The parts of the running manager's patch. Where that cannot be told, those of every recent one."""
    shared = list(_shared_patches())
    ends = tuple(f"-{pid}" for pid in process_tree.ancestors()) if shared else ()
    own = [patch for patch in shared if patch.stem.endswith(ends)]
    found = [part for patch in (*own, *_repository_patches(repository)) for part in parse(patch, is_own=True)]
    for patch in () if own else shared:
        with suppress(FileNotFoundError):
            if time.time() - patch.stat().st_mtime < _RECENT_SECONDS:
                found += parse(patch, is_own=False)
    return found


def _shared_patches() -> Iterator[Path]:
    """pre-commit and prek keep the patches of all repositories in one folder, each named for its process."""
    env = os.environ
    if "PRE_COMMIT" in env:  # prek sets it too.
        cache = Path(env.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
        yield from Path(env.get("PRE_COMMIT_HOME") or cache / "pre-commit").glob("patch*")
        homes = [env.get("PREK_HOME"), cache / "prek", "LOCALAPPDATA" in env and Path(env["LOCALAPPDATA"], "prek")]
        for home in {Path(os.path.expanduser(str(home))) for home in homes if home}:
            yield from (home / "patches").glob("*.patch")


def _repository_patches(repository: Repository) -> Iterator[Path]:
    own = repository.location.git_dir
    yield from own.glob("lint-staged_unstaged.patch")
    for folder in {own, own.parent.parent if (own / "commondir").exists() else own}:
        yield from (folder / "info").glob("lefthook*.patch")


def parse(patch: Path, *, is_own: bool) -> Iterator[SetAside]:
    for text in _FILE.split(patch.read_bytes()):
        if index := _INDEX.search(text):
            quoted = [_hunk(*match) for match in _HUNK.findall(text)]
            yield SetAside(patch, is_own, text, index[1].decode(), index[2].decode(), quoted)


def _hunk(first: bytes, count: bytes, body: bytes) -> Hunk:
    length = int(count or 1)
    start = int(first) - bool(length)  # A hunk that quotes no line names the line before it.
    lines: list[bytes] = []
    mark = b""
    for line in hunks.split(body):
        if line.startswith(b"\\") and mark != b"-":  # "No newline at end of file"
            lines[-1] = lines[-1].removesuffix(b"\n")
        elif line[:1] in b"+ \n":
            lines.append(line[1:] or b"\n")
        mark = line[:1]
    return Hunk(start, start + length, tuple(lines))
