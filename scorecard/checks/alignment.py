"""Which lines of two versions of a text hold the same words. Formatting moves words between lines, and keeps them."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from scorecard.git.line_diff import hunks

# Names, numbers and operators. Formatters add and remove brackets, commas, semicolons and quotes.
_WORD = re.compile(rb"[\w\x80-\xff]+|[^\w\s(){}\[\],;'\"`\\\x80-\xff]")


class Alignment(NamedTuple):
    """Plain data, so that a shard's report can hold it."""

    shared: list[tuple[int, int, int]]  # An old line, a new line, and how many words they share.
    sizes: list[tuple[int, int]]  # A new line, and how many words it has.


def align(old: Mapping[int, bytes], new: Mapping[int, bytes]) -> Alignment:
    """Each text is given as lines by number, in order."""
    (old_words, old_lines), (new_words, new_lines) = _words(old), _words(new)
    shared: Counter[tuple[int, int]] = Counter()
    old_next = new_next = 0
    ends = range(len(old_words) + 1, len(old_words) + 1), range(len(new_words) + 1, len(new_words) + 1)
    for removed, added in [*hunks(old_words, new_words), ends]:
        shared.update(zip(old_lines[old_next : removed.start - 1], new_lines[new_next : added.start - 1], strict=True))
        old_next, new_next = removed.stop - 1, added.stop - 1
    return Alignment([(*lines, count) for lines, count in shared.items()], list(Counter(new_lines).items()))


def replaced_words(old: Mapping[int, bytes], new: Mapping[int, bytes]) -> set[tuple[bytes, bytes]]:
    """The pairs where one word took the place of another, as in a renaming."""
    before, after = _words(old)[0], _words(new)[0]
    swaps = ((removed, added) for removed, added in hunks(before, after) if len(removed) == len(added))
    return {(before[one - 1], after[other - 1]) for pair in swaps for one, other in zip(*pair, strict=True)}


def words(line: bytes) -> list[bytes]:
    return _WORD.findall(line)


def _words(lines: Mapping[int, bytes]) -> tuple[list[bytes], list[int]]:
    """The words, and the line of each."""
    found = [(word, number) for number, line in lines.items() for word in words(line)]
    return [word for word, _ in found], [number for _, number in found]
