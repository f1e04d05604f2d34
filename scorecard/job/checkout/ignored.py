"""What a copy gets of the files that git does not track: data is copied, and installed environments are shared."""

import os
import re
import shutil
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.git.repository import TOOL_FOLDERS
from scorecard.job.checkout import copies
from scorecard.job.checkout.remedies import LIMIT_VARIABLE

Version = tuple[object, ...]
"""What tells one content of a path from another: a tree's entry, or a tuple that starts with one of these."""

FOLDER, COPIED, SYMLINK, SHARED = "folder", "copied", "symlink", "shared"

TOOL_STATE = TOOL_FOLDERS | {".hypothesis", ".tox", ".nox", ".gradle", ".kotlin", ".turbo", ".nx", ".parcel-cache"}
"""Folders in which tools keep paths of the checkout that they ran in. Each copy has its own."""

_PACKAGE_CACHES = re.compile(r"(?:^|/)(?:node_modules/\.(?:cache|vite|vite-temp|vitest|tmp)|\.next/cache|\.angular)$")
_NOT_WANTED = frozenset({".git", ".coverage", ".idea", ".vs"})
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|vcpkg_installed|__pypackages__|\.yarn(?:/[^/]*)?|\.pnp\.[^/]*)$")
_PACKAGE_GROUP = re.compile(r"(?:^|/)node_modules/(?:@[^/]*|\.bin)$")
_DEFAULT_LIMIT_MB = 1024
_BYTES_PER_FILE = 20 << 10  # The least that a file counts for. Many small files are slow to copy, too.


def is_tool_state(path: str) -> bool:
    return path.rpartition("/")[2] in TOOL_STATE or bool(_PACKAGE_CACHES.search(path))


def version_of(path: Path | str, status: os.stat_result) -> Version:
    """A socket or a pipe holds no data, and works only through a link."""
    if stat.S_ISLNK(status.st_mode):
        return SYMLINK, os.readlink(path)
    if stat.S_ISDIR(status.st_mode):
        return (FOLDER,)
    return (COPIED, *copies.stamp(status)) if stat.S_ISREG(status.st_mode) else (SHARED,)


@dataclass
class _Found:
    """What lies at and below one ignored path."""

    data: dict[str, Version] = field(default_factory=dict)
    environments: dict[str, Version] = field(default_factory=dict)
    size: int = 0


class IgnoredFiles:
    def __init__(self, user: Path, home: Path, skips: Callable[[str], bool]) -> None:
        """`skips` takes a path. A folder's ends in a slash."""
        self.too_large: list[str] = []
        self._user, self._home, self._skips = user, home, skips
        self._limit = _limit(home)
        self._clones: bool | None = None

    def versions(self, tops: Iterable[str]) -> dict[str, Version]:
        """The smallest of `tops` are copied first, until the limit is reached."""
        found = {top: self._walk(top) for top in self._outermost(tops)}
        versions: dict[str, Version] = {}
        left = self._limit
        for top, each in sorted(found.items(), key=lambda pair: pair[1].size):
            versions |= each.environments
            if (left := left - each.size) < 0:
                self.too_large.append(top)
            else:
                versions |= each.data
        return versions

    def environments(self, tops: Iterable[str]) -> dict[str, Version]:
        """No data. Composer's packages count too, though a program among them would load the user's own classes."""
        versions: dict[str, Version] = {}
        for top in self._outermost(tops):
            with suppress(OSError):
                if self._is_environment(top, True) or (self._user / top / "autoload.php").exists():
                    self._share(top, os.lstat(self._user / top), versions)
        return versions

    def whole(self, top: str) -> dict[str, Version]:
        """A folder that is copied whatever it holds."""
        versions, pending = {}, [top]
        for path in pending:
            with suppress(OSError):
                versions[path] = version_of(self._user / path, os.lstat(self._user / path))
                names = os.listdir(self._user / path) if versions[path][0] == FOLDER else []
                pending += [f"{path}/{name}" for name in names if name != ".git"]
        return versions

    def _outermost(self, tops: Iterable[str]) -> set[str]:
        """An environment that ignores itself is listed by its parts."""
        tops = {top for top in tops if TOOL_STATE.isdisjoint(top.split("/"))}
        whole = {top.rpartition("/")[0] for top in tops if top.endswith("/pyvenv.cfg")}
        inside = tuple(f"{folder}/" for folder in whole)
        return whole | {top for top in tops if not top.startswith(inside)}

    def _walk(self, top: str) -> _Found:
        found, pending = _Found(), [top]
        while pending and found.size <= self._limit:
            path = pending.pop()
            if is_tool_state(path) or path.rpartition("/")[2] in _NOT_WANTED:
                continue
            place = f"{self._user}/{path}"
            with suppress(OSError):  # It is another user's, as a container's data is, or a test has just removed it.
                status = os.lstat(place)
                is_folder = stat.S_ISDIR(status.st_mode)
                if self._skips(f"{path}/" if is_folder else path):
                    continue
                if self._is_environment(path, is_folder):
                    self._share(path, status, found.environments)
                else:
                    found.data[path] = version_of(place, status)
                    found.size += self._cost(place, status)
                    pending += [f"{path}/{name}" for name in os.listdir(place)] if is_folder else []
        return found

    def _is_environment(self, path: str, is_folder: bool) -> bool:
        marks = (f"{self._user}/{path}/{name}" for name in ("pyvenv.cfg", "conda-meta"))
        return bool(_INSTALLED.search(path)) or (is_folder and any(map(os.path.exists, marks)))

    def _share(self, path: str, status: os.stat_result, versions: dict[str, Version]) -> None:
        """A real folder, whose own files are copies and whose packages are links.

        So the links of a workspace lead into the copy, and a tool that clears the folder or keeps notes in it
        changes nothing of the user's.
        """
        is_folder = stat.S_ISDIR(status.st_mode)
        versions[path] = (SHARED,) if is_folder and "/.yarn/" in f"/{path}" else version_of(self._user / path, status)
        for item in os.scandir(self._user / path) if versions[path][0] == FOLDER else ():
            inner = f"{path}/{item.name}"
            if is_tool_state(inner):
                continue
            if not item.is_dir(follow_symlinks=False) or _PACKAGE_GROUP.search(inner):
                self._share(inner, item.stat(follow_symlinks=False), versions)
            else:
                versions[inner] = (SHARED,)

    def _cost(self, place: str, status: os.stat_result) -> int:
        """A clone takes no room and little time, whatever its size."""
        if status.st_size > 1 << 20 and self._clones is None and stat.S_ISREG(status.st_mode):
            self._clones = copies.clone(place, self._home / "probe")
            copies.remove(self._home / "probe")
        return _BYTES_PER_FILE if self._clones else max(status.st_size, _BYTES_PER_FILE)


def _limit(home: Path) -> int:
    """By default, never more than half the free space."""
    if written := os.environ.get(LIMIT_VARIABLE, "").strip():
        if not written.isdecimal():
            raise ScError(f"{LIMIT_VARIABLE} is {written!r}", "Give a whole number of MiB.", rule="config.invalid")
        return int(written) << 20
    usage = shutil.disk_usage(home)
    return min(_DEFAULT_LIMIT_MB << 20, usage.free // 2 if usage.total else _DEFAULT_LIMIT_MB << 20)
