"""Git through pygit2."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

import pygit2
from pygit2.enums import DeltaStatus, DiffOption, RepositoryOpenFlag, SortMode

from scorecard.git.backend import Index, Location, Status
from scorecard.git.cli import GitCli
from scorecard.git.tree import EXECUTABLE, FILE, Entry

_FOLDER = 0o040000
_STATUS = (
    DiffOption.INCLUDE_UNTRACKED
    | DiffOption.INCLUDE_IGNORED
    | DiffOption.INCLUDE_TYPECHANGE
    | DiffOption.INCLUDE_UNREADABLE
)

UNREADABLE = (pygit2.GitError, KeyError, TypeError, ValueError, OSError)
"""How pygit2 reports a repository that it cannot read: reftable, SHA-256, split indexes, partial clones."""


class Libgit:
    def __init__(self, location: Location, cli: GitCli) -> None:
        self._repo = pygit2.Repository(str(location.git_dir), RepositoryOpenFlag.FROM_ENV)
        self._repo.workdir = str(location.root)
        self._location = location
        self._cli = cli
        self._listed: tuple[pygit2.Tree, dict[str, Entry]] | None = None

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

    def files(self, commit: str) -> dict[str, Entry]:
        """Python visits only what differs from a listing that it has, and the listings share their entries."""
        tree = self._commit(commit).tree
        if self._listed:
            known, entries = self._listed
            return _patched(entries, ((path, new) for path, _, new in _differences(known, tree)))
        self._listed = tree, self._from_index(tree)
        return self._listed[1]

    def _from_index(self, tree: pygit2.Tree) -> dict[str, Entry]:
        index = self.index()
        if index.conflicts or index.unwatched or not index.entries:  # Its entries are not all that libgit2 compares.
            return _patched({}, ((path, new) for path, _, new in _differences(None, tree)))
        deltas = self._repo.index.diff_to_tree(tree, DiffOption.INCLUDE_TYPECHANGE).deltas
        olds = (delta.old_file for delta in deltas)
        return _patched(index.entries, ((os.fsdecode(old.raw_path), _entry(old.mode, old.id)) for old in olds))

    def edits(self, parent: str, commit: str) -> dict[str, tuple[Entry, str]]:
        differences = _differences(self._commit(parent).tree, self._commit(commit).tree)
        return dict(sorted((path, (new, old[1] if old else "")) for path, old, new in differences if new))

    def index(self) -> Index:
        """pygit2 hides the flags of `git add -N` and of sparse checkouts, and is slower than git to list entries."""
        return self._cli.index()

    def status(self) -> Status:
        """libgit2 shows empty folders only when it enters no untracked one. So git is asked about those."""
        status, untracked_folders = Status([], [], []), []
        for delta in self._repo.index.diff_to_workdir(_STATUS).deltas:
            path = os.fsdecode(delta.new_file.raw_path)
            if delta.status == DeltaStatus.IGNORED:
                is_empty = path.endswith("/") and not self.ignores(path) and _is_empty(self._location.root / path)
                (status.empty_folders if is_empty else status.ignored).append(path.rstrip("/"))
            elif path.endswith("/"):
                untracked_folders.append(path)
            elif self._repo.get_attr(path, "filter") or self._repo.get_attr(path, "working-tree-encoding"):
                raise pygit2.GitError("libgit2 applies no filters, so it calls this file modified")
            else:
                status.unstaged.append(path)
        for start in range(0, len(untracked_folders), 200):
            inside = self._cli.status(*untracked_folders[start : start + 200])
            status.unstaged.extend(inside.unstaged)
            status.ignored.extend(inside.ignored)
        return status

    def ignores(self, path: str) -> bool:
        return self._repo.path_is_ignored(path)

    def blob(self, oid: str) -> bytes:
        return self._repo[oid].peel(pygit2.Blob).data

    def _commit(self, commit: str) -> pygit2.Commit:
        return self._repo[commit].peel(pygit2.Commit)


def _is_empty(folder: Path) -> bool:
    """A deleted Python package leaves its bytecode behind."""
    return not any(files and not top.endswith("__pycache__") for top, _, files in os.walk(folder))


def hunks(old: list[bytes], new: list[bytes]) -> Iterator[tuple[range, range]]:
    """The numbers of the lines that each hunk removes and adds. difflib takes quadratic time on scattered edits."""
    before, after = (b"\n".join([*lines, b""]) for lines in (old, new))
    patch = pygit2.Patch.create_from(before, after, flag=DiffOption.FORCE_TEXT, context_lines=0)
    for hunk in patch.hunks if patch else ():
        yield _numbers(hunk.old_start, hunk.old_lines), _numbers(hunk.new_start, hunk.new_lines)


def _numbers(start: int, count: int) -> range:
    """A side with no lines names the line before it."""
    return range(start, start + count) if count else range(start + 1, start + 1)


def _differences(old: pygit2.Tree | None, new: pygit2.Tree) -> Iterator[tuple[str, Entry | None, Entry | None]]:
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
    """None for a folder, and for a side of a delta that has no file."""
    if stat.S_ISREG(mode):  # Early git also wrote the group's permissions.
        return EXECUTABLE if mode & stat.S_IXUSR else FILE, str(oid)
    return (int(mode), str(oid)) if mode and mode != _FOLDER else None


def _patched(entries: dict[str, Entry], changes: Iterable[tuple[str, Entry | None]]) -> dict[str, Entry]:
    patched = entries.copy()
    for path, entry in changes:
        if entry:
            patched[path] = entry
        else:
            del patched[path]
    return patched
