"""The types gate of a Node project: tsc where TypeScript is set up, and a syntax check for the rest."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from scorecard.base.model import Completed, Finding, Outcome
from scorecard.base.paths import above, folder_of
from scorecard.job import Job, learned, versions
from scorecard.job.diagnostics import always_new, as_type_error, cleaned, failed, repository_path
from scorecard.job.runner import crashed
from scorecard.job.scope import is_sample
from scorecard.packs.node import SUFFIXES, compilers, graph, programs, site, syntax, tsconfig
from scorecard.packs.node.compilers import OwnRun
from scorecard.packs.node.packages import Package
from scorecard.packs.node.site import Workplace
from scorecard.selection.graph import AffectedUnits, only_listed

_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
_ERROR = re.compile(r"^(?:(.+?)\((\d+),(\d+)\): )?error (TS\d+): (.*(?:\n  .*)*)", re.MULTILINE)
# The parser's errors, which no settings excuse.
_SYNTAX = re.compile(
    r"TS(?:100[2359]|101[0-24]|1068|1109|1110|112[4-8]|113[1-7]|114[46]|116[01]|1185|138[12]|143[45]|1700[28])"
)
# What a file outside the project gets for settings that were not meant for it.
_OF_SETTINGS = re.compile(
    r"TS(?:1259|1286|1295|1343|1378|1470|1479|1484|2550|258[0-4]|259[1-3]|2732|2792|283[45]|4111|5097|6059|6142|6307|7016|17004)"
    r"|TS2307: Cannot find module '[^.]"
)


def check(job: Job) -> Outcome:
    files = graph.load(job)
    selection = AffectedUnits(
        job, "compile", [*files.files, *(each.folder for each in files.own)], lambda path: _users(files, path)
    )
    findings = list(syntax.script_errors(job))
    if not selection.units:
        return Outcome(only_listed(job, findings))
    place = site.load(job)
    findings += syntax.manifest_errors(job, files.own)
    compiler = _Compiler(place, selection.units)
    findings += compiler.errors()
    again = [path for path in selection.failed if path in files.files and job.scope.is_source(job.tree, path)]
    unchecked = [path for path in {*job.parseable(SUFFIXES), *again} if path not in compiler.checked]
    findings += syntax.errors(place.job, sorted(path for path in unchecked if not graph.is_data(path)))
    selection.remember(selection.units, (finding.file for finding in findings if finding.status))
    return Outcome(only_listed(job, findings), absent=compiler.absent)


def _users(files: graph.Graph, path: str) -> set[str] | None:
    """Types reach further than imports do: a declaration may be global."""
    owner, users = files.owner(path), files.users(path)
    return users and users | {package.folder for package in files.dependents(owner)} if owner else users


class _Compiler:
    """Runs tsc for each config that the affected files need. `checked` gathers the files that it read."""

    def __init__(self, place: Workplace, affected: set[str]) -> None:
        self._place, self._job, self._affected = place, place.job, affected
        self._own = {each: self._runnable(compilers.own_runs(place.job, each.folder)) for each in place.graph.own}
        self._typed = [each for each in place.graph.own if self._own[each] or self._has_own_config(each)]
        self.absent: str | None = None
        self.checked: set[str] = set()

    def _runnable(self, runs: list[OwnRun]) -> list[OwnRun]:
        """What a config refers to must be built first, which is done only in a copy."""
        builds = any(tsconfig.references(self._job, run.config) for run in runs)
        return [] if builds and not self._job.side.is_copy else runs

    def _has_own_config(self, package: Package) -> bool:
        job = self._job
        is_there = f"{package.folder}tsconfig.json" in job.tree
        return is_there and not tsconfig.repeats_root(job, package) and compilers.has_tsc(job, package)

    def errors(self) -> Iterator[Finding]:
        for package in self._typed:
            foreign = self._foreign(package)
            if any(unit.startswith(package.folder) and not unit.startswith(foreign) for unit in self._affected):
                yield from (finding for finding in self._package(package) if not finding.file.startswith(foreign))
        for folder in sorted({_nearest(self._job, path) for path in self._unchecked()}):
            yield from self._inner(folder)

    def _foreign(self, package: Package) -> tuple[str, ...]:
        """The root's config may take in its members. One that names no files is only what theirs extend."""
        settings = tsconfig.read(self._job, f"{package.folder}tsconfig.json")
        others = () if "include" in settings or settings.get("files") else self._typed
        return tuple(each.folder for each in others if each is not package and each.folder.startswith(package.folder))

    def _package(self, package: Package) -> Iterator[Finding]:
        job, own = self._job, self._place.graph.own
        if self._is_covered(package) or self._lacks_compiler(package):
            return
        inside = [each for each in own if each.folder.startswith(package.folder) and each not in self._typed]
        inside = [each for each in inside if tsconfig.may_take_in(job, package.folder, each.folder)]
        if failure := next(filter(None, map(self._place.build_for, (package, *inside))), None):
            yield from build_errors(job, *failure)
            return
        # A member with a tsconfig.json of its own is checked when the change reaches it.
        others = {f"{other.folder}tsconfig.json" for other in self._typed if other is not package}
        if runs := self._own[package]:
            for run in runs:
                if run.config not in others and (run.only_checks or run is runs[0] or self._unchecked()):
                    yield from self._config(package, run.config, run)
            return
        configs = [each for each in tsconfig.projects(job, package.folder) if each not in others]
        for config in configs:
            yield from self._config(package, config)
        if configs and (outside := [path for path in self._unchecked() if _nearest(job, path) == package.folder]):
            yield from _check_outside(job, package, self._tsc(package), configs[0], outside, self.checked)

    def _lacks_compiler(self, package: Package) -> bool:
        job = self._job
        for name in {run.program for run in self._own[package]} or {self._usual_compiler(package)}:
            if programs.find(job, package.folder, name) is None:
                self.absent = learned.lacks(job, "types", name, programs.remedy(job, package.folder, name)).absent
                return True
        return False

    def _is_covered(self, package: Package) -> bool:
        """Whether the root's run has read all that a member lists, with the settings that the member has."""
        root = self._place.graph.own[0]
        if (
            package is root
            or root not in self._typed
            or self._own[package]
            or self._foreign(root)
            or not tsconfig.narrows_root(self._job, package)
        ):
            return False
        files = self._place.graph.files
        own = (path for path in files if files[path] is package)
        return all(path in self.checked for path in own if tsconfig.may_take_in(self._job, package.folder, path))

    def _inner(self, folder: str) -> Iterator[Finding]:
        """A folder with a config and no manifest, such as client/ beside server/."""
        job, top = self._job, f"{folder}tsconfig.json"
        package, shown = self._place.graph.owner(top), folder.removeprefix(job.prefix)
        aside = _is_aside(job, top) or is_sample(shown) or re.search("(?:^|/)(?:cypress|e2e)/", shown)
        if aside or package is None or f"{folder}package.json" in job.tree or not compilers.has_tsc(job, package):
            return
        if failure := self._place.build_for(package):
            yield from build_errors(job, *failure)
            return
        for config in tsconfig.projects(job, folder):
            yield from self._config(package, config)

    def _config(self, package: Package, config: str, own: OwnRun | None = None) -> Iterator[Finding]:
        job, tsc, start = self._job, self._tsc(package, own.program if own else ""), package.folder or "."
        for reference in tsconfig.references(job, config):
            argv = [*tsc[:-2], "-b", os.path.relpath(reference, start), *tsc[-2:]]
            yield from _errors(job, package, programs.run(job, "compile", package.folder, argv))
        argv = [*tsc, "-p", os.path.relpath(config, start), *(own.options if own else ()), *_quietly(job, config)]
        done = programs.run(job, "compile", package.folder, argv)
        yield from versions.blame_packages(job, _errors(job, package, done), is_in_ci=bool(own and own.is_in_ci))
        self.checked.update(_listed(job, done))

    def _tsc(self, package: Package, name: str = "") -> list[str]:
        return [
            *programs.require(self._job, package.folder, name or self._usual_compiler(package)),
            "--pretty",
            "false",
        ]

    def _usual_compiler(self, package: Package) -> str:
        return "vue-tsc" if programs.is_declared(self._job, package.folder, "vue-tsc") else "tsc"

    def _unchecked(self) -> list[str]:
        job = self._job
        paths = [path for path in self._affected - self.checked if path.endswith(_TYPESCRIPT) and job.owns(path)]
        return [path for path in paths if job.scope.is_source(job.tree, path) and not _is_aside(job, path)]


