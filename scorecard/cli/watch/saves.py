"""Which files the user saves. Only the folders that git sees are watched, so an installed environment costs nothing."""

import os
import stat
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import watchfiles

from scorecard.base.errors import ScError
from scorecard.base.paths import parents
from scorecard.git.backend import Location
from scorecard.git.cli import git
from scorecard.git.repository import TOOL_FOLDERS
from scorecard.git.tree import file_id

HEAD = ".git"
"""Among the changed paths, it stands for a commit, a reset or a switch of branch."""

_QUIET_MS = 30  # An editor's atomic save, or a checkout, is several events close together.
_LONGEST_BATCH_MS = 500


class Snapshot(NamedTuple):
    """The uncommitted work at one moment."""

    versions: dict[str, str]  # By path.
    untracked: set[str]

    def changed_since(self, earlier: "Snapshot") -> set[str]:
        return {path for path, _ in self.versions.items() ^ earlier.versions.items()}


class Saves:
    def __init__(self, location: Location, tell: Callable[[], None]) -> None:
        """`tell` is called when something may have changed."""
        self._root, self._git_dir, self._tell = location.root, location.git_dir, tell
        self.stop = threading.Event()
        self._heads = self._git_dir / "HEAD", self._git_dir / "logs" / "HEAD"
        self._folders: set[str] = set()

    def watch(self) -> None:
        """Until `stop` is set. It tells once at the start, and again when the watched folders have changed."""
        while not self.stop.is_set():
            self._folders = {name for name in self._folders | self._listed_folders() if (self._root / name).is_dir()}
            places = [self._root / name for name in self._folders]
            logs = self._git_dir / "logs"
            try:
                self._follow([*places, self._git_dir, *([logs] if logs.is_dir() else [])])
            except FileNotFoundError:  # A folder went while the watch was set up.
                continue
            except (OSError, RuntimeError) as error:
                fix = "On Linux, raise fs.inotify.max_user_watches. Or set WATCHFILES_FORCE_POLLING=1."
                raise ScError(f"the files cannot be watched: {error}", fix) from None

    def _follow(self, places: list[Path]) -> None:
        """Returns when git may see another folder. A first, empty batch shows that the watch is set up."""
        options = {
            "step": _QUIET_MS,
            "debounce": _LONGEST_BATCH_MS,
            "rust_timeout": _QUIET_MS,
            "yield_on_timeout": True,
        }
        batches = watchfiles.watch(*places, watch_filter=None, recursive=False, stop_event=self.stop, **options)  # type: ignore[arg-type]
        for number, batch in enumerate(batches):
            if not number or any(self._may_matter(os.path.abspath(path)) for _, path in batch):
                self._tell()
            if fresh := self._new_folders([path for change, path in batch if change is watchfiles.Change.added]):
                self._folders |= fresh
                return
            if any(os.path.basename(path) == ".gitignore" for _, path in batch):
                return

    def _may_matter(self, path: str) -> bool:
        return not Path(path).is_relative_to(self._git_dir) or Path(path) in self._heads

    def snapshot(self) -> Snapshot:
        """Events only say when to look. What changed is read from git and the disk, so none is lost or invented."""
        rows = self._fields("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        rows = [row for row in rows if TOOL_FOLDERS.isdisjoint(row[3:].split("/"))]
        versions = {row[3:]: _version(self._root / row[3:]) for row in rows}
        versions[HEAD] = " ".join(map(_version, self._heads))
        return Snapshot(versions, {row[3:] for row in rows if row.startswith("??")})

    def unsaved_until(self, paths: set[str]) -> int:
        """A time before the saves that were just told of. A file's own time is only that of the last in the batch."""
        try:
            times = [(self._root / path).lstat().st_ctime_ns for path in paths]
        except OSError:
            return 0
        return min([*times, time.time_ns()]) - _LONGEST_BATCH_MS * 10**6

    def _listed_folders(self) -> set[str]:
        paths = self._fields("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return {
            "",
            *(folder for path in paths for folder in parents(path) if TOOL_FOLDERS.isdisjoint(folder.split("/"))),
        }

    def _new_folders(self, added: list[str]) -> set[str]:
        """With the folders inside them, which may still be empty."""
        tops = [Path(path) for path in added if os.path.isdir(path) and not Path(path).is_relative_to(self._git_dir)]
        names = [top.relative_to(self._root).as_posix() for top in tops if top.name not in TOOL_FOLDERS]
        ignored = self._fields("check-ignore", "-z", "--stdin", stdin=os.fsencode("\0".join(names))) if names else []
        inside = (folder for name in names if name not in ignored for folder, _, _ in os.walk(self._root / name))
        return {Path(folder).relative_to(self._root).as_posix() for folder in inside}

    def _fields(self, *words: str, stdin: bytes = b"") -> list[str]:
        return git(self._root, *words, stdin=stdin, ok=(0, 1)).split("\0")[:-1]


def _version(file: Path) -> str:
    """A file that is written again with the same content has not changed."""
    try:
        status = file.lstat()
        is_small = stat.S_ISREG(status.st_mode) and status.st_size < 1 << 20
        return f"{status.st_mode} {file_id(file) if is_small else status.st_mtime_ns}"
    except OSError:
        return ""
