"""Ends a run's commands and removes its temporary folders when Scorecard cannot, as after SIGKILL.

A watchdog shell waits for the end of a pipe that only this process holds. Each line in the pipe lists all that
there is to clear away. If the last line lists anything, the shell becomes a Python that runs this module.
"""

import atexit
import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from scorecard.base import process_tree

_WAIT = 'while read -r line; do last=$line; done; [ -z "$last" ] || exec "$@" "$last"'
_CLEAR = "import sys; sys.path.append(sys.argv[1]); from scorecard.base.cleanup import clear; clear(sys.argv[2])"


class _Cleaner:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._pending: list[int | str] = []  # Process ids and folders.
        self._shell: subprocess.Popen[bytes] | None = None
        self._exiting = False

    @contextmanager
    def paused(self) -> Iterator[list[int | str]]:
        """Gives what is still to be cleared away. No other thread starts a process meanwhile."""
        with self._lock:
            yield self._pending

    @contextmanager
    def registering(self) -> Iterator[list[int | str]]:
        """Make a process or a folder inside this block, and append its id or path to the list."""
        with self._lock:
            if self._exiting:
                raise OSError("Scorecard is exiting")
            self._start()
            yield self._pending
            self._tell()

    def temporary_folder(self) -> Path:
        """A new folder that lasts until it is removed, or we end."""
        import tempfile

        with self.registering() as pending:
            folder = Path(tempfile.mkdtemp(prefix="sc-")).resolve()
            pending.append(str(folder))
        return folder

    def watchdog_pid(self) -> int | None:
        return self._shell.pid if self._shell else None

    def remove(self, folder: Path) -> None:
        """If this is cut short, or a thread is still writing there, the folder is removed at the exit."""
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            self.release(str(folder))

    def release(self, item: int | str) -> None:
        with self._lock, suppress(ValueError):
            self._pending.remove(item)
            self._tell()

    def close(self) -> None:
        """Threads go on while the interpreter exits, so none may start a command after this."""
        with self._lock:
            self._exiting = True
            _clear(self._pending)
            self._pending = []
            self._tell()
            if shell := self._shell:
                self._shell = None
                shell.communicate()

    def _start(self) -> None:
        if sys.platform != "win32" and (self._shell is None or self._shell.poll() is not None):
            python = sys.executable, "-I", "-S", "-B", "-c", _CLEAR, str(Path(__file__).parents[2])
            silent = subprocess.DEVNULL
            with suppress(OSError):  # An image may have no shell.
                argv = "/bin/sh", "-c", _WAIT, "sc-cleanup", *python
                self._shell = subprocess.Popen(
                    argv, stdin=subprocess.PIPE, stdout=silent, stderr=silent, cwd=os.sep, start_new_session=True
                )

    def _tell(self) -> None:
        if self._shell and self._shell.stdin:
            with suppress(OSError):
                os.write(self._shell.stdin.fileno(), f"{json.dumps(self._pending) if self._pending else ''}\n".encode())


def clear(listed: str) -> None:
    """Scorecard was killed, so nothing has interrupted its commands yet."""
    pending = json.loads(listed)
    process_tree.interrupt_all([item for item in pending if isinstance(item, int)], process_tree.GRACE_SECONDS)
    _clear(pending)


def _clear(pending: Sequence[int | str]) -> None:
    for pid in (item for item in pending if isinstance(item, int)):
        process_tree.kill_all(pid)
    for folder in (item for item in pending if isinstance(item, str)):
        shutil.rmtree(folder, ignore_errors=True)


_cleaner = _Cleaner()
atexit.register(_cleaner.close)
registering, paused, release = _cleaner.registering, _cleaner.paused, _cleaner.release
watchdog_pid, close = _cleaner.watchdog_pid, _cleaner.close
temporary_folder, remove = _cleaner.temporary_folder, _cleaner.remove
