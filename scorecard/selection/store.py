"""A project's records, kept between runs. There are several, so that going back to a branch costs nothing.

Any record of the same environment is right for any tree, since selection starts from the files that differ. The store
only picks the one that leaves the least to run. An index holds enough of each record to choose without loading it.
The records' trees are nearly the same, and in a large repository larger than all the rest. So one tree is kept, which
is seldom written, and the index holds how each record's differs from it.
"""

import os
from collections import Counter
from contextlib import suppress
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from scorecard.base.errors import ScError
from scorecard.git.entries import Entries, Entry, differing, patched
from scorecard.job import Job
from scorecard.job.cache import Cache
from scorecard.selection import meanwhile
from scorecard.selection.inputs import UNSETTLED, Fingerprints
from scorecard.selection.record import Record

R = TypeVar("R", bound=Record)

_MOST = 8
_MOST_OF_A_BRANCH = 2  # Under the same settings. The second is the way back from a trial.
_MOST_DIFFERENCES = 200  # Past this many files, the newest record's tree takes the kept one's place.
_LARGE_TREE = 4000  # Loading so many entries takes as long as starting git.
_SETTINGS = ("env:", "package:")
_FILES_PER_SETTING = 20  # A changed variable or package tends to select as much as this many changed files.


class _Summary(NamedTuple):
    number: int  # Names the record's file.
    seal: bytes  # The file has it too, unless a later record has taken its place.
    environment: str
    branch: str
    settings: dict[str, str | None]  # The fingerprints of its variables and packages.
    differences: dict[str, Entry | None]  # Its entries, where they are not those of the kept tree.


_Index = tuple[bytes, Entries, list[_Summary]]
_indexes: "WeakKeyDictionary[Cache, dict[str, _Index]]" = WeakKeyDictionary()  # A run reads each only once.