def _is_aside(job: Job, path: str) -> bool:
    """Many projects leave the types of their tests and examples unchecked on purpose."""
    return job.scope.is_test(path) or "/examples/" in f"/{path}" or graph.is_data(path)


def _nearest(job: Job, path: str) -> str:
    """The folder whose config, or lack of one, is meant for the file."""
    marked = (each for each in above(path) if f"{each}tsconfig.json" in job.tree or f"{each}package.json" in job.tree)
    return next(marked, job.prefix)


def _quietly(job: Job, config: str) -> list[str]:
    """Options that keep tsc from writing among the project's files. Its notes on them are keyed by content."""
    notes = job.cache.folder(f"tsc-{job.side.name if job.side.is_copy else 'work'}") / config.replace("/", "%")
    return [
        "--noEmit",
        "--emitDeclarationOnly",
        "false",
        "--listFiles",
        "--incremental",
        "--tsBuildInfoFile",
        str(notes),
    ]


def _listed(job: Job, done: Completed) -> Iterator[str]:
    """JavaScript in the program is parsed leniently, so it still gets the syntax check."""
    root = f"{job.side.checkout().as_posix()}/"
    return (line.removeprefix(root) for line in done.stdout.splitlines() if line.endswith(_TYPESCRIPT))


def _check_outside(
    job: Job, package: Package, tsc: list[str], config: str, paths: list[str], checked: set[str]
) -> Iterator[Finding]:
    """Files that `include` leaves out get the project's settings. `exclude` still holds."""
    root = job.side.checkout()
    declarations = [path for path in checked if path.endswith(".d.ts") and path in job.tree]
    include = [(root / path).as_posix() for path in (*paths, *declarations)]
    options = {"rootDir": root.as_posix(), "composite": False, "skipLibCheck": True}
    # Beside the project's own, so that tsc finds the same packages of types.
    file = root / folder_of(config) / ".sc" / f"tsconfig.{os.urandom(4).hex()}.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(
        json.dumps(
            {
                "extends": (root / config).as_posix(),
                "compilerOptions": options,
                "files": [],
                "include": include,
                "references": [{"path": (root / each).as_posix()} for each in tsconfig.references(job, config)],
            }
        )
    )
    try:
        done = programs.run(
            job, "compile", package.folder, [*tsc, "-p", str(file), *_quietly(job, f"{config}.outside")]
        )
    finally:
        file.unlink()
        with suppress(OSError):
            file.parent.rmdir()
    checked.update(set(_listed(job, done)).intersection(paths))
    for finding in _located(job, package, done):
        if finding.file in paths and not _OF_SETTINGS.match(finding.message):
            yield finding


