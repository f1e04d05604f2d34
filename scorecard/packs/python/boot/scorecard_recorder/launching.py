"""A Python child must load us too, even when its parent gives it an environment of its own."""

from __future__ import annotations

import sys

from . import ROOT, WORK_TREE, patching, paths
from .unmocked import open, os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

listeners: list[Callable[[Launch], dict[str, str]]] = []
"""Each hears of a child before it starts, and may give it variables."""

_SHELLS = ("sh", "bash", "dash", "zsh", "cmd.exe", "make")
_FOLDER, _ENV, _SHELL = 5, 6, 9  # Positions among the arguments of Popen._execute_child.


def follow_children() -> None:
    ours = {name: value for name, value in os.environ.items() if name.startswith("SCORECARD_")}

    def patch(subprocess: ModuleType) -> None:
        execute = subprocess.Popen._execute_child

        def _execute_child(self: Any, *given: Any) -> None:
            __tracebackhide__ = True
            execute(self, *_followed(list(given), ours))

        subprocess.Popen._execute_child = _execute_child

    patching.when_imported("subprocess", patch)


def _followed(given: list[Any], ours: dict[str, str]) -> list[Any]:
    try:
        launch = Launch(given)
    except (TypeError, ValueError, IndexError, AttributeError):  # Popen itself will say what is wrong.
        return given
    extra: dict[str, str] = {}
    for listener in listeners:
        extra.update(listener(launch))
    if launch.env.get(ROOT, ours[ROOT]) == ours[ROOT]:  # Else it is another Scorecard's child.
        launch.equip(ours, extra)
    return given


class Launch:
    """The arguments of Popen._execute_child."""

    def __init__(self, given: list[Any]) -> None:
        self._given = given
        is_text = isinstance(given[0], (str, bytes, os.PathLike))
        if not is_text:
            given[0] = list(given[0])
        first, *rest = [given[0]] if is_text else given[0]
        variables = os.environ if given[_ENV] is None else given[_ENV]
        self.env = {os.fsdecode(name): value for name, value in variables.items()}
        self._program = "sh" if given[_SHELL] else os.fsdecode(given[1] or first)
        self.is_python = _is_python(self._program, self.env, given[_FOLDER])
        self.words = _plain_words(os.fsdecode(first)) if given[_SHELL] else [self._program, *map(os.fsdecode, rest)]
        self.folder = os.fsdecode(given[_FOLDER] or "")

    @property
    def is_missing(self) -> bool:
        """Whether it names a program that is not installed, and that no change to the project could supply."""
        if self._given[_SHELL] or os.path.dirname(self._program) or os.name == "nt":
            return False
        places = [os.path.abspath(os.path.join(each, self._program)) for each in os.get_exec_path(self.env)]
        return not any(os.access(place, os.F_OK) or paths.in_project(place) for place in places)

    def equip(self, ours: dict[str, str], extra: dict[str, str]) -> None:
        given, in_copy = self._given, WORK_TREE in ours
        if self.is_python or (in_copy and os.path.basename(self._program) in _SHELLS):
            entries = filter(None, os.fsdecode(self.env.get("PYTHONPATH", "")).split(os.pathsep))
            path = os.pathsep.join(dict.fromkeys([paths.OURS.rstrip(os.sep), *entries]))
            given[_ENV] = {**ours, **self.env, **extra, "PYTHONPATH": path}
        if self.is_python and in_copy and isinstance(given[0], list):
            given[0] = _not_isolated(given[0])


def _plain_words(command: str) -> list[str]:
    """A shell command's words, if the shell would do nothing but split them."""
    plain = all(character.isalnum() or character in " -_./" for character in command)
    return (command.split() if plain else []) or ["sh"]


def _is_python(program: str, env: dict[str, Any], cwd: Any) -> bool:
    if os.path.basename(program).lower().startswith(("python", "pypy")):
        return True
    for folder in [os.fsdecode(cwd or "")] if os.path.dirname(program) else os.get_exec_path(env):
        try:
            with open(os.path.join(folder, program), "rb") as file:
                start = file.readline(256)
        except OSError:
            continue
        return start.startswith(b"#!") and b"python" in start
    return False


def _not_isolated(words: list[Any]) -> list[Any]:
    """-I and -E would hide us, and the child would import the work tree's code in place of the judged code."""
    safe_path = ["-P"] if sys.version_info >= (3, 11) and words[0] == sys.executable else []
    for index, word in enumerate(words[1:], 1):
        if word in ("-I", "-E"):
            return _not_isolated([*words[:index], *(["-s", *safe_path] if word == "-I" else []), *words[index + 1 :]])
        if not isinstance(word, str) or not word.startswith("-") or word in ("-c", "-m"):
            break
    return words
