"""What the rest of the package asks of git."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from scorecard.git.tree import Entry

REPOSITORY_VARIABLES = frozenset(
    """GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_OBJECT_DIRECTORY GIT_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_GRAFT_FILE
    GIT_INDEX_FILE GIT_NO_REPLACE_OBJECTS GIT_REPLACE_REF_BASE GIT_PREFIX GIT_INTERNAL_SUPER_PREFIX GIT_SHALLOW_FILE
    GIT_COMMON_DIR GIT_NAMESPACE""".split()
)
"""What ties git to one repository, as `git rev-parse --local-env-vars` lists it."""


@dataclass(frozen=True)
class Location:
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


@dataclass
class Index:
    entries: dict[str, Entry] = field(default_factory=dict)  # What a commit would hold.
    conflicts: set[str] = field(default_factory=set)
    unwatched: set[str] = field(default_factory=set)  # skip-worktree and assume-unchanged: status says nothing true.


class Status(NamedTuple):
    unstaged: list[str]  # Where the work tree may differ from the index, untracked files included.
    ignored: list[str]  # The topmost ignored paths, or a folder that holds nothing else. With no closing slash.
    empty_folders: list[str]  # Those that are not ignored. Only libgit2 tells.


class Backend(Protocol):
    def resolve(self, revision: str) -> str | None:
        """The id of the commit that a revision names."""

    def parents(self, commit: str) -> list[str]: ...

    def merge_base(self, one: str, other: str) -> str | None: ...

    def commits(self, base: str, head: str) -> list[str]:
        """The commits that `head` has and `base` lacks, oldest first."""

    def files(self, commit: str) -> dict[str, Entry]: ...

    def edits(self, parent: str, commit: str) -> dict[str, tuple[Entry, str]]:
        """Each path that the commit adds or edits, with its entry and its blob id in the parent ("" if none)."""

    def index(self) -> Index: ...

    def status(self) -> Status: ...

    def ignores(self, path: str) -> bool: ...

    def blob(self, oid: str) -> bytes: ...
