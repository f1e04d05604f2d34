"""The caller's side of a worker process, for the MCP server and `sc watch`."""

import json
import subprocess
import sys
from contextlib import suppress
from functools import partial
from typing import Any

from scorecard.base import processes
from scorecard.base.process_tree import GRACE_SECONDS


class WorkerClient:
    """Starts a module that calls `worker.serve`. It loads Scorecard while it waits for its one call."""

    def __init__(self, module: str, hint: dict[str, Any], *, is_silent: bool) -> None:
        argv = sys.executable, "-P", "-m", module  # -P: the project's modules must not shadow ours.
        errors = subprocess.DEVNULL if is_silent else None
        self._process = processes.spawn(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        assert self._process.stdin and self._process.stdout
        self._calls, self._replies = self._process.stdin, self._process.stdout
        self.ask(hint)

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def ask(self, call: dict[str, Any]) -> None:
        with suppress(OSError):  # `read` says that it has ended.
            self._calls.write(json.dumps(call).encode() + b"\n")
            self._calls.flush()

    def read(self) -> dict[str, Any] | None:
        """Waits for its next message. None once it has ended."""
        with suppress(ValueError):  # No line, or a part of one.
            return dict(json.loads(self._replies.readline()))
        return None

    def end(self) -> None:
        """The end of its input cancels it. It gets time to let tests tear down, and to keep what they showed."""
        with suppress(OSError):
            self._calls.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2 * GRACE_SECONDS)
        processes.end(self._process)
        self._replies.close()


class Spare:
    """The worker for the next call, started ahead of need."""

    def __init__(self, module: str, hint: dict[str, Any], *, is_silent: bool = False) -> None:
        self.hint = hint  # For the next that starts. Under `modules`, what it is to load while it waits.
        self._start = partial(WorkerClient, module, is_silent=is_silent)
        self._waiting: WorkerClient | None = None

    def prepare(self) -> None:
        self._waiting = self._waiting or self._start(self.hint)

    def take(self) -> WorkerClient:
        if self._waiting and self._waiting.has_ended:
            self.close()
        taken, self._waiting = self._waiting or self._start(self.hint), None
        return taken

    def close(self) -> None:
        if self._waiting:
            self._waiting.end()
        self._waiting = None
