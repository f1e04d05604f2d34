"""Whether a project's coverage is under its own floor, and whether a change is to blame.

The figure here may lack tests that only CI runs. So a project that was under its floor fails only by sinking.
"""

import re
from collections.abc import Iterator

from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Outcome
from scorecard.checks.coverage.sides import Measured, Sides
from scorecard.checks.failures import in_copy
from scorecard.git.identity import tree_id
from scorecard.job import Job
from scorecard.job.pack import Shortfall, rounded
from scorecard.job.variables import variables_id

_RULE = "coverage.below_floor"
_MOST_TREES = 50


def judge(sides: Sides) -> Outcome:
    tool = sides.settings.tool_floor
    if tool:
        sides.head.measure()  # Tests whose result was reused have not opened their record.
    if tool is None or not tool.is_needed(sides.job):
        return _by_own_count(sides)
    runs = _ToolRuns(sides)
    recorded = tool.from_record(sides.job) if sides.head.is_whole else None
    if recorded is not None and all(map(runs.is_known_to_be_old, recorded)):
        runs.remember(sides.job, recorded)
        return Outcome(tuple(_of_tool(sides, runs, each) for each in recorded))
    if (shortfalls := runs.measure(sides.job)) is not None:
        return Outcome(tuple(_of_tool(sides, runs, each) for each in shortfalls))
    counted = _by_own_count(sides)
    absent = "the test command has no coverage tool that Scorecard can run, to judge its floor"
    return counted if counted.findings else Outcome(absent=absent)


def _by_own_count(sides: Sides) -> Outcome:
    if not sides.head.is_whole:
        return Outcome(absent="its floor needs every test: use --all-tests")
    return Outcome(tuple(_by_statements(sides)))


def _place(job: Job) -> str:
    return job.prefix.rstrip("/") or "."


def _has_sunk(percent: float, untested: int, percent_before: float, untested_before: int) -> bool:
    """Deleting tested code lowers the figure too, but leaves no more untested."""
    return percent < percent_before and untested > untested_before


def _total(sides: Sides, side: Measured) -> tuple[float, int]:
    """Coverage in percent, and the number of untested statements."""
    hits = [hit for _, lines in side.files() for hit in lines.values()]
    return rounded(100 * sum(hits) / len(hits) if hits else 100, sides.settings.precision), len(hits) - sum(hits)


def _by_statements(sides: Sides) -> Iterator[Finding]:
    floor = sides.settings.floor or 0
    percent, untested = _total(sides, sides.head)
    if percent >= floor:
        return
    settings, place = sides.settings, _place(sides.job)
    message = f"Coverage is {percent:g}%, under the {floor:g}% that {settings.floor_name} asks for"
    evidence = {"percent": percent, "floor": floor, "untested": untested}
    if not sides.bases:
        yield Finding(_RULE, place, message, evidence=evidence, advisory=not settings.fails_tests)
        return
    if not _was_under(sides, percent, untested):
        sides.confirm_bases()
    before = [_total(sides, base) for base in sides.bases if base.is_whole]
    is_old = _was_under(sides, percent, untested)
    message += f"; it was {before[0][0]:g}%" if before else ""
    yield Finding(_RULE, place, message, evidence=evidence, status="existing" if is_old else "new")


def _was_under(sides: Sides, percent: float, untested: int) -> bool:
    """Whether a base was under its own floor, and the change does not sink it."""
    totals = ((*_total(sides, base), sides.pack.coverage(base.job).floor or 0) for base in sides.bases if base.is_whole)
    return any(was < floor and not _has_sunk(percent, untested, was, had) for was, had, floor in totals)


def _of_tool(sides: Sides, runs: "_ToolRuns", shortfall: Shortfall) -> Finding:
    evidence = {"percent": round(shortfall.percent, 2), "untested": shortfall.untested}
    finding = Finding(_RULE, _place(sides.job), shortfall.message, evidence=evidence)
    if not sides.bases:
        return finding._replace(advisory=shortfall.is_advice or not sides.settings.fails_tests)
    return finding._replace(status="existing" if runs.is_old(shortfall) else "new")


class _ToolRuns:
    """What the project's coverage tool said of the last few trees. One commit's answer is the next one's base."""

    def __init__(self, sides: Sides) -> None:
        self._sides = sides
        self._name = f"floors-{sides.job.pack}-{sides.job.prefix}"
        self._known: dict[str, list[tuple[str, float, int]]] = sides.job.cache.load(self._name) or {}
        self._fresh: set[str] = set()

    def measure(self, job: Job) -> list[Shortfall] | None:
        tool = self._sides.pack.coverage(job).tool_floor
        self._fresh.add(_key(job))
        found = tool.measure(in_copy(job)) if tool else None
        self.remember(job, found or [])
        return found

    def remember(self, job: Job, found: list[Shortfall]) -> None:
        others = [item for item in self._known.items() if item[0] != _key(job)]
        self._known = dict([(_key(job), [each[:3] for each in found]), *others[:_MOST_TREES]])
        job.cache.store(self._name, self._known)

    def is_known_to_be_old(self, shortfall: Shortfall) -> bool:
        return any(self._is_on_record(base.job, shortfall) for base in self._sides.bases)

    def is_old(self, shortfall: Shortfall) -> bool:
        """A change never fails by an earlier answer, since that may be from a day when other tests could run."""
        for base in self._sides.bases:
            if not self.is_known_to_be_old(shortfall) and _key(base.job) not in self._fresh:
                try:
                    self.measure(base.job)
                except ScError:
                    base.job.runner.require_time()
        return self.is_known_to_be_old(shortfall)

    def _is_on_record(self, base: Job, now: Shortfall) -> bool:
        return any(
            _subject(message) == _subject(now.message) and not _has_sunk(now.percent, now.untested, percent, untested)
            for message, percent, untested in self._known.get(_key(base), ())
        )


def _key(job: Job) -> str:
    return tree_id(job.tree) + variables_id(job)


def _subject(message: str) -> str:
    """Which floor a message is about: its words, less its figures."""
    return re.sub(r"[\d.]+%|\(-?\d+\)", "", message)
