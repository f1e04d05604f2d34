"""The lint gate of a Go module: golangci-lint, staticcheck and go vet as the project runs them, or else go vet."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from scorecard.base.model import Completed, Finding, Outcome, Step
from scorecard.base.paths import above, is_under, join
from scorecard.formats.commands import Invocation
from scorecard.job import Job, learned, versions
from scorecard.job.building import once
from scorecard.job.diagnostics import Remembered, combined, located
from scorecard.job.learned import Call, Flags
from scorecard.job.pack import Tool
from scorecard.job.runner import crashed
from scorecard.packs.go import build, project
from scorecard.packs.go.module import GoModule, build_flags, load, objects
from scorecard.selection.graph import AffectedUnits, only_listed

_GOLANGCI = "golangci-lint"
_BROKEN = "not linted: the code does not compile"
_EVERY_ISSUE = ("--max-issues-per-linter=0", "--max-same-issues=0", "--uniq-by-line=false", "--issues-exit-code=0")
_FLAGS = {
    _GOLANGCI: Flags(
        valued=r"-[cED]|--(?:config|enable(?:-only)?|disable|build-tags|skip-\w+|exclude[\w-]*|timeout|path-prefix)",
        kept=r"-[cED]|--(?:(?:no-)?config|(?:en|dis)able[\w-]*|build-tags|skip-\w+|exclude[\w-]*|default|tests|fast[\w-]*)",
    ),
    "staticcheck": Flags(valued=r"--?(?:checks|tags|go|f)", kept=r"--?(?:checks|tags|go|tests)"),
    "vet": Flags(valued=r"--?(?:tags|vettool)", dropped=r"--?(?:json|fix|diff|[vxc]|vettool|modfile)"),
}
_OTHER_SUBCOMMANDS = frozenset({"fmt", "config", "cache", "linters", "formatters", "custom", "migrate"})
_INPUTS = (".go", "go.mod", "go.sum", "go.work", "staticcheck.conf")

Linted = tuple[list[Finding], bool]
"""A linter's findings, and whether the code compiled."""


class Linter(NamedTuple):
    name: str
    call: Call
    settings: str | None = None


def linters(job: Job) -> list[Linter]:
    calls = {name: _calls(job, name) for name in _FLAGS}
    settings = project.linter_settings(job)
    if settings and not calls[_GOLANGCI]:
        calls[_GOLANGCI] = [Call(Invocation(_GOLANGCI, folder=job.prefix, source=settings))]
    if calls[_GOLANGCI] and not settings and not any(call.options for call in calls["vet"]):
        # Its default linters hold go vet's checks.
        calls["vet"] = []
    found = [Linter(name, call, _settings(call, settings)) for name in calls for call in calls[name]]
    return found or [Linter("vet", Call(Invocation("go", folder=job.prefix)))]


def _settings(call: Call, usual: str | None) -> str | None:
    if call.invocation.program != _GOLANGCI or "--no-config" in call.words:
        return None
    return next((join(call.folder, each) for each in call.values("-c", "--config")), usual)


def _calls(job: Job, name: str) -> list[Call]:
    """The commands that start in the module. Those with the same options run as one."""

    def lints(each: Invocation) -> bool:
        is_lint = each.args[:1] == ("vet",) if name == "vet" else _OTHER_SUBCOMMANDS.isdisjoint(each.args[:1])
        return is_lint and each.folder == job.prefix

    groups: dict[object, list[Call]] = {}
    for each in learned.checks(job, "go" if name == "vet" else name, lints, peers=_FLAGS):
        call = learned.call(job, each, _FLAGS[name], each.args[each.args[:1] in (("run",), ("vet",)) :])
        places = (re.sub(r"/?\.\.\.$", "", target) for target in call.targets)
        known = tuple(place for place in places if learned.exists(job, place))
        groups.setdefault(call.options, []).append(call._replace(targets=known))
    return [learned.common(calls) for calls in groups.values()]


