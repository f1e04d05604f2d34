"""Processes that scan files for this one. Nothing heavy is imported here, so that one can start before all else."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Any

from scorecard.base import processes

FAULTS = (OSError, EOFError, pickle.UnpicklingError)
_LARGE_INDEX = 200_000  # Bytes of git's index, at about a hundred a file
_early: list["Helper"] = []


class Helper:
    """One scanning process. Threads would mostly wait for the GIL, which each small file takes five times."""

    def __init__(self, *ahead: str) -> None:
        argv = sys.executable, "-P", "-m", "scorecard.secrets.disk", *ahead  # -P keeps the project off sys.path.
        self._process = processes.spawn(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def ask(self, question: object) -> Any:
        """Raises one of FAULTS when the process has failed."""
        assert self._process.stdin and self._process.stdout
        pickle.dump(question, self._process.stdin)
        self._process.stdin.flush()
        if b"answer\n" not in self._process.stdout:  # Reads past whatever a site's start-up code has printed.
            raise EOFError
        return pickle.load(self._process.stdout)

    def close(self) -> None:
        self._process.communicate()
        processes.end(self._process)


def start_ahead(folder: str) -> None:
    """Have a large repository's first files scanned while this process loads, and lists them."""
    with suppress(OSError):
        if os.stat(f"{folder}/.git/index").st_size > _LARGE_INDEX and cores() > 1:
            _early.append(Helper(os.path.realpath(folder)))


def take(count: int) -> list[Helper]:
    """The helper that started ahead, and new ones up to `count`. Fewer, if no more can start."""
    helpers = [_early.pop()] if _early else []
    with suppress(OSError):
        while len(helpers) < count:
            helpers.append(Helper())
    return helpers


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
