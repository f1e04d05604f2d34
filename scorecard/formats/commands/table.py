"""The form in which every task runner's file is read."""

import re

Table = dict[str, str]
"""Each task's name, and a shell script of what it runs, calls of the tasks that it depends on included."""


def with_default(table: Table, runner: str, name: str) -> Table:
    """The empty name stands for the task that runs when none is named."""
    return table | {"": f"{runner} {name}"} if name else table


def in_subshell(script: str) -> str:
    """Keeps a script's `cd` from moving the commands that follow it."""
    return f"( {script}\n)" if re.search(r"\b(?:cd|pushd) ", script) else script
