"""The coverage gate: how much of the new code is tested, and whether the project stays above its floor."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.model import Finding, LineHits, Outcome
from scorecard.base.paths import shown_from
from scorecard.base.text import count
from scorecard.checks.coverage.sides import Sides, sides_of
from scorecard.checks.crap.functions import is_product, sources
from scorecard.git.line_diff import hunks
from scorecard.job import Job
from scorecard.job.gate import Task
from scorecard.job.pack import Pack


def check(job: Job, pack: Pack, tests: Task, crap: Task | None, exports: bool) -> Outcome:
    """It follows the project's CRAP task, so that the two never run the base's tests at once."""
    added = dict(_added_lines(job, pack))  # While the tests run.
    if crap:
        with job.runner.waiting():
            crap.done.wait()
    sides = sides_of(job, pack, tests)
    has_own_floor = sides.settings.has_floor
    has_floor = has_own_floor or job.config["coverage.new_code"] > 0
    if job.shard:
        return Outcome(absent="its floor needs every test, and a shard runs only some" if has_floor else None)
    if has_floor and not sides.tests_pass and not job.runs("tests"):  # No other gate would say so.
        return Outcome(absent="its floor cannot be judged while the tests fail")
    if sides.tested.coverage is None:
        return Outcome(
            absent="not measured" if has_floor and sides.tested.absent is None and sides.tests_pass else None
        )
    section: dict[str, Any] = {}
    findings: list[Finding] = []
    absent = None
    with suppress(*(() if has_floor or exports else (ScError,))):  # A figure alone is no reason to stop.
        if sides.bases:
            new = dict(_new_statements(sides, added))
            section["new"] = {shown_from(path, job.change.prefix): hits for path, hits in new.items()}
            findings += _under_new_floor(job, new)
        if exports:
            section["files"] = {shown_from(path, job.change.prefix): hits for path, hits in sides.head.files()}
        if has_own_floor and sides.tests_pass and not sides.is_idle:
            from scorecard.checks.coverage import floors

            judged = floors.judge(sides)
            findings, absent = [*findings, *judged.findings], judged.absent
        if crap is None:
            sides.keep()
    return Outcome(tuple(findings), absent=absent, partial=section)


def _added_lines(job: Job, pack: Pack) -> Iterator[tuple[str, set[int]]]:
    """By file of product code, the lines that no base has."""
    for path in sources(job, pack) if job.change.bases else ():
        if is_product(job, pack, path):
            after = job.tree.read(path).splitlines()
            befores = (base.tree.get(job.change.origin(path, base.tree) or path) or b"" for base in job.change.bases)
            added = ({line for _, lines in hunks(each.splitlines(), after) for line in lines} for each in befores)
            yield path, set.intersection(*added)


def _new_statements(sides: Sides, added: dict[str, set[int]]) -> Iterator[tuple[str, LineHits]]:
    """By file, the measurable lines that the change adds or edits, and whether a test runs each."""
    for path in filter(sides.settings.measures, added):
        every = sides.head.hits(path) or {}
        hits = {line: hit for line, hit in every.items() if line in added[path]}
        if hits and (any(every.values()) or not sides.settings.is_stray(path)):
            yield path, hits


def _under_new_floor(job: Job, new: dict[str, LineHits]) -> Iterator[Finding]:
    hits, floor = [hit for lines in new.values() for hit in lines.values()], job.config["coverage.new_code"]
    if 100 * sum(hits) < floor * len(hits):
        message = (
            f"{sum(hits):,} of {count(len(hits), 'new statement')} are tested; coverage.new_code asks for {floor:g}%"
        )
        path, line = min((path, line) for path, lines in new.items() for line, hit in lines.items() if not hit)
        yield Finding("coverage.new_code", path, message, line, status="new")
