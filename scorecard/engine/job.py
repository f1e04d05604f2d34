"""What a check is given, and what a pack is made of."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scorecard.git.tree import Tree
from scorecard.model import Completed, Function, Outcome, Step

if TYPE_CHECKING:
    from scorecard.config import Config
    from scorecard.engine.cache import Cache
    from scorecard.engine.process import Process, Runner
    from scorecard.engine.scope import Scope
    from scorecard.git.change import Change
    from scorecard.git.scratch import Side


@dataclass(frozen=True)
class Pack:
    """A language: how to know its projects, and a check for each engine that it serves."""

    name: str
    markers: tuple[str, ...]  # File names that make a folder a project.
    suffixes: tuple[str, ...]  # Its source files.
    checks: dict[str, "Check"]  # By engine.
    functions: Callable[["Job", str], Iterable[Function]] | None = None  # A file's functions, for CRAP.


@dataclass(frozen=True)
class Job:
    """One project on one side of a change. Paths are POSIX, from the repository's root.

    A check runs on the judged side. When it leaves findings without a status and the change has a base, the
    engine runs it again on the base, with `focus` set to the files of those findings, and matches the two lists.
    """

    prefix: str  # The project's folder: "" or "some/folder/".
    side: "Side"
    change: "Change"
    config: "Config"
    scope: "Scope"
    cache: "Cache"
    runner: "Runner"
    all_tests: bool = False
    fail_fast: bool = False  # One failing test settles the exit status, so a long suite may stop there.
    focus: frozenset[str] | None = None  # Only on a base.

    @property
    def tree(self) -> Tree:
        """The content to judge. Read files from here, never from the work tree."""
        return self.side.tree

    @property
    def folder(self) -> Path:
        """The project's folder in a checkout of `tree`. It may be a scratch copy, made on first use."""
        return self.side.checkout() / self.prefix

    @property
    def home(self) -> Path:
        """The project's folder in the user's work tree, where its environment is installed."""
        return self.change.root / self.prefix

    @cached_property
    def changed(self) -> Sequence[str] | None:
        """The paths that were added, edited, deleted or listed, anywhere in the repository. None judges all."""
        if self.focus is not None:
            return sorted(self.focus.union(self.change.paths or ()))
        return self.change.paths

    def sources(self, suffixes: tuple[str, ...], *, everything: bool = False) -> list[str]:
        """The project's source files to judge: the changed ones, or all. None is excluded or generated."""
        paths = self.tree if everything or self.changed is None else self.changed
        return [
            path
            for path in paths
            if path.endswith(suffixes) and path.startswith(self.prefix) and self.scope.is_source(self.tree, path)
        ]

    def on_base(self, side: "Side", focus: frozenset[str] = frozenset()) -> "Job":
        return replace(self, side=side, focus=focus, all_tests=False, fail_fast=False)

    def start(self, step: Step) -> "Process":
        return self.runner.start(step, self.folder)

    def run(self, step: Step) -> Completed:
        """Raises ScError when the program is missing or the budget runs out."""
        return self.start(step).finish()


Check = Callable[[Job], Outcome]


def late(target: str) -> Callable[..., Any]:
    """The function `module:name`, imported when it is first called: a run loads only the checks that it needs."""
    module, _, name = target.partition(":")
    return lambda *args: getattr(import_module(module), name)(*args)
