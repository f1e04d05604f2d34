"""Where a repository is, and what is asked of its objects. Both pygit2 and the git program can answer."""

import os
from pathlib import Path
from typing import NamedTuple, Protocol

from scorecard.git.entries import Entry

Difference = tuple[str, Entry | None, Entry | None]
"""A path, with its old entry and its new one."""


REPOSITORY_VARIABLES = frozenset(
    """GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_OBJECT_DIRECTORY GIT_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_GRAFT_FILE
    GIT_INDEX_FILE GIT_NO_REPLACE_OBJECTS GIT_REPLACE_REF_BASE GIT_PREFIX GIT_INTERNAL_SUPER_PREFIX GIT_SHALLOW_FILE
    GIT_COMMON_DIR GIT_NAMESPACE""".split()
)
"""What ties git to one repository, as `git rev-parse --local-env-vars` lists it."""


PATHSPEC_VARIABLES = frozenset(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE"))
"""A hook inherits these from such flags as `git --literal-pathspecs`. They change what every pattern means."""


class Location(NamedTuple):
    root: Path
    git_dir: Path
    is_submodule: bool = False  # Git's variables, which name the outer repository, do not apply to it.

    @property
    def common_dir(self) -> Path:
        """The git folder that all the work trees of the repository share."""
        pointer = self.git_dir / "commondir"
        return self.git_dir / os.fsdecode(pointer.read_bytes().strip()) if pointer.exists() else self.git_dir

    def environment(self) -> dict[str, str]:
        """What git must be run with to work on this repository."""
        named = {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.root)}
        outer = REPOSITORY_VARIABLES if self.is_submodule else ()
        return {name: value for name, value in os.environ.items() if name not in outer} | named

    def environment_if_needed(self) -> dict[str, str] | None:
        """Only git's own search for a repository checks who owns it, so git is told no more than it must be."""
        return self.environment() if self.is_submodule else None


class Backend(Protocol):
    def resolve(self, revision: str) -> str | None:
        """The id of the commit that a revision names."""

    def parents(self, commit: str) -> list[str]: ...

    def merge_base(self, one: str, other: str) -> str | None: ...

    def commits(self, base: str, head: str) -> list[str]:
        """The commits that `head` has and `base` lacks, oldest first."""

    def differences(self, old: str | None, new: str) -> list[Difference]:
        """Between two commits, in the order of their paths. With no `old`, every file is new."""

    def ignores(self, path: str) -> bool: ...

    def blob(self, oid: str) -> bytes: ...
