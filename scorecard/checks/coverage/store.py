"""The coverage of the last few trees that were judged."""

from typing import Any

from scorecard.git.identity import tree_id
from scorecard.git.tree import Tree
from scorecard.job import Job
from scorecard.job.variables import variables_id

FileCoverage = tuple[str, Any, tuple[int, ...], tuple[int, ...]]
"""A file's id, its coverage's stamp, its tested lines and its untested lines."""

Snapshot = dict[str, FileCoverage]
"""By path, for each file that the tests ran."""

_SLOTS = 3
_MOST_TREES = 50


class SnapshotStore:
    """Snapshots lie in a few numbered slots. An index gives each tree's slot, newest first. Trees may share one."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._variables = variables_id(job)
        self._name = f"snapshots-{job.pack}-{job.prefix}"
        # By tree: the slot, and the tree that it was written for. That tells if another has taken the slot since.
        self._index: dict[str, tuple[int, str]] = job.cache.load(self._name) or {}
        self._loaded: dict[tuple[int, str], Snapshot | None] = {}

    def _key(self, tree: Tree) -> str:
        """Variables can decide which tests are skipped."""
        return tree_id(tree) + self._variables

    def _place(self, tree: Tree) -> tuple[int, str] | None:
        return self._index.get(self._key(tree)) if self._index else None

    def load(self, tree: Tree) -> Snapshot | None:
        return self._at(self._place(tree))

    def newest(self) -> Snapshot:
        return self._at(next(iter(self._index.values()), None)) or {}

    def _at(self, place: tuple[int, str] | None) -> Snapshot | None:
        if place and place not in self._loaded:
            written_for, snapshot = self._job.cache.load(f"{self._name}-{place[0]}") or ("", None)
            self._loaded[place] = snapshot if written_for == place[1] else None
        return self._loaded[place] if place else None

    def share(self, base: Tree, head: Tree) -> None:
        """For a change that leaves coverage as it was."""
        if place := self._place(base):
            self._put(head, place)

    def save(self, tree: Tree, snapshot: Snapshot) -> None:
        """It takes the slot that was used longest ago, and never another base's."""
        if snapshot != self.load(tree):
            places = [*(self._place(side.tree) for side in self._job.change.bases), *self._index.values()]
            kept = list(dict.fromkeys(place[0] for place in places if place))[: _SLOTS - 1]
            place = min(set(range(_SLOTS)).difference(kept)), self._key(tree)
            self._job.cache.store(f"{self._name}-{place[0]}", (place[1], snapshot))
            self._loaded[place] = snapshot
            self._put(tree, place)

    def _put(self, tree: Tree, place: tuple[int, str]) -> None:
        valid = {key: old for key, old in self._index.items() if old == place or old[0] != place[0]}
        valid.pop(self._key(tree), None)
        self._index = dict([(self._key(tree), place), *list(valid.items())[:_MOST_TREES]])
        self._job.cache.store(self._name, self._index)
