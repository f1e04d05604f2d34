"""The tests gate of a Node project."""

import os
import re
import shlex
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.model import Finding, LineHits, Outcome
from scorecard.base.paths import above
from scorecard.formats import Hits, lcov, record
from scorecard.formats.junit import Case
from scorecard.job import Job, results
from scorecard.job.building import never_reached, no_tests
from scorecard.job.diagnostics import repository_path
from scorecard.job.runner import crashed
from scorecard.packs.node import SUFFIXES, graph, packages, scripts, site, types
from scorecard.packs.node.cases import without_stack
from scorecard.packs.node.complexity import functions
from scorecard.packs.node.imports.syntax import mentioned_modules
from scorecard.packs.node.packages import Package
from scorecard.packs.node.runners import Result, Start
from scorecard.packs.node.scripts import Command
from scorecard.selection.graph import UnitResults, drops_any, run_tests

_DECLARED = re.compile(rb"^\s*(?:it|test)(?:\.(?!skip|todo)\w+)*\s*[(`]", re.MULTILINE)
_NO_CODE = re.compile(rb"\s*(?:[})\];,]*\s*(?://.*)?|/\*.*|\*.*)\s*")
_NOT_PRODUCT = re.compile(
    r"\.d\.[cm]?ts$|\.(?:config|stories|bench|cy|e2e)\.\w+$|(?:^|/)(?:__mocks__|e2e|cypress|examples?)/|(?:^|/)test\.\w+$"
)


def check(job: Job) -> Outcome:
    suite = _Suite(job)
    if not suite.units:
        return no_tests(job, SUFFIXES)
    outcome = run_tests(job, suite, functions, partial(drops_any, job, lambda _, data: mentioned_modules(data)))
    return no_tests(job, SUFFIXES) if suite.found_none and not outcome.findings else outcome


