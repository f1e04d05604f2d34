"""A project's records, kept between runs. There are several, so that going back to a branch costs nothing.

Any record of the same environment is right for any tree, since selection starts from the files that differ. The store
only picks the one that leaves the least to run. An index holds enough of each record to choose without loading it.
It also holds the records' trees, which are nearly the same, and in a large repository larger than all the rest.
"""

import os
from collections import Counter
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from scorecard.git.tree import Entry, differing, file_id, patched
from scorecard.job import Job
from scorecard.job.cache import Cache
from scorecard.selection.inputs import Fingerprints
from scorecard.selection.record import Record

R = TypeVar("R", bound=Record)

_MOST = 8
_MOST_OF_A_BRANCH = 2  # Under the same settings. The second is the way back from a trial.
_SETTINGS = ("env:", "package:")
_FILES_PER_SETTING = 20  # A changed variable or package tends to select as much as this many changed files.


class _Summary(NamedTuple):
    number: int  # Names the record's file.
    seal: bytes  # The file has it too, unless a later record has taken its place.
    environment: str
    branch: str
    settings: dict[str, str | None]  # The fingerprints of its variables and packages.
    differences: dict[str, Entry | None]  # Its entries, where they are not those of the newest record.


_Index = tuple[dict[str, Entry], list[_Summary]]
_indexes: "WeakKeyDictionary[Cache, dict[str, _Index]]" = WeakKeyDictionary()  # A run reads each only once.


class Store(Generic[R]):
    def __init__(self, job: Job, kind: type[R], name: str = "") -> None:
        """`name` tells a project's suites apart, if it has several."""
        self._job = job
        self._kind = kind
        self._name = f"tests-{job.pack}{name}-{job.prefix}"
        self._loaded = _indexes.setdefault(job.cache, {})

    def _index(self) -> _Index:
        """The newest record's entries, and a summary of every record, newest first."""
        if self._name not in self._loaded:
            entries, summaries = self._job.cache.load(self._name) or ({}, [])
            self._loaded[self._name] = entries, [_Summary(*each) for each in summaries]
        return self._loaded[self._name]

    def _fields(self, summary: _Summary) -> dict[str, Any] | None:
        seal, stored = self._job.cache.load(f"{self._name}-{summary.number}") or (None, None)
        return stored if seal == summary.seal else None

    def _load(self, summary: _Summary) -> R | None:
        stored = self._fields(summary)
        if stored is None or stored.keys() != self._kind().plain().keys():
            return None
        stored["entries"] = patched(self._index()[0], summary.differences.items())
        return self._kind(**stored)

    def newest(self) -> R | None:
        return next(filter(None, map(self._load, self._index()[1])), None)

    def newest_inputs(self) -> set[str] | None:
        """The keys of all that the tests used, by the newest record of whatever kind. None if there is no record."""
        newest = next(filter(None, map(self._fields, self._index()[1])), None)
        return {key for key, (users, _) in newest["inputs"].items() if users} if newest else None

    def has_content(self) -> bool:
        """Whether a record describes the very tree of the job. No record is loaded to tell."""
        newest, summaries = self._index()
        tree = self._job.tree.entries()
        changed = {path: tree.get(path) for path in differing(newest, tree)} if summaries else None
        return any(summary.differences == changed for summary in summaries)

    def nearest(self, environment: str, fingerprints: Fingerprints) -> R | None:
        """The record that is closest to the job's tree. It is of another environment only when all are."""
        newest, summaries = self._index()
        if len(summaries) > 1:
            tree = self._job.tree.entries()
            changed = set(differing(newest, tree))

            def distance(summary: _Summary) -> tuple[bool, int]:
                files = len(changed - summary.differences.keys())
                files += sum(tree.get(path) != entry for path, entry in summary.differences.items())
                settings = sum(fingerprints.of(key) != value for key, value in summary.settings.items())
                return summary.environment != environment, files + _FILES_PER_SETTING * settings

            summaries = sorted(summaries, key=distance)
        return next(filter(None, map(self._load, summaries)), None)

    def save(self, record: R, saved_later: frozenset[str] = frozenset()) -> bool:
        """Gives False, and keeps nothing, if a file that the tests used was edited: they may have seen either version.

        The files in `saved_later` are known to have been edited only after all that the record holds.
        """
        if _was_edited(self._job, record, saved_later):
            return False
        previous, summaries = self._index()
        settings = {key: value for key, (_, value) in record.inputs.items() if key.startswith(_SETTINGS)}
        new = _Summary(0, os.urandom(8), record.environment, self._branch(), settings, {})
        moved = {path: previous.get(path) for path in differing(previous, record.entries)} if summaries else {}
        kept = _worth_keeping(new, [_rebased(each, moved, record.entries) for each in summaries], self._base(record))
        new = new._replace(number=min(set(range(_MOST)) - {each.number for each in kept}))
        self._job.cache.store(f"{self._name}-{new.number}", (new.seal, record.plain() | {"entries": {}}))
        self._job.cache.store(self._name, (record.entries, [tuple(each) for each in (new, *kept)]))
        del self._loaded[self._name]
        return True

    def _base(self, record: R) -> dict[str, Entry | None] | None:
        """The base's entries, where they are not those of a record."""
        bases = self._job.change.bases
        entries = bases[0].tree.entries() if bases else None
        return {path: entries.get(path) for path in differing(entries, record.entries)} if entries else None

    def _branch(self) -> str:
        """All detached states count as one branch."""
        repository = self._job.change.repository
        try:
            head = (repository.location.git_dir / "HEAD").read_text("utf-8", "replace") if repository else ""
        except OSError:
            return ""
        return head if head.startswith("ref:") else ""


def _was_edited(job: Job, record: Record, saved_later: frozenset[str]) -> bool:
    repository = job.change.repository
    if job.side.is_copy or repository is None:
        return False
    read = {key[5:] for key in record.inputs if key.startswith("read:")}
    used = {*record.sources, *(read - record.written)} - saved_later
    saved = (path for path in used if job.tree.is_file(path) and repository.was_saved(path))
    try:
        return any(file_id(repository.root / path) != job.tree.entry(path)[1] for path in saved)
    except OSError:
        return True


def _rebased(summary: _Summary, moved: dict[str, Entry | None], entries: dict[str, Entry]) -> _Summary:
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
            count[each.branch] += bool(each.differences)
            if not each.differences or (count[each.branch] > _MOST_OF_A_BRANCH and each.differences != base):
                continue
        kept.append(each)
    return kept[: _MOST - 1]
