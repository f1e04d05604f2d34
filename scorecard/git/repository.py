"""A repository's commits, index and work tree, as trees."""

import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import filterfalse, repeat
from pathlib import Path
from typing import TypeVar

from scorecard.base.errors import ScError
from scorecard.base.paths import is_under
from scorecard.git.appeared import appeared
from scorecard.git.backend import Backend, Location
from scorecard.git.cli import GitCli, git
from scorecard.git.entries import Entry, patched
from scorecard.git.listings import Index, Listings, Status
from scorecard.git.tree import SUBMODULE, Tree, disk_entry

T = TypeVar("T")

TOOL_FOLDERS = frozenset({".sc", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
"""What a run leaves behind. Untracked, it is no part of the project, whether or not git ignores it."""

_COST_OF_PYGIT2 = 12  # Importing it takes about as long as starting git so many times.
_MOST_BLOB_BYTES = 8 << 20
_OTHER_FILES = "ls-files", "-z", "--others", "--exclude-standard"
_started: dict[Location, Listings] = {}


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


@contextmanager
def listing_ahead(folder: str) -> Iterator[None]:
    """Have git list the repository that holds a folder, while the engine that opens it inside the block loads."""
    with suppress(ScError, OSError):  # The run will say why.
        if not _started and (location := locate(Path(folder).resolve())):
            _started[location] = Listings(location, at_once=True)
    try:
        yield
    finally:
        while _started:
            _started.popitem()[1].close()


class Repository:
    def __init__(self, location: Location, outputs: frozenset[str] = frozenset(), *, look_ahead: bool = False) -> None:
        """`look_ahead` has git list the index and the work tree at once, on another core. Call `close` afterwards."""
        self.location = location
        self.root = location.root
        self._listings = _started.pop(location) if location in _started else Listings(location, at_once=look_ahead)
        self.opened_ns = self._listings.begun_ns
        self._outputs = outputs
        self._lock = threading.Lock()
        self._cli = GitCli(location)
        self._spent = 0.0
        self._blobs: dict[str, bytes] = {}
        self._blob_bytes = 0
        self._was_any_made = False
        self._submodules: dict[str, Repository | None] = {}
        self.close = weakref.finalize(self, _close, self._listings, self._cli, self._submodules)
        self.close.atexit = False

    @cached_property
    def status(self) -> Status:
        """The work tree as it was when the run began."""
        return self._listings.status()

    @cached_property
    def empty_folders(self) -> list[str]:
        return [path for path in self._untracked_folders if _is_empty(self.root / path)]

    @cached_property
    def _untracked_folders(self) -> list[str]:
        return self._listings.untracked_folders()

    def ask(self, question: Callable[[Backend], T], cost: float = 1) -> T:
        """git's answer while the questions are few, and then libgit2's where it has one. `cost` is in starts of git."""
        with self._lock:
            self._spent += cost
            if (self._spent > _COST_OF_PYGIT2 or "scorecard.git.libgit" in sys.modules) and self._libgit:
                with suppress(*self._unreadable):
                    return question(self._libgit)
            return question(self._cli)

    @cached_property
    def _libgit(self) -> Backend | None:
        from scorecard.git import libgit

        self._unreadable = libgit.UNREADABLE
        with suppress(*libgit.UNREADABLE):  # In a submodule, libgit2 would heed the outer repository's variables.
            return None if self.location.is_submodule else libgit.Libgit(self.location)
        return None

    def blob(self, oid: str) -> bytes:
        """Each gate reads the changed files, so the last few megabytes are kept."""
        if (data := self._blobs.get(oid)) is None:
            data = self._blobs[oid] = self.ask(lambda git: git.blob(oid), cost=0.03)
            self._blob_bytes += len(data)
            if self._blob_bytes > _MOST_BLOB_BYTES:
                self._blobs, self._blob_bytes = {}, 0
        return data

    def resolve(self, revision: str) -> str | None:
        return self.ask(lambda git: git.resolve(revision))

    @cached_property
    def head(self) -> str | None:
        return self._listings.head()

    @cached_property
    def head_tree(self) -> Tree:
        files = self._listings.head_files(self.head, self._index) if self.head else {}
        return Tree(files, self.blob, commit=self.head)

    def tree(self, commit: str) -> Tree:
        """Python visits only what differs from HEAD."""
        if commit == self.head:
            return self.head_tree
        head = self.head
        changes = ((path, new) for path, _, new in self.ask(lambda git: git.differences(head, commit)))
        return Tree(patched(self.head_tree.entries(), changes), self.blob, commit=commit)

    def merging(self) -> list[str]:
        """The other parents of the commit that is being made."""
        names = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
        with suppress(FileNotFoundError):
            names += (self.location.git_dir / "MERGE_HEAD").read_text().split()
        return [commit for name in dict.fromkeys(names) if (commit := self.resolve(name))]

    @cached_property
    def _index(self) -> Index:
        return self._listings.index()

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
        tracked, absent = index.entries, set()
        changes: dict[str, Entry | None] = {}
        for path in {*self.status.unstaged, *index.unwatched, *index.conflicts}:
            if path not in tracked and (path in self._outputs or _is_left_by_a_run(path)):
                continue
            if entry := disk_entry(self.root / path):
                changes[path] = entry
            elif path in index.unwatched and path in tracked:
                absent.add(path)
            elif path in tracked and tracked[path][0] != SUBMODULE:
                changes[path] = None
            elif path in tracked and (inner := self.submodule(path)) and inner.head:
                changes[path] = SUBMODULE, inner.head
        return Tree(patched(tracked, changes.items()), self.blob, folder=self.root, absent=frozenset(absent))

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
        return self.work_tree.absent if self._index.unwatched and self.is_partial else frozenset()

    @cached_property
    def is_partial(self) -> bool:
        """Whether git would fetch an object that this clone lacks."""
        return any(self.location.common_dir.glob("objects/pack/*.promisor"))

    def indexed(self, path: str) -> Entry | None:
        return self._index.entries.get(path)

    def submodule(self, path: str) -> "Repository | None":
        """None for one that is not checked out."""
        if path not in self._submodules:
            found = _location_at(self.root / path)
            self._submodules[path] = Repository(found._replace(is_submodule=True)) if found else None
        return self._submodules[path]

    def was_saved(self, path: str) -> bool:
        """Whether a file of the work tree was written during this run, and so may no longer have its id."""
        try:
            status = os.lstat(os.path.join(self.root, path))
        except OSError:
            return True
        return (status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns) > self.opened_ns

    def was_made(self, path: str) -> bool:
        """Whether a file that git does not ignore has appeared during this run, at the path or below it."""
        is_there = path not in self.work_tree and os.path.lexists(f"{self.root}/{path}")
        if not (is_there and self.was_saved(path)) or any(is_under(path, top) for top in self.status.ignored):
            return False
        return self._has_new_files(f":(literal){path}")

    def _has_new_files(self, pathspec: str) -> bool:
        untracked = git(self.root, *_OTHER_FILES, "--", pathspec, ok=(0, 128)).split("\0")[:-1]
        return not all(map(_is_left_by_a_run, set(untracked).difference(self.status.unstaged, self._outputs)))

    def new_paths(self) -> list[str]:
        """The topmost ones that have appeared during this run, ignored or not, outside the ignored folders."""
        known = {".git", *self.work_tree, *self.status.ignored, *self.status.unstaged, *self._outputs}
        return list(filterfalse(_is_left_by_a_run, appeared(self.root, known, self._untracked_folders, self.was_saved)))

    def look_for_saves(self) -> None:
        """Begin the look that `any_saved` waits for. It sees what was saved until now."""
        self._listings.start_second_look()
        self._was_any_made = bool(self.new_paths()) and self._has_new_files(".")

    def any_saved(self, tree: Tree, changed: Iterable[str]) -> bool:
        """`was_saved` for all of a tree's files that are on disk, and `was_made` for any other.

        git tells which of them need a look. It compares whole seconds, so the `changed` ones always get one.
        """
        stale = self._listings.stale_stamps()
        paths = tree if stale is None else {*stale, *changed, *self.status.unstaged, *self._index.unwatched}
        on_disk = (path for path in paths if path in tree and path not in self.work_tree.absent)
        return any(map(self.was_saved, on_disk)) or self._was_any_made


def _is_empty(folder: Path) -> bool:
    """A deleted Python package leaves its bytecode behind."""
    return not any(files and not top.endswith("__pycache__") for top, _, files in os.walk(folder))


def _is_left_by_a_run(path: str) -> bool:
    return not TOOL_FOLDERS.isdisjoint(path.split("/"))


def _close(listed: Listings, cli: GitCli, submodules: dict[str, Repository | None]) -> None:
    listed.close()
    cli.close()
    for inner in filter(None, submodules.values()):
        inner.close()