class Store(Generic[R]):
    def __init__(self, job: Job, kind: type[R], name: str = "") -> None:
        """`name` tells a project's suites apart, if it has several."""
        self._job = job
        self._kind = kind
        self._name = f"tests-{job.pack}{name}-{job.prefix}"
        self._loaded = _indexes.setdefault(job.cache, {})

    def _index(self) -> _Index:
        """The kept tree's seal and entries, and a summary of every record, newest first."""
        if self._name not in self._loaded:
            seal, recipe, summaries = self._job.cache.load(self._name) or (b"", None, [])
            entries = self._from_git(*recipe) if recipe else None
            if entries is None:
                found, stored = self._job.cache.load(f"{self._name}-tree") or (b"", None)
                entries = stored if found == seal else None
            rows = [_Summary(*each) for each in summaries]
            self._loaded[self._name] = (seal, entries, rows) if entries is not None else (b"", {}, [])
        return self._loaded[self._name]

    def _recipe(self, kept: Entries) -> tuple[str, dict[str, Entry | None]] | None:
        """A commit, and how a large kept tree differs from it. Making it from these is quicker than loading it."""
        repository = self._job.change.repository
        if not (repository and repository.head) or len(kept) < _LARGE_TREE:
            return None
        return repository.head, _differences(repository.head_tree.entries(), kept)

    def _from_git(self, commit: str, differences: dict[str, Entry | None]) -> Entries | None:
        """None if the clone may lack the commit, as when CI has restored the cache of another."""
        repository = self._job.change.repository
        with suppress(ScError):
            if repository and not repository.is_partial:
                return patched(repository.tree(commit).entries(), differences.items())
        return None

    def _fields(self, summary: _Summary) -> dict[str, Any] | None:
        seal, stored = self._job.cache.load(f"{self._name}-{summary.number}") or (None, None)
        return stored if seal == summary.seal else None

    def _load(self, summary: _Summary) -> R | None:
        stored = self._fields(summary)
        if stored is None or stored.keys() != self._kind().plain().keys():
            return None
        stored["entries"] = patched(self._index()[1], summary.differences.items())
        return self._kind(**stored)

    def newest(self) -> R | None:
        return next(filter(None, map(self._load, self._index()[2])), None)

    def newest_inputs(self) -> set[str] | None:
        """The keys of all that the tests used, by the newest record of whatever kind. None if there is no record."""
        newest = next(filter(None, map(self._fields, self._index()[2])), None)
        return {key for key, (users, _) in newest["inputs"].items() if users} if newest else None

    def has_content(self) -> bool:
        """Whether a record describes the very tree of the job. No record is loaded to tell."""
        _, kept, summaries = self._index()
        changed = _differences(kept, self._job.tree.entries()) if summaries else None
        return any(summary.differences == changed for summary in summaries)

    def nearest(self, environment: str, fingerprints: Fingerprints) -> R | None:
        """The record that is closest to the job's tree. It is of another environment only when all are."""
        _, kept, summaries = self._index()
        if len(summaries) > 1:
            tree = self._job.tree.entries()
            changed = set(differing(kept, tree))

            def distance(summary: _Summary) -> tuple[bool, int]:
                files = len(changed - summary.differences.keys())
                files += sum(tree.get(path) != entry for path, entry in summary.differences.items())
                settings = sum(fingerprints.of(key) != value for key, value in summary.settings.items())
                return summary.environment != environment, files + _FILES_PER_SETTING * settings

            summaries = sorted(summaries, key=distance)
        return next(filter(None, map(self._load, summaries)), None)

    def save(self, record: R, saved_later: frozenset[str] = frozenset()) -> bool:
        """Gives whether all that the tests used has stayed as it was. If a judged file has not, nothing is kept.

        The files in `saved_later` are known to have been edited only after all that the record holds.
        """
        if meanwhile.was_edited(self._job, record, saved_later):
            return False
        changed = meanwhile.fingerprints(self._job, record)
        inputs = record.inputs | {key: (record.users(key), value) for key, value in changed.items()}
        seal, tree, summaries = self._index()
        own = _differences(tree, record.entries) if summaries else None
        # Trees with the same paths are the quickest to compare.
        if own is None or len(own) > _MOST_DIFFERENCES or not all(own[path] and path in tree for path in own):
            moved = {path: tree.get(path) for path in own or ()}
            summaries = [_rebased(each, moved, record.entries) for each in summaries]
            seal, tree, own = os.urandom(8), record.entries, {}
            self._job.cache.store(f"{self._name}-tree", (seal, dict(tree)))
        settings = {key: value for key, (_, value) in record.inputs.items() if key.startswith(_SETTINGS)}
        new = _Summary(0, os.urandom(8), record.environment, self._branch(), settings, own)
        bases = self._job.change.bases
        kept = _worth_keeping(new, summaries, _differences(tree, bases[0].tree.entries()) if bases else None)
        new = new._replace(number=min(set(range(_MOST)) - {each.number for each in kept}))
        self._job.cache.store(
            f"{self._name}-{new.number}", (new.seal, record.plain() | {"entries": {}, "inputs": inputs})
        )
        self._job.cache.store(self._name, (seal, self._recipe(tree), [tuple(each) for each in (new, *kept)]))
        del self._loaded[self._name]
        return all(value != UNSETTLED for _, value in inputs.values())

    def _branch(self) -> str:
        """All detached states count as one branch."""
        repository = self._job.change.repository
        try:
            head = (repository.location.git_dir / "HEAD").read_text("utf-8", "replace") if repository else ""
        except OSError:
            return ""
        return head if head.startswith("ref:") else ""


def _differences(kept: Entries, entries: Entries) -> dict[str, Entry | None]:
    return {path: entries.get(path) for path in differing(kept, entries)}


def _rebased(summary: _Summary, moved: dict[str, Entry | None], entries: Entries) -> _Summary:
    """The summary with its differences from new `entries`. `moved` has the old ones where those are not the same."""
    own = moved | summary.differences
    return summary._replace(differences={path: entry for path, entry in own.items() if entries.get(path) != entry})


def _worth_keeping(new: _Summary, older: list[_Summary], base: dict[str, Entry | None] | None) -> list[_Summary]:
    """A record of the same content is replaced, and one branch's commits do not push out the other branches.

    Nor do trials of a change push out the record of its base.
    """
    kept = []
    count = Counter([new.branch])
    for each in older:
        shared = each.settings.keys() & new.settings.keys()
        if each.environment == new.environment and all(each.settings[key] == new.settings[key] for key in shared):
            is_same = each.differences == new.differences
            count[each.branch] += not is_same
            if is_same or (count[each.branch] > _MOST_OF_A_BRANCH and each.differences != base):
                continue
        kept.append(each)
    return kept[: _MOST - 1]
