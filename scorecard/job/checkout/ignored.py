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
from scorecard.job.checkout import copies, installed
from scorecard.job.checkout.installed import is_tool_state as is_tool_state
from scorecard.job.checkout.mirror import FOLDER, SHARED, Version, version_of
from scorecard.job.checkout.remedies import LIMIT_VARIABLE

_NOT_WANTED = frozenset({".coverage", ".idea", ".vs"})
_PACKAGE_GROUP = re.compile(r"(?:^|/)node_modules/@[^/]*$")
# Scripts write to these, as `prisma generate` does. The stores of pnpm, Bun and Deno hold packages.
_GENERATED = re.compile(r"(?:^|/)node_modules/\.(?!(?:pnpm|store|bun|deno)$)[^/]*$")
_DEFAULT_LIMIT_MB = 1024
_BYTES_PER_FILE = 20 << 10  # The least that a file counts for. Many small files are slow to copy, too.


@dataclass
class Found:
    """What lies at and below one path."""

    data: dict[str, Version] = field(default_factory=dict)
    environments: dict[str, Version] = field(default_factory=dict)
    size: int = 0


class CopyLister:
    """Lists what is to be copied from the folder `user`."""

    def __init__(self, user: Path, home: Path, skips: Callable[[str], bool] = lambda _: False) -> None:
        """`skips` takes a path. A folder's ends in a slash."""
        self._user, self._home, self._skips = user, home, skips
        self._clones: bool | None = None

    def walk(self, top: str, limit: float) -> Found:
        """It stops once the size is over `limit`."""
        found, pending = Found(), [top]
        while pending and found.size <= limit:
            with suppress(OSError):  # It is another user's, as a container's data is, or a test has just removed it.
                pending += self._visit(pending.pop(), found)
        return found

    def _visit(self, path: str, found: Found) -> list[str]:
        """Returns the paths below it that are still to be visited."""
        place, name = f"{self._user}/{path}", path.rpartition("/")[2]
        status = os.lstat(place)
        is_folder = stat.S_ISDIR(status.st_mode)
        leads_to_user_s_git = name == ".git" and not is_folder
        if is_tool_state(path) or name in _NOT_WANTED or leads_to_user_s_git:
            return []
        if self._skips(f"{path}/" if is_folder else path):
            return []
        if installed.is_environment(self._user, path, is_folder=is_folder):
            found.environments |= self.shared(path)
            return []
        found.data[path] = version_of(place, status)
        found.size += self._cost(place, status)
        return [f"{path}/{inner}" for inner in os.listdir(place)] if is_folder else []

    def shared(self, path: str) -> dict[str, Version]:
        """An environment: a real folder, whose own files are copies and whose packages are links.

        So the links of a workspace lead into the copy, and a tool that clears the folder or keeps notes in it
        changes nothing of the user's.
        """
        place = self._user / path
        version = version_of(place, os.lstat(place))
        if version[0] != FOLDER:
            return {path: version}
        if "/.yarn/" in f"/{path}":
            return {path: (SHARED,)}
        versions = {path: version}
        for item in os.scandir(place):
            inner = f"{path}/{item.name}"
            if _GENERATED.search(inner):
                versions |= CopyLister(self._user, self._home).walk(inner, float("inf")).data
            elif not item.is_dir(follow_symlinks=False) or _PACKAGE_GROUP.search(inner):
                versions |= self.shared(inner)
            elif not is_tool_state(inner):
                versions[inner] = (SHARED,)
        return versions

    def _cost(self, place: str, status: os.stat_result) -> int:
        """A clone takes no room and little time, whatever its size."""
        if status.st_size > 1 << 20 and self._clones is None and stat.S_ISREG(status.st_mode):
            self._clones = copies.clone(place, self._home / "probe")
            copies.remove(self._home / "probe")
        return _BYTES_PER_FILE if self._clones else max(status.st_size, _BYTES_PER_FILE)


def within_limit(walker: CopyLister, tops: Iterable[str], home: Path) -> tuple[dict[str, Version], list[str]]:
    """What to copy, the smallest of `tops` first, and those of them that did not fit."""
    left = _limit(home)
    found = {top: walker.walk(top, left) for top in tops}
    versions: dict[str, Version] = {}
    too_large = []
    for top, each in sorted(found.items(), key=lambda pair: pair[1].size):
        versions |= each.environments
        if (left := left - each.size) < 0:
            too_large.append(top)
        else:
            versions |= each.data
    return versions, too_large


def only_environments(walker: CopyLister, tops: Iterable[str], user: Path) -> dict[str, Version]:
    """Composer's packages count too, though a program among them would load the user's own classes."""
    versions: dict[str, Version] = {}
    for top in tops:
        with suppress(OSError):
            if installed.is_environment(user, top, is_folder=True) or (user / top / "autoload.php").exists():
                versions |= walker.shared(top)
    return versions


def _limit(home: Path) -> int:
    """By default, never more than half the free space."""
    if written := os.environ.get(LIMIT_VARIABLE, "").strip():
        if not written.isdecimal():
            raise ScError(f"{LIMIT_VARIABLE} is {written!r}", "Give a whole number of MiB.", rule="config.invalid")
        return int(written) << 20
    usage = shutil.disk_usage(home)
    return min(_DEFAULT_LIMIT_MB << 20, usage.free // 2 if usage.total else _DEFAULT_LIMIT_MB << 20)
