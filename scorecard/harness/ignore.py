"""What git ignores. Only .gitignore files count: one user's global rules protect nobody else.

A few paths are asked about, so a rule is compiled only when it may match. Compiling them all, as pathspec does,
would take a third of the run.
"""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from scorecard.harness.walk import Files, Reason


class _Rule(NamedTuple):
    parts: tuple[str, ...]
    negated: bool
    folders_only: bool


def _parse(line: str) -> _Rule:
    pattern = line.rstrip(" ")
    pattern += " " if pattern.endswith("\\") else ""  # An escaped space stays.
    negated = pattern.startswith("!")
    pattern = pattern.removeprefix("!")
    folders_only = pattern.endswith("/")
    pattern = pattern.removesuffix("/").replace("[^", "[!")
    pattern = re.sub(r"\\(.)", lambda match: f"[{match[1]}]" if match[1] in "*?[" else match[1], pattern)
    parts = pattern.removeprefix("/").split("/") if "/" in pattern else ["**", pattern]
    # A last `**` stands for at least one name.
    return _Rule((*parts, "*") if parts[-1] == "**" else tuple(parts), negated, folders_only)


def _name_matches(name: str, pattern: str) -> bool:
    if pattern == name:
        return "[" not in pattern
    tail = "" if "[" in pattern else pattern.rpartition("*")[2].rpartition("?")[2]
    return tail != pattern and name.endswith(tail) and fnmatchcase(name, pattern)


def path_matches(names: list[str], parts: tuple[str, ...]) -> bool:
    """Whether a path's names match a glob's, where `**` stands for any number of them."""
    reached = {0}
    for part in parts:
        if not reached:
            break
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(names) and _name_matches(names[i], part)}
    return len(names) in reached


class Ignore:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._rules: dict[str, list[_Rule]] = {}

    def matches(self, path: str, *, folder: bool = False) -> bool:
        """Nothing below an ignored folder can be taken back."""
        names = path.split("/")
        return any(self._decides(names[:end], folder or end < len(names)) for end in range(1, len(names) + 1))

    def _decides(self, names: list[str], is_folder: bool) -> bool:
        for depth in reversed(range(len(names))):
            for rule in self._rules_in("/".join([*names[:depth], ".gitignore"])):
                if (is_folder or not rule.folders_only) and _name_matches(names[-1], rule.parts[-1]):  # noqa: SIM102
                    if path_matches(names[depth:], rule.parts):
                        return not rule.negated
        return False

    def _rules_in(self, path: str) -> list[_Rule]:
        if path not in self._rules:
            text = "" if path in self._files.links else self._files.read(path) or ""  # Git follows no link here.
            self._rules[path] = [_parse(line) for line in text.split("\n")[::-1] if line.strip() and line[0] != "#"]
        return self._rules[path]

    def states(self, paths: list[str]) -> dict[str, str]:
        """Each path's state: "ignored", "tracked" in spite of a rule, or "open"."""
        states = {path: "ignored" if self.matches(path) else "open" for path in paths}
        root = Path(self._files.root)
        top = next((folder for folder in (root, *root.parents) if os.path.exists(folder / ".git")), None)
        # Only git knows what it tracks, and the rules of the folders above this one.
        asked = [path for path in paths if states[path] == "ignored" or top != root] if top else []
        for start in range(0, len(asked), 200):
            rows = self._ask_git(asked[start : start + 200])
            states |= {row[2:]: "ignored" if row[0] == "?" else "tracked" for row in rows if row[2:] in states}
        return states

    def _ask_git(self, paths: list[str]) -> list[str]:
        import subprocess

        git = ["git", "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "-zt", "--cached", "--others"]
        command = [*git, "--ignored", "--exclude-per-directory=.gitignore", "--", *paths]
        env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
        try:
            output = subprocess.run(command, cwd=self._files.root, env=env, capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            self._files.reasons.append(Reason("unreadable-path", ".git"))
            return []
        return os.fsdecode(output).split("\0")[:-1]
