"""A side of a change as a folder that tools can run in, without touching the user's files."""

import hashlib
import marshal
import os
import shutil
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from scorecard.files import write_atomically
from scorecard.git.repository import TOOL_FOLDERS, Repository
from scorecard.git.tree import EXECUTABLE, SUBMODULE, SYMLINK, Entry, Tree
from scorecard.locks import held

Stamp = tuple[int, int, int]
Manifest = dict[str, tuple[Entry, Stamp]]

_NOT_LINKED = TOOL_FOLDERS | {".coverage", ".hypothesis"}
_SMALL_FOLDER = 100
_UNUSED_SECONDS = 30 * 24 * 3600


class Side:
    """A tree, and where to find it on disk: the work tree itself when that is the same, else a kept copy."""

    def __init__(self, tree: Tree, repository: Repository | None = None, name: str = "head") -> None:
        self.tree = tree
        self._repository = repository
        self.name = name
        self._folder: Path | None = None
        self._guard = threading.Lock()
        self._held = ExitStack()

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
        self._held.close()

    def _make(self) -> Path:
        if not self._repository:
            assert self.tree.folder
            return self.tree.folder
        if not self.is_copy:
            return self._repository.root
        home = _home(self._repository.root) / self.name
        home.mkdir(exist_ok=True)
        self._held.enter_context(held(home / "lock"))
        return _Copy(self.tree, self._repository, home).update()


def _home(root: Path) -> Path:
    """Outside the repository, so that tools which search upward cannot find the work tree's files."""
    copies = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "scorecard", "copies")
    try:
        copies.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:  # A container's user may have no home.
        import atexit

        copies = Path(tempfile.mkdtemp(prefix="sc-copies-"))
        atexit.register(shutil.rmtree, copies, ignore_errors=True)
    home = copies / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    if not home.exists():
        _prune(copies)
    write_atomically(home / "source", os.fsencode(root))
    return home.resolve()


def _prune(copies: Path) -> None:
    for source in copies.glob("*/source"):
        with suppress(OSError):
            if not os.path.exists(source.read_bytes()) or time.time() - source.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(source.parent)


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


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
        folders = {path[:end] for path in entries for end in _slashes(path)}
        known = self._load()
        kept = self._sweep(known, folders)
        for path in entries.keys() - kept.keys():
            self._write(path, known[path][1][1] if path in known else 0)
            kept[path] = entries[path], _stamp(os.lstat(self._folder / path))
        self._link_ignored(folders)
        self._lend_history()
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
            for item in list(os.scandir(self._folder / prefix)):
                path = prefix + item.name
                if not item.is_dir(follow_symlinks=False):
                    if known.get(path) == (entries.get(path), _stamp(item.stat(follow_symlinks=False))):
                        kept[path] = known[path]
                    else:
                        os.unlink(item.path)
                elif path in folders:
                    prefixes.append(path + "/")
                elif item.name not in _NOT_LINKED or not known:
                    shutil.rmtree(item.path)
        return kept

    def _write(self, path: str, previous_ns: int) -> None:
        target, entry = self._folder / path, self._tree.entry(path)
        if not {"..", ".git"}.isdisjoint(path.lower().split("/")):
            raise OSError(f"the tree holds a path that git would not check out: {path}")
        target.parent.mkdir(parents=True, exist_ok=True)
        if entry[0] == SUBMODULE:
            target.symlink_to(self._repository.root / path, target_is_directory=True)
            return
        if entry[0] == SYMLINK:
            target.symlink_to(os.fsdecode(self._tree.read(path)))
            return
        target.write_bytes(self._content(path))
        target.chmod(0o755 if entry[0] == EXECUTABLE else 0o644)
        # Python and mypy take a file of the same size and the same second for unchanged.
        if target.stat().st_mtime_ns // 10**9 <= previous_ns // 10**9:
            os.utime(target, ns=(previous_ns + 10**9,) * 2)

    def _content(self, path: str) -> bytes:
        """The work tree's bytes where it has the same content: git's filters and line endings are applied there."""
        work_tree = self._repository.work_tree
        same = path in work_tree and work_tree.entry(path) == self._tree.entry(path)
        return (work_tree if same else self._tree).read(path)

    def _link_ignored(self, folders: set[str]) -> None:
        """Environments and build products are not the commit's, but its tools need them."""
        pending = self._repository.ignored()
        for path in pending:
            source, target = self._repository.root / path, self._folder / path
            if not _NOT_LINKED.isdisjoint(path.split("/")) or path in self._tree:
                continue
            if path in folders:
                pending += [f"{path}/{name}" for name in os.listdir(source)] if source.is_dir() else []
            elif not any(
                path[:end] in self._tree or (self._folder / path[:end]).is_symlink() for end in _slashes(path)
            ):
                target.parent.mkdir(parents=True, exist_ok=True)
                if _is_small_folder(source):  # A test may delete it, which cannot be done to a link.
                    target.mkdir(exist_ok=True)
                    pending += [f"{path}/{name}" for name in os.listdir(source)]
                    continue
                with suppress(FileExistsError):
                    target.symlink_to(source, target_is_directory=source.is_dir())

    def _lend_history(self) -> None:
        """A repository of its own that borrows the real one's objects: `git describe` works, and harms nothing."""
        own = self._repository.location.git_dir
        shared = own / (own / "commondir").read_text().strip() if (own / "commondir").exists() else own
        head = self._tree.commit or self._repository.head
        git_dir = self._folder / ".git"
        (git_dir / "refs").mkdir(parents=True)
        (git_dir / "objects" / "info").mkdir(parents=True)
        (git_dir / "objects" / "info" / "alternates").write_bytes(os.fsencode(shared / "objects"))
        (git_dir / "HEAD").write_text(f"{head or 'ref: refs/heads/main'}\n")
        if head and len(head) == 64:
            (git_dir / "config").write_text(
                "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
            )
        index = Path(os.environ.get("GIT_INDEX_FILE") or own / "index")
        lent = {"index": index, "packed-refs": shared / "packed-refs", "shallow": shared / "shallow"}
        for name, source in (lent | {file.name: file for file in own.glob("sharedindex.*")}).items():
            with suppress(OSError):
                shutil.copyfile(source, git_dir / name)
        with suppress(OSError):
            shutil.copytree(shared / "refs" / "tags", git_dir / "refs" / "tags")


def _is_small_folder(path: Path) -> bool:
    if path.is_symlink() or not path.is_dir() or path.name == "node_modules":
        return False
    return next(islice(path.rglob("*"), _SMALL_FOLDER, None), None) is None


def _slashes(path: str) -> list[int]:
    return [position for position, character in enumerate(path) if character == "/"]
