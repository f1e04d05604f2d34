"""From what a test file was seen to do, to the keys of all that it depends on."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from scorecard.base.paths import folder_of, name_of
from scorecard.formats.junit import Case
from scorecard.job import Job
from scorecard.packs.node import SUFFIXES, graph, site
from scorecard.packs.node.graph import MODULES
from scorecard.packs.node.recorded.links import ALL_FILES, Links
from scorecard.packs.node.recorded.outline import variables_in
from scorecard.packs.node.recorded.reports import Reports, Seen
from scorecard.selection.inputs import OPAQUE
from scorecard.selection.regions import Trace

ALL_PACKAGES = "package:"
UNRECORDED = "unrecorded"
"""An input with no fingerprint, which marks a test file that ran and left no coverage."""

_HELPERS = re.compile(r"vite|oxc|rolldown|export-helper|react-refresh|babel|tslib|^evalmachine|^virtual:load-defines")


class TraceReader:
    def __init__(self, job: Job, links: Links, reports: Reports) -> None:
        self._job, self._links, self._reports = job, links, reports

    def traces(self, cases: list[Case], *, has_name_pattern: bool) -> dict[str, Trace]:
        """By test file. Under a name pattern, a runner reports what it leaves out as skipped."""
        found: dict[str, Trace] = {}
        for case in (case for case in cases if case.file):
            trace = found.setdefault(case.suite, Trace())
            trace.cases.append(case)
            trace.failed |= case.status == "failed"
            trace.left_out += has_name_pattern and case.status == "skipped"
        for path, trace in found.items():
            self._fill(path, trace)
        return found

    def starts(self) -> dict[str, Trace]:
        """For each module that was loaded, what decides whether it loads."""
        loaded = {path for seen in self._reports.tests.values() for path in seen.loaded - seen.unmapped}
        return {
            f"start:{path}": Trace(
                {f"module:{path}", *self._links.linked(path), *self._links.closure(self._checked(path), {path})}
            )
            for path in loaded
        }

    def files_read(self, name: str) -> set[str]:
        """The inputs of a check that reported under this name. A build's product has no fingerprint of its own."""
        keys = set(self._noted(self._reports.tests.get(name, Seen())))
        is_built = any(site.load(self._job).is_product(key.partition(":")[2]) for key in keys)
        return {OPAQUE} if is_built or f"read:{name}" not in keys else keys

    def _checked(self, path: str) -> list[str]:
        """A compiler that checks types checks all of a module against what it imports."""
        found = self._links.of(path) if self._links.typed else None
        return [f"code:{path}#{name}" for name in (*found.names, *found.bodies)] if found else []

    def _fill(self, path: str, trace: Trace) -> None:
        seen = self._reports.tests.get(path, Seen())
        is_run = path.endswith(SUFFIXES) and not re.search(r"-d\.\w+$", path)  # Vitest only compiles tests of types.
        if is_run and path not in seen.loaded - seen.unmapped and self._links.of(path) and not trace.failed:
            trace.inputs.add(UNRECORDED)
        if path in seen.loaded:
            trace.inputs |= self._inputs(path, seen)
            trace.points = seen.points
        else:
            trace.inputs.add(OPAQUE)

    def _inputs(self, path: str, seen: Seen) -> set[str]:
        tests, links = self._reports.tests, self._links
        sharing = [seen, *(tests[each] for each in seen.earlier & tests.keys())]
        loaded = {file for each in sharing for file in each.loaded}
        keys = {key for each in sharing for key in self._used(each)}
        # Whatever loaded a module that no import leads to may use any of it.
        imported = {file for each in loaded for file in links.resolve_all(each)}
        keys.update(f"exports:{file}" for file in loaded - imported if links.of(file))
        keys.update([f"module:{path}", f"read:{folder_of(path)}__snapshots__/{name_of(path)}.snap"])
        return links.closure([*keys, *self._checked(path)], loaded)

    def _used(self, seen: Seen) -> Iterator[str]:
        yield from seen.points
        if seen.has_children:  # One may be started by the path of an installed program.
            yield ALL_PACKAGES
        for path in seen.loaded:
            yield from (f"package:{name}" for name in self._links.packages(path))
            if path not in seen.unmapped and (found := self._links.of(path)):
                yield f"top:{path}"
                yield from (f"env:{name}" for name in found.variables)
            else:
                yield from self._used_whole(path, seen)
        yield from self._noted(seen)

    def _noted(self, seen: Seen) -> Iterator[str]:
        for each in seen.inputs:
            action, _, file = each.partition(":")
            if action == "virtual":
                yield from self._virtual(file)
            elif action in ("opaque", "child"):  # A child is left here when it was killed before it could report.
                yield OPAQUE
            else:
                action = "read" if action == "stat" else action  # It tells the size.
                yield f"outside:{file}" if (inner := self._reports.path(file)) is None else f"{action}:{inner}"

    def _used_whole(self, path: str, seen: Seen) -> Iterator[str]:
        """A component, data, a build's product or a generated file."""
        owner = graph.load(self._job).owner(path)
        if owner and site.load(self._job).is_product(path) and site.load(self._job).built_from(owner):
            yield f"built:{owner.folder}"
            return
        yield from (f"read:{path}", f"unmapped:{path}")
        if self._job.tree.is_file(path):
            yield from (f"env:{name}" for name in variables_in(self._job.tree.read(path)))
        elif path.endswith(MODULES):  # What it imports is not known.
            yield from (ALL_FILES, *(f"exports:{each}" for each in seen.loaded))

    def _virtual(self, name: str) -> Iterator[str]:
        """A module that a plugin made, as from `./a.txt?raw`, or from nothing that can be told."""
        file = name.lstrip("\0").partition("?")[0]
        if os.path.isabs(file) and Path(file).is_file() and (path := self._reports.path(file)) is not None:
            yield f"read:{path}"
            if "?worker" in name:
                yield OPAQUE
        elif not _HELPERS.search(name):
            yield OPAQUE
