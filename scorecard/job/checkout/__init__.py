"""A side of a change as a folder that tools can run in, without touching the user's files."""

import os
import threading
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import filterfalse, islice
from pathlib import Path

from scorecard.base import stored
from scorecard.base.paths import parents
from scorecard.git.repository import TOOL_FOLDERS, Repository
from scorecard.git.tree import SUBMODULE, Entry, Tree
from scorecard.job.checkout import copies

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
        self._reserved: Path | None = None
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
        self._reserved = self._reserved or copies.reserve(self._repository.root, self.name, self.until_closed)
        return _Copy(self.tree, self._repository, self._reserved).update()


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
        folders = {folder for path in entries for folder in parents(path)}
        known: Manifest = stored.load(self._manifest) or {}
        kept = self._sweep(known, folders)
        missing = entries.keys() - kept.keys()
        copies.make_folders(self._folder, missing)
        for path in filter(self._tree.is_file, missing):
            kept[path] = entries[path], self._write(path, known[path][1][1] if path in known else 0)
        # Links come last: where names ignore case, a file's path could lead through one to the user's files.
        for path in filterfalse(self._tree.is_file, missing):
            is_submodule = entries[path][0] == SUBMODULE
            source = self._repository.root / path if is_submodule else os.fsdecode(self._tree.read(path))
            copies.link(self._folder / path, source)
        self._remove_bytecode(known.keys() - entries.keys(), folders)
        self._link_ignored(folders)
        copies.lend_history(self._folder, self._tree, self._repository)
        if kept != known:
            stored.save(self._manifest, kept)
        return self._folder

    def _remove_bytecode(self, deleted: set[str], folders: set[str]) -> None:
        """A deleted module's would stay for ever, and could be taken for that of a later file of its name."""
        for folder in {path.rpartition("/")[0] for path in deleted if path.endswith(".py")} & {"", *folders}:
            bytecode = f"{folder}/__pycache__".lstrip("/")
            if bytecode not in folders and bytecode not in self._tree:
                copies.remove(self._folder / bytecode)

    def _sweep(self, known: Manifest, folders: set[str]) -> Manifest:
        """Delete all that is not the tree's, and return what is already right."""
        entries, kept = self._tree.entries(), {}
        prefixes = [""]
        for prefix in prefixes:
            for item in copies.listing(self._folder / prefix):
                path = prefix + item.name
                if not item.is_dir(follow_symlinks=False):
                    if known.get(path) == (entries.get(path), copies.stamp(item.stat(follow_symlinks=False))):
                        kept[path] = known[path] = entries[path], known[path][1]  # One entry in memory, not two.
                    else:
                        os.unlink(item.path)
                elif path in folders:
                    prefixes.append(path + "/")
                elif item.name not in _NOT_LINKED or not known:
                    copies.remove(Path(item.path))
        return kept

    def _write(self, path: str, previous_ns: int) -> copies.Stamp:
        target = f"{self._folder}/{path}"  # pathlib would double the time of a first copy.
        is_reliable = copies.write_file(target, path, self._tree, self._repository)
        status = os.lstat(target)
        # Python and mypy take a file of the same size and the same second for unchanged.
        if status.st_mtime_ns // 10**9 <= previous_ns // 10**9:
            os.utime(target, ns=(previous_ns + 10**9,) * 2)
            status = os.lstat(target)
        return copies.stamp(status) if is_reliable else copies.unreliable(copies.stamp(status))

    def _link_ignored(self, folders: set[str]) -> None:
        """Environments and build products are not the commit's, but its tools need them."""
        pending = self._repository.ignored()
        for path in pending:
            source, target = self._repository.root / path, self._folder / path
            if not _NOT_LINKED.isdisjoint(path.split("/")) or path in self._tree:
                continue
            if path in folders:
                pending += [f"{path}/{name}" for name in os.listdir(source)] if source.is_dir() else []
            elif not any(up in self._tree or (self._folder / up).is_symlink() for up in parents(path)):
                target.parent.mkdir(parents=True, exist_ok=True)
                if _is_small_folder(source):  # A test may delete it, which cannot be done to a link.
                    target.mkdir(exist_ok=True)
                    pending += [f"{path}/{name}" for name in os.listdir(source)]
                    continue
                with suppress(FileExistsError):
                    copies.link(target, source)


def _is_small_folder(path: Path) -> bool:
    if path.is_symlink() or not path.is_dir() or path.name == "node_modules" or not copies.can_list(path):
        return False
    return next(islice(path.rglob("*"), _SMALL_FOLDER, None), None) is None
