"""A running `sc watch`, and what its processes use, for the benchmarks of it. Linux only."""

import json
import os
import queue
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from bench.timing import ENV, SC

_PATIENCE = 600


def activated(root: Path) -> dict[str, str]:
    """The variables that put a checkout's own programs first."""
    folders = [str(root / name) for name in (".venv/bin", "node_modules/.bin") if (root / name).is_dir()]
    return {"PATH": os.pathsep.join([*folders, ENV["PATH"]])}


class Running:
    """A program that prints lines until it is interrupted."""

    def __init__(self, process: subprocess.Popen) -> None:
        self.process = process
        self._lines = queue.SimpleQueue()
        threading.Thread(target=lambda: [self._lines.put(line) for line in process.stdout], daemon=True).start()

    def line(self) -> str:
        return self._lines.get(timeout=_PATIENCE)

    def report(self) -> dict:
        return json.loads(self.line())

    def rest(self) -> None:
        """Wait until it uses no CPU, as it would while its user types, and drop what it has printed."""
        before = -1.0
        while (now := self.cpu()) > before + 0.011:
            before = now
            time.sleep(0.7)
        while not self._lines.empty():
            self._lines.get()

    def pids(self) -> list[int]:
        """Its own and its descendants'."""
        pids = [self.process.pid]
        for pid in pids:
            with suppress(OSError):
                for listed in Path(f"/proc/{pid}/task").glob("*/children"):
                    pids += map(int, listed.read_text().split())
        return pids

    def _statuses(self) -> list[list[str]]:
        found = []
        for pid in self.pids():
            with suppress(OSError):
                found.append(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split())
        return found

    def open_files(self) -> int:
        return sum(len(list(Path(f"/proc/{pid}/fd").glob("*"))) for pid in self.pids())

    def cpu(self) -> float:
        """Seconds so far, of all its descendants too."""
        return sum(int(ticks) for fields in self._statuses() for ticks in fields[11:15]) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        return sum(int(fields[21]) for fields in self._statuses()) * os.sysconf("SC_PAGE_SIZE") / 1e6


@contextmanager
def running(root: Path, *argv: str, **variables: str):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=root, env=ENV | activated(root) | variables, text=True, **streams) as process:
        try:
            yield Running(process)
        finally:
            process.terminate()  # A job in the background ignores SIGINT.


def watching(root: Path, *flags: str, **variables: str):
    return running(root, SC, "watch", "--format", "json", *flags, **variables)
