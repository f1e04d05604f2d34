"""A Node project's test files, run under the recorder."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.model import LineHits, Step
from scorecard.base.paths import name_of
from scorecard.formats.junit import Case
from scorecard.git.tree import SYMLINK
from scorecard.job import Job
from scorecard.job.by_hand import ByHand
from scorecard.job.runner import CutShortError
from scorecard.packs.node import graph, programs, scripts, site
from scorecard.packs.node.commands import TestCommands
from scorecard.packs.node.graph import MODULES
from scorecard.packs.node.packages import Package
from scorecard.packs.node.recorded import progress
from scorecard.packs.node.recorded.installed import InstalledPackages
from scorecard.packs.node.recorded.links import Links
from scorecard.packs.node.recorded.reports import Reports
from scorecard.packs.node.recorded.shared import (
    BARE,
    Shared,
    for_bare_tests,
    is_bare_runner,
    is_bare_test,
    is_compiler_setting,
    is_for_other_tools,
)
from scorecard.packs.node.recorded.traces import ALL_PACKAGES, UNRECORDED, TraceReader
from scorecard.packs.node.runners import leaves_node
from scorecard.packs.node.scripts import ScriptCommand
from scorecard.selection.graph import is_unread_prose
from scorecard.selection.inputs import OPAQUE, digest
from scorecard.selection.regions import (
    KeyKind,
    RegionPlace,
    RegionRecord,
    RegionSuite,
    Trace,
    TracedRun,
    UnfinishedError,
)

# An input with no fingerprint, which only marks its users.
_CHECKS = "checks"
_UNISOLATED = "unisolated:"  # So does this one, with the folder of a package whose test files share their globals.
_READS_THROUGH_NODE = ("tsd",)  # The checks that have no native code, so that the recorder sees all that they read.


def can_record(job: Job, commands: TestCommands) -> bool:
    """Whether each command is a runner that loads the project's own source files in Node, or only a check."""
    listed = [command for each in commands.of.values() for command in each]
    return (
        bool(commands.testing)
        and job.config["engines.coverage"]
        and all(command.kind in (*scripts.READ, "check") for command in listed)
        and not any("test-isolation" in word for command in listed for word in (*command.words, *job.test_args))
        and not any(leaves_node(job, each) or each in site.load(job).prerequisites(each) for each in commands.testing)
    )


