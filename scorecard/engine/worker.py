"""A process that answers one call, so that no state of one call can reach the next.

The MCP server and `sc watch` use it. It starts ahead of need and loads the engine while it waits.
It reads two lines of JSON: a hint of what to load, then the call. It writes lines of JSON: progress, then the answer.
The end of its input cancels it, so it also stops when its caller is killed. With a last line before that end, it
winds up its run and does not just drop it.
"""

import _thread
import gc
import json
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from scorecard.base import schema

if TYPE_CHECKING:
    from scorecard.job.runner import Runner

Message = dict[str, Any]

_AHEAD = ("scorecard.engine.analyze", "scorecard.checks.secrets", "scorecard.checks.crap.gate")


class Worker:
    def __init__(self) -> None:
        self._calls: SimpleQueue[bytes] = SimpleQueue()
        self._runner: Runner | None = None
        self.wind_up: Callable[[Runner, Message], None] | None = None  # Is given the caller's last line.
        self._cancelled = False
        self._lock = threading.Lock()
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def run(self, answer: Callable[["Worker", Message], Message], prepare: Callable[[Message], None] | None) -> None:
        hint = json.loads(self._input.readline() or "{}")
        threading.Thread(target=self._listen, daemon=True).start()
        if prepare:
            prepare(hint)
        for name in (*_AHEAD, *hint.get("modules", ())):
            if self._calls.empty():
                with suppress(ImportError):  # A name that another module gave itself.
                    import_module(name)
        if self._calls.empty():
            schema.acceptor("report")
        if line := self._calls.get():
            self.send(answer(self, json.loads(line)))

    def _listen(self) -> None:
        self._calls.put(self._input.readline())
        last = self._input.read()
        self._cancelled = True
        if last and self.wind_up and self._runner:
            self.wind_up(self._runner, json.loads(last))
            return
        _thread.interrupt_main()
        if self._runner:
            self._runner.close()

    def watch(self, runner: "Runner") -> None:
        """For `analyze`: reports the run's progress, and lets it be cancelled."""
        self._runner = runner
        if self._cancelled:
            runner.close()
        threading.Thread(target=self._report_progress, args=(runner,), daemon=True).start()

    def _report_progress(self, runner: "Runner") -> None:
        said, quiet = None, 0
        while runner is self._runner:
            working = ", ".join(runner.active()) or "reading files"
            quiet += 1
            if working != said or quiet >= 20:  # Some clients give up on a call that says nothing.
                self.send({"progress": working})
                said, quiet = working, 0
            time.sleep(0.1)

    def send(self, message: Message) -> None:
        with self._lock, suppress(OSError):
            self._output.write(json.dumps(message, ensure_ascii=False).encode("utf-8", "replace") + b"\n")
            self._output.flush()


def serve(answer: Callable[[Worker, Message], Message], prepare: Callable[[Message], None] | None = None) -> None:
    """The whole life of the process. `prepare` gets the hint while it waits."""
    gc.set_threshold(200_000)  # A short run is spared collections, and a long one still has its cycles freed.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        Worker().run(answer, prepare)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        gc.freeze()
