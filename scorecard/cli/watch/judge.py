"""One run of `sc watch`, in a process of its own."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from scorecard.engine import worker

if TYPE_CHECKING:
    from scorecard.job.runner import Runner


def answer(own: worker.Worker, call: worker.Message) -> worker.Message:
    """`call` has the flags, and the folder of the warm processes. The next worker loads our modules ahead."""
    from scorecard.engine.analyze import Request, analyze

    def keep(folder: Path, argv: list[str], cwd: Path, env: dict[str, str]) -> None:
        own.send({"keep": [str(folder), argv, str(cwd), env]})

    def watch(runner: "Runner") -> None:
        own.watch(runner)

    flags = call["flags"]
    request = Request(**flags, llm="off", is_watched=True, excuses_old_failures=flags["diff"] == "HEAD")
    report = analyze(request, watch, lambda report: own.send({"interim": report}))
    return {"report": report, "modules": [name for name in sys.modules if not name.startswith("_")]}


if __name__ == "__main__":
    worker.serve(answer)
