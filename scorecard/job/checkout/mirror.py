"""Bringing a folder back to a wanted state, whatever an earlier run or its tools did to it."""

import os
import stat
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from scorecard.base.paths import parents
from scorecard.job.checkout import copies

Version = tuple[object, ...]
"""What tells one content of a path from another: a tree's entry, or a tuple that starts with one of these."""

FOLDER, COPIED, SYMLINK, SHARED = "folder", "copied", "symlink", "shared"

Manifest = dict[str, tuple[Version, copies.Stamp]]
"""What was written at each path, and the stamp that the file had then."""


def version_of(path: Path | str, status: os.stat_result) -> Version:
    """Of a file that no tree holds. A socket or a pipe has no data, and works only through a link."""
    if stat.S_ISLNK(status.st_mode):
        return SYMLINK, os.readlink(path)
    if stat.S_ISDIR(status.st_mode):
        return (FOLDER,)
    return (COPIED, *copies.stamp(status)) if stat.S_ISREG(status.st_mode) else (SHARED,)


def is_judged(version: Version) -> bool:
    """A tree's entry starts with a mode."""
    return isinstance(version[0], int)


def folders_of(paths: Iterable[str]) -> set[str]:
    """All the folders that hold the paths, with no closing slash."""
    nearest = {path.rpartition("/")[0] for path in paths} - {""}
    return nearest.union(*map(parents, nearest))


class Mirror:
    def __init__(self, top: Path, wanted: Mapping[str, Version], known: Manifest) -> None:
        self.sound: Manifest = {}  # What is right on disk.
        self._replaced: dict[str, int] = {}  # The time of each wanted file that had to go.
        self._top, self._wanted, self._known = top, wanted, known
        self._empty = {path for path, version in wanted.items() if version[0] == FOLDER}
        self.folders = folders_of(wanted) | self._empty

    def sweep(self, keep: Callable[[str], bool]) -> list[str]:
        """Delete what does not belong, make the folders, and return the files that are still to be written.

        `keep` spares a path that is not wanted. A folder's ends in a slash.
        """
        self._top.mkdir(parents=True, exist_ok=True)
        prefixes = [""]
        for prefix in prefixes:
            for item in copies.listing(self._top / prefix):
                path, is_folder = prefix + item.name, item.is_dir(follow_symlinks=False)
                if is_folder and path in self.folders:
                    prefixes.append(f"{path}/")
                elif path in self._wanted:
                    self._check(path, item)
                elif path in self.folders or path in self._known or not keep(f"{path}/" if is_folder else path):
                    copies.remove(Path(item.path))
        missing = [path for path in self._wanted if path not in self.sound and path not in self._empty]
        copies.require_safe(path for path in missing if is_judged(self._wanted[path]))
        for folder in self.folders.difference(prefix[:-1] for prefix in prefixes):
            os.makedirs(self._top / folder, exist_ok=True)
        return missing

    def _check(self, path: str, item: os.DirEntry[str]) -> None:
        version, stamp = self._wanted[path], copies.stamp(item.stat(follow_symlinks=False))
        if self._known.get(path) == (version, stamp):
            self.sound[path] = self._known[path] = version, self._known[path][1]  # One entry in memory, not two.
        else:
            self._replaced[path] = stamp[1]
            copies.remove(Path(item.path))

    def earlier_time(self, path: str) -> int:
        """The latest time that a file at the path is known to have had, in nanoseconds."""
        _, (_, written_ns, _) = self._known.get(path, ((), (0, 0, 0)))
        return max(written_ns, self._replaced.get(path, 0))

    def note(self, path: str, *, is_reliable: bool = True) -> None:
        """Record a file that was just written. One that is not reliable is written again by the next run."""
        stamp = copies.stamp(os.lstat(f"{self._top}/{path}"))
        self.sound[path] = self._wanted[path], stamp if is_reliable else (-1, *stamp[1:])
