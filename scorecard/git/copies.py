"""What every kept copy of a repository needs: a home, git's files, and a way to delete what tools leave."""

import hashlib
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scorecard.files import write_atomically
from scorecard.git.repository import Repository
from scorecard.git.tree import EXECUTABLE, Tree

Stamp = tuple[int, int, int]

_UNUSED_SECONDS = 30 * 24 * 3600


def home_of(root: Path) -> Path:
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
                remove(source.parent)


def stamp(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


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


def parents(path: str) -> Iterator[str]:
    """The folders that lead to a path, with no closing slash."""
    return (path[:end] for end, character in enumerate(path) if character == "/")


def place(folder: Path, path: str) -> Path:
    """Where a path goes in a copy. Its folder is made."""
    if not {"..", ".git"}.isdisjoint(path.lower().split("/")):
        raise OSError(f"the tree holds a path that git would not check out: {path}")
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    return folder / path


def write_file(target: Path, path: str, tree: Tree, repository: Repository | None) -> None:
    """With the work tree's bytes where it has the same content: git's filters and line endings are applied there."""
    work_tree, entry = repository.work_tree if repository else tree, tree.entry(path)
    same = path in work_tree and work_tree.entry(path) == entry
    target.write_bytes((work_tree if same else tree).read(path))
    target.chmod(0o755 if entry[0] == EXECUTABLE else 0o644)


def lend_history(folder: Path, tree: Tree, repository: Repository) -> None:
    """A repository of its own that borrows the real one's objects: `git describe` works, and harms nothing."""
    own = repository.location.git_dir
    shared = own / (own / "commondir").read_text().strip() if (own / "commondir").exists() else own
    head = tree.commit or repository.head
    git_dir = folder / ".git"
    (git_dir / "refs").mkdir(parents=True)
    (git_dir / "objects" / "info").mkdir(parents=True)
    (git_dir / "objects" / "info" / "alternates").write_bytes(os.fsencode(shared / "objects"))
    (git_dir / "HEAD").write_text(f"{head or 'ref: refs/heads/main'}\n")
    if head and len(head) == 64:
        (git_dir / "config").write_text("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n")
    index = Path(os.environ.get("GIT_INDEX_FILE") or own / "index")
    lent = {"index": index, "packed-refs": shared / "packed-refs", "shallow": shared / "shallow"}
    for name, source in (lent | {file.name: file for file in own.glob("sharedindex.*")}).items():
        with suppress(OSError):
            shutil.copyfile(source, git_dir / name)
    with suppress(OSError):
        shutil.copytree(shared / "refs" / "tags", git_dir / "refs" / "tags")
