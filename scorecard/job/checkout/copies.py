"""What every kept copy of a repository needs: a home, git's files, and a way to delete what tools leave."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from scorecard.base import stored
from scorecard.base.errors import ScError
from scorecard.base.files import write_atomically
from scorecard.base.locks import held
from scorecard.git.repository import Repository
from scorecard.git.tree import EXECUTABLE, Tree, blob_id

Stamp = tuple[int, int, int]

PATIENCE_SECONDS = 10
_NO_PRIVILEGE = 1314
_UNSAFE = frozenset({"", "..", ".git"})


def reserve(root: Path, name: str, until_closed: ExitStack) -> Path:
    """The folder of a named copy, for this run alone.

    Short runs take turns. Where one is slow or stopped, or waits for a copy that we hold, a spare serves.
    """
    home = _home_of(root)
    for number in count():
        folder = home / (f"{name}.spare{number}" if number else name)
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as attempt:
            if attempt.enter_context(held(folder / "lock", PATIENCE_SECONDS)) and (folder / "lock").exists():
                until_closed.enter_context(attempt.pop_all())
                break
    return folder


def _home_of(root: Path) -> Path:
    """Outside the repository, so that tools which search upward cannot find the work tree's files."""
    copies = stored.user_folder("copies")
    if copies and not (copies / ".gitignore").exists():  # The cache may be inside a repository.
        with suppress(OSError):
            write_atomically(copies / ".gitignore", b"*\n")
    name = hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    if copies and not copies.is_relative_to(root):
        with suppress(OSError):
            if not (copies / name).exists() or stored.is_due(copies / "pruned") or not stored.has_room(copies):
                _prune(copies)
            if stored.has_room(copies):
                write_atomically(copies / name / "source", os.fsencode(root))
                return copies / name
    return stored.for_this_process() / name


def _prune(copies: Path) -> None:
    """Remove the copies that no run holds, and that are old or whose repository is gone."""
    for source in copies.glob("*/source"):
        with suppress(OSError):
            is_gone = not os.path.exists(source.read_bytes()) or stored.age(source) > stored.UNUSED_SECONDS
            for lock in source.parent.glob("*/lock"):
                if is_gone or stored.age(lock) > (stored.DAY if lock.parent.suffix else stored.UNUSED_SECONDS):
                    _remove_if_free(lock)
            if is_gone and not any(source.parent.glob("*/lock")):
                remove(source.parent)


def _remove_if_free(lock: Path) -> None:
    with held(lock, 0) as is_free:
        if not is_free:
            return
        for path in sorted(set(lock.parent.iterdir()) - {lock}):  # The manifest goes before what it describes.
            remove(path)
    lock.unlink()  # Windows cannot remove an open file.
    lock.parent.rmdir()


def stamp(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def unreliable(known: Stamp) -> Stamp:
    """A stamp that matches no file, so that the next run writes this one again."""
    return -1, *known[1:]


def remove(path: Path) -> None:
    """Never follows a link. Tools and tests leave read-only folders, as Go's module cache does."""
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        _unlock(path)
        shutil.rmtree(path)


def _unlock(folder: Path) -> None:
    for item in listing(folder):
        if item.is_dir(follow_symlinks=False):
            _unlock(Path(item.path))
        elif os.name == "nt" and not item.is_symlink():  # Only Windows refuses to delete a read-only file.
            os.chmod(item.path, stat.S_IWRITE)


def listing(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder of a copy holds. The folder is made writable again, if a tool locked it."""
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        folder.chmod(0o755)
    return list(os.scandir(folder))


def can_list(folder: Path) -> bool:
    """An ignored folder may be another user's, as a container's data is."""
    return os.access(folder, os.R_OK | os.X_OK)


def make_folders(top: Path, paths: Iterable[str]) -> None:
    """Make the folders that the paths need in a copy."""
    folders = set()
    for path in paths:
        if not _UNSAFE.isdisjoint(path.lower().split("/")) or (os.name == "nt" and {*"\\:"} & {*path}):
            raise OSError(f"the tree holds a path that git would not check out: {path}")
        folders.add(path.rpartition("/")[0])
    for folder in folders:
        os.makedirs(os.path.join(top, folder), exist_ok=True)


def link(target: Path, source: Path | str) -> None:
    """Windows needs to be told that a link leads to a folder, and lets few users make one."""
    try:
        target.symlink_to(source, target_is_directory=os.path.isdir(target.parent / source))
    except OSError as error:
        if getattr(error, "winerror", None) != _NO_PRIVILEGE:
            raise
        fix = "Turn on Developer Mode in the Windows settings."
        raise ScError(f"the copy of the repository needs a symbolic link to {source}", fix) from None


def write_file(target: Path | str, path: str, tree: Tree, repository: Repository | None) -> bool:
    """With the work tree's bytes where it has the same content: git's filters and line endings are applied there.

    False if the user has saved other content there meanwhile: no later run may rely on what was written.
    """
    work_tree, entry = repository.work_tree if repository else tree, tree.entry(path)
    same = path in work_tree and work_tree.entry(path) == entry
    data, mode = (work_tree if same else tree).read(path), 0o755 if entry[0] == EXECUTABLE else 0o644
    is_from_disk = same and path not in work_tree.absent
    is_edited = bool(repository and is_from_disk and repository.was_saved(path) and blob_id(data) != entry[1])
    with open(target, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(tree.read(path) if is_edited else data)
    return not is_edited


def lend_history(folder: Path, tree: Tree, repository: Repository) -> None:
    """A repository of its own that borrows the real one's objects: `git describe` works, and harms nothing."""
    own = repository.location.git_dir
    shared = own / os.fsdecode((own / "commondir").read_bytes().strip()) if (own / "commondir").exists() else own
    head = tree.commit or repository.head
    git_dir = folder / ".git"
    (git_dir / "refs").mkdir(parents=True)
    (git_dir / "objects" / "info").mkdir(parents=True)
    (git_dir / "objects" / "info" / "alternates").write_bytes(os.fsencode(shared / "objects"))
    (git_dir / "HEAD").write_bytes(f"{head or 'ref: refs/heads/main'}\n".encode())
    if head and len(head) == 64:
        (git_dir / "config").write_text("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n")
    index = Path(os.environ.get("GIT_INDEX_FILE") or own / "index")
    lent = {"index": index, "packed-refs": shared / "packed-refs", "shallow": shared / "shallow"}
    for name, source in (lent | {file.name: file for file in own.glob("sharedindex.*")}).items():
        with suppress(FileNotFoundError, PermissionError):
            shutil.copyfile(source, git_dir / name)
    with suppress(OSError):
        shutil.copytree(shared / "refs" / "tags", git_dir / "refs" / "tags")
