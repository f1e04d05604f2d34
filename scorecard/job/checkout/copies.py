"""Operations on the files of a copy. None of them follows a link out of it."""

import os
import shutil
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from scorecard.base.errors import ScError

Stamp = tuple[int, int, int]

_NO_PRIVILEGE = 1314
_FICLONE = 0x40049409
_WORTH_CLONING = 1 << 16
_UNSAFE = frozenset({"", "..", ".git"})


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


def require_safe(paths: Iterable[str]) -> None:
    for path in paths:
        if not _UNSAFE.isdisjoint(path.lower().split("/")) or (os.name == "nt" and {*"\\:"} & {*path}):
            raise OSError(f"the tree holds a path that git would not check out: {path}")


def link(target: Path, source: Path | str) -> None:
    """Windows needs to be told that a link leads to a folder, and lets few users make one."""
    try:
        target.symlink_to(source, target_is_directory=os.path.isdir(target.parent / source))
    except OSError as error:
        if getattr(error, "winerror", None) != _NO_PRIVILEGE:
            raise
        fix = "Turn on Developer Mode in the Windows settings."
        raise ScError(f"the copy of the repository needs a symbolic link to {source}", fix) from None


def clone(source: Path | str, target: Path | str) -> bool:
    """Make a file that shares the source's blocks until either is written. False where the file system cannot."""
    with suppress(OSError, AttributeError):
        if sys.platform == "linux":
            import fcntl

            with open(source, "rb") as read, open(target, "wb") as written:
                fcntl.ioctl(written, _FICLONE, read.fileno())
                return True
        elif sys.platform == "darwin":
            import ctypes

            return bool(ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0) == 0)
    return False


def copy_file(source: Path | str, target: Path | str) -> None:
    """With its permissions. Only a large file is worth the attempt to clone it."""
    status = os.stat(source)
    if status.st_size < _WORTH_CLONING or not clone(source, target):
        shutil.copyfile(source, target)
    os.chmod(target, stat.S_IMODE(status.st_mode))
