"""A package's floors on coverage, as Jest, Vitest, Node, c8 or nyc judge them."""

import json
import re
import shlex

from scorecard.base.documentation import is_documentation
from scorecard.base.errors import ScError
from scorecard.job import Job, results
from scorecard.job.building import once
from scorecard.job.diagnostics import cleaned
from scorecard.job.pack import CoverageSettings, Shortfall
from scorecard.job.runner import crashed
from scorecard.packs.node import coverage_options, coverage_settings, graph, programs, scripts, site
from scorecard.packs.node.commands import TestCommands
from scorecard.packs.node.packages import Package
from scorecard.packs.node.runners import RunnerStart
from scorecard.packs.node.scripts import READ, ScriptCommand

_UNMET = re.compile(
    r"^(?:Jest|ERROR|\S+ Error): (?=.*threshold)(.*?\b(statement|line|branch|function)(?:e?s\b| coverage).*?)\s*$",
    re.MULTILINE,
)
_WITHOUT_FILES = re.compile(r"^Jest: (Coverage data for .* was not found)", re.MULTILINE)
_IN_SUMMARY = {"statement": "statements", "line": "lines", "branch": "branches", "function": "functions"}
_IN_LCOV = {"line": b"L", "branch": b"BR", "function": b"FN"}
_STARTS_MEMBERS = ("npm", "pnpm", "yarn", "bun", "npx", "turbo", "lerna", "nx")
_MISSING = re.compile(r"Cannot find dependency '(@vitest/coverage-\w+)'")


def measure(job: Job) -> list[Shortfall] | None:
    """The floor at the top, and those of the workspace's members that the change can reach."""
    commands, (root, *members) = TestCommands(job), graph.load(job).own
    floored = once(job, coverage_settings.members_with_floors)
    top = coverage_settings.of_package(job, root)
    # The settings at the top may be there only for the members to load.
    has_own = not floored or (top.has_floor and (root in commands.testing or coverage_options.starts(job, root)))
    reached = [each for each in _reached(job, members) if each.folder in floored]
    answers = [
        _named(job, package, _of_package(job, commands, package), floored.get(package.folder, top))
        for package in ([root, *reached] if has_own else reached)
    ]
    unmet = [each for found in answers for each in found or ()]
    return unmet if unmet or None not in answers else None


def _named(
    job: Job, package: Package, found: list[Shortfall] | None, settings: CoverageSettings
) -> list[Shortfall] | None:
    """Each with its member's folder, and with whether that member's own tests fail by it."""
    name = package.folder.removeprefix(job.prefix).rstrip("/")
    start, is_advice = f"{name}: " if name else "", not settings.fails_tests
    return found and [each._replace(message=start + each.message, is_advice=is_advice) for each in found]


def _reached(job: Job, members: list[Package]) -> list[Package]:
    """The members whose coverage the change can alter. At the base too, so that both sides measure the same."""
    files, reached = graph.load(job), set()
    for path in job.change.paths or () if members and job.change.bases else ():
        if (users := files.users(path)) is None:
            return members
        reached |= {files.owner(each) for each in (*users, *([] if is_documentation(path) else [path]))}
    return [each for each in members if each in reached or not job.change.bases]


def _of_package(job: Job, commands: TestCommands, package: Package) -> list[Shortfall] | None:
    if failure := commands.build(package):
        raise ScError(failure.message, "Mend the build.")
    job = site.load(job).job
    steps = _measured_together(commands.of[package] or _around_members(package))
    last = max((at for at, step in enumerate(steps) if step.wrapper or step.kind in (*READ, "runner")), default=-1)
    measured = []
    for step in steps[: last + 1]:
        start = RunnerStart(job, package, step, None, None)
        if step.kind == "any":  # Such as `pretest`. This copy does not have what it wrote for the tests gate.
            if (done := start.run().done).exit_code:
                raise crashed(done)
        elif (found := _unmet(start)) is not None:
            measured.append(found)
    # The tests gate runs such a step as it is, as in `c8 npm run unit`, and fails under its floor.
    is_judged = any(step.kind == "any" and step.program in scripts.WRAPPERS for step in steps)
    return [each for found in measured for each in found] if measured or is_judged else None


def _around_members(root: Package) -> list[ScriptCommand]:
    """c8 or nyc around the command that starts the members' tests, as in `c8 npm test --workspaces`."""
    found = []
    for command in (each for each in scripts.commands(root, "test") or () if each.program in scripts.WRAPPERS):
        if at := next((at for at, word in enumerate(command.words) if word in _STARTS_MEMBERS), None):
            found.append(ScriptCommand("runner", command.words[at:], command.env, command.words[:at]))
    return found


def _measured_together(commands: list[ScriptCommand]) -> list[ScriptCommand]:
    """Runners are one command if c8 or nyc adds up their coverage: around the whole script, or by `--no-clean`."""
    runners = [each for each in commands if each.wrapper or each.kind in ("node", "runner")]
    said = " ".join(word for each in runners for word in (*each.wrapper, *each.words))
    wrapper = next((each.wrapper for each in runners if each.wrapper), ())
    is_added_up = re.search(r"--no-clean|--clean[= ]false", said) if wrapper else "--test-coverage-" not in said
    if len(runners) < 2 or not is_added_up:
        return commands
    words: list[str] = []
    for each in runners:
        words += ["&&", *(f"{name}={shlex.quote(value)}" for name, value in each.env), *each.words]
    whole = ScriptCommand("runner", tuple(words[1:]), (), wrapper)
    return [each for each in commands[: commands.index(runners[-1])] if each not in runners] + [whole]


def _unmet(start: RunnerStart) -> list[Shortfall] | None:
    job, folder, reports = start.job, start.package.folder, start.job.cache.temporary()
    if (done := start.measure(reports)) is None:
        return None
    said, summary = cleaned(job, f"{done.stdout}\n{done.stderr}"), reports / "coverage-summary.json"
    if missing := _MISSING.search(said):
        if programs.is_declared(job, folder, missing[1]):
            raise ScError(f"{missing[1]} is not installed", programs.remedy(job, folder, missing[1]))
        return None
    if summary.exists():
        totals = results.read(summary, _of_summary)
    elif (reports / "lcov.info").exists():
        totals = results.read(reports / "lcov.info", _of_lcov)
    else:
        raise crashed(done, "Run the tests with coverage yourself, and mend what stops them.")
    if not done.exit_code:
        return []
    unmet = [_shortfall(message, *totals[counted]) for message, counted in dict(_UNMET.findall(said)).items()]
    return unmet + [Shortfall(message, 0, 0) for message in _WITHOUT_FILES.findall(said)]


def _shortfall(message: str, tested: int, total: int) -> Shortfall:
    return Shortfall(message, 100 * tested / max(total, 1), total - tested)


def _of_summary(summary: bytes) -> dict[str, tuple[int, int]]:
    """By what is counted: how many are tested, and how many there are."""
    rows = json.loads(summary)["total"]
    return {counted: (rows[name]["covered"], rows[name]["total"]) for counted, name in _IN_SUMMARY.items()}


def _of_lcov(report: bytes) -> dict[str, tuple[int, int]]:
    def total(key: bytes) -> int:
        return sum(map(int, re.findall(rb"(?m)^%s:(\d+)" % key, report)))

    return {counted: (total(key + b"H"), total(key + b"F")) for counted, key in _IN_LCOV.items()}
