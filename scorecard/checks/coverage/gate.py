"""The coverage gate: how much of the new code is tested, and whether the project stays above its floor."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.model import Finding, LineHits, Outcome
from scorecard.base.paths import shown_from
from scorecard.base.text import count
from scorecard.checks.coverage.sides import Measured, Sides, sides_of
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
    has_floor = sides.settings.floor is not None or job.config["coverage.new_code"] > 0
    if job.shard:
        return Outcome(absent="its floor needs every test, and a shard runs only some" if has_floor else None)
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
            section["files"] = {shown_from(path, job.change.prefix): hits for path, hits in _files(sides, sides.head)}
        if sides.settings.floor is not None and sides.tests_pass and not sides.is_idle:
            if not sides.head.is_whole:
                return Outcome(tuple(findings), absent="its floor needs every test: use --all-tests", partial=section)
            findings += _under_floor(sides, sides.settings.floor)
            if sides.settings.counts_branches and not findings:
                absent = (
                    f"statements reach {sides.settings.floor_name}, but it also counts branches, which are not measured"
                )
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


def _files(sides: Sides, side: Measured) -> Iterator[tuple[str, LineHits]]:
    """The coverage of each file that counts in the project's total."""
    job, settings = side.job, sides.settings
    loaded = side.snapshot if side.is_whole else None
    for path in filter(settings.measures, side.paths()):
        is_loaded = loaded is None or path in loaded
        is_counted = is_loaded or (
            settings.counts_unloaded and not (job.scope.is_script(path) or settings.is_stray(path))
        )
        if is_counted and job.scope.is_source(job.tree, path) and (hits := side.hits(path)):
            yield path, hits


def _total(sides: Sides, side: Measured) -> tuple[float, int]:
    """Coverage in percent, and the number of untested statements. Only whole coverage rounds to 100."""
    hits = [hit for _, lines in _files(sides, side) for hit in lines.values()]
    percent = round(100 * sum(hits) / len(hits), sides.settings.precision) if hits else 100.0
    untested = len(hits) - sum(hits)
    return min(percent, 100 - 10**-sides.settings.precision) if untested else percent, untested


def _under_floor(sides: Sides, floor: float) -> Iterator[Finding]:
    """Our figure may lack tests that only CI runs. So a project that was under its floor fails only by sinking."""
    percent, untested = _total(sides, sides.head)
    if percent >= floor:
        return
    settings, place = sides.settings, sides.job.prefix.rstrip("/") or "."
    message = f"Coverage is {percent:g}%, under the {floor:g}% that {settings.floor_name} asks for"
    evidence = {"percent": percent, "floor": floor, "untested": untested}
    if not sides.bases:
        yield Finding("coverage.below_floor", place, message, evidence=evidence, advisory=not settings.fails_tests)
        return
    if not _is_old(sides, percent, untested):
        sides.confirm_bases()
    before = [_total(sides, base) for base in sides.bases if base.is_whole]
    is_old = _is_old(sides, percent, untested)
    message += f"; it was {before[0][0]:g}%" if before else ""
    yield Finding("coverage.below_floor", place, message, evidence=evidence, status="existing" if is_old else "new")


def _is_old(sides: Sides, percent: float, untested: int) -> bool:
    """Whether a base was under its own floor, and the change does not sink it."""
    totals = ((*_total(sides, base), sides.pack.coverage(base.job).floor or 0) for base in sides.bases if base.is_whole)
    return any(was < floor and (percent >= was or untested <= had) for was, had, floor in totals)
