"""The index, the work tree's status and HEAD's files, as the git program lists them.

git does this faster than pygit2, and on another core while Scorecard loads. pygit2 also hides the flags of
`git add -N` and of sparse checkouts, and applies no filters.
"""

import os
import time
from contextlib import suppress
from itertools import compress
from operator import itemgetter
from typing import NamedTuple

from scorecard.git.backend import Location
from scorecard.git.cli import RAW_DIFF, GitCommand, raw_differences
from scorecard.git.entries import Entry, patched

_INDEX = "ls-files", "-zsv"
_EVERYTHING = "--untracked-files=all", "--ignored=matching", "--ignore-submodules=none"  # Whatever the settings say.
_STATUS = "status", "--porcelain", "-z", "--no-renames", *_EVERYTHING
_HEAD = "rev-parse", "--quiet", "--verify", "HEAD^{commit}"
_UNTRACKED = "ls-files", "-z", "--others", "--directory", "--exclude-standard"  # Only this shows empty folders.
_STAGED = "diff-index", "--cached", "--ita-invisible-in-index", *RAW_DIFF, "HEAD", "--"
_EVERY_STAMP = "-c", "core.trustCtime=true", "-c", "core.checkStat=default"
_STALE_STAMPS = *_EVERY_STAMP, "diff-files", "--name-only", "-z", "--ignore-submodules"
_EMPTY_TREES = {  # By the id of the empty file, in SHA-1 and in SHA-256.
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391": "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813": (
        "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
    ),
}


class Index(NamedTuple):
    entries: dict[str, Entry]  # What a commit would hold.
    conflicts: set[str]
    unwatched: set[str]  # skip-worktree and assume-unchanged: status says nothing true.


class Status(NamedTuple):
    unstaged: list[str]  # Where the work tree may differ from the index, untracked files included.
    ignored: list[str]  # The topmost ignored paths, with no closing slash.


class Listings:
    def __init__(self, location: Location, *, at_once: bool = False) -> None:
        """`at_once` starts every listing now. Otherwise each is made when it is first needed."""
        self.location = location
        self.begun_ns = time.time_ns()
        self._commands: dict[tuple[str, ...], GitCommand] = {}
        for words in (_STATUS, _INDEX, _HEAD, _STAGED, _UNTRACKED) if at_once else ():
            self._commands[words] = self._start(words)

    def close(self) -> None:
        while self._commands:
            self._commands.popitem()[1].end()

    def head(self) -> str | None:
        """None before the first commit."""
        return self._command(_HEAD).output(ok=(0, 1)).strip() or None

    def index(self) -> Index:
        """A row is like `H 100644 e69de29… 0<tab>a.py`: tag, mode, id, stage and path.

        All but the path have a fixed width, which is quick to cut.
        """
        rows = self._rows(_INDEX)
        tab = rows[0].index("\t") if rows else 0
        paths, oids = _column(rows, tab + 1, None), _column(rows, 9, tab - 2)
        starts = _column(rows, 0, 8)
        modes = {start: int(start[2:], 8) for start in set(starts)}
        entries = zip(map(modes.__getitem__, starts), oids, strict=True)
        index = Index(dict(zip(paths, entries, strict=True)), set(), set())
        for row in [row for row in rows if row[0] != "H"] if any(start[0] != "H" for start in modes) else ():
            (index.unwatched if row[tab - 1] == "0" else index.conflicts).add(row[tab + 1 :])
        intended = self._only_intended(
            dict(compress(zip(paths, oids, strict=True), map(_EMPTY_TREES.__contains__, oids)))
        )
        for path in intended | index.conflicts:
            del index.entries[path]
        index.unwatched.update(intended - index.conflicts)
        return index

    def _only_intended(self, empty: dict[str, str]) -> set[str]:
        """Which of the empty entries `git add -N` made. A commit would not hold them."""
        if not empty:
            return set()
        oid = next(iter(empty.values()))
        flags = "--cached", "--ita-invisible-in-index", "--name-only", "-z", f"--find-object={oid}"
        return empty.keys() - self._rows(("diff-index", *flags, _EMPTY_TREES[oid]))

    def head_files(self, commit: str, index: Index) -> dict[str, Entry]:
        """From the index and the little that differs from it, so that the two listings share their entries."""
        if index.conflicts or index.unwatched:
            rows = (row.partition("\t") for row in self._rows(("ls-tree", "-rz", commit)))
            return {path: (int(head[:6], 8), head.split()[2]) for head, _, path in rows}
        return patched(index.entries, ((path, old) for path, old, _ in raw_differences(self._rows(_STAGED))))

    def status(self) -> Status:
        rows = self._rows(_STATUS)
        return Status(
            [row[3:] for row in rows if row[1] not in " !"], [row[3:].rstrip("/") for row in rows if row[1] == "!"]
        )

    def untracked_folders(self) -> list[str]:
        """The topmost ones that are not ignored, empty ones too."""
        return [path[:-1] for path in self._rows(_UNTRACKED) if path.endswith("/")]

    def start_second_look(self) -> None:
        """For `stale_stamps`."""
        if earlier := self._commands.pop(_STALE_STAMPS, None):
            earlier.end()
        self._commands[_STALE_STAMPS] = self._start(_STALE_STAMPS)

    def stale_stamps(self) -> list[str] | None:
        """The files whose size or times are not those in the index. None if the index was written during this run."""
        paths = self._rows(_STALE_STAMPS)
        with suppress(OSError):
            named = None if self.location.is_submodule else os.environ.get("GIT_INDEX_FILE")
            written = os.stat(named or self.location.git_dir / "index").st_mtime_ns
            return paths if written < self.begun_ns else None
        return None

    def _start(self, words: tuple[str, ...]) -> GitCommand:
        return GitCommand(self.location.root, words, self.location.environment_if_needed())

    def _rows(self, words: tuple[str, ...]) -> list[str]:
        return self._command(words).output().split("\0")[:-1]

    def _command(self, words: tuple[str, ...]) -> GitCommand:
        return self._commands.pop(words, None) or self._start(words)


def _column(rows: list[str], start: int, end: int | None) -> list[str]:
    return list(map(itemgetter(slice(start, end)), rows))
