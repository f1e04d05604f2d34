"""Running a tool in a process that stays loaded between a coding agent's edits. agents/keeper.py holds those processes.

A kept process reads one JSON request a line from its standard input, which is a socket, and writes back one line. If a
cold start might answer differently, it exits instead.

- `{"run": ARGUMENTS}` gets `{"result": [exit status, stdout, stderr], "is_fragile": BOOL}`. A fragile process is not
  likely to outlast the next edit, so a spare is prepared.
- `{"prepare": ARGUMENTS, "step": N}` asks a new process to load what such a run needs, without becoming fragile. It
  answers `true`, or exits. Each later step loads less.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

KEEPER = "SC_KEEPER"  # The variable that holds the keeper's socket. Only the edit hook sets it.


class Launch(NamedTuple):
    """How to start a kept process. It serves commands that have the same program, folder, variables and launch."""

    words: Sequence[str]  # Its arguments, after the program.
    additions: dict[str, str]  # Each is appended to the variable of that name, after a space.
    installed: Sequence[str]  # Changes when packages are installed.
    steps: int  # The number of ways in which it can prepare.


def command(address: str, launch: Launch, argv: Sequence[str]) -> list[str]:
    """A command that prints what `argv` would. It asks the keeper, and becomes `argv` if it gets no answer."""
    client = Path(__file__).with_name("boot") / "ask_keeper.py"
    return [sys.executable, "-I", "-S", str(client), address, json.dumps(launch), *argv]
