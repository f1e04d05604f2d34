"""Floors on branches, functions or single files, as Jest, Vitest, c8 or nyc judge them."""

import json
import re

from scorecard.base.errors import ScError
from scorecard.job import Job, results
from scorecard.job.diagnostics import cleaned
from scorecard.job.pack import Shortfall
from scorecard.job.runner import crashed
from scorecard.packs.node import graph, programs, site
from scorecard.packs.node.commands import TestCommands
from scorecard.packs.node.runners import RunnerStart

_UNMET = re.compile(
    r"^(?:Jest|ERROR): (?=.*threshold)(.*?\b(statements|lines|branches|functions)\b.*?)\s*$", re.MULTILINE
)
_MISSING = re.compile(r"Cannot find dependency '(@vitest/coverage-\w+)'")


def measure(job: Job) -> list[Shortfall] | None:
    commands, package = TestCommands(job), graph.load(job).own[0]
    if failure := commands.build(package):
        raise ScError(failure.message, "Mend the build.")
    job = site.load(job).job
    starts = (RunnerStart(job, package, command, None, None) for command in commands.of[package])
    measured = [found for found in map(_unmet, starts) if found is not None]
    return [each for found in measured for each in found] if measured else None


def _unmet(start: RunnerStart) -> list[Shortfall] | None:
    job, folder, reports = start.job, start.package.folder, start.job.cache.temporary()
    if (done := start.measure(reports)) is None:
        return None
    said, summary = cleaned(job, f"{done.stdout}\n{done.stderr}"), reports / "coverage-summary.json"
    if missing := _MISSING.search(said):
        if programs.is_declared(job, folder, missing[1]):
            raise ScError(f"{missing[1]} is not installed", programs.remedy(job, folder, missing[1]))
        return None
    if not summary.exists():
        raise crashed(done, "Run the tests with coverage yourself, and mend what stops them.")
    totals = results.read(summary, _totals)
    unmet = dict(_UNMET.findall(said)) if done.exit_code else {}
    return [Shortfall(message, *totals[counted]) for message, counted in unmet.items()]


def _totals(summary: bytes) -> dict[str, tuple[float, int]]:
    """By what is counted: the tested share in percent, and how many are untested."""
    return {
        name: (100 * row["covered"] / max(row["total"], 1), row["total"] - row["covered"])
        for name, row in json.loads(summary)["total"].items()
    }
