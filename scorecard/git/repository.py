"""Finding a repository, and reading its commits, index and work tree as trees."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import TypeVar

from scorecard.base.errors import ScError
from scorecard.git.backend import Backend, Index, Location, Status
from scorecard.git.cli import GitCli
from scorecard.git.tree import SUBMODULE, Entry, Tree, disk_entry

T = TypeVar("T")

TOOL_FOLDERS = frozenset({".sc", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
"""What a run leaves behind. Untracked, it is no part of the project, whether or not git ignores it."""


def locate(folder: Path) -> Location | None:
    """The repository that holds `folder`. Leaves git's variables absolute, and true of that repository."""
    found = next(filter(None, map(_location_at, (folder, *folder.parents))), None)
    if named := os.environ.get("GIT_DIR"):
        work_tree = os.environ.get("GIT_WORK_TREE")
        given = Location(Path(work_tree or ".").resolve(), Path(named).resolve())
        if (work_tree or not found) and folder.is_relative_to(given.root):
            found = given
        if found and found.git_dir == given.git_dir:
            os.environ.update(GIT_DIR=str(found.git_dir), GIT_WORK_TREE=str(found.root))
        else:
            for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
                os.environ.pop(name, None)
    if found and (index := os.environ.get("GIT_INDEX_FILE")):
        os.environ["GIT_INDEX_FILE"] = str(found.root / index)  # A relative one that is not found reads as empty.
    return found


def _location_at(root: Path) -> Location | None:
    git_dir = root / ".git"
    if git_dir.is_file():
        git_dir = root / os.fsdecode(git_dir.read_bytes().removeprefix(b"gitdir:").strip())
    return Location(root, git_dir.resolve()) if (git_dir / "HEAD").exists() else None


