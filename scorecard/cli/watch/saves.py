"""Which files the user saves. Only the folders that git sees are watched, so an installed environment costs nothing."""

import os
import stat
import threading
from collections.abc import Callable
from pathlib import Path

import watchfiles

from scorecard.base.errors import ScError
from scorecard.base.paths import parents
from scorecard.git.backend import Location
from scorecard.git.cli import git
from scorecard.git.repository import TOOL_FOLDERS
from scorecard.git.tree import file_id

MOVED_HEAD = ".git"
"""Stands for a commit, a reset or a switch of branch among the saved paths."""

_QUIET_MS = 30  # An editor's atomic save, or a checkout, is several events close together.


class Saves:
    def __init__(self, location: Location, tell: Callable[[set[str]], None]) -> None:
        self._root, self._git_dir, self._tell = location.root, location.git_dir, tell
        self.stop = threading.Event()
        self._files: dict[str, str] = {}
        self._folders: set[str] = set()

    def watch(self) -> None:
        """Until `stop` is set. It tells once at the start, and again when the watched folders have changed."""
        while not self.stop.is_set():
            folders = self._folders | self._listed_folders()
            places = [place for folder in folders if (place := self._root / folder).is_dir()]
            logs = self._git_dir / "logs"
            try:
                self._follow([*places, self._git_dir, *([logs] if logs.is_dir() else [])])
            except FileNotFoundError:  # A folder went while the watch was set up.
                continue
            except (OSError, RuntimeError) as error:
                fix = "On Linux, raise fs.inotify.max_user_watches. Or set WATCHFILES_FORCE_POLLING=1."
                raise ScError(f"the files cannot be watched: {error}", fix) from None

    def _follow(self, places: list[Path]) -> None:
        """Returns when a folder has appeared. A first, empty batch shows that the watch is set up."""
        options = {"step": _QUIET_MS, "debounce": 500, "rust_timeout": _QUIET_MS, "yield_on_timeout": True}
        batches = watchfiles.watch(*places, watch_filter=None, recursive=False, stop_event=self.stop, **options)  # type: ignore[arg-type]
        for number, batch in enumerate(batches):
            if batch or not number:
                paths = {os.path.abspath(path) for _, path in batch}
                self._report(paths, is_first=not number)
                if fresh := self._new_folders([path for change, path in batch if change is watchfiles.Change.added]):
                    self._folders |= fresh
                    return

    def _report(self, paths: set[str], *, is_first: bool) -> None:
        """Events only say when to look. What changed is read from git and the disk, so none is lost or invented."""
        heads = {str(self._git_dir / "HEAD"), str(self._git_dir / "logs" / "HEAD")}
        if is_first or any(not Path(path).is_relative_to(self._git_dir) for path in paths) or paths & heads:
            before, self._files = self._files, self._uncommitted()
            saved = {path for path, _ in before.items() ^ self._files.items()}
            if saved or is_first or paths & heads:
                self._tell(saved | ({MOVED_HEAD} if paths & heads else set()))

    def _uncommitted(self) -> dict[str, str]:
        rows = self._fields("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        paths = [row[3:] for row in rows if TOOL_FOLDERS.isdisjoint(row[3:].split("/"))]
        return {path: _version(self._root / path) for path in paths}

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
