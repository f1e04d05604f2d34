"""The hooks that the user asked for, as each hook system needs them spelled."""

import re
import shlex
from typing import NamedTuple

PATH_KEY = "scorecard.path"
PROGRAM = f'"$(git config {PATH_KEY} || echo scorecard)"'
"""A GUI client's PATH seldom has Scorecard. Each clone's own git config says where it is, so no shared file does."""

RUNS_GATE = re.compile(r"""^[^#\n]*\b(?:scorecard|sc)[)"\\]* (?:hook|analyze)\b""", re.MULTILINE)
COMMIT_STAGES = ("pre-commit", "pre-merge-commit")


class Wanted(NamedTuple):
    folder: str = ""  # The project, from the repository's root.
    quick: bool = False  # Commits get no tests, and pushes the whole gate.
    fix: bool = False
    source: tuple[str, str] | None = None  # The repository and revision that pre-commit installs Scorecard from.

    @property
    def arguments(self) -> list[str]:
        return [f"./{self.folder}"] if self.folder else []

    def commands(self) -> dict[str, str]:
        """The shell command for each of git's hooks."""
        flags = [flag for flag, given in (("--fix", self.fix), ("--quick", self.quick)) if given]
        by_stage = dict.fromkeys(COMMIT_STAGES, flags) | ({"pre-push": ["--push"]} if self.quick else {})
        return {
            stage: f"{PROGRAM} {shlex.join(['hook', *words, *self.arguments])}" for stage, words in by_stage.items()
        }
