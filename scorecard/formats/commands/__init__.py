"""The commands that a repository keeps in its hooks, CI pipelines, task runners and scripts."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

Read = Callable[[str], str | None]
"""The text of a file, by its path from the repository's root. None when there is no such file."""

Origin = Literal["hook", "ci", "task", "install"]
"""What starts a command: a commit, a pipeline or a push, or a person. "install" only pins a program's version."""

PIPELINE_STARTS = (".github/workflows/", ".forgejo/", ".gitea/", ".circleci/", ".buildkite/", ".woodpecker/")
"""The folders at the top of a repository in which a file of any name may be a pipeline."""


class Invocation(NamedTuple):
    """One start of a program, without wrappers such as `uv run`, `python -m` and `npx`."""

    program: str = ""
    args: tuple[str, ...] = ()  # Without quotes. One whose value only a run can tell holds a `$`.
    folder: str = ""  # Where it starts: "" or "some/folder/".
    origin: Origin = "task"
    source: str = ""  # The file that holds it.
    tasks: tuple[str, ...] = ()  # The tasks that lead to it, outermost first.
    version: str = ""  # As pinned beside it, without a leading "v".
    env: tuple[tuple[str, str], ...] = ()
    may_fail: bool = False  # Its failure stops no commit and no pull request.
    hook: tuple[str, ...] = ()  # The file and the name of the hook that starts it.
    takes_files: bool = False  # A hook adds the names of the changed files.
    files: tuple[str, ...] = ()  # Those names match each of these regular expressions,
    exclude: tuple[str, ...] = ()  # and none of these.
    hook_repository: tuple[str, ...] = ()  # For a hook that pre-commit installs: its address, revision and packages.
    is_held: bool = False  # Only the base has it. It still judges the change that drops or replaces it.
    coverage_run: tuple[str, ...] = ()  # The options of the `coverage run` that starts it.

    def accepts(self, path: str) -> bool:
        """Whether a hook's filters let a file through."""
        if not (self.files or self.exclude):
            return True
        wanted = all(re.search(pattern, path) for pattern in self.files)
        return wanted and not any(re.search(pattern, path) for pattern in self.exclude)