def check(job: Job) -> Outcome:
    if (affected := _affected(job)) and not only_vets(job):
        build.finish_first(job)
    return combined(partial(_check, job, load(job), linter, affected) for linter in linters(job) if affected)


def _affected(job: Job) -> set[str]:
    module = load(job)
    return AffectedUnits(job, "lint", module.packages, module.compiling).units


def _check(job: Job, module: GoModule, linter: Linter, affected: set[str]) -> Outcome:
    if not (packages := _covered(job, module, linter, affected)):
        return Outcome()
    program, why = _program(job, linter)
    if why:
        return learned.lacks(job, "lint", linter.name, _install(job, linter), why=why)
    found, compiles = _remembered(job, linter, program, module, packages)
    own = (_with_version(job, linter, program, each) for each in found if job.scope.is_source(job.tree, each.file))
    return Outcome(only_listed(job, own), absent=None if compiles else _BROKEN)


def _covered(job: Job, module: GoModule, linter: Linter, affected: set[str]) -> set[str]:
    if linter.name == _GOLANGCI and _is_only_a_user(job, linter):
        return set()
    targets = linter.call.targets
    if job.focus is not None:  # A base is asked only about the packages with findings, and those that lost code.
        folders = {posixpath.dirname(path) for path in job.changed or ()}
        affected = {each for each in affected if module.folder(each) in folders}
    return {each for each in affected if not targets or any(is_under(module.folder(each), at) for at in targets)}


def _is_only_a_user(job: Job, linter: Linter) -> bool:
    """Whether the project lints only a module above this one, and the change leaves this one's files alone."""
    started = {each.folder for each in learned.checks(job, _GOLANGCI)}
    is_changed = job.changed is None or any(job.owns(path) or path == linter.settings for path in job.changed)
    return bool(started) and job.prefix not in started and not is_changed


def _program(job: Job, linter: Linter) -> tuple[list[str], str]:
    """The start of its command, and why it cannot run if it cannot."""
    name, env = linter.name, job.runner.env
    if name == "vet":
        return ["go"], ""
    if re.search(rf"(?m)^(?:tool |\t)\S+/cmd/{name}\s*$", project.read(job, f"{job.prefix}go.mod")):
        return ["go", "tool", name], ""
    # A Makefile often installs the pinned one there. A tracked file of that name is a stub that would download it.
    near = (folder + inner for folder in above(f"{job.prefix}go.mod") for inner in ("bin", ".bin"))
    own = [job.change.root / folder for folder in near if f"{folder}/{name}" not in job.tree]
    installed = env.get("GOBIN") or os.path.join(env.get("GOPATH") or os.path.expanduser("~/go"), "bin")
    path = shutil.which(name, path=os.pathsep.join([*map(str, own), env["PATH"], installed]))
    if path is None:
        return [name], "" if job.runner.has(name) else "is not installed"
    wanted = _major(job, linter)
    if name == _GOLANGCI and linter.settings and (found := _version(job, path)[:1]) not in ("", wanted):
        return [path], f"{found} is installed, and cannot read {linter.settings}, which is for version {wanted}"
    return [path], ""


def _version(job: Job, path: str) -> str:
    """A build from source gives no version, and is known by its flags."""
    version = versions.of(job, path)
    if version or not os.path.basename(path).startswith(_GOLANGCI):
        return version
    return "2" if "--output.json.path" in versions.said(job, path, "run", "--help") else "1"


def _major(job: Job, linter: Linter) -> str:
    """The version of golangci-lint that the settings are for, or else the pinned one."""
    if linter.settings is None:
        return next(iter(learned.pins(job, _GOLANGCI)), "2")[0]
    second = re.search(r"""^[\s{]*"?version"?\s*[:=]\s*["']?2""", project.read(job, linter.settings), re.MULTILINE)
    return "2" if second else "1"


