"""Unstaged edits that a hook manager has set aside while its hooks run.

The manager keeps them in a patch against the index, and applies it afterwards. If a fix has changed the staged lines
that the patch quotes, it no longer applies, and the edits are missing from the user's file. So a fix must know of them.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scorecard.checks.format import hunks
from scorecard.checks.format.hunks import Hunk
from scorecard.git.repository import Repository

_RECENT_SECONDS = 3600  # pre-commit never deletes its patches.
_FILE = re.compile(rb"^diff --git ", re.MULTILINE)
_INDEX = re.compile(rb"^index ([0-9a-f]{4,})\.\.", re.MULTILINE)
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+[^\n]*\n((?:[-+ \\\n][^\n]*\n|\n)*)", re.MULTILINE)


class SetAside(NamedTuple):
    """One file's part of a patch."""

    staged_id: str  # Perhaps only its start.
    quoted: list[Hunk] | None  # With their context. None for a binary patch.

    def survives(self, staged: bytes, fixed: bytes) -> bool:
        """Whether git will apply the patch to the fixed file, and at the same lines."""
        if self.quoted is None:
            return False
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
        return hunks.applied(staged, self.quoted or ())


def find(repository: Repository) -> list[SetAside]:
    """A patch names the staged content that it is for, so that of another repository or run does no harm."""
    found = []
    for file in _patches(repository):
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime < _RECENT_SECONDS or _is_parents(file):
                found += list(parse(file.read_bytes()))
    return found


def _is_parents(patch: Path) -> bool:
    return patch.stem.endswith(f"-{os.getppid()}")


def _patches(repository: Repository) -> Iterator[Path]:
    env = os.environ
    if "PRE_COMMIT" in env:  # prek sets it too.
        cache = Path(env.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
        yield from Path(env.get("PRE_COMMIT_HOME") or cache / "pre-commit").glob("patch*")
        homes = [env.get("PREK_HOME"), cache / "prek", "LOCALAPPDATA" in env and Path(env["LOCALAPPDATA"], "prek")]
        for home in filter(None, homes):
            yield from Path(os.path.expanduser(str(home)), "patches").glob("*.patch")
    own = repository.location.git_dir
    yield own / "lint-staged_unstaged.patch"
    for folder in {own, own.parent.parent if (own / "commondir").exists() else own}:
        yield from (folder / "info").glob("lefthook*.patch")


def parse(patch: bytes) -> Iterator[SetAside]:
    for part in _FILE.split(patch)[1:]:
        if index := _INDEX.search(part):
            quoted = [_hunk(*match) for match in _HUNK.findall(part)]
            yield SetAside(index[1].decode(), quoted or None)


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
