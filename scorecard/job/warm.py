"""How a pack starts its test commands quickly for `sc watch`: from a process that has loaded the runner already."""

import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from scorecard.base import processes

Child = subprocess.Popen[bytes]

Keep = Callable[[Path, list[str], Path, dict[str, str]], None]
"""Has a command run until `sc watch` ends, in place of the last one in that folder. It takes the command's own
folder, which is removed with it, and then its arguments, working folder and variables."""


class Session(NamedTuple):
    """What lasts from one run to the next."""

    home: Path  # Each kept process has a folder in here.
    keep: Keep


class Starter:
    """One is made for each run, while its worker waits for the save."""

    def __init__(self, hint: Any) -> None:
        self.hint = hint  # Plain data that each run leaves for the next. None at first.

    def spawn(self, session: Session, argv: Sequence[str], options: dict[str, Any]) -> Child | None:
        """As `processes.spawn`. None leaves the command to start cold."""
        raise NotImplementedError


def start_ahead(argv: Sequence[str], cwd: str, env: dict[str, str], outputs: Sequence[IO[bytes]]) -> Child:
    """A command that waits on its input for one run. It ends with the worker, if no run takes it."""
    return processes.spawn(argv, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=outputs[0], stderr=outputs[1])
