"""V8's coverage, as NODE_V8_COVERAGE writes it: ranges of the code that ran, and source maps."""

import json
import os
import re
from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from scorecard.formats import Hits, record

_DIGITS = {
    digit: value for value, digit in enumerate("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
}
_MAX_SCRIPT = 1 << 29  # V8 holds no longer string.

Place = tuple[str, int, int, int]
"""A source's URL, one of its lines, and where in the script that line's code starts and its row ends."""


class Script:
    """One script of a report. `described` has the source map and the line lengths of a compiled one."""

    def __init__(self, entry: dict[str, Any], described: dict[str, Any] | None) -> None:
        self.url, self.path, self.functions = entry["url"], _path(entry["url"]), entry["functions"]
        self.ranges = [each for function in self.functions for each in function["ranges"]]
        self.described = described or {}
        self.has_map = bool(self.described.get("data"))
        self.length = max((each["endOffset"] for each in self.ranges if each["startOffset"] == 0), default=None)

    @property
    def version(self) -> tuple[object, ...]:
        """The same for each load of the same code."""
        data = self.described.get("data") or {}
        lengths = self.described.get("lineLengths")
        return self.url, data.get("mappings"), *data.get("sources", ()), *(lengths or [self.length])

    @property
    def called(self) -> set[str]:
        return {each["functionName"] for each in self.functions if each["ranges"][0]["count"]} - {""}

    def starts(self) -> list[int]:
        starts = [0, *accumulate(length + 1 for length in self.described.get("lineLengths") or ())]
        return [self.described.get("shift", 0), *starts[1:]]

    def places(self) -> dict[tuple[int, int], list[int]]:
        """For each line and column of the source, the offsets that it became. Empty for a bundle of several."""
        found: dict[tuple[int, int], list[int]] = {}
        starts, data = self.starts(), self.described["data"]
        for _, line, indent, row, column in _segments(data["mappings"]) if len(data["sources"]) == 1 else ():
            if row + 1 < len(starts):
                found.setdefault((line, indent), []).append(starts[row] + column)
        return found

    def line_starts(self, data: bytes) -> list[int] | None:
        """The offset of each line of the file, and of its end. None when what ran was a compiler's output."""
        lengths = [len(line.encode("utf-16-le")) // 2 for line in data.decode("utf-8-sig", "replace").split("\n")]
        own = [0, *accumulate(length + 1 for length in lengths)]
        if "shift" in self.described:
            starts = self.starts()
            is_same = self.described["lineLengths"][1 : len(lengths) - 1] == lengths[1:-1]
            return starts if is_same and len(starts) >= len(own) else None
        extra = 0 if self.length is None else self.length - (own[-1] - 1)
        if extra == 1 and data.startswith(BOM_UTF8):
            return [start + 1 for start in own]
        # Node adds a comment to TypeScript whose types it has replaced with spaces.
        return own if -1 <= extra <= (len(self.url) + 21 if self.url.endswith("ts") else 3) else None


def descriptions(folder: Path) -> Callable[[str], Any]:
    """A report may name a file of its folder in place of a source map."""
    return cache(lambda name: json.loads((folder / f"{name}.map").read_bytes()))


def scripts(report: dict[str, Any], stored: Callable[[str], Any] | None = None) -> Iterator[Script]:
    """Those that are files."""
    maps = report.get("source-map-cache") or {}
    for entry in report["result"]:
        if entry["url"].startswith("file:"):
            described = maps.get(entry["scriptId"]) or maps.get(entry["url"])
            yield Script(entry, stored(described) if stored and isinstance(described, str) else described)


class CoverageSum:
    """Adds up the reports of many processes. Most load the same scripts, so a line is judged only until it is reached.

    `wanted` says whether a script's path is of interest, and `measured` whether its lines are. `text` gives a script
    that has no source map.
    """

    def __init__(
        self, wanted: Callable[[str], bool], measured: Callable[[str], bool], text: Callable[[str], str]
    ) -> None:
        self.hits: Hits = {}
        self._wanted, self._measured, self._text = cache(wanted), measured, text
        self._unreached: dict[tuple[object, ...], list[Place]] = {}

    def add(self, data: bytes, stored: Callable[[str], Any] | None = None) -> None:
        try:
            for script in scripts(json.loads(data), stored):
                if self._wanted(script.path):
                    self.hits.setdefault(script.path, {})
                    if self._measured(script.path):
                        self._add(script)
        except (LookupError, TypeError, AttributeError, RecursionError, OverflowError) as error:
            raise ValueError(f"it is not V8's coverage: {error!r}") from None

    def _add(self, script: Script) -> None:
        key = script.version
        if key not in self._unreached:
            places = _mapped(script) if script.has_map else _plain(script, self._text(script.path))
            self._unreached[key] = [place for place in places if place[0].startswith("file:")]
            for source, line, _, _ in self._unreached[key]:
                record(self.hits, _path(source), line, False)
        if self._unreached[key]:
            self._unreached[key] = list(self._left(self._unreached[key], script.functions, reached(script.ranges)))

    def _left(self, places: list[Place], functions: list[dict[str, Any]], ran: bytearray) -> Iterator[Place]:
        # A line that only makes a function runs when its file is loaded, which says nothing of the function.
        wholes = [each["ranges"][0] for each in functions if each.get("functionName") != "get"]
        idle = sorted(each["startOffset"] for each in wholes if not each["count"])
        for place in places:
            source, line, offset, end = place
            if 0 <= offset < len(ran) and ran[offset] and bisect_left(idle, offset) == bisect_left(idle, end):
                self.hits[_path(source)][line] = True
            else:
                yield place


@lru_cache(maxsize=4096)
def _path(url: str) -> str:
    """Not by urllib.request, which takes longer to import than most reports take to read."""
    path = unquote(urlsplit(url).path, errors="surrogateescape")
    return os.path.normpath(path.removeprefix("/")) if os.name == "nt" else path


def reached(ranges: list[dict[str, int]]) -> bytearray:
    """For each character, whether it ran. The innermost range decides."""
    spans = sorted((each["startOffset"], -each["endOffset"], at, each["count"] > 0) for at, each in enumerate(ranges))
    if any(not 0 <= start <= -end <= _MAX_SCRIPT for start, end, _, _ in spans):
        raise ValueError("it has a range that no script can have")
    found = bytearray(max((-end for _, end, _, _ in spans), default=0))
    for start, end, _, ran in spans:
        found[start:-end] = bytes([ran]) * (-end - start)
    return found


def _plain(script: Script, text: str) -> Iterator[Place]:
    starts = script.line_starts(text.encode(errors="replace"))
    for number, line in enumerate(text.split("\n") if starts else ()):
        # In `} else {`, the brace belongs to the branch before.
        if starts and (code := re.search(r"[^\s})\];,]", line)):
            yield script.url, number + 1, starts[number] + code.start(), starts[number + 1]


def _mapped(script: Script) -> Iterator[Place]:
    """For each source and line, the place that its leftmost code became."""
    url, data, starts = script.url, script.described["data"], script.starts()
    sources = [urljoin(url, (data.get("sourceRoot") or "") + (source or "")) for source in data["sources"]]
    if len(sources) == 1 and "shift" in script.described and not re.search(r"\.[cm]?js$", url):
        sources = [url]
    leftmost: dict[tuple[int, int], tuple[int, int, int]] = {}
    for source, line, indent, row, column in _segments(data["mappings"]):
        leftmost[source, line] = min(leftmost.get((source, line), (indent, row, column)), (indent, row, column))
    for (source, line), (_, row, column) in leftmost.items():
        if row + 1 < len(starts):
            yield sources[source], line + 1, starts[row] + column, starts[row + 1]


def _segments(mappings: str) -> Iterator[tuple[int, int, int, int, int]]:
    """Each source, line and column of a source map, with the row and column of the script that it became."""
    source = line = indent = 0
    for row, segments in enumerate(mappings.split(";")):
        column = 0
        for steps in map(_numbers, filter(None, segments.split(","))):
            column += steps[0]
            if len(steps) >= 4:
                source, line, indent = source + steps[1], line + steps[2], indent + steps[3]
                yield source, line, indent, row, column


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
