"""What `sc test` and `sc watch` ask of a suite: some of the tests, and arguments for the runner."""

import re
from collections.abc import Sequence
from typing import NamedTuple

VALUE = r"[=\0]([^\0]+)"
"""In a pattern of `RunnerFlags`: an option's value, after an equals sign or as the next word."""


class ByHand(NamedTuple):
    """A test that it leaves out stays due, so the commit runs it. A failure is shown, and is not run again."""

    projects: frozenset[tuple[str, str]] | None = None  # By folder and pack. None is all that hold the paths.
    paths: tuple[str, ...] = ()  # Files, folders and `FILE::NAME`, from the repository's root. Empty is everywhere.
    keywords: tuple[str, ...] = ()  # They choose tests by name, in the runner's own syntax.
    arguments: tuple[str, ...] = ()  # For the runner. They are no part of what a recorded test depends on.
    is_forced: bool = False  # The tests within `paths` run even if nothing affects them.
    counts: bool = True  # False when a test that passes with these arguments may fail without them.
    stops_early: bool = False  # At the first failure, where the gate's own run would.
    has_color: bool = False
    terminal: int | None = None  # The descriptor that the runner's debugger reads from.

    @property
    def is_part(self) -> bool:
        return bool(self.paths or self.keywords)

    @property
    def is_narrowed(self) -> bool:
        """Whether its outcome is not that of the gate's own run."""
        return self.is_part or bool(self.arguments)

    @property
    def pattern(self) -> str:
        """Matches the start of `FILE::NAME` for each test within the paths."""
        return "|".join(rf"{re.escape(path)}(?:/|::|\[|$)" if path else "" for path in self.paths)

    def for_recorder(self) -> dict[str, object]:
        """As plain data, for a recorder that chooses the tests inside the runner."""
        return {"pattern": self.pattern, "keywords": self.keywords, "terminal": self.terminal}

    def may_keep(self, *, has_failed: bool) -> bool:
        """After a failure an argument may have stopped the runner, which need not say what it then left out."""
        return self.counts and not (has_failed and self.arguments)

    def includes(self, project: tuple[str, str]) -> bool:
        if self.projects is None:
            return not self.paths or any(path.startswith(project[0]) for path in self.paths)
        return project in self.projects

    def wants(self, file: str, name: str = "") -> bool:
        return re.match(self.pattern, f"{file}::{name}") is not None


class RunnerFlags(NamedTuple):
    """The arguments of a runner that selection can allow for, as patterns of one option with its value."""

    harmless: str  # They change what is shown, or where a failing run stops.
    keyword: str = "(?!)"  # The pack applies these itself. The first group is the value.
    uncounted: str = "(?!)"  # They may change a result, but bring in no test that the record lacks.

    def read(self, asked: ByHand, words: Sequence[str]) -> ByHand | None:
        """None if there is any other argument, since the record says nothing of a run with it."""
        rest = "".join(f"{word}\0" for word in words)
        while rest:
            matches = (re.match(rf"(?:{pattern})\0", rest) for pattern in self)
            harmless, keyword, uncounted = matches
            if (found := harmless or keyword or uncounted) is None:
                return None
            if found is keyword:
                asked = asked._replace(keywords=(*asked.keywords, found[1]))
            else:
                arguments = (*asked.arguments, *found[0].split("\0")[:-1])
                asked = asked._replace(arguments=arguments, counts=asked.counts and found is harmless)
            rest = rest[found.end() :]
        return asked
