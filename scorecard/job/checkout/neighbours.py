"""The folders above a copy, which hold what lies around the repository, so that `../common` still resolves."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from scorecard.base import stored
from scorecard.base.errors import ScError
from scorecard.job.checkout import copies
from scorecard.job.checkout.ignored import CopyLister
from scorecard.job.checkout.mirror import COPIED, FOLDER, SHARED, SYMLINK, Manifest, Mirror, Version, version_of

_LEVELS = 3
_MOST_NEIGHBOURS = 1000
_SMALL_FILE = 256 << 10
_SMALL_FOLDER = 64 << 20
_OUTWARD = re.compile(rb"""\.\.(?:/|["'] ?[,/] ?["'])([\w@][\w.@-]*)""")


def _top(user: Path) -> Path:
    return user.parents[min(_LEVELS, len(user.parents)) - 1] if user.parents else user


def place(user: Path, home: Path) -> Path:
    """Where the copy of the folder `user` goes."""
    return home / "tree" / (user.relative_to(_top(user)) if user.parents else "root")


def root_of(folder: Path, user: Path) -> Path | None:
    """The root of the copy of `user` that holds the folder, if any does."""
    depth = len(place(user, Path()).parts)
    roots = (each for each in (folder, *folder.parents) if len(each.parents) >= depth)
    return next((root for root in roots if place(user, root.parents[depth - 1]) == root), None)


class Neighbours:
    """Small files are copied, and so are small folders that the repository names. Anything else is a link."""

    def __init__(self, user: Path, home: Path) -> None:
        self._user, self._home, self._top = user, home, _top(user)
        self._own = place(user, home).relative_to(home / "tree")
        self._named: set[bytes]
        self._known: Manifest
        self._named, self._known = stored.load(home / "neighbours") or (set(), {})
        self._saved = set(self._named), dict(self._known)

    def read_names(self, files: Iterable[str]) -> None:
        """Take note of each `../name` in files that were just written to the copy."""
        for file in files:
            with suppress(OSError), open(file, "rb", buffering=0) as stream:
                if b".." in (text := stream.read(_SMALL_FILE)):
                    self._named.update(_OUTWARD.findall(text))

    def update(self) -> None:
        wanted: dict[str, Version] = {}
        for level in self._own.parents:
            with suppress(OSError):
                wanted |= self._neighbours(level)
        wanted |= {level.as_posix(): (FOLDER,) for level in self._own.parents[:-1]}
        mirror = Mirror(self._home / "tree", wanted, self._known)
        for path in mirror.sweep(keep=f"{self._own.as_posix()}/".__eq__):
            source, target, (kind, *rest) = self._top / path, self._home / "tree" / path, wanted[path]
            with suppress(OSError, ScError):
                if kind == COPIED:
                    copies.copy_file(source, target)
                else:
                    copies.link(target, str(rest[0]) if kind == SYMLINK else source)
                mirror.note(path)
        if (self._named, mirror.sound) != self._saved:
            stored.save(self._home / "neighbours", (self._named, mirror.sound))

    def _neighbours(self, level: Path) -> dict[str, Version]:
        """Of a crowded folder, such as the temporary one, none. Nor the hidden files of the user's home."""
        with os.scandir(self._top / level) as listing:
            items = list(islice(listing, _MOST_NEIGHBOURS + 1))
        if len(items) > _MOST_NEIGHBOURS:
            return {}
        is_home = str(self._top / level) == os.path.expanduser("~")
        found: dict[str, Version] = {}
        for item in items:
            is_private = is_home and item.name.startswith(".") and not item.name.startswith(".env")
            if not self._user.is_relative_to(item.path) and item.name.lower() != ".git" and not is_private:
                with suppress(OSError):
                    found |= self._versions((level / item.name).as_posix(), item)
        return found

    def _versions(self, path: str, item: os.DirEntry[str]) -> dict[str, Version]:
        if item.is_file(follow_symlinks=False) and item.stat().st_size <= _SMALL_FILE:
            return {path: version_of(item.path, item.stat())}
        if os.fsencode(item.name) in self._named and not item.is_symlink() and not self._home.is_relative_to(item.path):
            found = CopyLister(self._top, self._home, lambda each: each.endswith("/.git/")).walk(path, _SMALL_FOLDER)
            if found.size <= _SMALL_FOLDER and found.data:
                return found.data | found.environments
        return {path: (SHARED,)}
