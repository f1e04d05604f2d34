"""One pass over a folder: which files it has, what they hold, and what could not be seen."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from scorecard.base.files import text_of

MAX_BYTES = 512 * 1024
SKIPPED = frozenset({
    ".git", "node_modules", "dist", "build", "out", "coverage", "target", "vendor", "__pycache__", ".venv", "venv",
    ".tox", ".next", ".nuxt", ".cache", ".turbo", ".idea", ".nx", ".pnp", ".parcel-cache", ".angular",
    ".pytest_cache", ".mypy_cache", ".ruff_cache", ".nox", ".sc", "site-packages",
})  # fmt: skip
_SKIPPED_IN = {"cache": ".yarn", "unplugged": ".yarn", "worktrees": ".claude"}
_PLAIN_WORDS = frozenset({"dist", "build", "out", "coverage", "target", "vendor", "venv"})
_AUTHORED = re.compile(r"(?:^|/)(?:skills|\.[\w-]+/(?:rules|commands|agents|prompts|instructions)(?:/.*)?)$")


class Reason(NamedTuple):
    """Why a scan is incomplete."""

    code: str
    path: str | None = None
    limit: int | None = None


class Limits(NamedTuple):
    files: int
    depth: int | None


REPOSITORY = Limits(1_000_000, None)
OVERLAY = Limits(5_000, 8)


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def shallowest(paths: Iterable[str]) -> list[str]:
    return sorted(paths, key=lambda path: (path.count("/"), path))


def _is_skipped(folder: str, name: str) -> bool:
    if name in _SKIPPED_IN:
        return posixpath.basename(folder) == _SKIPPED_IN[name]
    # A skill or a folder of commands may well be called "build".
    return name in SKIPPED and not (name in _PLAIN_WORDS and _AUTHORED.search(folder))


class Files:
    """The files below `starts` in `root`. Paths are POSIX, from the root; a folder is listed under its real path."""

    def __init__(self, root: str, starts: Iterable[str] = ("",), limits: Limits = REPOSITORY) -> None:
        self.root = os.path.realpath(root)
        self.folders: dict[str, list[str]] = {}  # Each folder's file names.
        self.children: dict[str, list[str]] = {}  # Each folder's subfolders, with the links to folders.
        self.links: dict[str, str] = {}  # Each symlink's real path.
        self.reasons: list[Reason] = []
        self._limits = limits
        self._count = 0
        self._loose: set[str] = set()
        self._texts: dict[str, str | None] = {}
        for start in starts:
            self.add(start)

    def listing(self) -> tuple[Any, ...]:
        """What the walk found, in types that `marshal` can carry to another process."""
        return self.folders, self.children, self.links, [tuple(reason) for reason in self.reasons], self._count

    @classmethod
    def restored(cls, root: str, listing: tuple[Any, ...]) -> "Files":
        files = cls(root, ())
        files.folders, files.children, files.links, reasons, files._count = listing
        files.reasons = [Reason(*reason) for reason in reasons]
        return files

    def _inside(self, path: str) -> str | None:
        real = os.path.realpath(os.path.join(self.root, path))
        prefix = os.path.join(self.root, "")
        if real == self.root or real.startswith(prefix):
            return real[len(prefix) :].replace(os.sep, "/")
        self.reasons.append(Reason("outside-root-symlink", path))
        return None

    def add(self, path: str) -> None:
        """List a file or a folder, in a skipped folder too. Call this before any search."""
        location = os.path.join(self.root, path)
        real = self._inside(path) if not path or os.path.exists(location) else None
        if real is None:
            return
        if real != path:
            self.links[path] = real
        if os.path.isfile(location):
            self._loose.add(path)
            return
        pending = [(real, 0)]
        while pending and self._count <= self._limits.files:
            folder, depth = pending.pop()
            if folder in self.folders:
                continue
            if self._limits.depth is not None and depth > self._limits.depth:
                self.reasons.append(Reason("depth-limit", folder, self._limits.depth))
            else:
                pending += [(child, depth + 1) for child in self._list(folder)]
        if self._count > self._limits.files:
            self.reasons.append(Reason("file-count-limit", None, self._limits.files))

    def _list(self, folder: str) -> list[str]:
        """Record one folder, and return the real paths of the folders in it."""
        names = self.folders[folder] = []
        others = []
        try:
            with os.scandir(f"{self.root}/{folder}") as entries:
                for entry in entries:
                    if entry.is_file(follow_symlinks=False):
                        names.append(entry.name)
                    elif not _is_skipped(folder, entry.name):
                        others.append(entry)
        except OSError:
            self.reasons.append(Reason("unreadable-directory", folder or "."))
        found = [real for entry in others if (real := self._enter(folder, entry)) is not None]
        self._count += len(names)
        return found

    def _enter(self, folder: str, entry: os.DirEntry[str]) -> str | None:
        path = real = join(folder, entry.name)
        if entry.is_symlink():
            target = self._inside(path) if os.path.exists(entry.path) else None
            if target is None:
                return None
            real = self.links[path] = target
            if entry.is_file():
                self.folders[folder].append(entry.name)
        if not entry.is_dir():  # Also a pipe or a socket, which must never be opened.
            return None
        self.children.setdefault(folder, []).append(entry.name)
        return real

    def real(self, path: str) -> str:
        """The path with its symlinks resolved."""
        if not self.links:
            return path
        real = self.links.get(path, "")
        if not real:
            for part in path.split("/"):
                real = join(real, part)
                real = self.links.get(real, real)
        return real

    def __contains__(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return name in self.folders.get(self.real(folder), ()) or path in self._loose

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for folder, names in self.folders.items():
            for name in names:
                if name in index:  # `setdefault` would make a list for each of a million files.
                    index[name].append(folder)
                else:
                    index[name] = [folder]
        for path in self._loose:
            folder, _, name = path.rpartition("/")
            index.setdefault(name, []).append(folder)
        return index

    def named(self, names: Iterable[str]) -> list[str]:
        """The files with one of these names, at any depth."""
        return shallowest({join(folder, name) for name in names for folder in self._by_name.get(name, ())})

    def starting(self, prefix: str) -> list[str]:
        return [name for name in self._by_name if name.startswith(prefix)]

    def ending(self, *suffixes: str) -> list[str]:
        return [name for name in self._by_name if name.endswith(suffixes)]

    @cached_property
    def _folders_by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for folder, names in self.children.items():
            for name in names:
                index.setdefault(name, []).append(folder)
        for folder in self.folders.keys() - {""}:  # A start inside a skipped folder has no listed parent.
            parent, _, name = folder.rpartition("/")
            if name not in self.children.get(parent, ()):
                index.setdefault(name, []).append(parent)
        return index

    def folders_named(self, names: Iterable[str]) -> list[str]:
        return shallowest(join(parent, name) for name in names for parent in self._folders_by_name.get(name, ()))

    def below(self, start: str) -> Iterator[str]:
        """The file at `start`, or the files under it as they are reached through links, each folder once."""
        if start and start in self:
            yield start
        seen = set()
        pending = [start]
        while pending:
            folder = pending.pop()
            real = self.real(folder)
            if real not in seen:
                seen.add(real)
                yield from (join(folder, name) for name in sorted(self.folders.get(real, ())))
                pending += [join(folder, name) for name in sorted(self.children.get(real, ()), reverse=True)]

    def on_disk(self, path: str) -> bool:
        """Whether a file or folder is there, in a skipped folder too."""
        return "\0" not in path and os.path.exists(os.path.join(self.root, path))

    def read(self, path: str) -> str | None:
        """A listed file's text with LF line ends; None when it is absent, too large or unreadable."""
        if path not in self._texts:
            self._texts[path] = self._load(path) if path in self else None
        return self._texts[path]

    def _load(self, path: str) -> str | None:
        data = self.read_bytes(path, MAX_BYTES + 1)
        return text_of(data).replace("\r\n", "\n") if data is not None and len(data) <= MAX_BYTES else None

    def read_bytes(self, path: str, most: int = -1) -> bytes | None:
        try:
            with open(os.path.join(self.root, path), "rb") as file:
                return file.read(most)
        except OSError:
            self.reasons.append(Reason("unreadable-path", path))
            return None
