"""A side of a change as a folder that tools can run in, without touching the user's files."""

import marshal
import os
import threading
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from scorecard.files import write_atomically
from scorecard.git import copies
from scorecard.git.repository import TOOL_FOLDERS, Repository
from scorecard.git.tree import SUBMODULE, SYMLINK, Entry, Tree
from scorecard.locks import held

Manifest = dict[str, tuple[Entry, copies.Stamp]]

_NOT_LINKED = TOOL_FOLDERS | {".coverage", ".hypothesis"}
_SMALL_FOLDER = 100


class Side:
    """A tree, and where to find it on disk: the work tree itself when that is the same, else a kept copy."""

    def __init__(self, tree: Tree, repository: Repository | None = None, name: str = "head") -> None:
        self.tree = tree
        self._repository = repository
        self.name = name
        self._folder: Path | None = None
        self._guard = threading.Lock()
        self.until_closed = ExitStack()

    @cached_property
    def is_copy(self) -> bool:
        if self.tree.folder or not self._repository:
            return bool(self.tree.absent)  # A sparse checkout lacks files that tools need.
        work_tree = self._repository.work_tree
        return self.name != "head" or bool(work_tree.absent) or work_tree.entries() != self.tree.entries()

    def checkout(self) -> Path:
        with self._guard:
            if self._folder is None:
                self._folder = self._make()
            return self._folder

    def close(self) -> None:
        self.until_closed.close()

    def _make(self) -> Path:
        if not self._repository:
            assert self.tree.folder
            return self.tree.folder
        if not self.is_copy:
            return self._repository.root
        home = copies.home_of(self._repository.root) / self.name
        home.mkdir(exist_ok=True)
        self.until_closed.enter_context(held(home / "lock"))
        return _Copy(self.tree, self._repository, home).update()


class _Copy:
    """Brings a folder to exactly a tree's content, whatever an earlier run or its tools did to it."""

    def __init__(self, tree: Tree, repository: Repository, home: Path) -> None:
        self._tree = tree
        self._repository = repository
        self._folder = home / "tree" / (repository.root.name or "root")
        self._manifest = home / "manifest"

    def update(self) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        entries = self._tree.entries()
        folders = {folder for path in entries for folder in copies.parents(path)}
        known = self._load()
        kept = self._sweep(known, folders)
        for path in entries.keys() - kept.keys():
            self._write(path, known[path][1][1] if path in known else 0)
            kept[path] = entries[path], copies.stamp(os.lstat(self._folder / path))
        self._link_ignored(folders)
        copies.lend_history(self._folder, self._tree, self._repository)
        if kept != known:
            write_atomically(self._manifest, marshal.dumps(kept))
        return self._folder

    def _load(self) -> Manifest:
        try:
            return dict(marshal.loads(self._manifest.read_bytes()))
        except (OSError, ValueError, EOFError, TypeError):
            return {}

    def _sweep(self, known: Manifest, folders: set[str]) -> Manifest:
        """Delete all that is not the tree's, and return what is already right."""
        entries, kept = self._tree.entries(), {}
        prefixes = [""]
        for prefix in prefixes:
            for item in copies.listing(self._folder / prefix):
                path = prefix + item.name
                if not item.is_dir(follow_symlinks=False):
                    if known.get(path) == (entries.get(path), copies.stamp(item.stat(follow_symlinks=False))):
                        kept[path] = known[path]
                    else:
                        os.unlink(item.path)
                elif path in folders:
                    prefixes.append(path + "/")
                elif item.name not in _NOT_LINKED or not known:
                    copies.remove(Path(item.path))
        return kept

    def _write(self, path: str, previous_ns: int) -> None:
        target, entry = copies.place(self._folder, path), self._tree.entry(path)
        if entry[0] == SUBMODULE:
            target.symlink_to(self._repository.root / path, target_is_directory=True)
            return
        if entry[0] == SYMLINK:
            target.symlink_to(os.fsdecode(self._tree.read(path)))
            return
        copies.write_file(target, path, self._tree, self._repository)
        # Python and mypy take a file of the same size and the same second for unchanged.
        if target.stat().st_mtime_ns // 10**9 <= previous_ns // 10**9:
            os.utime(target, ns=(previous_ns + 10**9,) * 2)

    def _link_ignored(self, folders: set[str]) -> None:
        """Environments and build products are not the commit's, but its tools need them."""
        pending = self._repository.ignored()
        for path in pending:
            source, target = self._repository.root / path, self._folder / path
            if not _NOT_LINKED.isdisjoint(path.split("/")) or path in self._tree:
                continue
            if path in folders:
                pending += [f"{path}/{name}" for name in os.listdir(source)] if source.is_dir() else []
            elif not any(up in self._tree or (self._folder / up).is_symlink() for up in copies.parents(path)):
                target.parent.mkdir(parents=True, exist_ok=True)
                if _is_small_folder(source):  # A test may delete it, which cannot be done to a link.
                    target.mkdir(exist_ok=True)
                    pending += [f"{path}/{name}" for name in os.listdir(source)]
                    continue
                with suppress(FileExistsError):
                    target.symlink_to(source, target_is_directory=source.is_dir())


def _is_small_folder(path: Path) -> bool:
    if path.is_symlink() or not path.is_dir() or path.name == "node_modules" or not copies.can_list(path):
        return False
    return next(islice(path.rglob("*"), _SMALL_FOLDER, None), None) is None
