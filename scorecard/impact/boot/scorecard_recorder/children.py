"""A test's child processes. Each reports to a folder; a child that leaves no report could have read anything."""

from __future__ import annotations

import marshal
import os
import sys

from . import CHILD, JOURNALS, launching

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    Report = tuple[dict[str, set[int]], set[str]]


class Children:
    def __init__(self, depend: Callable[[str], None]) -> None:
        self._depend = depend
        self._home = os.environ[JOURNALS]
        self._launched = self._forked = 0
        self._processes = _processes_made()
        self.enabled = False
        launching.listeners.append(self._on_launch)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_parent=self._on_fork)

    @property
    def inbox(self) -> str:
        return os.path.join(self._home, f"children-{os.getpid()}")

    def enable(self) -> None:
        """From now on children are a test's. Those before, xdist's workers, keep journals of their own."""
        self.enabled = True
        self._launched = self._forked = 0
        os.environ[CHILD] = self.inbox

    def _on_launch(self, is_python: bool) -> dict[str, str]:
        if is_python:
            self._launched += 1
        else:
            self._depend("opaque")
        return {CHILD: self.inbox} if self.enabled else {}

    def _on_fork(self) -> None:
        self._forked += 1

    def reports(self) -> Iterator[Report]:
        """What the children since the last call did."""
        processes = _processes_made()
        expected = self._launched + max(self._forked, processes - self._processes)
        self._launched, self._forked, self._processes = 0, 0, processes
        if not self.enabled:
            return
        for name in os.listdir(self.inbox) if os.path.isdir(self.inbox) else ():
            if name.endswith(".report"):
                with open(os.path.join(self.inbox, name), "rb") as file:
                    yield marshal.load(file)
                os.unlink(file.name)
                expected -= 1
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