def _install(job: Job, linter: Linter) -> str:
    pin = next(iter(learned.pins(job, linter.name)), "")
    if linter.name == "staticcheck":
        return f"go install honnef.co/go/tools/cmd/staticcheck@{f'v{pin}' if pin.startswith('0') else pin or 'latest'}"
    major = _major(job, linter)
    module = "github.com/golangci/golangci-lint" + ("/v2" if major == "2" else "")
    return f"go install {module}/cmd/golangci-lint@v{pin if pin.startswith(major) else major}"


def _mismatch(job: Job, linter: Linter, program: list[str]) -> str:
    pins = learned.pins(job, linter.name) if linter.name == _GOLANGCI and program[0] != "go" else {}
    version = versions.of(job, program[0]) if pins else ""
    if not version or any(versions.same_series(version, pin) for pin in pins):
        return ""
    pin, source = next(iter(pins.items()))
    return f"this is {linter.name} {version}, and {source} pins {pin}"


def _with_version(job: Job, linter: Linter, program: list[str], finding: Finding) -> Finding:
    problem = _mismatch(job, linter, program)
    return finding._replace(action=f"Fix it, or run `{_install(job, linter)}`: {problem}.") if problem else finding


def tools(job: Job) -> Iterator[Tool]:
    for linter in linters(job):
        program, why = _program(job, linter)
        start = ("go", "vet") if linter.name == "vet" else (linter.name,)
        if program[0] == "go":
            yield Tool("go", project.INSTALL_GO, runs=(linter.call.shown(*start),))
        else:
            problem = f"{linter.name} {why}" if why else _mismatch(job, linter, program)
            place = os.path.join(job.home, linter.name) if why else program[0]
            required = not learned.hook_for(job, linter.name)
            yield Tool(place, _install(job, linter), required, runs=(linter.call.shown(*start),), problem=problem)


def _remembered(job: Job, linter: Linter, program: list[str], module: GoModule, packages: set[str]) -> Linted:
    results = _results(job, linter, program)
    if (known := results.of_base(packages)) is not None:
        return known, True
    run = {_GOLANGCI: _golangci, "staticcheck": _staticcheck, "vet": _vet}[linter.name]
    findings, compiles = run(job, linter, program, module.arguments(packages))
    if compiles:
        others, carried = _unaffected(job, linter, program, module)
        results.keep([*findings, *carried], packages | others)
    return findings, compiles


def _results(job: Job, linter: Linter, program: list[str]) -> Remembered:
    paths = sorted(path for path in job.tree if path.endswith(_INPUTS) or path == linter.settings)
    built = os.stat(shutil.which(program[0], path=job.runner.env["PATH"]) or job.home).st_mtime_ns
    tool = *program, str(built), *linter.call.words, *build_flags(job)
    return Remembered(job, f"lint-{linter.name}-{job.prefix}", tool, paths)


def _unaffected(job: Job, linter: Linter, program: list[str], module: GoModule) -> tuple[set[str], list[Finding]]:
    """The packages that the change leaves alone, with the base's findings. The next commit may ask about them."""
    if job.focus is not None or not job.change.bases:
        return set(), []
    others = _covered(job, module, linter, module.packages.keys() - _affected(job))
    known = _results(job.on_base(job.change.bases[0]), linter, program).of_base(others) if others else None
    placed = [(module.package(posixpath.dirname(each.file)), each) for each in known or ()]
    if known is None or any(package not in module.packages for package, _ in placed):
        return set(), []
    return others, [each for package, each in placed if package in others]


def to_vet(job: Job) -> set[str]:
    """The packages that this run's lint gate gives to a plain `go vet`, which has every check that `go test` makes."""
    if job.focus is not None or not job.runs("lint") or job.config["commands.lint"] is not None:
        return set()
    plain = [linter for linter in linters(job) if linter.name == "vet" and not linter.call.words]
    return _covered(job, load(job), plain[0], _affected(job)) if plain else set()


def only_vets(job: Job) -> bool:
    """Another linter needs each package compiled without its tests too."""
    return len(linters(job)) == 1 and bool(to_vet(job))


def well_typed(job: Job) -> set[str]:
    return set() if once(job, _shared_vet).exit_code else to_vet(job)


