"""Hunks are those of libgit2, with or without it."""

import random

from scorecard.git import line_diff


def test_one_plain_hunk_is_the_one_that_libgit2_finds():
    chance = random.Random(0)
    for _ in range(5_000):
        old = chance.choices([b"a", b"b", b"", b"  c", b"d"], k=chance.randrange(7))
        new = old.copy()
        for _ in range(chance.randrange(3)):
            at = chance.randrange(len(new) + 1)
            new[at : at + chance.randrange(3)] = chance.choices([b"a", b"x", b""], k=chance.randrange(3))
        found, expected = (
            [(gone.start, gone.stop, added.start, added.stop) for gone, added in hunks(old, new)]
            for hunks in (line_diff.hunks, line_diff._by_libgit2)
        )
        assert found == expected, (old, new)
