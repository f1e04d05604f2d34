"""Reading the recorder's reports: which modules each test file loaded, and which of their statements it reached."""

import json
import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from scorecard.formats import v8
from scorecard.job import Job
from scorecard.packs.node.recorded.links import Links
from scorecard.packs.node.recorded.outline import Outline

_SCRIPT = b'{"scriptId":"'
_FOREIGN = re.compile(rb'\d+","url":"(?:node:|[^"]*/node_modules/)')
_INSTALLED = re.compile(rb'"url":\s*"[^"]*/node_modules/(?!scorecard/)')  # The recorder is in such a folder too.

_Offsets = dict[str, list[list[int]]]
"""For each body and each of its steps: where in the script that step's code starts."""


@dataclass
class Seen:
    """What one test file did."""

    loaded: set[str] = field(default_factory=set)
    unmapped: set[str] = field(default_factory=set)  # Loaded, but what ran of them is not known.
    points: dict[str, int] = field(default_factory=dict)  # By the key of each body that ran, or may have.
    inputs: set[str] = field(default_factory=set)  # Each `ACTION:ABSOLUTE PATH`.
    has_children: bool = False
    has_packages: bool = False  # Whether V8 lists an installed module. It can tell only under `node --test`.
    earlier: set[str] = field(default_factory=set)  # The test files whose modules and globals it found in place.


class Reports:
    def __init__(self, job: Job, links: Links) -> None:
        """`job` is the one in whose checkout the tests ran."""
        self._job, self._links = job, links
        self._root = os.path.realpath(job.side.checkout())
        self.tests: dict[str, Seen] = {}
        self.settings: list[dict[str, Any]] = []
        self.path = cache(self._path)
        self._offsets: dict[tuple[str, object], _Offsets | None] = {}
        self._ran: dict[tuple[object, ...], dict[str, int]] = {}

    def _path(self, file: str) -> str | None:
        """From the repository's root. None outside it."""
        for each in (Path(file), Path(os.path.realpath(file))):
            if each.is_relative_to(self._root):
                return "/".join(each.relative_to(self._root).parts)
        return None

    def read(self, folder: Path) -> None:
        reports = dict(_reports(folder))
        by_process = {str(each["pid"]): each["test"] for each in reports.values() if "pid" in each}
        # Node names its own files coverage-PROCESS-TIME-THREAD.json, and writes them after the recorder's.
        ended = {name.split("-")[1] for name in reports if re.fullmatch(r"coverage-\d+-\d+-0\.json", name)}
        followed = {
            f"child:{each['token']}" for each in reports.values() if "token" in each and str(each["pid"]) in ended
        }
        described = v8.descriptions(folder)
        for name, report in reports.items():
            if "settings" in report and report["settings"] not in self.settings:
                self.settings.append(report["settings"])
            if test := self.path(report.get("test") or by_process.get(name.split("-")[1]) or os.sep):
                seen = self.tests.setdefault(test, Seen())
                seen.inputs.update(set(report.get("inputs", ())) - followed)
                seen.has_children |= "token" in report
                seen.has_packages |= report["has_packages"]
                seen.earlier.update(filter(None, map(self.path, report.get("earlier", ()))))
                for script in v8.scripts(report, described):
                    self._add(seen, script)

    def _add(self, seen: Seen, script: v8.Script) -> None:
        if f"{os.sep}node_modules{os.sep}" in script.path:
            return
        path = self.path(script.path.partition("?")[0] if not os.path.exists(script.path) else script.path)
        if path is None:
            seen.inputs.add(f"read:{script.path}")
            return
        seen.loaded.add(path)
        found = self._links.of(path) if os.path.exists(script.path) else None
        if found is None or (ran := self._ran_in(path, found, script)) is None:
            seen.unmapped.add(path)
            return
        for key, points in ran.items():
            seen.points[key] = seen.points.get(key, 0) | points

    def _ran_in(self, path: str, found: Outline, script: v8.Script) -> dict[str, int] | None:
        version = path, script.version
        if version not in self._offsets:
            self._offsets[version] = _offsets(found, script, self._job.tree.read(path))
        if (offsets := self._offsets[version]) is None:
            return None
        same = *version, *((each["startOffset"], each["endOffset"], each["count"] > 0) for each in script.ranges)
        if same not in self._ran:
            self._ran[same] = {f"code:{path}#{name}": points for name, points in _ran(found, offsets, script).items()}
        return self._ran[same]


def _reports(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for file in folder.glob("*.json"):
        with suppress(ValueError):  # Its process was ended while it wrote, so its test counts as not recorded.
            data = file.read_bytes()
            yield (
                file.name,
                json.loads(_without_foreign_scripts(data)) | {"has_packages": bool(_INSTALLED.search(data))},
            )


def _without_foreign_scripts(data: bytes) -> bytes:
    """Node's own modules and installed ones are most of a report. The last script stays: other fields follow it."""
    head, *scripts = data.split(_SCRIPT)
    return _SCRIPT.join([head, *(each for each in scripts[:-1] if not _FOREIGN.match(each)), *scripts[-1:]])


def _offsets(found: Outline, script: v8.Script, data: bytes) -> _Offsets | None:
    if b"\n//# sourceMappingURL=" in data and script.has_map:  # The map leads to what this file was made from.
        return None
    if not script.has_map:
        starts = script.line_starts(data)
        if starts is None:
            return None
        return {
            name: [[starts[row] + column] for (row, column), _ in body.steps] for name, body in found.bodies.items()
        }
    places = script.places()
    if not places:
        return None if any(body.steps for body in found.bodies.values()) else {name: [] for name in found.bodies}
    order = sorted(places)

    def first(start: tuple[int, int], end: tuple[int, int]) -> list[int]:
        at = bisect_left(order, start)
        return places[order[at]] if at < len(order) and order[at] < end else []

    return {name: [first(*step) for step in body.steps] for name, body in found.bodies.items()}


def _ran(found: Outline, offsets: _Offsets, script: v8.Script) -> dict[str, int]:
    """The steps reached, for each body that ran. One that cannot be told counts as run."""
    reached = v8.reached(script.ranges)
    ran: dict[str, int] = {}
    for name, steps in offsets.items():
        points = sum(
            1 << at for at, starts in enumerate(steps) if any(reached[each : each + 1] == b"\1" for each in starts)
        )
        outer = found.bodies[name].outer
        if points or (not (steps and steps[0]) and (outer in ran or outer not in found.bodies)):
            ran[name] = points
    # A plugin that moves code without a source map misleads the map, but not the names.
    missed = script.called - set(map(_own_name, ran))
    return ran | {name: 0 for name in offsets if _own_name(name) in missed}


def _own_name(body: str) -> str:
    return body.rpartition("(")[0].rpartition("/")[2]
