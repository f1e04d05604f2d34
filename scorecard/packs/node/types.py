"""The types gate of a Node project: tsc where TypeScript is set up, and a syntax check for the rest."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from scorecard.checks.imports.layout import above, folder_of
from scorecard.engine.job import Job
from scorecard.engine.process import crashed
from scorecard.model import Completed, Finding, Outcome
from scorecard.packs.diagnostics import always_new, cleaned, failed, repository_path
from scorecard.packs.node import SUFFIXES, graph, programs, site, syntax, tsconfig
from scorecard.packs.node.packages import Package
from scorecard.packs.node.site import Site
from scorecard.packs.selection import Selection, only_listed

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
    selection = Selection(
        job, "compile", [*files.files, *(each.folder for each in files.own)], lambda path: _users(files, path)
    )
    if not selection.units:
        return Outcome()
    place = site.load(job)
    findings = list(syntax.manifest_errors(job, files.own))
    checked: set[str] = set()
    typed = {package for package in files.own if _has_compiler(place.job, package)}
    for package in filter(typed.__contains__, files.own):
        # The root's config may take in its members. One that names no files is only what theirs extend.
        settings = tsconfig.read(job, f"{package.folder}tsconfig.json")
        others = () if "include" in settings or settings.get("files") else typed - {package}
        foreign = tuple(other.folder for other in others if other.folder.startswith(package.folder))
        if any(unit.startswith(package.folder) and not unit.startswith(foreign) for unit in selection.units):
            found = _check_package(place, package, selection.units, checked, typed)
            findings += (finding for finding in found if not finding.file.startswith(foreign))
    again = [path for path in selection.failed if path in files.files and job.scope.is_source(job.tree, path)]
    unchecked = [path for path in {*job.sources(SUFFIXES), *again} if path not in checked]
    findings += syntax.errors(place.job, sorted(path for path in unchecked if not graph.is_data(path)))
    selection.remember(selection.units, (finding.file for finding in findings if finding.status))
    return Outcome(only_listed(job, findings))


def _users(files: graph.Graph, path: str) -> set[str] | None:
    """Types reach further than imports do: a declaration may be global."""
    owner, users = files.owner(path), files.users(path)
    return users and users | {package.folder for package in files.dependents(owner)} if owner else users


def _has_compiler(job: Job, package: Package) -> bool:
    if f"{package.folder}tsconfig.json" not in job.tree or tsconfig.repeats_root(job, package):
        return False
    return programs.is_declared(job, package.folder, "tsc") or programs.find(job, package.folder, "tsc") is not None


def _check_package(
    place: Site, package: Package, affected: set[str], checked: set[str], typed: set[Package]
) -> Iterator[Finding]:
    job = place.job
    inside = [each for each in place.graph.own if each.folder.startswith(package.folder) and each not in typed]
    if failure := next(filter(None, map(place.build_for, (package, *inside))), None):
        yield from build_errors(job, *failure)
        return
    name = "vue-tsc" if programs.is_declared(job, package.folder, "vue-tsc") else "tsc"
    tsc = [*programs.require(job, package.folder, name), "--pretty", "false"]
    configs = tsconfig.projects(job, package)
    # A member with a tsconfig.json of its own is checked when the change reaches it.
    configs = [each for each in configs if each not in {f"{other.folder}tsconfig.json" for other in typed - {package}}]
    for config in configs:
        shown = os.path.relpath(config, package.folder or ".")
        for reference in tsconfig.references(job, config):
            built = programs.run(
                job,
                "compile",
                package.folder,
                [*tsc[:-2], "-b", os.path.relpath(reference, package.folder or "."), *tsc[-2:]],
            )
            yield from _errors(job, package, built)
        done = programs.run(job, "compile", package.folder, [*tsc, "-p", shown, *_quietly(job, config)])
        yield from _errors(job, package, done)
        checked.update(_listed(job, done))
    own = (path for path in affected - checked if path.endswith(_TYPESCRIPT) and _is_under(job, path, package))
    if job.changed is not None:  # What is only a warning is not worth a second run of tsc for a file left as it was.
        own = (path for path in list(own) if path in job.changed or not _is_aside(job, path))
    if configs and (
        outside := [path for path in own if job.scope.is_source(job.tree, path) and not graph.is_data(path)]
    ):
        yield from _check_outside(job, package, tsc, configs[0], outside, checked)


def _is_aside(job: Job, path: str) -> bool:
    """Many projects leave the types of their tests and examples unchecked on purpose."""
    return job.scope.is_test(path) or "/examples/" in f"/{path}"


def _is_under(job: Job, path: str, package: Package) -> bool:
    """Whether the package's config is the nearest, and no other beside it may be meant for the file."""
    nearest = next(
        (each for each in above(path) if {f"{each}tsconfig.json", f"{each}package.json"} & job.tree.entries().keys()),
        None,
    )
    return nearest == package.folder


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
        is_test = _is_aside(job, finding.file) and not _SYNTAX.fullmatch(finding.key)
        lacks_globals = is_test and finding.key == "TS2304"
        if finding.file in paths and not _OF_SETTINGS.match(finding.message) and not lacks_globals:
            yield replace(finding, advisory=is_test)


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
            yield always_new(job, finding) if stops else finding


def build_errors(job: Job, package: Package, done: Completed) -> Iterable[Finding]:
    located = [always_new(job, finding) for finding in _located(job, package, done)]
    return located or [failed(job, "compile.failed", done)]