class Repository:
    def __init__(self, location: Location, outputs: frozenset[str] = frozenset(), *, look_ahead: bool = False) -> None:
        """`look_ahead` has the work tree examined meanwhile, on another core: libgit2 does it without the GIL."""
        self._cli = GitCli(location)
        if look_ahead:  # git lists the index while pygit2 loads.
            threading.Thread(target=self._read_index, daemon=True).start()
        from scorecard.git import libgit

        self.location = location
        self.root = location.root
        self.opened_ns = time.time_ns()
        self._outputs = outputs
        self._lock = threading.Lock()
        self._unreadable = libgit.UNREADABLE
        self._libgit: Backend | None = None
        self._reader: threading.Thread | None = None
        self._early_status: Status | None = None
        self._ignored: list[str] | None = None
        self._submodules: dict[str, Repository | None] = {}
        if location.is_submodule:  # libgit2 would heed the outer repository's variables.
            return
        with suppress(*self._unreadable):
            self._libgit = libgit.Libgit(location, self._cli)
            if look_ahead:  # No two threads may share one of libgit2's repositories.
                self._reader = threading.Thread(target=self._read_status, args=(libgit.Libgit(location, self._cli),))
                self._reader.start()

    def _read_index(self) -> None:
        with suppress(ScError, OSError):  # The second try says why.
            self._cli.index()

    def _read_status(self, git: Backend) -> None:
        with suppress(ScError, *self._unreadable):  # The second try says why.
            self._early_status = git.status()

    @cached_property
    def status(self) -> Status:
        """The work tree as it was when the run began."""
        if self._reader is None:
            return self.ask(lambda git: git.status())
        self._reader.join()
        return self._early_status or self._cli.status()

    def ask(self, question: Callable[[Backend], T]) -> T:
        """libgit2's answer, or git's where libgit2 has none."""
        with self._lock:
            if self._libgit:
                with suppress(*self._unreadable):
                    return question(self._libgit)
            return question(self._cli)

    def blob(self, oid: str) -> bytes:
        return self.ask(lambda git: git.blob(oid))

    def resolve(self, revision: str) -> str | None:
        return self.ask(lambda git: git.resolve(revision))

    @cached_property
    def head(self) -> str | None:
        return self.resolve("HEAD")

    @cached_property
    def head_tree(self) -> Tree:
        return self._read_tree(self.head) if self.head else Tree({})

    def tree(self, commit: str) -> Tree:
        return self.head_tree if commit == self.head else self._read_tree(commit)

    def _read_tree(self, commit: str) -> Tree:
        return Tree(self.ask(lambda git: git.files(commit)), self.blob, commit=commit)

    def merging(self) -> list[str]:
        """The other parents of the commit that is being made."""
        names = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
        with suppress(FileNotFoundError):
            names += (self.location.git_dir / "MERGE_HEAD").read_text().split()
        return [commit for name in dict.fromkeys(names) if (commit := self.resolve(name))]

    @cached_property
    def _index(self) -> Index:
        return self.ask(lambda git: git.index())

    def staged(self) -> Tree:
        if conflicts := sorted(self._index.conflicts):
            raise ScError(f"{conflicts[0]} has an unresolved merge conflict", "Resolve it, then `git add` it.")
        return Tree(self._index.entries, self.blob)

    def tracks(self, folder: str) -> bool:
        paths = self._index.entries
        return folder.removesuffix("/") in paths or any(map(str.startswith, paths, repeat(folder)))

    @cached_property
    def work_tree(self) -> Tree:
        """Tracked and untracked files as they are on disk. Unedited ones keep the index's ids."""
        index = self._index
        entries, absent = index.entries.copy(), set()
        for path in {*self.status.unstaged, *index.unwatched, *index.conflicts}:
            if path not in entries and (path in self._outputs or not TOOL_FOLDERS.isdisjoint(path.split("/"))):
                continue
            if entry := disk_entry(self.root / path):
                entries[path] = entry
            elif path in index.unwatched and path in entries:
                absent.add(path)
            elif path in entries and entries[path][0] != SUBMODULE:
                del entries[path]
            elif path in entries and (inner := self.submodule(path)) and inner.head:
                entries[path] = SUBMODULE, inner.head
        return Tree(entries, self.blob, folder=self.root, absent=frozenset(absent))

    @cached_property
    def untracked(self) -> set[str]:
        """The files that a commit of the index would not hold, and that git does not ignore."""
        tracked, on_disk = self._index.entries, self.work_tree
        return {
            path for path in (*self.status.unstaged, *self._index.unwatched) if path in on_disk and path not in tracked
        }

    @cached_property
    def nested_repositories(self) -> list[str]:
        """The untracked folders that are repositories of their own. No tree lists them."""
        return [
            path[:-1] for path in self.status.unstaged if path.endswith("/") and path[:-1] not in self._index.entries
        ]

    @cached_property
    def not_fetched(self) -> frozenset[str]:
        """The files that a sparse checkout leaves out, if the clone is partial too and so may lack their content."""
        is_partial = self._index.unwatched and any(self.location.common_dir.glob("objects/pack/*.promisor"))
        return self.work_tree.absent if is_partial else frozenset()

    def indexed(self, path: str) -> Entry | None:
        return self._index.entries.get(path)

    def submodule(self, path: str) -> "Repository | None":
        """None for one that is not checked out."""
        if path not in self._submodules:
            found = _location_at(self.root / path)
            self._submodules[path] = Repository(replace(found, is_submodule=True)) if found else None
        return self._submodules[path]

    def was_saved(self, path: str) -> bool:
        """Whether a file of the work tree was written during this run, and so may no longer have its id."""
        try:
            status = os.lstat(f"{self.root}/{path}")
        except OSError:
            return True
        return (status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns) > self.opened_ns

    def ignored(self) -> list[str]:
        """The topmost ignored paths, as they were when this was first asked."""
        if self._ignored is None:
            self._ignored = self.ask(lambda git: git.status()).ignored
        return self._ignored
