"""A declaration's fingerprint block by block, and the tests that an edit inside it reaches.

A *block* is the code under one probe, without the blocks inside it. Its parent is the block that holds it, or the one
before it in the same braces. Only a parent can declare a name that a block uses, so a block whose own text and whose
ancestors are unchanged does what it did.
"""

import hashlib
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from scorecard.selection.record import slots_of, union
from scorecard.selection.regions import RegionRecord

OUTSIDE = -1
"""In place of a probe: the part of a declaration that is in no function's body."""


class Block(NamedTuple):
    parent: int
    tokens: list[bytes]
    uses: set[str]


def digest(tokens: Iterable[bytes]) -> str:
    return hashlib.blake2b(b"\0".join(tokens), digest_size=6).hexdigest()


def fingerprint(outside: list[bytes], blocks: list[Block]) -> str:
    return " ".join([digest(outside), *(f"{block.parent}:{digest(block.tokens)}" for block in blocks)])


def needs_whole(key: str) -> str:
    """An input with no fingerprint. It marks a test that depends on the blocks that it did not run, too."""
    return key.replace("code:", "whole:", 1)


def starts_at_the_top(text: str, points: int) -> bool:
    """If not, they are of a closure or a goroutine that another test made, with values from that test's blocks."""
    probes, parents = list(slots_of(points)), _tree(text).parents
    return bool(parents) and {parents[probe] for probe in probes} <= {OUTSIDE, *probes}


class _Tree:
    def __init__(self, text: str) -> None:
        outside, *blocks = text.split(" ")
        self.digests = {OUTSIDE: outside}
        self.parents: dict[int, int] = {}
        self.children: dict[int, list[int]] = {}
        for probe, block in enumerate(blocks):
            parent, _, self.digests[probe] = block.partition(":")
            self.parents[probe] = int(parent)
            self.children.setdefault(int(parent), []).append(probe)

    def unchanged(self, now: "_Tree") -> dict[int, int]:
        """The new number of each block that does what it did. Equal blocks have as many children."""
        found, pending = {}, [(OUTSIDE, OUTSIDE)]
        while pending:
            old, new = pending.pop()
            if self.digests[old] == now.digests[new]:
                found[old] = new
                pending += zip(self.children.get(old, ()), now.children.get(new, ()), strict=False)
        return found


_tree = lru_cache(maxsize=2000)(_Tree)


def affected(record: RegionRecord, key: str, before: str, now: str) -> int:
    """The users of a changed declaration that ran a changed block. The points of the others get their new numbers."""
    kept = _tree(before).unchanged(_tree(now))
    if OUTSIDE not in kept:
        return record.users(key)
    reached = record.users(needs_whole(key))
    groups: dict[int, int] = {}
    for points, tests in record.points.get(key, {}).items():
        probes = list(slots_of(points))
        if all(probe in kept for probe in probes) and starts_at_the_top(before, points):
            groups[union(1 << kept[probe] for probe in probes)] = tests
        else:
            reached |= tests
    record.points[key] = groups
    return reached
