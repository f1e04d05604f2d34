"""A Python child must load us too, even when its parent gives it an environment of its own."""

from __future__ import annotations

import sys

from . import WORK_TREE, patching, paths
from .real import open, os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

listeners: list[Callable[[bool, list[str], str], dict[str, str]]] = []
"""Each hears whether a child is Python, its words and its folder, and may give it variables."""

_SHELLS = ("sh", "bash", "dash", "zsh", "cmd.exe", "make")
_ENV, _SHELL = 6, 9  # Positions among the arguments of Popen._execute_child.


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
        words = [given[0]] if isinstance(given[0], (str, bytes, os.PathLike)) else list(given[0])
        given[0] = given[0] if len(words) == 1 and words[0] is given[0] else words
        env = {os.fsdecode(name): value for name, value in (os.environ if given[_ENV] is None else given[_ENV]).items()}
        program = "sh" if given[_SHELL] else os.fsdecode(given[1] or words[0])
        is_python = _is_python(program, env, given[5])
        heard = _plain_words(os.fsdecode(words[0])) if given[_SHELL] else [program, *map(os.fsdecode, words[1:])]
    except (TypeError, ValueError, IndexError, AttributeError):  # Popen itself will say what is wrong.
        return given
    extra = {
        name: value
        for listener in listeners
        for name, value in listener(is_python, heard, os.fsdecode(given[5] or "")).items()
    }
    if env.get("SCORECARD_ROOT", ours["SCORECARD_ROOT"]) != ours["SCORECARD_ROOT"]:  # Another Scorecard's child.
        return given
    if is_python or (WORK_TREE in ours and os.path.basename(program) in _SHELLS):
        entries = [entry for entry in os.fsdecode(env.get("PYTHONPATH", "")).split(os.pathsep) if entry]
        boot = paths.OURS.rstrip(os.sep)
        given[_ENV] = {**ours, **env, **extra, "PYTHONPATH": os.pathsep.join(dict.fromkeys([boot, *entries]))}
    if is_python and WORK_TREE in ours and given[0] is words:
        given[0] = _not_isolated(words)
    return given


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