class NodeSuite(RegionSuite):
    """Its contexts are `test:PATH` for each test file, and these:

    - `start:PATH`: some test loads the module as it is now, so that a change which no test uses still has to load;
    - `runner:FOLDER`: the package's runner has listed its tests under the present settings;
    - `check:FOLDER`: the steps of its test script that only read, such as `tsd`.
    """

    def __init__(self, job: Job, commands: TestCommands) -> None:
        self.job, self._commands, self._graph = job, commands, graph.load(job)
        self._links = links = Links(job, self._graph, typed=self._types_matter())
        self._shared = Shared(job, self._graph, links)
        self._installed = InstalledPackages(job, self._graph.usable)
        self._packages = {package.folder: package for package in self._graph.usable}
        self.found_none = False
        self.kinds = {
            "code": KeyKind(links.code, "`{name}`"),
            "import": KeyKind(links.code, "the import of `{name}`"),
            "top": KeyKind(links.top, "what {place} does when it is loaded"),
            "export": KeyKind(links.export, "the export `{name}`"),
            "exports": KeyKind(links.exports, "the list of what {place} exports"),
            "module": KeyKind(links.module, "{place}"),
            "resolves": KeyKind(links.resolves, "the file that `{name}` means"),
            "files": KeyKind(
                lambda _: digest(*sorted(job.tree)), "the list of files, which a computed import in {place} can use,"
            ),
            "settings": KeyKind(self._shared.settings, "a setting of the runner"),
            "built": KeyKind(self._built, "what {place} is built from"),
        }

    def _types_matter(self) -> bool:
        """Whether a compiler of the tests checks types, or turns some into code, as Vue's and decorators do."""
        names = {name for package in self._graph.own for name in package.dependencies}
        words = " ".join(word for listed in self._commands.of.values() for each in listed for word in each.words)
        configs = (path for path in self.job.tree if re.fullmatch(r"tsconfig.*\.json|\.swcrc", name_of(path)))
        return (
            any(name == "ts-jest" or name.startswith("jest-preset-angular") for name in names)
            or "ts-node" in words
            or any(path.endswith(".vue") for path in self._graph.files)
            or any(b"ecoratorMetadata" in (self.job.tree.get(path) or b"") for path in configs)
        )

    def _built(self, folder: str) -> str | None:
        return site.load(self.job).built_from(self._packages[folder]) if folder in self._packages else None

    @cached_property
    def environment(self) -> str:
        job = self.job
        step = Step("tests", ("node", "--version"), install=programs.INSTALL_NODE)
        version = job.runner.start(step, job.home, listed=False).finish().stdout
        commands = [(package.folder, listed) for package, listed in self._commands.of.items()]
        return digest(version, repr(commands), *job.test_args, str(self._links.typed))

    def describe(self, key: str) -> tuple[str, str]:
        thing, place = super().describe(key)
        region = self._links.region(key[5:]) if key.startswith("code:") else None
        return thing.replace("``", "a function"), f"{place}:{region.line}" if region else place

    def package(self, name: str) -> str | None:
        return self._installed.fingerprint(name)

    def is_idle(self, path: str) -> bool:
        return is_unread_prose(self.job, path, MODULES)

    def unseen_users(self, path: str, record: RegionRecord) -> int:
        if self._may_be_used_unseen(path, record):
            return record.kind("test") & ~(record.users(BARE) if is_compiler_setting(path) else 0)
        return record.users(_CHECKS) if self._graph.checks_prose else 0

    def _may_be_used_unseen(self, path: str, record: RegionRecord) -> bool:
        """The runner itself, a plugin or native code may read a file that no test is seen to."""
        if self._graph.owner(path) is None and path not in (self.job.touched or ()):
            return False
        if record.entries.get(path, (0,))[0] == SYMLINK:  # A module is known by its real path.
            return True
        if path.endswith(MODULES):
            return self._links.typed and (
                path.endswith(".d.ts") or b"declare global" in (self.job.tree.get(path) or b"")
            )
        if path.startswith(self.job.nested) and self._graph.owner(path) in self._graph.own:
            return False  # It is another project's, such as a website's.
        # A new file matters only to what looks for it, and that is seen.
        is_known = f"read:{path}" in record.inputs or path not in record.entries
        return not (is_known or is_for_other_tools(path) or self.is_idle(path))

    def contexts(self, record: RegionRecord) -> set[str]:
        tree = self.job.tree
        tests = [path for path in record.names(record.kind("test"), "test") if self._exists(path)]
        suffixes = tuple({os.path.splitext(path)[1] for path in tests} - {"", *MODULES})
        offered = [*self._commands.modules, *(path for path in tree if path.endswith(suffixes) and self.job.owns(path))]
        found = {f"test:{path}" for path in offered} - record.others
        # Vitest takes any module that mentions this for a test.
        edited = (path for path in self._commands.modules if record.entries.get(path) != tree.entry(path))
        found.update(f"test:{path}" for path in edited if b"import.meta.vitest" in tree.read(path))
        found.update(f"test:{path}" for path in tests)
        found.update(f"start:{path}" for path in record.names(record.kind("start"), "start") if tree.is_file(path))
        for package, listed in self._commands.of.items():
            found.update(f"{'check' if each.is_check else 'runner'}:{package.folder}" for each in listed)
        return found

    def _exists(self, path: str) -> bool:
        """A runner also finds tests that git ignores."""
        return path in self.job.tree or (self.job.side.checkout() / path).is_file()

    def is_wanted(self, context: str, asked: ByHand) -> bool:
        kind, _, path = context.partition(":")
        return not asked.is_part or (kind == "test" and asked.wants(path))

    def companions(self, record: RegionRecord, changed: int) -> Iterator[tuple[str, int]]:
        for path in record.names(changed, "start"):
            loaders = record.users(f"top:{path}") & record.kind("test")
            if loaders and not loaders & changed:
                one = min(record.names(loaders, "test"), key=lambda test: record.seconds.get(test, 0))
                changed |= (bit := record.bit(f"test:{one}"))
                yield f"{path.removeprefix(self.job.change.prefix)} changed, and one test shows that it loads", bit
        for package in self._commands.testing:
            sharing = record.users(f"{_UNISOLATED}{package.folder}") & record.kind("test")
            if sharing and package in map(self._runner_of, record.names(changed, "test")):
                yield "they are not isolated from a selected test", sharing

    def run(self, contexts: set[str], record: RegionRecord) -> TracedRun:
        run = TracedRun()
        for package in self._commands.of:
            self._run_package(run, record, package, contexts)
        self._drop_unloaded(run, record, contexts)
        self.found_none = len(contexts) == len(record.slots) and not any(each.cases for each in run.traces.values())
        return run

    def _run_package(self, run: TracedRun, record: RegionRecord, package: Package, contexts: set[str]) -> None:
        own = {path for path in record.names(record.kind("test"), "test") if self._runner_of(path) is package}
        must_list = f"runner:{package.folder}" in contexts
        asked = own if must_list else {path for path in own if f"test:{path}" in contexts}
        listed = self._commands.of[package]
        runners = [each for each in listed if not each.is_check and (asked or must_list)]
        checks = [each for each in listed if each.is_check and f"check:{package.folder}" in contexts]
        if (runners or checks) and (failure := self._commands.build(package)):
            run.findings.append(failure)
            run.is_measured = False
            return
        if runners:
            self._run_tests(run, record, package, asked, is_whole=asked == own)
        for command in checks:
            self._check(run, package, command)

    def _runner_of(self, path: str) -> Package:
        owner = self._graph.owner(path)
        return (
            self._commands.modules.get(path)
            or (owner if owner in self._commands.testing else None)
            or self._graph.own[0]
        )

    def _drop_unloaded(self, run: TracedRun, record: RegionRecord, contexts: set[str]) -> None:
        """A module whose every loader ran without it needs no context. Nor does one whose package has no runner."""
        ran = record.mask([*run.traces, *run.others])
        for name in contexts - run.traces.keys() if run.is_measured else ():
            kind, _, path = name.partition(":")
            if (kind == "start" and not record.users(f"top:{path}") & ~ran & record.kind("test")) or (
                kind == "test" and self._runner_of(path) not in self._commands.testing
            ):
                run.others.add(name)

    def _check(self, run: TracedRun, package: Package, command: ScriptCommand) -> None:
        # The recorder does not see a workspace's files when they are read through node_modules.
        is_seen = command.program in _READS_THROUGH_NODE and len(self._packages) == 1
        folder = self.job.cache.temporary() if is_seen else None
        result = self._commands.run(package, command, None, folder)
        run.findings += (failures := self._commands.failures(package, result))
        reports = Reports(site.load(self.job).job, self._links)
        if folder:
            reports.read(folder)
        trace = run.traces.setdefault(f"check:{package.folder}", Trace({ALL_PACKAGES}))
        trace.inputs |= TraceReader(self.job, self._links, reports).files_read(f"{package.folder}package.json")
        if OPAQUE in trace.inputs:
            trace.inputs.add(_CHECKS)
        trace.cases += result.cases
        trace.failed |= bool(failures)

    def _run_tests(
        self, run: TracedRun, record: RegionRecord, package: Package, asked: set[str], *, is_whole: bool
    ) -> None:
        reports, found = Reports(site.load(self.job).job, self._links), len(run.findings)
        known = {path for path in asked if f"test:{path}" in record.counts}
        cases = self._start(run, package, None if is_whole else asked, reports)
        if not is_whole and len(run.findings) == found and not known <= {case.suite for case in cases}:
            cases = self._start(run, package, None, reports)  # The runner names its files in another way.
        failures = [case for case in cases if case.status == "failed"]
        # A failure of no file, such as an unhandled rejection, may be that of any.
        is_unplaced = not all(case.file for case in failures)
        traces = self._traces(package, cases, reports, has_listed=is_whole or is_unplaced)
        tests = {name[5:]: trace for name, trace in traces.items() if name.startswith("test:")}
        for name, trace in traces.items():
            trace.failed |= is_unplaced and not name.startswith("start:")
        record.seconds |= {path: sum(case.seconds for case in trace.cases) for path, trace in tests.items()}
        run.traces |= traces
        may_stop = any(each.get("bails") for each in reports.settings)
        _settle_unreported(run, asked - tests.keys(), known, failures, may_stop=may_stop)

    def _traces(self, package: Package, cases: list[Case], reports: Reports, *, has_listed: bool) -> dict[str, Trace]:
        """By context."""
        tracer = TraceReader(self.job, self._links, reports)
        shared = self._shared.inputs(package, self._runners(package), reports)
        if any(each.get("sharesState") for each in reports.settings):
            shared.add(f"{_UNISOLATED}{package.folder}")
        tests = tracer.traces(cases, has_name_pattern=self._has_name_pattern(package, reports))
        is_bare = all(is_bare_runner(self.job, command) for command in self._runners(package))
        least = for_bare_tests(shared) if is_bare else shared
        for path, trace in tests.items():
            is_spared = is_bare and OPAQUE not in trace.inputs and is_bare_test(self.job, reports.tests.get(path))
            trace.inputs |= least if is_spared else shared
            if OPAQUE in trace.inputs:
                trace.inputs.add(ALL_PACKAGES)
        listing = {f"runner:{package.folder}": Trace(least - {OPAQUE})} if has_listed else {}
        return {f"test:{path}": trace for path, trace in tests.items()} | tracer.starts() | listing

    def _with_finished(
        self, run: TracedRun, package: Package, folder: Path, until_ns: int, *, is_whole: bool
    ) -> TracedRun:
        """The run, with the test files that had passed when their runner was cut short."""
        reports = Reports(site.load(self.job).job, self._links)
        listed, ended, cases = progress.read(folder, reports.path)
        passed = {case.suite for case in cases if ended[case.suite] < until_ns}
        if not passed or len(self._runners(package)) > 1:  # The next runner may take the same files.
            return run
        reports.read(folder)
        earlier = {each for path in passed & reports.tests.keys() for each in reports.tests[path].earlier}
        reports.tests = {path: seen for path, seen in reports.tests.items() if path in passed or path in earlier}
        cases = [case for case in cases if case.suite in passed]
        for name, trace in self._traces(package, cases, reports, has_listed=is_whole).items():
            if not trace.failed and UNRECORDED not in trace.inputs:
                run.traces[name] = replace(trace, ended_ns=max(map(ended.__getitem__, passed)))
        run.due.update({f"test:{path}" for path in listed} - run.traces.keys())
        offered = {path for path, owner in self._commands.modules.items() if owner is package and is_whole}
        run.others.update(f"test:{path}" for path in offered - listed)
        return run

    def _runners(self, package: Package) -> list[ScriptCommand]:
        return [command for command in self._commands.of[package] if not command.is_check]

    def _has_name_pattern(self, package: Package, reports: Reports) -> bool:
        words = (word for command in self._runners(package) for word in (*command.words, *self.job.test_args))
        is_given = any(word.startswith("--test-name-pattern") for word in words)
        return is_given or any(each.get("hasNamePattern") for each in reports.settings)

    def _start(self, run: TracedRun, package: Package, files: set[str] | None, reports: Reports) -> list[Case]:
        cases = []
        for command in self._runners(package):
            folder = self.job.cache.temporary()
            try:
                result = self._commands.run(package, command, files, folder)
            except CutShortError as cut:
                finished = partial(self._with_finished, run, package, folder, cut.until_ns, is_whole=files is None)
                raise UnfinishedError(cut, finished) from None
            run.findings += self._commands.failures(package, result)
            reports.read(folder)
            cases += result.cases
        return cases

    def spans(self, path: str) -> Iterator[RegionPlace]:
        if found := self._links.of(path):
            yield RegionPlace(f"top:{path}", found.effects.line, found.effects.end_line, {})
            for name, region in (*found.bodies.items(), *found.names.items()):
                yield RegionPlace(f"code:{path}#{name}", region.line, region.end_line, region.points)

    def coverage(self, path: str, hits: LineHits, record: RegionRecord) -> LineHits | None:
        if not self._commands.is_scored(path):
            return {}
        if unrecorded := record.names(record.users(UNRECORDED), "test"):
            raise ScError(
                f"the runner gave no coverage for {unrecorded[0].removeprefix(self.job.change.prefix)}",
                "Have its compiler write source maps, or set `coverage = false` under [engines] in analyzer.toml.",
            )
        owner = self._graph.owner(path)
        is_hidden = record.users(f"unmapped:{path}", f"built:{owner.folder if owner else ''}")
        is_tested = self._runner_of(path) in self._commands.testing
        if self._links.of(path) is None or (not record.users(f"top:{path}") and (is_hidden or not is_tested)):
            return None
        return hits

    def close(self) -> list[str]:
        self._installed.save()
        return self._links.outlines.save()


def _settle_unreported(
    run: TracedRun, unreported: set[str], known: set[str], failures: list[Case], *, may_stop: bool
) -> None:
    """A file that the runner says nothing of is no test, unless a failure may have stopped it, as with `--bail`."""
    if failures:
        run.is_final = True
        run.is_measured &= known.isdisjoint(unreported) and all(case.name for case in failures)
        unreported = {path for path in unreported - known if not (may_stop or graph.is_test_file(path))}
    run.others.update(f"test:{path}" for path in unreported)
