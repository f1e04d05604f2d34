"""V8's coverage, as NODE_V8_COVERAGE writes it: ranges of the code that ran, and source maps."""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

from scorecard.formats import Hits, record

_DIGITS = {
    digit: value for value, digit in enumerate("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
}

Place = tuple[str, int, int, int]
"""A source's URL, one of its lines, and where in the script that line's code starts and its row ends."""


def parse(data: bytes, wanted: Callable[[str], bool], text: Callable[[str], str]) -> Hits:
    """`wanted` says whether a script's path is of interest, and `text` gives a script that has no source map."""
    hits: Hits = {}
    try:
        report = json.loads(data)
        maps = report.get("source-map-cache") or {}
        for script in report["result"]:
            if script["url"].startswith("file:") and wanted(_path(script["url"])):
                _add(hits, script, maps.get(script["scriptId"]) or maps.get(script["url"]), text)
    except (KeyError, TypeError, IndexError, AttributeError) as error:
        raise ValueError(f"it is not V8's coverage: {error!r}") from None
    return hits


@lru_cache(maxsize=4096)
def _path(url: str) -> str:
    return url2pathname(urlsplit(url).path)


def _add(hits: Hits, script: dict[str, Any], mapped: dict[str, Any] | None, text: Callable[[str], str]) -> None:
    ranges = [each for function in script["functions"] for each in function["ranges"]]
    reached = bytearray(max((each["endOffset"] for each in ranges), default=0))
    for each in sorted(ranges, key=lambda each: (each["startOffset"], -each["endOffset"])):  # The innermost decides.
        reached[each["startOffset"] : each["endOffset"]] = bytes([each["count"] > 0]) * (
            each["endOffset"] - each["startOffset"]
        )
    url, functions = script["url"], script["functions"]
    # A line that only makes a function runs when its file is loaded, which says nothing of the function.
    wholes = [each["ranges"][0] for each in functions if each.get("functionName") != "get"]
    idle = sorted(each["startOffset"] for each in wholes if not each["count"])
    hits.setdefault(_path(url), {})
    places = _mapped(url, mapped) if mapped and mapped.get("data") else _plain(url, text(_path(url)), ranges)
    for source, line, offset, end in places:
        if source.startswith("file:"):
            ran = reached[offset : offset + 1] == b"\1" and bisect_left(idle, offset) == bisect_left(idle, end)
            record(hits, _path(source), line, ran)


def _plain(url: str, text: str, ranges: list[dict[str, int]]) -> Iterator[Place]:
    """Nothing when what ran was not this text, but a compiler's output."""
    lines = text.split("\n")
    starts = [0, *accumulate(len(line.encode("utf-16-le", "replace")) // 2 + 1 for line in lines)]
    ran = max((each["endOffset"] for each in ranges if each["startOffset"] == 0), default=starts[-1])
    # Node adds a comment to TypeScript whose types it has replaced with spaces.
    if not -2 <= ran - starts[-1] <= (len(url) + 20 if url.endswith("ts") else 2):
        return
    for number, line in enumerate(lines):
        # In `} else {`, the brace belongs to the branch before.
        if code := re.search(r"[^\s})\];,]", line):
            yield url, number + 1, starts[number] + code.start(), starts[number + 1]


def _mapped(url: str, mapped: dict[str, Any]) -> Iterator[Place]:
    data, starts = mapped["data"], [0, *accumulate(length + 1 for length in mapped.get("lineLengths") or ())]
    starts[0] = mapped.get("shift", 0)
    sources = [urljoin(url, (data.get("sourceRoot") or "") + (source or "")) for source in data["sources"]]
    if len(sources) == 1 and "shift" in mapped and not re.search(r"\.[cm]?js$", url):
        sources = [url]
    for source, line, row, column in _firsts(data["mappings"]):
        if row + 1 < len(starts):
            yield sources[source], line + 1, starts[row] + column, starts[row + 1]


@lru_cache(maxsize=2048)
def _firsts(mappings: str) -> list[tuple[int, int, int, int]]:
    """For each source and line: the row and column of the script that its leftmost code became."""
    leftmost: dict[tuple[int, int], tuple[int, int, int]] = {}
    source = line = indent = 0
    for row, segments in enumerate(mappings.split(";")):
        column = 0
        for steps in map(_numbers, filter(None, segments.split(","))):
            column += steps[0]
            if len(steps) >= 4:
                source, line, indent = source + steps[1], line + steps[2], indent + steps[3]
                leftmost[source, line] = min(leftmost.get((source, line), (indent, row, column)), (indent, row, column))
    return [(*key, row, column) for key, (_, row, column) in leftmost.items()]


@lru_cache(maxsize=65536)
def _numbers(segment: str) -> list[int]:
    """Base64 digits of five bits, lowest first; the sixth says that more follow, and the lowest of all is the sign."""
    numbers, value, shift = [], 0, 0
    for digit in map(_DIGITS.__getitem__, segment):
        value, shift = value | (digit & 31) << shift, shift + 5
        if digit < 32:
            numbers.append(-(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
    return numbers
