"""What the rest of the package asks of git."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from scorecard.git.tree import Entry


@dataclass(frozen=True)
class Location:
    root: Path
    git_dir: Path


@dataclass
class Index:
    entries: dict[str, Entry] = field(default_factory=dict)  # What a commit would hold.
    conflicts: set[str] = field(default_factory=set)
    unwatched: set[str] = field(default_factory=set)  # skip-worktree and assume-unchanged: status says nothing true.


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

    def unstaged(self) -> list[str]:
        """The paths where the work tree may differ from the index, untracked files included."""

    def ignored(self) -> list[str]:
        """The topmost ignored paths."""

    def ignores(self, path: str) -> bool: ...

    def blob(self, oid: str) -> bytes: ...
