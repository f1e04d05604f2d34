"""Telling a string that a person typed at random from one that a generator drew.

A generator picks each character of its alphabet with the same chance. A person stays among the digits or in one case,
returns to the keys just used, and favours the home row, the next key and the letter pairs of words. The two accounts
are compared in bits. Chance gives a drawn string a lead of n bits for the person at most once in 2**n.
"""

import re
import string
from collections import Counter
from functools import cache
from math import log2

from scorecard.secrets.stand_ins import HOME_ROW, STEPS
from scorecard.secrets.values import COMMON_PAIRS, randomness

_LEAD = 7  # In trials, one drawn string in 2,000 reached it.
_SHORTEST = 12
_SURELY_LONG = 16  # A part of this length counts by itself, as after a prefix or an account's number.
_STAYS = 0.6  # The chance that a person's next key is of the same group.
_SPELLED_OUT = bytes.maketrans(b"013457@$", b"oieastas")  # As in `Adm1n1str@t0r`


def is_drawn(value: bytes) -> bool:
    """Whether a generator may have made the value's letters and digits, or one long part of them."""
    if len(value) <= _SURELY_LONG and randomness(value.translate(_SPELLED_OUT)) < 0:
        return False
    parts = re.findall(r"[A-Za-z0-9]+", value[:200].decode("latin-1"))
    candidates = ["".join(parts), *(part for part in parts if len(part) >= _SURELY_LONG)]
    return len(value) >= _SHORTEST and any(_lead(each) < _LEAD for each in candidates)


def _lead(text: str) -> float:
    """By how many bits a person explains the text better than a generator does."""
    groups = _alphabet(text)
    size, bits = sum(map(len, groups)), 0.0
    seen = Counter[str]()
    for before, character in zip(" " + text, text, strict=False):
        group = next(each for each in groups if character in each)
        if before == " " or len(groups) == 1:
            of_group = len(group) / size
        else:
            of_group = _STAYS if before in group else (1 - _STAYS) / (len(groups) - 1)
        weights = {each: _liking(before.lower(), each.lower()) * (1 + 1.5 * seen[each.lower()]) for each in group}
        bits += log2(of_group * weights[character] / sum(weights.values()) * size)
        seen[character.lower()] += 1
    return bits


def _alphabet(text: str) -> list[str]:
    if re.fullmatch(r"[0-9a-f]+|[0-9A-F]+", text):
        return [string.digits + ("ABCDEF" if text.isupper() else "abcdef")]
    groups = string.digits, string.ascii_lowercase, string.ascii_uppercase
    return [group for group in groups if not set(group).isdisjoint(text)]


@cache
def _liking(before: str, character: str) -> float:
    is_next = (ord(before), ord(character)) in STEPS
    return (1 + 0.7 * (ord(character) in HOME_ROW)) * (1 + 2 * is_next + 1.5 * (before + character in COMMON_PAIRS))
