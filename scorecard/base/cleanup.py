"""Ends a run's commands and removes its temporary folders when Scorecard cannot, as after SIGKILL.

A shell waits for the end of a pipe that only this process holds. Each line in the pipe lists all that there is to
clear away. If the last line lists anything, the shell becomes a Python that runs this module.
"""

import atexit
import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from scorecard.base import processes

_WAIT = 'while read -r line; do last=$line; done; [ -z "$last" ] || exec "$@" "$last"'
_CLEAR = "import sys; sys.path.append(sys.argv[1]); from scorecard.base.cleanup import clear; clear(sys.argv[2])"


class _Cleaner:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._charges: list[int | str] = []  # Process ids and folders.
        self._shell: subprocess.Popen[bytes] | None = None
        self._exiting = False

    def spawn(self, argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        """`processes.spawn`, for a command that must not outlive us. Release its id once it has ended."""
        with self._lock:
            if self._exiting:
                raise OSError("Scorecard is exiting")
            self._start()
            process = processes.spawn(argv, **options)
            self._charges.append(process.pid)
            self._tell()
        return process

    def temporary_folder(self) -> Path:
        """A new folder that lasts until it is removed, or we end."""
        import tempfile

        with self._lock:
            if self._exiting:
                raise OSError("Scorecard is exiting")
            self._start()
            folder = Path(tempfile.mkdtemp(prefix="sc-")).resolve()
            self._charges.append(str(folder))
            self._tell()
        return folder

    def remove(self, folder: Path) -> None:
        """If this is cut short, or a thread is still writing there, the folder is removed at the exit."""
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            self.release(str(folder))

    def release(self, charge: int | str) -> None:
        with self._lock, suppress(ValueError):
            self._charges.remove(charge)
            self._tell()

    def close(self) -> None:
        """Threads go on while the interpreter exits, so none may start a command after this."""
        with self._lock:
            self._exiting = True
            _clear(self._charges)
            self._charges = []
            self._tell()
            if shell := self._shell:
                self._shell = None
                shell.communicate()

    def _start(self) -> None:
        if sys.platform != "win32" and (self._shell is None or self._shell.poll() is not None):
            python = sys.executable, "-I", "-S", "-B", "-c", _CLEAR, str(Path(__file__).parents[2])
            silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with suppress(OSError):  # An image may have no shell.
                argv = "/bin/sh", "-c", _WAIT, "sc-cleanup", *python
                self._shell = processes.spawn(argv, stdin=subprocess.PIPE, cwd=os.sep, **silent)

    def _tell(self) -> None:
        if self._shell and self._shell.stdin:
            with suppress(OSError):
                os.write(self._shell.stdin.fileno(), f"{json.dumps(self._charges) if self._charges else ''}\n".encode())


def clear(listed: str) -> None:
    _clear(json.loads(listed))


def _clear(charges: Sequence[int | str]) -> None:
    for pid in (charge for charge in charges if isinstance(charge, int)):
        processes.kill_all(pid)
    for folder in (charge for charge in charges if isinstance(charge, str)):
        shutil.rmtree(folder, ignore_errors=True)


_cleaner = _Cleaner()
atexit.register(_cleaner.close)
spawn, release = _cleaner.spawn, _cleaner.release
temporary_folder, remove = _cleaner.temporary_folder, _cleaner.remove
