"""One run of `sc watch`, in a process of its own."""

import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scorecard.engine import worker
from scorecard.packs.node import warm as vitest
from scorecard.packs.python import warm as python

if TYPE_CHECKING:
    from scorecard.job.runner import Runner


class _Judge:
    """Starts each command from a process that is warm already, where there is one."""

    def __init__(self) -> None:
        self._waiting: vitest.Waiting | None = None
        self._launch: vitest.Launch | None = None  # The last that any run has made.

    def prepare(self, hint: worker.Message) -> None:
        self._launch = vitest.Launch(*hint["launch"]) if hint["launch"] else None
        with suppress(OSError):
            self._waiting = vitest.Waiting(self._launch) if self._launch else None

    def answer(self, own: worker.Worker, call: worker.Message) -> worker.Message:
        """`call` has the flags, the last report, and the folder for the processes that `sc watch` keeps."""
        from scorecard.cli.watch import stages
        from scorecard.engine.analyze import Request, analyze

        def keep(folder: Path, argv: list[str], cwd: Path, env: dict[str, str]) -> None:
            own.send({"keep": json.dumps([str(folder), argv, str(cwd), env])})  # Escaped, as a value may be no text.

        def spawn(argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
            return self._vitest(argv, options) or python.spawn(Path(call["home"]), keep, argv, **options)

        def watch(runner: "Runner") -> None:
            runner.spawn = spawn
            own.watch(runner)

        flags = call["flags"]
        request = Request(**flags, llm="off", is_watched=True, excuses_old_failures=flags["diff"] == "HEAD")
        run = partial(analyze, watch=watch, interim=lambda report: own.send({"interim": report}))
        report = stages.judge(request, call["last"], run, lambda kind, report: own.send({kind: report}))
        modules = [name for name in sys.modules if not name.startswith("_")]
        return {"report": report, "hint": {"modules": modules, "launch": self._launch}}

    def _vitest(self, argv: Sequence[str], options: dict[str, Any]) -> "subprocess.Popen[bytes] | None":
        if (launch := vitest.launch_of(argv, options)) is None:
            return None
        self._launch = launch
        if self._waiting and self._waiting.serves(launch):
            waiting, self._waiting = self._waiting, None
            return waiting.begin(argv, options)
        return None


if __name__ == "__main__":
    judge = _Judge()
    worker.serve(judge.answer, judge.prepare)
