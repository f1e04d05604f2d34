"""A test's child processes. Each reports to a folder; a child that leaves no report could have read anything."""

from __future__ import annotations

import marshal
import sys

from . import CHILD, JOURNALS, launching, paths
from .unmocked import open, os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    Report = tuple[dict[str, set[int]], set[str]]


_PLAIN_PROGRAMS = frozenset(
    "cat less more head tail wc echo printf true false sleep tr uname getconf ldconfig nproc hostname id stty".split()
)
_XDIST_WORKER = "import sys;exec(eval(sys.stdin.readline()))"
_OF_HISTORY = frozenset({"describe", "rev-parse", "rev-list", "version", "--version"})


def _reads_only_its_arguments(words: list[str]) -> bool:
    folder, name = os.path.split(words[0])
    if folder and (not os.path.isabs(folder) or paths.in_project(folder) is not None):
        return False
    return name in _PLAIN_PROGRAMS or (name == "git" and not _OF_HISTORY.isdisjoint(words[1:2]))


class Children:
    def __init__(self, depend: Callable[[str], None], on_other: Callable[[list[str] | None, str], None]) -> None:
        self._on_other = on_other
        self._depend = depend
        self._home = os.environ[JOURNALS]
        self._launched = self._forked = 0
        self._processes = _processes_made()
        self.open_inbox()
        launching.listeners.append(self._on_launch)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_parent=self._on_fork)

    def open_inbox(self) -> None:
        """A new one for each context, so that a late report cannot stand in for a missing one."""
        self._launched = self._forked = 0
        self.inbox = os.environ[CHILD] = os.path.join(self._home, f"children-{os.urandom(8).hex()}")

    def _on_launch(self, launch: launching.Launch) -> dict[str, str]:
        words = launch.words
        if launch.is_python and _XDIST_WORKER in words:
            return {CHILD: ""}  # It keeps a journal of its own.
        if launch.is_python:
            self._launched += 1
        elif launch.is_missing:
            self._depend(f"which:{words[0]}")
        else:
            self._on_other(words[1:] if _reads_only_its_arguments(words) else None, launch.folder)
        return {CHILD: self.inbox}

    def _on_fork(self) -> None:
        self._forked += 1

    def reports(self) -> Iterator[tuple[Report, bool]]:
        """What each child since the last call did, and whether it may have been a fork of this process."""
        processes = _processes_made()
        forks = max(self._forked, processes - self._processes)
        expected = self._launched + forks
        self._launched, self._forked, self._processes = 0, 0, processes
        if not expected:
            return
        for name in os.listdir(self.inbox) if os.path.isdir(self.inbox) else ():
            if name.endswith(".report"):
                with open(os.path.join(self.inbox, name), "rb") as file:
                    yield marshal.load(file), forks > 0
                expected -= 1
        self.open_inbox()
        if expected > 0:
            self._depend("opaque")


def _processes_made() -> int:
    """multiprocessing's own count, since its spawn and forkserver methods raise no audit event."""
    counter = getattr(sys.modules.get("multiprocessing.process"), "_process_counter", "count(1)")
    return int(str(counter)[6:-1])


def send(inbox: str, report: Report) -> None:
    try:
        os.makedirs(inbox, exist_ok=True)
        name = os.path.join(inbox, f"{os.getpid()}-{os.urandom(4).hex()}")
        with open(name, "wb") as file:
            marshal.dump(report, file, 4)
        os.replace(name, name + ".report")
    except OSError:  # The run is over, or this process gave up its rights. The parent counts the report as missing.
        pass
