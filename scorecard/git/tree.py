"""One state of a repository's files: a commit, the index or the work tree."""

import hashlib
import os
import stat
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from operator import itemgetter
from pathlib import Path

from scorecard.git.entries import Entries, Entry, differing

FILE, EXECUTABLE, SYMLINK, SUBMODULE = 0o100644, 0o100755, 0o120000, 0o160000
LAST_CHARACTER = "\U0010ffff"


def blob_id(data: bytes) -> str:
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def file_id(file: Path) -> str:
    """`blob_id` of a file of any size."""
    with file.open("rb") as stream:
        header = hashlib.sha1(b"blob %d\0" % os.fstat(stream.fileno()).st_size, usedforsecurity=False)
        return hashlib.file_digest(stream, lambda: header).hexdigest()


def disk_entry(path: str | Path) -> Entry | None:
    """How git would see what is at `path`; None for nothing, and for folders, sockets and pipes."""
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return FILE, ""  # Reading it will say what is wrong.
    if stat.S_ISLNK(mode):
        return SYMLINK, ""
    return (EXECUTABLE if mode & stat.S_IXUSR else FILE, "") if stat.S_ISREG(mode) else None


class Tree:
    """Files by path. With `folder` their content is on disk; otherwise `blob` reads it from git."""

    def __init__(
        self,
        entries: dict[str, Entry],
        blob: Callable[[str], bytes] | None = None,
        *,
        folder: Path | None = None,
        commit: str | None = None,
        unreadable: tuple[str, ...] = (),
        absent: frozenset[str] = frozenset(),
        left_out: frozenset[str] = frozenset(),
    ) -> None:
        self._entries = entries
        self._blob = blob
        self._pinned: dict[str, bytes] = {}
        self._endings: dict[tuple[str, ...], list[str]] = {}
        self.read_ns: dict[str, int] = {}  # When each file was last read from the disk.
        self._is_hashed = folder is None  # Only a file on disk can lack its id.
        self.absent = absent  # Tracked, but left out of a sparse checkout.
        self.left_out = left_out  # Tracked, but not listed here: a partial clone does not have their content.
        self.folder = folder
        self.commit = commit
        self.unreadable = unreadable  # Folders that could not be listed.

    def __contains__(self, path: object) -> bool:
        return path in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def mode(self, path: str) -> int:
        return self._entries[path][0]

    @cached_property
    def paths(self) -> list[str]:
        """In order, so that a folder's files lie together."""
        return sorted(self._entries)

    def starting(self, *starts: str) -> list[str]:
        """The paths that start with any of these, in order."""
        spans = ((bisect_left(self.paths, start), bisect_left(self.paths, start + LAST_CHARACTER)) for start in starts)
        return list(dict.fromkeys(chain.from_iterable(self.paths[first:end] for first, end in sorted(spans))))

    def ending(self, *endings: str) -> list[str]:
        """The paths that end with any of these, in order. Many checks ask, so each is spared a look at every path."""
        if endings not in self._endings:
            tails = tuple(ending.rpartition(".")[2] for ending in endings)
            groups = (paths for extension, paths in self._by_extension.items() if extension.endswith(tails))
            self._endings[endings] = sorted([path for paths in groups for path in paths if path.endswith(endings)])
        return self._endings[endings].copy()

    @cached_property
    def _by_extension(self) -> dict[str, list[str]]:
        """By what follows a path's last dot. With no dot, that is the whole path."""
        groups = defaultdict(list)
        for path in self._entries:
            groups[path.rpartition(".")[2]].append(path)
        return groups

    def with_mode(self, mode: int) -> list[str]:
        """The submodules or the symlinks, of which most trees have none."""
        return [path for path, entry in self._entries.items() if entry[0] == mode] if mode in self._modes else []

    @cached_property
    def _modes(self) -> set[int]:
        return set(map(itemgetter(0), self._entries.values()))

    def is_file(self, path: str) -> bool:
        """Whether the path is here and is neither a symlink nor a submodule."""
        return path in self._entries and self._entries[path][0] in (FILE, EXECUTABLE)

    def on_disk(self, path: str) -> Path | None:
        """Where a file can be opened or mapped directly, if anywhere."""
        return self.folder / path if self.folder and path not in self.absent else None

    def pin(self, path: str, data: bytes) -> None:
        """From now on `read` gives this content, which the file on disk no longer has."""
        self._pinned[path] = data

    def read(self, path: str) -> bytes:
        """A file's bytes, or a symlink's target. Raises OSError for a file on disk that cannot be read."""
        mode, oid = self._entries[path]
        if mode == SUBMODULE or path in self._pinned:
            return self._pinned.get(path, b"")
        if file := self.on_disk(path):
            data = os.fsencode(os.readlink(file)) if file.is_symlink() else file.read_bytes()
            self.read_ns[path] = time.time_ns()
            return data
        assert self._blob is not None
        return self._blob(oid)

    def get(self, path: str) -> bytes | None:
        """A file's bytes, through any symlink that stays inside the tree; None when there is no such file."""
        for _ in range(8):
            if path not in self._entries or self.mode(path) != SYMLINK:
                break
            target = os.path.join(os.path.dirname(path), os.fsdecode(self.read(path)))
            path = os.path.normpath(target).replace(os.sep, "/")
        return self.read(path) if self.is_file(path) else None

    def entry(self, path: str) -> Entry:
        """The path's mode and content id. An unreadable file's id equals no other."""
        mode, oid = self._entries[path]
        if not oid:
            try:
                file = self.on_disk(path)
                oid = file_id(file) if file and mode != SYMLINK else blob_id(self.read(path))
            except OSError:
                oid = os.urandom(20).hex()
            self._entries[path] = mode, oid
        return mode, oid

    def entries(self) -> Entries:
        """Every path with its mode and content id."""
        if not self._is_hashed:
            for path in [path for path, (_, oid) in self._entries.items() if not oid]:
                self.entry(path)
            self._is_hashed = True
        return self._entries

    def differences(self, other: "Tree") -> list[str]:
        """The paths that differ. A file that only one of the trees has is not read."""
        return [
            path
            for path in differing(self._entries, other._entries)
            if not (path in self and path in other and self.entry(path) == other.entry(path))
        ]

    def without(self, paths: frozenset[str]) -> "Tree":
        """This tree, with `paths` left out."""
        if not paths:
            return self
        entries = {path: entry for path, entry in self._entries.items() if path not in paths}
        absent = self.absent - paths
        return Tree(entries, self._blob, folder=self.folder, commit=self.commit, absent=absent, left_out=paths)


def lines_of(tree: Tree, path: str) -> list[bytes]:
    """A file's lines, stripped. A missing file has one, which is empty."""
    return [line.strip() for line in (tree.get(path) or b"").removeprefix(b"\xef\xbb\xbf").split(b"\n")]
