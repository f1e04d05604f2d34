"""The types and tests gates of a C# project. The tests run on the build that the types gate judges."""

import json
import posixpath
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Coverage, Finding, LineHits, Outcome, Step
from scorecard.base.paths import folder_of, name_of
from scorecard.formats import Hits, cobertura, trx
from scorecard.formats.junit import Case
from scorecard.job import Job, building, results
from scorecard.job.building import compile_errors, failed, once, output
from scorecard.job.checkout.build import BuildCopy, build_copy_of, folders_named, found_in
from scorecard.job.runner import crashed
from scorecard.packs.csharp.project import DOTNET, PROJECT_FILES, Solution, inputs
from scorecard.selection.graph import AffectedUnits
from scorecard.selection.modules import choose

_ENV = {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "true",
    "DOTNET_NOLOGO": "1",
    "DOTNET_CLI_UI_LANGUAGE": "en",
    "DOTNET_CLI_USE_MSBUILD_SERVER": "0",
    "MSBUILDTERMINALLOGGER": "off",
    "MSBUILDDISABLENODEREUSE": "1",
}
_ERROR = re.compile(
    r"^ *(?P<file>\S[^\n]*?)\((?P<line>\d+),(?P<column>\d+)[\d,]*\): error (?P<code>\w+): (?P<message>.*?)"
    r"(?: \[[^\[\n]*proj(?:::[^\]\n]*)?\])?$",
    re.M,
)
_ANY_ERROR = re.compile(r"^.*\berror(?: \w+)? ?: .*", re.M)
_DECLARED = re.compile(rb"\[(?:\w*Fact|\w*Theory|Test|TestCase|(?:Data)?TestMethod)\b")
_NO_TEST_PROJECT = "No test projects were found."
# No package source answers, or an SDK, a workload or a runtime is not installed.
_NOT_THE_CODE = re.compile(
    r"^.*(?:error (?:NU1100|NU1301|NETSDK1045|NETSDK1100|NETSDK1147|MSB3644|MSB4236)"
    r"|You must install|SDK was not found).*",
    re.M,
)


@dataclass(frozen=True)
class _Build:
    job: Job  # In the build copy.
    solution: Solution
    chosen: set[str]
    selection: AffectedUnits
    targets: list[str]  # What dotnet is given, from the project's folder.
    errors: tuple[Finding, ...] = ()

    def names(self, word: str) -> bool:
        return any(word in self.solution.text(project) for project in self.solution.members)


def types(job: Job) -> Outcome:
    return Outcome() if building.is_unaffected(job) else Outcome(once(job, _built).errors)


def tests(job: Job) -> Outcome:
    if building.is_unaffected(job):
        return building.UNAFFECTED
    build = once(job, _built)
    if build.errors:
        build.selection.remember(build.chosen, build.chosen)
        return building.not_built(job)
    if not any(map(build.solution.may_test, build.solution.members)):
        return building.no_tests(job, (".cs",))
    cases, failures, hits = _test(build)
    build.selection.remember(build.chosen, build.chosen if failures else ())
    summary = results.summary(cases, build.selection.reason, _not_run(build))
    expected = any(map(build.solution.is_test, build.chosen)) or build.chosen == set(build.solution.members)
    if expected and not _on_testing_platform(build) and not summary.selected and not failures:
        return building.no_tests(job, (".cs",), "dotnet test ran no test")
    return Outcome(tuple(failures), tests=summary, coverage=_coverage(build, hits))


def _not_run(build: _Build) -> int:
    """The tests of the other projects, counted in their source."""
    others = tuple(map(folder_of, filter(build.solution.may_test, build.solution.members.keys() - build.chosen)))
    files = (path for path in build.job.tree if path.endswith(".cs") and path.startswith(others))
    return sum(len(_DECLARED.findall(build.job.tree.get(path) or b"")) for path in files)


def _built(job: Job) -> _Build:
    """MSBuild goes by dates and leaves old output, so only edits of C# files are built on top of the last build."""
    copy = BuildCopy(
        job, folders_named(job, "bin|obj|artifacts|TestResults|node_modules", (*PROJECT_FILES, ".sln", ".slnx"))
    )
    solution = Solution(job)
    moved = [path for path in copy.moved(inputs(job)) if not (path.endswith(".cs") and path in job.tree)]
    reached = list(map(solution.reaching, moved))
    sound = [project for project in solution.uses if all(each is not None and project not in each for each in reached)]
    kept = {folder_of(project) + name for project in sound for name in ("bin/", "obj/")}
    copy.update(keep=lambda path: path in kept or (not moved and path.endswith("artifacts/")))
    if not solution.members:
        raise ScError("this folder has no solution or project file", "Run sc in the folder that has one.")
    selection = choose(job, "tests", solution.members, solution.reaching, (".cs",), (*PROJECT_FILES, ".props"))
    return _build(replace(job, side=copy), solution, selection, selection.units)


def _build(job: Job, solution: Solution, selection: AffectedUnits, chosen: set[str]) -> _Build:
    build = _Build(job, solution, chosen, selection, _targets(job, solution, chosen))
    errors: dict[tuple[object, ...], Finding] = {}
    for target in build.targets:
        with build_copy_of(job).building():
            argv = "dotnet", "build", target, "-p:UseSharedCompilation=false", "-clp:NoSummary"
            done = job.run(Step("compile", argv, _ENV, DOTNET.install))
        errors |= {(each.file, each.line, each.column, each.message): each for each in _errors(job, done)}
    return replace(build, errors=tuple(errors.values()))