class _Suite:
    """Its units are all modules that a runner may take for a test: only the runner knows which are."""

    def __init__(self, job: Job) -> None:
        self._job, self._graph = job, graph.load(job)
        self.reaching = self._graph.users
        root, *members = self._graph.own
        self._root = root
        self._commands = {root: self._commands_of(root, has_members=bool(members))}
        self._commands |= {member: self._left_to(member, self._commands[root]) for member in members}
        # The root's runner also finds the tests of a member whose own script only checks.
        self._testing = {package for package, listed in self._commands.items() if _runs_code(listed)}
        apart = self._testing if root in self._testing else {each for each in members if self._commands[each]}
        testing = {path: owner if owner in apart else root for path, owner in self._graph.files.items()}
        self.units = {path: package for path, package in testing.items() if self._commands[package] and job.owns(path)}
        self.found_none = False
        self._unsure: set[Package] = set()  # Those whose run may have loaded files that its coverage does not name.

    def _commands_of(self, package: Package, *, has_members: bool = False, inherited: bool = False) -> list[Command]:
        found = scripts.test_commands(package, has_members=has_members)
        script = package.scripts.get("test", "").replace("no test specified", "")
        if _runs_code(found) or inherited or "test" in script:
            return found
        tests = [path for path, owner in self._graph.files.items() if owner is package and graph.is_test_file(path)]
        imported = {name for path in tests for name in self._graph.strings[path][2]}
        if "vitest" in imported:
            return [*found, Command("vitest", ("vitest",))]
        if "node:test" in imported and not has_members:
            return [*found, Command("node", ("node", "--test"))]
        return found

    def _left_to(self, member: Package, at_root: list[Command]) -> list[Command]:
        """A runner at the root finds its members' tests, and a script that is not understood may."""
        kinds = {each.kind for each in at_root}
        if kinds & {"any", "script"} and not scripts.has_test_script(member):
            return []
        shared = kinds.intersection(scripts.READ)
        own = self._commands_of(member, inherited=bool(shared))
        checks = [each for each in own if each.is_check]
        return checks if {each.kind for each in own} <= {*shared, "check"} and self._is_shared(member) else own

    def _is_shared(self, member: Package) -> bool:
        """Whether the member has no script of its own, or the root's settings name projects."""
        names = [
            path
            for path in self._graph.strings
            if re.fullmatch(r"(?:vite(?:st)?|jest)\.\w+\.\w+|package\.json", path.removeprefix(self._job.prefix))
        ]
        listed = any(
            re.search(rb"projects\W|\bworkspace\s*:|defineWorkspace", self._job.tree.get(path) or b"") for path in names
        )
        return listed or "test" not in member.scripts

    def size(self, unit: str) -> int:
        return len(_DECLARED.findall(self._job.tree.get(unit) or b"")) if graph.is_test_file(unit) else 0

    def run(self, units: set[str]) -> UnitResults:
        ran, folders = UnitResults(set()), []
        chosen = dict.fromkeys(self.units[unit] for unit in sorted(units))
        for package in chosen:
            own = {unit for unit, owner in self.units.items() if owner is package}
            folders += self._run_package(package, own & units, own, ran)
        # The root's checks read every member's files.
        for package in dict.fromkeys((self._root, *(self._graph.files[unit] for unit in sorted(units)))):
            if package not in chosen:
                self._check(package, units, ran)
        whole = ran.units == self.units.keys() and not self._unsure
        self.found_none = (
            whole
            and not ran.cases
            and all(each.kind in (*scripts.READ, "check") for listed in self._commands.values() for each in listed)
        )
        if (
            self._job.config["engines.coverage"]
            and all(case.name for case in ran.cases if case.status == "failed")
            and (folders or not ran.findings)
        ):
            ran.hits = partial(self._hits, folders)
        return ran

    def _check(self, package: Package, chosen: set[str], ran: UnitResults) -> None:
        checks = [each for each in self._commands.get(package, ()) if each.is_check]
        if checks and self._is_built(package, chosen, ran):
            job = site.load(self._job).job
            for command in checks:
                self._judge(job, package, Start(job, package, command, None, None).run(), ran, chosen)

    def _is_built(self, package: Package, chosen: set[str], ran: UnitResults) -> bool:
        place = site.load(self._job)
        if failure := place.build_for(package):
            error = next(iter(types.build_errors(place.job, *failure)))
            message = f"The tests cannot be built: {error.message}"
            ran.findings.append(replace(error, rule="test.failed", message=message))
            ran.failed |= chosen
        return failure is None

    def _run_package(
        self, package: Package, chosen: set[str], own: set[str], ran: UnitResults
    ) -> list[tuple[Package, Path]]:
        place = site.load(self._job)
        job, commands, folders = place.job, self._commands[package], []
        ran.units |= chosen
        if not self._is_built(package, chosen, ran):
            return []
        # After a build, the files that run are not the ones in the graph.
        traced = (
            chosen != own
            and package not in place.prerequisites(package)
            and all(each.kind != "any" for each in commands)
        )
        files = sorted(path.removeprefix(package.folder) for path in chosen) if traced else None
        narrowed, has_tests = False, scripts.has_test_script(package) and any(map(self.size, own))
        for command in commands:
            folder = job.cache.temporary() if job.config["engines.coverage"] and not command.is_check else None
            result = Start(job, package, command, files, folder, has_tests).run()
            if result.narrowed and not result.cases:  # The runner may name its files in another way.
                result = Start(job, package, command, None, folder, has_tests).run()
            narrowed |= result.narrowed
            folders += [(package, folder)] if folder else []
            if self._judge(job, package, result, ran, chosen) and command.kind == "any":
                return []  # A step that prepares the tests failed.
        ran.units |= set() if narrowed else own
        return folders

    def _judge(self, job: Job, package: Package, result: Result, ran: UnitResults, chosen: set[str]) -> bool:
        """Add a command's results. Whether it failed."""
        done, start = result.done, job.side.checkout() / package.folder
        cases = [case._replace(suite=repository_path(job, case.suite, start) or case.suite) for case in result.cases]
        if done.exit_code and not any(case.status == "failed" for case in cases):
            if done.exit_code < 0 or done.exit_code == 137:
                raise crashed(done)
            plain = map(without_stack, (done.stdout, done.stderr))
            said = "\n".join(line for text in plain for line in text.splitlines()[-6:])
            cases.append(Case("", "failed", shlex.join(result.rerun), message=said, detail=done.stderr + done.stdout))
        failures = [case for case in cases if case.status == "failed"]
        for case in failures:
            _require_installed(job, package, case)
            ran.findings.append(_failure(job, package, result, case))
            ran.failed |= {case.suite} if case.suite in self.units else chosen
        ran.cases += cases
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
        if _NOT_PRODUCT.search(path.removeprefix(self._job.prefix)) or graph.is_data(path):
            return {}
        if reported is not None and not reported:
            return None  # It ran as other code, with no source map.
        if reported is None:
            tested = any(map(graph.is_test_file, self._graph.importers([path])))
            users = self._graph.dependents(owner) if owner else set()
            if not any(self.units.get(each) in self._testing for each in self.reaching(path) or self.units) or (
                owner in self._unsure and (tested or len(users) > 1)
            ):
                return None
            reported = never_reached(self._job, path)
        text = self._job.tree.read(path).split(b"\n")
        return {
            line: hit for line, hit in reported.items() if line <= len(text) and not _NO_CODE.fullmatch(text[line - 1])
        }


