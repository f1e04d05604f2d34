"""A spinner on standard error while a long run works."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scorecard.job.runner import Runner

_PATIENCE_SECONDS = 0.7  # A quicker run shows nothing, and never pays for importing rich.


@contextmanager
def shown(*, quiet: bool) -> Iterator[Callable[["Runner"], None] | None]:
    """Yields what `analyze` takes as `watch`."""
    if quiet or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb" or {"CI", "PRE_COMMIT"} & set(os.environ):
        yield None
        return
    runners: list[Runner] = []
    finished = threading.Event()
    spinner = threading.Thread(target=_spin, args=(runners, finished), daemon=True)
    spinner.start()
    try:
        yield runners.append
    finally:
        finished.set()
        spinner.join()


def _spin(runners: list["Runner"], finished: threading.Event) -> None:
    started = time.monotonic()
    if finished.wait(_PATIENCE_SECONDS):
        return
    from rich.console import Console

    with Console(stderr=True).status("") as status:
        while not finished.wait(0.1):
            working = ", ".join(engine for runner in runners for engine in runner.active()) or "reading files"
            status.update(f"{working}  {time.monotonic() - started:.0f} s")