def _errors(job: Job, package: Package, done: Completed) -> Iterator[Finding]:
    if done.exit_code and not _ERROR.search(done.stdout):
        raise crashed(done)
    return (finding for finding in _located(job, package, done) if not job.scope.is_excluded(finding.file))


def _located(job: Job, package: Package, done: Completed) -> Iterator[Finding]:
    for shown, line, column, code, message in _ERROR.findall(cleaned(job, done.stdout).replace("\r", "")):
        path = repository_path(job, shown, job.side.checkout() / package.folder) if shown else None
        text = ": ".join(filter(None, (code, "" if path else shown.rpartition("node_modules/")[2], message)))
        place = (int(line), int(column)) if path else (1, 1)
        finding = Finding(
            "compile.error", path or f"{package.folder}tsconfig.json", text, *place, evidence={"code": code}, key=code
        )
        # After a fault in its settings or the syntax, tsc checks no types: no base may excuse that.
        stops = _SYNTAX.fullmatch(code) or not shown or (path or "").endswith(".json")
        if code != "TS18003":  # The package has no TypeScript yet.
            yield always_new(job, finding) if stops else as_type_error(finding, "tsc")


def build_errors(job: Job, package: Package, done: Completed) -> Iterable[Finding]:
    located = [always_new(job, finding) for finding in _located(job, package, done)]
    return located or [failed(job, "compile.failed", done)]