def _targets(job: Job, solution: Solution, chosen: set[str]) -> list[str]:
    if not solution.file:
        return [f"./{posixpath.relpath(project, job.prefix or '.')}" for project in sorted(chosen)]
    if chosen.issuperset(solution.members):
        return [f"./{name_of(solution.file)}"]
    listed = [solution.members[project] for project in sorted(chosen)]
    (job.folder / "affected.slnf").write_text(
        json.dumps({"solution": {"path": name_of(solution.file), "projects": listed}})
    )
    return ["./affected.slnf"] if listed else []


def _errors(job: Job, done: Completed) -> tuple[Finding, ...]:
    if not done.exit_code:
        return ()
    _refuse_environment(job, done)
    if located := compile_errors(job, _ERROR, output(done)):
        return located
    if not (lines := _ANY_ERROR.findall(output(done))):
        raise crashed(done)
    return (failed(job, "compile.failed", done, "\n".join(list(dict.fromkeys(lines))[:8])),)


def _refuse_environment(job: Job, done: Completed) -> None:
    if found := _NOT_THE_CODE.search(output(done)):
        why = found[0].replace(f"{job.side.checkout()}/", "").strip()[:600]
        raise ScError(f"dotnet could not run: {why}", "Run `dotnet build` yourself, and install what it asks for.")


def _on_testing_platform(build: _Build) -> bool:
    layout = build.solution.layout
    folder = layout.nearest(f"{build.job.prefix}global.json", "global.json")
    return folder is not None and "Microsoft.Testing.Platform" in layout.text(f"{folder}global.json")


def _arguments(build: _Build, target: str) -> list[str]:
    if _on_testing_platform(build):
        report = ["--report-trx"] if build.names("Microsoft.Testing.Extensions.TrxReport") else []
        return ["--project" if target.endswith("proj") else "--solution", target, *report]
    arguments = [target, "--logger", "trx"]
    if build.job.config["engines.coverage"] and build.names("coverlet.collector"):
        return [*arguments, "--collect", "XPlat Code Coverage"]
    if build.job.config["engines.coverage"] and build.names("coverlet.msbuild"):
        return [*arguments, "-p:CollectCoverage=true", "-p:CoverletOutputFormat=cobertura"]
    return arguments


def _test(build: _Build) -> tuple[list[Case], list[Finding], list[Hits]]:
    job, cases, failures, hits = build.job, [], [], []
    for old in _coverage_reports(job, job.cache.temporary()):
        old.unlink()
    for target in build.targets:
        if target.endswith("proj") and not build.solution.may_test(posixpath.normpath(job.prefix + target)):
            continue
        folder = job.cache.temporary()
        options = "--no-build", "--results-directory", str(folder), *job.test_args
        with build_copy_of(job).building():  # coverlet rewrites the assemblies, and restores them at the end.
            done = job.run(Step("tests", ("dotnet", "test", *_arguments(build, target), *options), _ENV))
        if output(done).strip() == _NO_TEST_PROJECT and not any(map(build.solution.is_test, build.chosen)):
            continue  # Microsoft.Testing.Platform fails on that, where VSTest passes.
        ran = [case for report in found_in(folder, ".trx") for case in results.read(report, trx.parse)]
        cases += ran
        failures += _failures(build, done, ran)
        for report in _coverage_reports(job, folder):
            lines, starts = results.read(report, cobertura.parse)
            hits.append(results.in_repository(job, lines, starts or [""]))
    return cases, failures, hits


def _coverage_reports(job: Job, folder: Path) -> list[Path]:
    beside = found_in(job.side.checkout(), ".cobertura.xml", ("bin", "obj", "node_modules"))
    return found_in(folder, ".cobertura.xml") + [file for file in beside if not build_copy_of(job).holds(file)]


def _failures(build: _Build, done: Completed, cases: list[Case]) -> list[Finding]:
    job = build.job
    whole = [name_of(build.solution.file)] if build.solution.file else done.command.split()[2:3]
    found = [
        results.failure(job, case, ["dotnet", "test", *whole, "--filter", f"FullyQualifiedName~{_method(case)}"])
        for case in cases
        if case.status == "failed"
    ]
    if found or not done.exit_code:
        return found
    _refuse_environment(job, done)
    return [failed(job, "test.failed", done, "")]


def _method(case: Case) -> str:
    name = case.name.partition("(")[0].strip()
    return f"{case.suite}.{name}" if name.isidentifier() else case.suite


def _is_apart(build: _Build, project: str) -> bool:
    """Whether none of the chosen tests can reach the project, now or at the base."""
    rewired = build.job.focus is not None or any(path.endswith(PROJECT_FILES) for path in build.job.touched or ())
    return not rewired and project not in building.reach(build.chosen, build.solution.uses)


def _coverage(build: _Build, hits: list[Hits]) -> Coverage:
    """A project that the change did not reach is asked about when tests were rewritten. Its own tests run then."""
    job, solution = build.job, build.solution
    if not build.names("coverlet.") or (not hits and any(map(solution.is_test, build.chosen))):
        return lambda _: None
    reported = results.coverage(job, *hits)

    @cache
    def whole() -> Coverage:
        everything = _build(job, solution, build.selection, set(solution.members))
        return (lambda _: None) if everything.errors else _coverage(everything, _test(everything)[2])

    def of(path: str) -> LineHits | None:
        holders = [project for project in solution.members if path.startswith(folder_of(project))]
        if not (project := max(holders, key=lambda each: len(folder_of(each)), default=None)):
            return reported(path)
        if project not in build.chosen:
            return {} if _is_apart(build, project) else whole()(path)
        # coverlet lists only the assemblies that a test project holds, and leaves out the files that it is told to.
        is_loaded = any(file.startswith(folder_of(project)) for report in hits for file in report)
        return reported(path) if is_loaded else building.never_reached(job, path)

    return of
