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

    def watch(self) -> None:
        """Until `stop` is set. It tells once at the start, and again when the watched folders have changed."""
        while not self.stop.is_set():
            try:
                self._follow(self._places())
            except FileNotFoundError:  # A folder went while the watch was set up.
                continue
            except (OSError, RuntimeError) as error:
                fix = "On Linux, raise fs.inotify.max_user_watches. Or set WATCHFILES_FORCE_POLLING=1."
                raise ScError(f"the files cannot be watched: {error}", fix) from None

    def _follow(self, places: set[Path]) -> None:
        """Returns when git sees other folders. A first, empty batch shows that the watch is set up."""
        options = {
            "step": _QUIET_MS,
            "debounce": _LONGEST_BATCH_MS,
            "rust_timeout": _QUIET_MS,
            "yield_on_timeout": True,
        }
        batches = watchfiles.watch(*places, watch_filter=None, recursive=False, stop_event=self.stop, **options)  # type: ignore[arg-type]
        for number, batch in enumerate(batches):
            paths = {Path(os.path.abspath(path)) for _, path in batch}
            if not number or any(map(self._may_matter, paths)):
                self._tell()
            added = {Path(os.path.abspath(path)) for change, path in batch if change is watchfiles.Change.added}
            if not added.isdisjoint(places):  # A folder that was made anew has lost its watch.
                return
            is_regrouped = any(path.name == ".gitignore" or path in self._heads for path in paths)
            has_new = any(path.name not in TOOL_FOLDERS and path.is_dir() for path in added)
            if (not number or is_regrouped or has_new) and self._places() != places:
                return

    def _may_matter(self, path: Path) -> bool:
        return not path.is_relative_to(self._git_dir) or path in self._heads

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

    def _places(self) -> set[Path]:
        """Each folder in which git would see a new file, though it may have none yet, and those that tell of HEAD."""
        paths = self._fields("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--directory")
        names = {"", *(folder for path in paths for folder in parents(path))}
        untracked = [path[:-1] for path in paths if path.endswith("/")]
        while untracked := self._not_ignored([inner for name in untracked for inner in self._folders_in(name)]):
            names.update(untracked)
        own = (self._root / name for name in names if TOOL_FOLDERS.isdisjoint(name.split("/")))
        return set(filter(Path.is_dir, [*own, self._git_dir, self._git_dir / "logs"]))

    def _folders_in(self, name: str) -> list[str]:
        """Git looks neither through a link nor into another repository."""
        _, folders, files = next(os.walk(self._root / name), ("", [], []))
        if name.rpartition("/")[2] in TOOL_FOLDERS or ".git" in folders + files:
            return []
        return [f"{name}/{each}" for each in folders if not (self._root / name / each).is_symlink()]

    def _not_ignored(self, names: list[str]) -> list[str]:
        listed = os.fsencode("\0".join(f"./{name}" for name in names))  # A colon at the start would be git's magic.
        ignored = set(self._fields("check-ignore", "--no-index", "-z", "--stdin", stdin=listed) if names else ())
        return [name for name in names if f"./{name}" not in ignored]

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
