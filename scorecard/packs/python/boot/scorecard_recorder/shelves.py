"""Watched objects, filed so that many can be looked at in one call."""

from __future__ import annotations

from .identity import same_lists
from .nodes import PROBE, Node, held

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CHUNK = 128
_MOST_ALONE = 32
_PROBE_COST = 20  # In references.


class Shelf:
    def __init__(self) -> None:
        self._chunks = [_Chunk()]
        self._alone: list[_Chunk] = []
        self._probes: list[Node] = []
        self.size = 0  # What a look costs, in references.

    def add(self, node: Node, alone: bool = False) -> None:
        node.shelf = self
        if node.kind == PROBE:
            self._probes.append(node)
            self.size += _PROBE_COST
            return
        chunks = self._alone if alone else self._chunks
        if alone or len(chunks[-1].nodes) >= _CHUNK:
            chunks.append(_Chunk())
        self.size += chunks[-1].add(node)

    def take_changed(self, node: Node) -> None:
        """What changed once will again. Filed alone, it spares its neighbours a look."""
        is_alone = node.shelf is self and (node.kind == PROBE or len(node.chunk.nodes) == 1)
        has_room = len(self._alone) < _MOST_ALONE
        if node.shelf and not is_alone and (has_room or node.shelf is not self):
            node.unfile()
            self.add(node, alone=has_room)

    def changed_probes(self) -> list[Node]:
        count, self._probes = len(self._probes), [probe for probe in self._probes if probe.shelf is self]
        self.size -= _PROBE_COST * (count - len(self._probes))
        return [probe for probe in self._probes if probe.refresh() != probe.seen]

    def suspects(self) -> list[Node]:
        """The nodes that may have changed. Those that were released, or moved to another shelf, are dropped."""
        nodes: list[Node] = []
        for chunk in (*self._chunks, *self._alone):
            differs = chunk.differs()
            if differs or chunk.is_outdated:
                self._refresh(chunk)
                nodes += chunk.nodes if differs else ()
        return nodes

    def _refresh(self, chunk: _Chunk) -> None:
        self.size += chunk.refresh()
        if not chunk.nodes and chunk is not self._chunks[-1]:
            (self._alone if chunk in self._alone else self._chunks).remove(chunk)


class _Chunk:
    """Nodes that are looked at together, and singly only when that finds a difference."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._subjects: list[Any] = []
        self._keyed: list[Any] = []
        self._held: list[Any] = []
        self._keys_start = 0
        self.is_outdated = False

    def add(self, node: Node) -> int:
        """Returns the growth in references, as `refresh` does."""
        subjects, keyed = node.subjects, _filled(node.keyed)
        referents, keys = held(subjects, []), held([], keyed)
        node.chunk = self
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
        self.nodes = [node for node in self.nodes if node.chunk is self]
        self._subjects = [subject for node in self.nodes for subject in node.subjects]
        self._keyed = _filled([subject for node in self.nodes for subject in node.keyed])
        before, referents = len(self._held), held(self._subjects, [])
        self._held, self._keys_start, self.is_outdated = referents + held([], self._keyed), len(referents), False
        return len(self._held) - before


def _filled(dicts: list[Any]) -> list[Any]:
    """An empty one cannot gain a key without a value."""
    return list(filter(dict.__len__, dicts))
