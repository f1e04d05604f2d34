"""Choosing a Node project's tests by its imports, where its runner or its build allows no record."""

import os
import re
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.model import LineHits
from scorecard.base.paths import join
from scorecard.checks.crap.functions import could_fail_crap
from scorecard.formats import Hits, record, v8
from scorecard.job import Job, results
from scorecard.job.building import never_reached
from scorecard.job.diagnostics import repository_path
from scorecard.packs.node import graph, scripts, site
from scorecard.packs.node.commands import TestCommands
from scorecard.packs.node.packages import Package
from scorecard.packs.node.runners import RunnerOutput, leaves_node
from scorecard.selection.graph import UnitResults

_NO_CODE = re.compile(rb"\s*(?:[})\];,]*\s*(?://.*)?|/\*.*|\*.*)\s*")


class ImportedSuite:
    """Its units are all modules that a runner may take for a test."""

    def __init__(self, job: Job, commands: TestCommands) -> None:
        self._job, self._graph, self._commands = job, graph.load(job), commands
        self.reaching, self.units, self.size = self._graph.users, commands.modules, commands.size
        self.found_none = False
        self._unsure: set[Package] = set()  # Those whose run may have loaded files that its coverage does not name.

    def run(self, units: set[str]) -> UnitResults:
        ran, folders = UnitResults(set()), []
        chosen = dict.fromkeys(self.units[unit] for unit in sorted(units))
        for package in chosen:
            own = {unit for unit, owner in self.units.items() if owner is package}
            folders += self._run_package(package, own & units, own, ran)
        # The root's checks read every member's files.
        for package in dict.fromkeys((self._graph.own[0], *(self._graph.files[unit] for unit in sorted(units)))):
            if package not in chosen:
                self._check(package, units, ran)
        kinds = {each.kind for listed in self._commands.of.values() for each in listed}
        is_whole = ran.units == self.units.keys() and not self._unsure
        self.found_none = is_whole and not ran.cases and kinds <= {*scripts.READ, "check"}
        has_ended = all(case.name for case in ran.cases if case.status == "failed") and (folders or not ran.findings)
        if self._job.config["engines.coverage"] and has_ended:
            ran.hits = partial(self._hits, folders)
        return ran

    def _check(self, package: Package, chosen: set[str], ran: UnitResults) -> None:
        checks = [each for each in self._commands.of.get(package, ()) if each.is_check]
        if checks and self._is_built(package, chosen, ran):
            for command in checks:
                self._add(package, self._commands.run(package, command, None), ran, chosen)

    def _is_built(self, package: Package, chosen: set[str], ran: UnitResults) -> bool:
        if failure := self._commands.build(package):
            ran.findings.append(failure)
            ran.failed |= chosen
        return failure is None

    def _run_package(
        self, package: Package, chosen: set[str], own: set[str], ran: UnitResults
    ) -> list[tuple[Package, Path]]:
        commands, folders = self._commands.of[package], []
        ran.units |= chosen
        if not self._is_built(package, chosen, ran):
            return []
        # After a build, the files that run are not the ones in the graph.
        is_built = package in site.load(self._job).prerequisites(package) or any(
            each.kind == "any" for each in commands
        )
        narrowed = False
        for command in commands:
            is_measured = self._job.config["engines.coverage"] and not command.is_check
            folder = self._job.cache.temporary() if is_measured else None
            result = self._commands.run(package, command, None if is_built or chosen == own else chosen, folder)
            if result.narrowed and not result.cases:  # The runner may name its files in another way.
                result = self._commands.run(package, command, None, folder)
            narrowed |= result.narrowed
            folders += [(package, folder)] if folder else []
            if self._add(package, result, ran, chosen) and command.kind == "any":
                return []  # A step that prepares the tests failed.
        ran.units |= set() if narrowed else own
        return folders

    def _add(self, package: Package, result: RunnerOutput, ran: UnitResults, chosen: set[str]) -> bool:
        """Add a command's results. Whether it failed."""
        ran.cases += result.cases
        ran.findings += (failures := self._commands.failures(package, result))
        for case in result.cases:
            if case.status == "failed":
                ran.failed |= {case.suite} if case.suite in self.units else chosen
        return bool(failures)

    def _hits(self, folders: list[tuple[Package, Path]]) -> Hits:
        found: Hits = {}
        named_tests: set[Package] = set()
        for package, folder in folders:
            place = site.load(self._job)
            root, hits = place.job.side.checkout(), _read(place.job, folder)
            own = results.in_repository(place.job, hits, [root / package.folder])
            loaded = (Path(each.removeprefix(f"{root}{os.sep}")).as_posix() for each in hits)
            self._unsure.update(filter(None, map(self._graph.owner, filter(place.is_product, loaded))))
            # Data that does not name even the tests is filtered, or comes from another engine.
            named_tests.update([package] if any(map(graph.is_test_file, own)) else [])
            _merge(found, own)
        self._unsure |= {package for package, _ in folders} - named_tests
        return found

    def lines(self, path: str, reported: LineHits | None) -> LineHits | None:
        owner = self._graph.owner(path)
        if not self._commands.is_scored(path):
            return {}
        if reported is not None and not reported:
            return self._unmeasured(path)  # It ran as other code, with no source map.
        if reported is None:
            tested = any(map(graph.is_test_file, self._graph.importers([path])))
            users = self._graph.dependents(owner) if owner else set()
            if not self._testers(path) or (owner in self._unsure and (tested or len(users) > 1)):
                return self._unmeasured(path)
            reported = never_reached(self._job, path)
        text = self._job.tree.read(path).split(b"\n")
        return {
            line: hit for line, hit in reported.items() if line <= len(text) and not _NO_CODE.fullmatch(text[line - 1])
        }

    def _testers(self, path: str) -> set[Package]:
        """The packages whose tests may reach the file."""
        reaching = self.reaching(path) or self.units
        return {self.units[each] for each in reaching if each in self.units} & self._commands.testing

    def _unmeasured(self, path: str) -> LineHits | None:
        """None, unless a script hides its runner, and the file has a function that could fail for want of tests."""
        for package in sorted(self._testers(path), key=lambda each: each.folder):
            if (runner := self._hidden_runner(package)) and self._is_risky(path):
                manifest = f"{package.folder}package.json".removeprefix(self._job.change.prefix)
                raise ScError(
                    f"the test script of {manifest} gave no coverage for {path.removeprefix(self._job.change.prefix)}",
                    f"Start `{runner}` from the script itself, with no shell syntax or program around it, "
                    "or set `coverage = false` under [engines] in analyzer.toml.",
                )
        return None

    def _hidden_runner(self, package: Package) -> str | None:
        """Vitest and Jest compile what they run, so they give coverage only when the gate starts them."""
        commands = self._commands.of[package]
        is_seen = any(each.kind in scripts.READ or each.program in scripts.OTHER_RUNNERS for each in commands)
        if is_seen or leaves_node(self._job, package):
            return None
        words = [word for each in commands for word in each.words] + package.scripts.get("test", "").split()
        called = (
            package.scripts.get(word) or text_of(self._job.tree.get(join(package.folder, word)) or b"")
            for word in words
        )
        named = re.search(r"(?<![\w.-])(?:vitest|jest)(?![\w.-])", " ".join([*words, *called]))
        return named[0] if named else None

    def _is_risky(self, path: str) -> bool:
        pack = self._job.pack_of(path)
        functions = pack.functions(self._job, path) if pack and pack.functions else ()
        return any(could_fail_crap(self._job, function) for function in functions)


def _read(job: Job, folder: Path) -> Hits:
    root = str(job.side.checkout())

    def wanted(path: str) -> bool:
        return path.startswith(root) and "node_modules" not in Path(path[len(root) :]).parts and os.path.isfile(path)

    def measured(path: str) -> bool:
        """Tests are not scored. One that was built may be a bundle that holds the code under test."""
        own = repository_path(job, path)
        return own is None or not job.scope.is_test(own)

    reader = v8.CoverageSum(wanted, cache(measured), lambda path: text_of(Path(path).read_bytes()))
    stored = v8.descriptions(folder)
    for file in folder.glob("*.json"):
        with suppress(ValueError):  # Its process was ended while it wrote.
            reader.add(file.read_bytes(), stored)
    return reader.hits


def _merge(found: Hits, more: Hits) -> None:
    for path, lines in more.items():
        found.setdefault(path, {})
        for line, reached in lines.items():
            record(found, path, line, reached)
