"""The process that answers one call, so that no state of one call can reach the next.

It starts ahead of need and loads the engine while it waits. It reads the call as one line of JSON, and writes lines
of JSON: progress, then the answer. The end of its input cancels it, so it also stops when the server is killed.
"""

import _thread
import gc
import json
import os
import signal
import threading
import time
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from scorecard.base import schema
from scorecard.base.errors import ScError

if TYPE_CHECKING:
    from scorecard.job.runner import Runner

_AHEAD = "agents.answers git.libgit checks.secrets checks.crap.gate".split()
_AHEAD += [f"packs.python.{name}" for name in ("tests", "records", "outcomes", "lint")]


class _Worker:
    def __init__(self) -> None:
        self._calls: SimpleQueue[bytes] = SimpleQueue()
        self._runner: Runner | None = None
        self._cancelled = False
        self._lock = threading.Lock()
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def run(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        for name in _AHEAD:
            if self._calls.empty():
                import_module(f"scorecard.{name}")
        if self._calls.empty():
            schema.acceptor("report")
        if line := self._calls.get():
            self._send(self._answer(**json.loads(line)))

    def _answer(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            answer = getattr(import_module("scorecard.agents.answers"), name)({"path": "."} | arguments, self._watch)
        except ScError as error:
            return {"error": error.message, "fix": error.fix}
        except OSError as error:
            return {"error": str(error), "fix": "Check the path and its permissions."}
        return dict(answer._asdict())

    def _listen(self) -> None:
        self._calls.put(self._input.readline())
        self._input.read()
        self._cancelled = True
        _thread.interrupt_main()
        if self._runner:
            self._runner.close()

    def _watch(self, runner: "Runner") -> None:
        self._runner = runner
        if self._cancelled:
            runner.close()
        threading.Thread(target=self._report_progress, args=(runner,), daemon=True).start()

    def _report_progress(self, runner: "Runner") -> None:
        said, quiet = None, 0
        while True:
            working = ", ".join(runner.active()) or "reading files"
            quiet += 1
            if working != said or quiet >= 20:  # Some clients give up on a call that says nothing.
                self._send({"progress": working})
                said, quiet = working, 0
            time.sleep(0.1)

    def _send(self, message: dict[str, Any]) -> None:
        with self._lock, suppress(OSError):
            self._output.write(json.dumps(message, ensure_ascii=False).encode("utf-8", "replace") + b"\n")
            self._output.flush()


def main() -> None:
    gc.set_threshold(200_000)  # A short run is spared collections, and a long one still has its cycles freed.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        _Worker().run()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        gc.freeze()


if __name__ == "__main__":
    main()
