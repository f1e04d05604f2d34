"""The lint gate of a Go module: golangci-lint where it is configured, or else go vet."""

import json
import re
from collections.abc import Iterator
from typing import Any

from scorecard.base.model import Finding, Outcome, Step
from scorecard.job import Job
from scorecard.job.building import lacks_linter
from scorecard.job.diagnostics import located
from scorecard.job.runner import crashed
from scorecard.packs.go import build, project
from scorecard.packs.go.module import build_flags, go, load, objects
from scorecard.selection.graph import AffectedUnits, only_listed

_BROKEN = "not linted: the code does not compile"
_EVERY_ISSUE = ("--max-issues-per-linter=0", "--max-same-issues=0", "--uniq-by-line=false", "--issues-exit-code=0")


def check(job: Job) -> Outcome:
    module = load(job)
    packages = AffectedUnits(job, "lint", module.packages, module.compiling).units
    if not packages:
        return Outcome()
    settings = project.linter_settings(job)
    if settings and not job.runner.has("golangci-lint"):
        return lacks_linter("golangci-lint", project.INSTALL_LINTER)
    named = module.arguments(packages)
    found, compiles = _golangci(job, settings, named) if settings else _vet(job, named)
    findings = only_listed(job, (each for each in found if job.scope.is_source(job.tree, each.file)))
    return Outcome(findings, absent=None if compiles else _BROKEN)


def _vet(job: Job, packages: list[str]) -> tuple[list[Finding], bool]:
    done = go(job, "lint", "vet", "-json", *build_flags(job), *packages)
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


def _golangci(job: Job, settings: str, packages: list[str]) -> tuple[list[Finding], bool]:
    second = re.search(r"""^\s*"?version"?\s*[:=]\s*["']?2""", project.read(job, settings), re.MULTILINE)
    report = job.cache.temporary() / "issues.json"
    output = (f"--output.json.path={report}", "--path-mode=abs") if second else (f"--out-format=json:{report}",)
    tags = [f"--build-{flag[1:]}" for flag in build_flags(job)]
    argv = ("golangci-lint", "run", "--fix=false", "--allow-parallel-runners", *_EVERY_ISSUE, *output, *tags, *packages)
    # Its cache holds absolute paths, which would be another checkout's.
    cache = job.cache.folder(f"golangci-{job.side.name if job.side.is_copy else 'work'}")
    done = job.run(Step("lint", argv, {"GOLANGCI_LINT_CACHE": str(cache)}, project.INSTALL_LINTER))
    if done.exit_code or not report.exists():
        raise crashed(done)
    issues = json.loads(report.read_bytes())["Issues"] or []
    real = [issue for issue in issues if issue["FromLinter"] != "typecheck"]
    return [finding for issue in real for finding in _issue(job, issue)], len(real) == len(issues)


def _issue(job: Job, issue: dict[str, Any]) -> Iterator[Finding]:
    place = issue["Pos"]["Filename"], issue["Pos"]["Line"], issue["Pos"]["Column"]
    return located(job, "lint.failed", *place, issue["FromLinter"], issue["Text"])
