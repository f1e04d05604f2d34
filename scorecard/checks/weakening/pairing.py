"""Pairing the tests of two sides through moves, renames and edits."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from scorecard.checks.weakening.units import Unit

MAX_PAIRINGS = 20_000

_ALIKE = 0.7  # The share of words that a renamed and edited test must keep, to count as the same test.


class Paired(NamedTuple):
    """The units that did not change at all are in none of these."""

    pairs: list[tuple[Unit, Unit]]
    removed: list[Unit]
    added: list[Unit]
    edited: list[Unit]  # The added ones, and the new side of each pair.


def paired(old: list[Unit], new: list[Unit]) -> Paired:
    """Each step pairs what the surer steps before it have left."""
    left = _Unpaired(old, new)
    left.take_equal(lambda unit: (unit.file, unit.symbol, unit.text, unit.is_test, *(m.kind for m in unit.inherited)))
    edited = left.new
    pairs = [
        *left.take_equal(lambda unit: (unit.file, unit.symbol, unit.words, unit.is_test)),
        *left.take_equal(lambda unit: (unit.words, unit.is_test)),
        *left.take_equal(lambda unit: (unit.file, unit.symbol, unit.is_test)),
        *left.take_equal(lambda unit: (unit.symbol, unit.is_test)),
        *left.take_equal(lambda unit: (unit.name, unit.is_test)),
        *left.take_alike(lambda unit: filter(is_telling, unit.words), _same_form),
        *left.take_alike(_name_words, lambda before, after: before.file == after.file),
    ]
    return Paired(pairs, left.old, left.new, edited)


class _Unpaired:
    def __init__(self, old: list[Unit], new: list[Unit]) -> None:
        self.old, self.new = old, new

    def take_equal(self, key: Callable[[Unit], Hashable]) -> list[tuple[Unit, Unit]]:
        waiting: dict[Hashable, list[Unit]] = {}
        for unit in self.new if self.old else ():
            waiting.setdefault(key(unit), []).append(unit)
        return self._take([(unit, twins.pop(0)) for unit in self.old if (twins := waiting.get(key(unit)))])

    def take_alike(
        self, words: Callable[[Unit], Iterable[str]], fits: Callable[[Unit, Unit], bool]
    ) -> list[tuple[Unit, Unit]]:
        if not 0 < len(self.old) * len(self.new) <= MAX_PAIRINGS:
            return []
        counts = {unit: Counter(words(unit)) for unit in (*self.old, *self.new)}
        candidates = [(old, new) for old in self.old for new in self.new if old.is_test == new.is_test]
        scored = [(likeness(counts[old], counts[new]), old, new) for old, new in candidates if fits(old, new)]
        pairs: dict[Unit, Unit] = {}
        for score, old, new in sorted(scored, key=lambda row: -row[0]):
            if score >= _ALIKE and old not in pairs and new not in pairs.values():
                pairs[old] = new
        return self._take(list(pairs.items()))

    def _take(self, pairs: list[tuple[Unit, Unit]]) -> list[tuple[Unit, Unit]]:
        taken = {unit for pair in pairs for unit in pair}
        self.old = [unit for unit in self.old if unit not in taken]
        self.new = [unit for unit in self.new if unit not in taken]
        return pairs


def _same_form(old: Unit, new: Unit) -> bool:
    """Keeps a plain test from being paired with the table of cases that it became a row of."""
    return bool(old.body.cases) == bool(new.body.cases)


def _name_words(unit: Unit) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|\d+", unit.name) if word.lower() != "test"]


def is_telling(word: str) -> bool:
    return word[0].isalnum() or word[0] in '"_'


def likeness(one: Counter[str], other: Counter[str]) -> float:
    return 2 * (one & other).total() / (one.total() + other.total() or 1)
