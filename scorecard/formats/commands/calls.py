"""What the command line of a task runner asks for."""

import re
from collections.abc import Iterator
from itertools import pairwise

from scorecard.base.paths import join
from scorecard.formats.commands.table import Table
from scorecard.formats.commands.tasks import PACKAGE_MANAGERS

FOLDER_FLAGS = frozenset({"-C", "--directory", "--prefix", "--cwd", "--dir", "--working-dir"})
_VALUE_FLAGS = FOLDER_FLAGS | {
    "--with", "--from", "--group", "--only-group", "--extra", "--python", "--package", "--filter", "-F",
    "--workspace", "--env", "--environment", "--mode", "--profile", "--name", "--tag", "-t", "--target", "--file",
    "--project", "--config", "--configuration", "--features", "--hook-stage", "--from-ref", "--to-ref", "-n",
}  # fmt: skip
_ELSEWHERE = re.compile(r"--filter|-F$|-r$|--recursive|-w$|--workspaces?|workspaces?$|-f$|--file|-c$|--justfile")


def arguments(words: list[str]) -> list[str]:
    """The words that are neither flags nor the values of flags known to take one."""
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if not word.startswith("-") and before not in _VALUE_FLAGS and not re.match(r"\w+=(?!=)", word)
    ]


def task_names(runner: str, words: list[str]) -> list[str]:
    """The tasks that the words after a runner ask for. The empty name is the default task."""
    names = [name for name in arguments(words[: words.index("--")] if "--" in words else words) if not name.isdigit()]
    if runner in ("pre-commit", "prek"):
        return (names[1:2] or [""]) if names[:1] == ["run"] or not names else []
    if names[:1] in (["run"], ["run-script"]) and runner not in ("make", "just", "task"):
        names = names[1:]
    if runner in (*PACKAGE_MANAGERS, "composer"):
        return names[:1]
    return [part for name in names for part in name.split(",")] or [""]


def start_folder(words: list[str], folder: str) -> str:
    """The folder that flags such as `-C` move a command to."""
    flat = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    for flag, value in pairwise(flat):
        if flag in FOLDER_FLAGS:
            folder = join(folder, value)
    return folder


def looks_elsewhere(words: list[str]) -> bool:
    """Whether a runner is pointed at other packages or another task file."""
    return any(_ELSEWHERE.match(word) for word in words)


def task_bodies(runner: str, table: Table, name: str) -> Iterator[str]:
    if name in table:
        yield table[name]
    elif runner == "tox" and "testenv" in table:
        yield table["testenv"]
    elif name.endswith("*"):
        yield from (body for task, body in table.items() if task.startswith(name.rstrip("*")))