def is_vet_content(job: Job) -> bool:
    """Whether that run has no complaint."""
    done = once(job, _shared_vet)
    return not done.exit_code and not any(any(each.values()) for each in objects(f"{done.stdout}\n{done.stderr}"))


def _shared_vet(job: Job) -> Completed:
    if not only_vets(job):
        build.finish_first(job)
    return _start_vet(job, *load(job).arguments(to_vet(job)))


def _start_vet(job: Job, *words: str) -> Completed:
    return build.go(job, "lint", "vet", "-json", *build_flags(job), *words)


def _vet(job: Job, linter: Linter, _: list[str], packages: list[str]) -> Linted:
    is_shared = job.focus is None and not linter.call.words and packages == load(job).arguments(to_vet(job))
    done = once(job, _shared_vet) if is_shared else _start_vet(job, *linter.call.words, *packages)
    if done.exit_code and not build.errors(job, done, done.stderr) and "import cycle" not in done.stderr:
        raise crashed(done)
    # Go has moved the JSON from stderr to stdout.
    reports = [report for listed in objects(f"{done.stdout}\n{done.stderr}") for report in listed.values()]
    if any(isinstance(issues, dict) for report in reports for issues in report.values()) and not done.exit_code:
        raise crashed(done)  # An analyzer gave an error in place of its list.
    return [finding for report in reports for finding in _vetted(job, report)], not done.exit_code


def _vetted(job: Job, report: dict[str, list[dict[str, str]]]) -> Iterator[Finding]:
    for analyzer, issues in report.items():
        for issue in issues if isinstance(issues, list) else ():
            if place := re.fullmatch(r"(.+?):(\d+)(?::(\d+))?", issue["posn"]):
                line, column = int(place[2]), int(place[3] or 1)
                yield from located(job, "lint.failed", place[1], line, column, analyzer, issue["message"])


def _staticcheck(job: Job, linter: Linter, program: list[str], packages: list[str]) -> Linted:
    argv = *program, "-f", "json", *build_flags(job), *linter.call.words, *packages
    done = job.run(Step("lint", argv, load(job).checking_env))
    rows = list(objects(done.stdout))
    if done.exit_code and not rows:
        raise crashed(done)
    real = [row for row in rows if row["code"] != "compile"]
    places = ((*map(row["location"].get, ("file", "line", "column")), row["code"], row["message"]) for row in real)
    return [each for place in places for each in located(job, "lint.failed", *place)], len(real) == len(rows)


def _golangci(job: Job, linter: Linter, program: list[str], packages: list[str]) -> Linted:
    is_local = os.path.isabs(program[0]) and not linter.settings
    major = _version(job, program[0])[:1] if is_local else _major(job, linter)
    report = job.cache.temporary() / "issues.json"
    output = (f"--out-format=json:{report}",) if major == "1" else (f"--output.json.path={report}", "--path-mode=abs")
    tags = [f"--build-{flag[1:]}" for flag in build_flags(job)]
    own = "--fix=false", "--allow-parallel-runners", *_EVERY_ISSUE, *output, *tags
    # Its cache holds absolute paths, which would be another checkout's.
    cache = job.cache.folder(f"golangci-{job.side.name if job.side.is_copy else 'work'}")
    argv = *program, "run", *linter.call.words, *own, *packages
    env = load(job).checking_env | {"GOLANGCI_LINT_CACHE": str(cache)}
    done = job.run(Step("lint", argv, env, _install(job, linter)))
    if done.exit_code or not report.exists():
        raise crashed(done)
    issues = json.loads(report.read_bytes())["Issues"] or []
    real = [issue for issue in issues if issue["FromLinter"] != "typecheck"]
    return [finding for issue in real for finding in _issue(job, issue)], len(real) == len(issues)


def _issue(job: Job, issue: dict[str, Any]) -> Iterator[Finding]:
    place = issue["Pos"]["Filename"], issue["Pos"]["Line"], issue["Pos"]["Column"]
    return located(job, "lint.failed", *place, issue["FromLinter"], issue["Text"])
