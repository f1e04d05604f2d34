"""Diffs, blobs and history through pygit2."""

import os
import stat
from collections.abc import Iterator

import pygit2
from pygit2.enums import RepositoryOpenFlag, SortMode

from scorecard.git.backend import Difference, Location
from scorecard.git.entries import Entry
from scorecard.git.tree import EXECUTABLE, FILE

_FOLDER = 0o040000

UNREADABLE = (pygit2.GitError, KeyError, TypeError, ValueError, OSError)
"""How pygit2 reports a repository that it cannot read: reftable, SHA-256, partial clones."""


class Libgit:
    def __init__(self, location: Location) -> None:
        self._repo = pygit2.Repository(str(location.git_dir), RepositoryOpenFlag.FROM_ENV)
        self._repo.workdir = str(location.root)

    def resolve(self, revision: str) -> str | None:
        if revision == "HEAD" and self._repo.head_is_unborn:
            return None
        return str(self._repo.revparse_single(revision).peel(pygit2.Commit).id)

    def parents(self, commit: str) -> list[str]:
        return [str(parent) for parent in self._commit(commit).parent_ids]

    def merge_base(self, one: str, other: str) -> str | None:
        base = self._repo.merge_base(one, other)
        return str(base) if base else None

    def commits(self, base: str, head: str) -> list[str]:
        walker = self._repo.walk(head, SortMode.TOPOLOGICAL | SortMode.REVERSE)
        walker.hide(base)
        return [str(commit.id) for commit in walker]

    def differences(self, old: str | None, new: str) -> list[Difference]:
        return sorted(_differences(self._commit(old).tree if old else None, self._commit(new).tree))

    def ignores(self, path: str) -> bool:
        return self._repo.path_is_ignored(path)

    def blob(self, oid: str) -> bytes:
        return self._repo[oid].peel(pygit2.Blob).data

    def _commit(self, commit: str) -> pygit2.Commit:
        return self._repo[commit].peel(pygit2.Commit)


def _differences(old: pygit2.Tree | None, new: pygit2.Tree) -> Iterator[Difference]:
    """Each path whose entry differs. libgit2's own diff also reads the folders that are the same."""
    pairs: list[tuple[str, pygit2.Tree | None, pygit2.Tree | None]] = [("", old, new)]
    for prefix, *trees in pairs:
        sides = [{item.raw_name or b"": item for item in tree or ()} for tree in trees]
        for name in sides[0] | sides[1]:
            items = [side.get(name) for side in sides]
            before, after = (None if item is None else _entry(item.filemode, item.id) for item in items)
            if before != after:
                yield prefix + os.fsdecode(name), before, after
            one, other = (item if isinstance(item, pygit2.Tree) else None for item in items)
            if (one is not None and one.id) != (other is not None and other.id):
                pairs.append((f"{prefix}{os.fsdecode(name)}/", one, other))


def _entry(mode: int, oid: pygit2.Oid) -> Entry | None:
    """None for a folder."""
    if stat.S_ISREG(mode):  # Early git also wrote the group's permissions.
        return EXECUTABLE if mode & stat.S_IXUSR else FILE, str(oid)
    return (int(mode), str(oid)) if mode != _FOLDER else None
