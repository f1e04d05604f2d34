"""Tests that list what the product offers, such as its public names. A change that adds one must add it there too."""

import re
from collections.abc import Set

_NAME = rb"""["'][\w$-]+["']"""
# Three names or more, in a list that is assigned or compared with. One that is passed to a function is an input.
_ROSTER = re.compile(rb"(?:[^!<>]= *|Equal\(\s*)[\[({]((?:\s*%b\s*,){2,}\s*%b,?\s*)[\])}]" % (_NAME, _NAME))


def extended(before: bytes, after: bytes, fresh: Set[bytes]) -> bytes:
    """`before`, with each list that `after` has with the same items and some of the `fresh` names."""
    grown = {}
    for match in _ROSTER.finditer(after):
        grown[tuple(name for name in _names(match[1]) if name not in fresh)] = match[1]
    return _ROSTER.sub(lambda match: match[0].replace(match[1], grown.get(_names(match[1]), match[1])), before)


def _names(items: bytes) -> tuple[bytes, ...]:
    return tuple(name[1:-1] for name in re.findall(_NAME, items))
