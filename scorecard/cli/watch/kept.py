"""The warm processes that runs of `sc watch` leave for the next. They are ours, so they end when we do."""

import shutil
import subprocess
from contextlib import suppress

from scorecard.base import cleanup, processes


class KeptProcesses:
    def __init__(self) -> None:
        self.home = cleanup.temporary_folder()  # Each has a folder in here.
        self._by_project: dict[str, tuple[subprocess.Popen[bytes], str]] = {}

    def start(self, folder: str, argv: list[str], cwd: str, env: dict[str, str]) -> None:
        """It takes the place of the one that was started in the same working folder."""
        self._end(cwd)
        with suppress(OSError):  # The run then starts cold, and says what is wrong.
            silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            self._by_project[cwd] = processes.spawn(argv, cwd=cwd, env=env, **silent), folder

    def _end(self, cwd: str) -> None:
        if kept := self._by_project.pop(cwd, None):
            processes.end(kept[0])
            shutil.rmtree(kept[1], ignore_errors=True)

    def close(self) -> None:
        for cwd in list(self._by_project):
            self._end(cwd)
        cleanup.remove(self.home)
