"""One pass over a text that tells which built-in kinds may be in it.

RE2 builds its automaton as it reads. On a small tree that takes longer than the reading, so the patterns are first
rewritten to make it small: each still matches at least the texts that its kind's own pattern does.
"""

import re
from functools import cache
from itertools import pairwise
from typing import Any

import re2

from scorecard.secrets import table
from scorecard.secrets.kinds import Kind, built_in, expand, options

_LOOSER = (
    (re.compile(r"^(?:\(\?:\w+\)\?)?(?:\\[AHd]|\[[^\]]*\])\{[1-9][\d,]*\}"), ""),  # Would be live at almost every byte
    (re.compile(r"\{\d\d+(?:,\d*)?\}"), "{4,}"),
    (re.compile(r"\{0,\d\d+\}"), "*"),
)
_TAIL = re.compile(r"\{4,\}(?:\(\?:[^()]*\)\*)?(?:=\*)?$")  # The text has matched before it.
_SYNTAX = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|([()|])")


def candidates(data: bytes) -> list[Kind]:
    """The built-in kinds that may be in `data`, in the table's order."""
    match, owners = _sieve()
    matched = match(data)
    if not matched:
        return built_in()
    if len(matched) == 1:
        return []
    return [built_in()[index] for index in sorted({owners[entry] for entry in matched if entry})]


@cache
def _sieve() -> tuple[Any, list[int]]:
    sieve, owners = re2.Set.SearchSet(options()), [-1]
    sieve.Add("^")  # A set that runs out of memory reports no match. This tells that from a clean text.
    for index, kind in enumerate(built_in()):
        for pattern in loosened(table.CUE.get(kind.id, kind.pattern)):
            sieve.Add(pattern)
            owners.append(index)
    sieve.Compile()
    return sieve.Match, owners


def loosened(pattern: str) -> list[str]:
    for count, looser in _LOOSER:
        pattern = count.sub(looser, pattern)
    return [expand(_TAIL.sub("{4}", branch)) for branch in _branches(pattern)]


def _branches(pattern: str) -> list[str]:
    """`(?:a|b)c` as `ac` and `bc`. A set shares the first letters of its patterns only when they are plain."""
    if not pattern.startswith("(?:"):
        return [pattern]
    depth, cuts = 0, [2]
    for part in _SYNTAX.finditer(pattern):
        depth += (part[1] == "(") - (part[1] == ")")
        if depth == 0 or (depth == 1 and part[1] == "|"):
            cuts.append(part.start())
        if depth == 0:
            break
    rest = pattern[cuts[-1] + 1 :]
    if rest.startswith(("?", "*", "+", "{")):
        return [pattern]
    return [each for start, end in pairwise(cuts) for each in _branches(pattern[start + 1 : end] + rest)]
