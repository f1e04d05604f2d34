"""A lock between processes that ends with its holder."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def held(path: Path, patience: float = float("inf")) -> Iterator[bool]:
    """Gives False, and holds nothing, once another has had the lock for `patience` seconds.

    The file's time says when the lock was last taken.
    """
    with path.open("ab") as file:
        while not (taken := _take(file.fileno())) and abs(time.time() - os.fstat(file.fileno()).st_mtime) < patience:
            time.sleep(0.02)
        if taken:
            with suppress(OSError):
                os.utime(path)
        yield taken


def _take(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # Any other error is that of a file system with no locks.
        return not isinstance(error, BlockingIOError | PermissionError)
    return True
