"""One run of `sc watch`, in a process of its own."""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scorecard import packs
from scorecard.base import processes
from scorecard.engine import worker
from scorecard.job.superseded import Superseded
from scorecard.job.warm import Session, Starter

if TYPE_CHECKING:
    from scorecard.job.runner import Runner

_MOST_HELD = 200  # Uncommitted files whose content a run holds, in case a save supersedes it.
_MOST_BYTES = 1 << 20


class _Judge:
    """Starts each command from a process that is warm already, where there is one."""

    def __init__(self) -> None:
        self._starters: dict[str, Starter] = {}

    def prepare(self, hint: worker.Message) -> None:
        hints = hint.get("starters", {})
        warm = (pack for pack in packs.ALL if pack.warm)
        self._starters = {pack.name: import_module(pack.warm).Starter(hints.get(pack.name)) for pack in warm}

    def answer(self, own: worker.Worker, call: worker.Message) -> worker.Message:
        """`call` has the flags, the last report, the uncommitted files, and the folder for kept processes."""
        from scorecard.cli.watch import stages
        from scorecard.engine.analyze import Request, analyze

        def keep(folder: Path, argv: list[str], cwd: Path, env: dict[str, str]) -> None:
            own.send({"keep": json.dumps([str(folder), argv, str(cwd), env])})  # Escaped, as a value may be no text.

        def watch(runner: "Runner") -> None:
            runner.spawn = partial(self._spawn, Session(Path(call["home"]), keep))
            own.watch(runner)

        held = dict(_contents(Path(call["root"]), call["uncommitted"][:_MOST_HELD]))
        own.wind_up = lambda runner, word: runner.supersede(Superseded(word["since"], frozenset(word["paths"]), held))
        flags = call["flags"]
        request = Request(**flags, llm="off", is_watched=True, excuses_old_failures=flags["diff"] == "HEAD")
        run = partial(analyze, watch=watch, interim=lambda report: own.send({"interim": report}))
        report = stages.judge(request, call["last"], run, lambda kind, report: own.send({kind: report}))
        modules = [name for name in sys.modules if not name.startswith("_")]
        hints = {name: starter.hint for name, starter in self._starters.items()}
        return {"report": report, "hint": {"modules": modules, "starters": hints}}

    def _spawn(self, session: Session, argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        started = (starter.spawn(session, argv, options) for starter in self._starters.values())
        return next(filter(None, started), None) or processes.spawn(argv, **options)


def _contents(root: Path, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    for path in paths:
        with suppress(OSError):
            if (file := root / path).is_file() and file.stat().st_size < _MOST_BYTES:
                yield path, file.read_bytes()


if __name__ == "__main__":
    judge = _Judge()
    worker.serve(judge.answer, judge.prepare)