def _runs_code(commands: list[Command]) -> bool:
    return not all(each.is_check for each in commands)


def _read(job: Job, folder: Path) -> Hits:
    from scorecard.formats import v8

    if (folder / "lcov.info").exists():
        return results.read(folder / "lcov.info", lcov.parse)
    root = str(job.side.checkout())

    def wanted(path: str) -> bool:
        return path.startswith(root) and "node_modules" not in Path(path[len(root) :]).parts and os.path.isfile(path)

    def measured(path: str) -> bool:
        """Tests are not scored. One that was built may be a bundle that holds the code under test."""
        own = repository_path(job, path)
        return own is None or not job.scope.is_test(own)

    reader = v8.Reader(wanted, cache(measured), lambda path: text_of(Path(path).read_bytes()))
    for file in folder.glob("*.json"):
        with suppress(ValueError):  # Its process was ended while it wrote.
            reader.add(file.read_bytes())
    return reader.hits


def _merge(found: Hits, more: Hits) -> None:
    for path, lines in more.items():
        found.setdefault(path, {})
        for line, reached in lines.items():
            record(found, path, line, reached)


def _require_installed(job: Job, package: Package, case: Case) -> None:
    """A declared dependency that is not installed is no failing test."""
    missing = re.search(
        r"""(?:Cannot find (?:module|package)|Failed to resolve import) ["']([^"'.][^"']*)""",
        case.message + case.detail,
    )
    name = graph.package_name(missing[1]) if missing else ""
    folders = [job.side.checkout() / folder for folder in above(f"{package.folder}package.json")]
    if name in package.dependencies and not any((folder / "node_modules" / name).exists() for folder in folders):
        raise ScError(f"{name} is a dependency, but is not installed", f"{packages.manager(job)} install")


def _failure(job: Job, package: Package, result: Result, case: Case) -> Finding:
    rerun = list(result.rerun)
    if case.file and case.suite in job.tree:
        rerun.append(case.suite.removeprefix(package.folder))
        rerun += (
            [result.name_option, re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", case.name)]
            if case.name and result.name_option
            else []
        )
    inner = package.folder.removeprefix(job.prefix).rstrip("/")
    command = (f"cd {shlex.quote(inner)} && " if inner else "") + shlex.join(rerun)
    return results.failure(job, case, command, job.side.checkout() / package.folder)
