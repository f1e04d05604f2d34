"""What is judged, and against what, in each scope."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.git.entries import differing
from scorecard.git.renames import renames
from scorecard.git.repository import Repository
from scorecard.git.tree import EXECUTABLE, FILE, Tree
from scorecard.job.checkout import Side, installed
from scorecard.secrets import local

AUTOMATIC = ""
"""`--diff` with no base."""

_FETCH = "Run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout"


@dataclass(frozen=True, eq=False, repr=False)
class Change:
    """The judged content, and what it is compared with."""

    root: Path
    prefix: str  # The analyzed folder: "" or "some/folder/".
    head: Side
    repository: Repository | None = None
    bases: tuple[Side, ...] = ()  # None in tree and paths scopes, several in a merge.
    paths: Sequence[str] | None = None  # What differs from the first base, or was listed. None is everything.
    base_name: str | None = None
    tip: str | None = None  # The last commit of a range that starts at the first base.
    _renames: dict[Tree, dict[str, str]] = field(default_factory=dict)

    @property
    def mode(self) -> str:
        return "diff" if self.bases else "tree" if self.paths is None else "paths"

    def origin(self, path: str, base: Tree) -> str | None:
        """A judged file's path in a base, through a rename."""
        if path in base:
            return path
        if base not in self._renames:
            self._renames[base] = renames(base, self.head.tree)
        return self._renames[base].get(path)

    def history(self) -> Iterator[tuple[str, str, bytes, list[bytes]]]:
        """Each file version that a commit of the range made: commit, path, content, and content in each parent."""
        if not (self.repository and self.tip and (base := self.bases[0].tree.commit)):
            return
        tip = self.tip
        for commit in self.repository.ask(lambda git: git.commits(base, tip)):
            yield from _versions(self.repository, commit)

    def note_env_files(self) -> None:
        """Tell the redactor of the env files that git does not track, before any test can change them."""
        if self.repository:
            tops = [*self.repository.status.ignored, *self.repository.untracked]
            paths = [*tops, *_shallow_in(self.root, installed.outermost(self.repository.status.ignored))]
        else:
            paths = os.listdir(self.root)
        paths += [f"{'../' * up}{name}" for up in (1, 2, 3) for name in (".env", ".env.local", ".envrc")]
        # A tracked one is the secrets gate's to judge. Its values are mostly samples, which tests are free to print.
        is_tracked = self.repository.indexed if self.repository else self.head.tree.__contains__
        local.note_files(self.root, (path for path in paths if not is_tracked(path)))

    def close(self) -> None:
        for side in (self.head, *self.bases):
            side.close()
        if self.repository:
            self.repository.close()


def _shallow_in(root: Path, tops: Iterable[str]) -> Iterator[str]:
    """The files near the top of ignored folders, such as `secrets/`. The rest may be without number."""
    pending = [(top, 1) for top in tops if not installed.is_environment(root, top, is_folder=False)]
    for folder, depth in pending:
        with suppress(OSError), os.scandir(f"{root}/{folder}") as items:
            for item in islice(items, 100):
                if item.is_dir(follow_symlinks=False) and depth < 3 and len(pending) < 500:
                    pending.append((f"{folder}/{item.name}", depth + 1))
                yield f"{folder}/{item.name}"


def _versions(repository: Repository, commit: str) -> Iterator[tuple[str, str, bytes, list[bytes]]]:
    parents = repository.ask(lambda git: git.parents(commit))
    bases: list[str | None] = [*parents] or [None]
    differences = repository.ask(lambda git: [git.differences(base, commit) for base in bases])
    edits = [{path: (new, old[1] if old else "") for path, old, new in each if new} for each in differences]
    moved: list[tuple[Tree, dict[str, str]]] | None = None
    for path, ((mode, oid), _) in edits[0].items():
        if mode not in (FILE, EXECUTABLE) or not all(path in edit for edit in edits):
            continue
        before = [repository.blob(old) for edit in edits if (old := edit[path][1])]
        if not before:
            if moved is None:
                tree = repository.tree(commit)
                moved = [(old_tree, renames(old_tree, tree)) for old_tree in map(repository.tree, parents)]
            before = [old_tree.read(origins[path]) for old_tree, origins in moved if path in origins]
        yield commit, path, repository.blob(oid), before


def staged(repository: Repository, prefix: str) -> Change:
    trees = [repository.head_tree, *map(repository.tree, repository.merging())]
    return between(repository, prefix, trees, repository.staged(), "HEAD", None)


def since(repository: Repository, prefix: str, base_name: str, head_name: str | None) -> Change:
    tip = commit_named(repository, head_name) if head_name else repository.head
    head = repository.tree(tip) if head_name and tip else repository.work_tree
    if tip is None and base_name == "HEAD":
        return between(repository, prefix, [Tree({})], head, base_name, None)
    if base_name == AUTOMATIC:
        base_name = _automatic_base(repository, head_name or "HEAD", tip)
    base = commit_named(repository, base_name)
    fork = tip and repository.ask(lambda git: git.merge_base(base, tip))
    if not fork:
        raise ScError(f"cannot compare with {base_name}: it shares no commit with {head_name or 'HEAD'}", f"{_FETCH}.")
    return between(repository, prefix, [repository.tree(fork)], head, base_name, tip)


def between(
    repository: Repository, prefix: str, bases: list[Tree], head: Tree, base_name: str, tip: str | None
) -> Change:
    paths = differing(bases[0].entries(), head.entries())
    # A change within the part that a partial clone has is judged on that part. Git fetches the rest for any other.
    unwanted = repository.not_fetched if repository.not_fetched.isdisjoint(paths) else frozenset()
    sides = tuple(Side(tree.without(unwanted), repository, f"base{number}") for number, tree in enumerate(bases))
    judged = Side(head.without(unwanted), repository)
    return Change(repository.root, prefix, judged, repository, sides, paths, base_name, tip)


def whole(repository: Repository, prefix: str, commit: str | None = None) -> Change:
    """A commit's tree, or else the work tree, with no base."""
    if commit:
        tree = repository.tree(commit_named(repository, commit))
    else:
        tree = repository.work_tree.without(repository.not_fetched)
    return Change(repository.root, prefix, Side(tree, repository), repository)


def commit_named(repository: Repository, name: str) -> str:
    commit = repository.resolve(name)
    if commit is None:
        raise ScError(f"{name} is not a commit in this repository", f"Check the name, or fetch it. {_FETCH}.")
    return commit


def _automatic_base(repository: Repository, head_name: str, tip: str | None) -> str:
    for name in (f"{head_name}~1", "main", "master"):
        if repository.resolve(name) not in (None, tip):
            return name
    raise ScError(f"there is no earlier commit to compare {head_name} with", f"{_FETCH}, or pass `--diff BASE`.")
