"""Watched objects, in batches, so that one call checks many of them."""

from __future__ import annotations

from .identity import same_lists
from .nodes import PROBE, StateNode, held

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BATCH = 128
_MOST_ALONE = 32
_PROBE_COST = 20  # In references.


class WatchList:
    def __init__(self) -> None:
        self._batches = [_Batch()]
        self._alone: list[_Batch] = []
        self._probes: list[StateNode] = []
        self.size = 0  # What a look costs, in references.

    def add(self, node: StateNode, alone: bool = False) -> None:
        node.watch_list = self
        if node.kind == PROBE:
            self._probes.append(node)
            self.size += _PROBE_COST
            return
        batches = self._alone if alone else self._batches
        if alone or len(batches[-1].nodes) >= _BATCH:
            batches.append(_Batch())
        self.size += batches[-1].add(node)

    def take_changed(self, node: StateNode) -> None:
        """Watch a value that has changed in a batch of its own, so that its next change rescans no others."""
        is_alone = node.watch_list is self and (node.kind == PROBE or len(node.batch.nodes) == 1)
        has_room = len(self._alone) < _MOST_ALONE
        if node.watch_list and not is_alone and (has_room or node.watch_list is not self):
            node.unlist()
            self.add(node, alone=has_room)

    def changed_probes(self) -> list[tuple[StateNode, Any]]:
        """Each with its answer from before."""
        count, self._probes = len(self._probes), [probe for probe in self._probes if probe.watch_list is self]
        self.size -= _PROBE_COST * (count - len(self._probes))
        return [(probe, before) for probe in self._probes if (before := probe.refresh()) != probe.seen]

    def suspects(self) -> list[StateNode]:
        """The nodes that may have changed. Those that were released, or moved to another list, are dropped."""
        nodes: list[StateNode] = []
        for batch in (*self._batches, *self._alone):
            differs = batch.differs()
            if differs or batch.is_outdated:
                self._refresh(batch)
                nodes += batch.nodes if differs else ()
        return nodes

    def _refresh(self, batch: _Batch) -> None:
        self.size += batch.refresh()
        if not batch.nodes and batch is not self._batches[-1]:
            (self._alone if batch in self._alone else self._batches).remove(batch)


class _Batch:
    """Nodes that are looked at together, and singly only when that finds a difference."""

    def __init__(self) -> None:
        self.nodes: list[StateNode] = []
        self._subjects: list[Any] = []
        self._keyed: list[Any] = []
        self._held: list[Any] = []
        self._keys_start = 0
        self.is_outdated = False

    def add(self, node: StateNode) -> int:
        """Returns the growth in references, as `refresh` does."""
        subjects, keyed = node.subjects, _filled(node.keyed)
        referents, keys = held(subjects, []), held([], keyed)
        node.batch = self
        self.nodes.append(node)
        self._subjects += subjects
        self._keyed += keyed
        self._held[self._keys_start : self._keys_start] = referents
        self._held += keys
        self._keys_start += len(referents)
        return len(referents) + len(keys)

    def differs(self) -> bool:
        return not same_lists(held(self._subjects, self._keyed), self._held)

    def refresh(self) -> int:
        self.nodes = [node for node in self.nodes if node.batch is self]
        self._subjects = [subject for node in self.nodes for subject in node.subjects]
        self._keyed = _filled([subject for node in self.nodes for subject in node.keyed])
        before, referents = len(self._held), held(self._subjects, [])
        self._held, self._keys_start, self.is_outdated = referents + held([], self._keyed), len(referents), False
        return len(self._held) - before


def _filled(dicts: list[Any]) -> list[Any]:
    """An empty one cannot gain a key without a value."""
    return list(filter(dict.__len__, dicts))
