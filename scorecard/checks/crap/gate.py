"""The CRAP gate: which functions to score, and which of their findings are new."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Function, LineHits, Outcome, Score
from scorecard.checks import crap
from scorecard.checks.coverage.sides import Measured, Sides, sides_of
from scorecard.checks.crap import chance, growth
from scorecard.checks.crap.functions import BaseFunctions, Functions, is_product, sources
from scorecard.checks.crap.suspects import may_lose_coverage, suspects
from scorecard.job import Job
from scorecard.job.gate import Task
from scorecard.job.pack import Pack

LEFT_TO_MERGE = "`sc merge` judges it, from the tests of every shard"
_ASIDE = re.compile(r"(?:scripts?|examples?|docs?|fuzz)/|bench(?:marks?)?[/.]")


def check(job: Job, pack: Pack, tests: Task) -> Outcome:
    if not job.config["engines.coverage"]:
        return Outcome(absent="engines.coverage is off")
    functions = Functions(job, pack)
    paths = [path for path in sources(job, pack) if is_product(job, pack, path)]
    own = [function for path in paths for function in functions.of(path)]  # While the tests run.
    sides = sides_of(job, pack, tests)
    try:
        if sides.tested.coverage is None:
            return _without_coverage(sides.tested) if own else Outcome()
        return _Gate(sides, functions, own).outcome()
    finally:
        functions.keep()


def _without_coverage(tested: Outcome) -> Outcome:
    why = "the tests did not run to their end" if tested.findings else "the test run gave no coverage"
    return _unmeasured(tested.absent or why, tested)


def _unmeasured(why: str, tested: Outcome) -> Outcome:
    explained = tested.findings or tested.absent  # The tests gate already says it.
    findings = () if explained else (Finding("coverage.missing", ".", f"Some functions were not scored: {why}"),)
    return Outcome(findings, absent=f"not measured: {why}")


class _Gate:
    def __init__(self, sides: Sides, functions: Functions, own: list[Function]) -> None:
        self._sides, self._job, self._functions = sides, sides.job, functions
        self._own = [function for function in own if self._is_scored(function.file)]
        self._bases = [(BaseFunctions(base.job, sides.pack, functions), base) for base in sides.bases]
        self._waived = 0

    def outcome(self) -> Outcome:
        if self._job.shard:
            return self._for_merge()
        scores = list(filter(None, map(self._score, self._own)))
        findings = [finding for scored in scores for finding in self._judge(scored)]
        with suppress(ScError):  # A missing coverage tool matters only where the change has something to score.
            for scored in filter(None, map(self._score, self._untouched())):
                if lost := [finding for finding in self._judge(scored) if finding.status == "new"]:
                    findings += lost
                    scores.append(scored)
            self._sides.keep()
        self._job.runner.require_time()
        outcome = Outcome(tuple(findings), silenced=self._waived, scores=tuple(scores))
        if unmeasured := sorted({each.file for each in self._own if self._sides.head.hits(each.file) is None}):
            gap = _unmeasured(
                f"{unmeasured[0].removeprefix(self._job.change.prefix)} has no coverage record", Outcome()
            )
            return outcome._replace(findings=(*findings, *gap.findings), absent=gap.absent)
        return outcome

    def _is_scored(self, path: str) -> bool:
        return is_product(self._job, self._sides.pack, path) and self._sides.settings.measures(path)

    def _is_aside(self, path: str) -> bool:
        """A script, benchmark or example that no test loads, and that the project's coverage report would not list."""
        settings = self._sides.settings
        if not _ASIDE.match(path.removeprefix(self._job.prefix)):
            return False
        is_listed = settings.counts_unloaded and not settings.is_stray(path)
        return not is_listed and not any((self._sides.head.hits(path) or {}).values())

    def _score(self, function: Function) -> Score | None:
        return None if self._is_aside(function.file) else crap.score(function, self._sides.head.hits(function.file))

    @cached_property
    def _may_lose(self) -> bool:
        return may_lose_coverage(self._sides)

    def _untouched(self) -> list[Function]:
        changed = set(self._job.changed or ())
        paths = suspects(self._sides, self._has_risk) if self._may_lose else []
        return [each for path in paths if path not in changed for each in self._functions_of(path)]

    def _functions_of(self, path: str) -> list[Function]:
        is_scored = self._is_scored(path) and self._job.scope.is_source(self._job.tree, path)
        return self._functions.of(path) if is_scored else []

    def _has_risk(self, path: str) -> bool:
        scores = filter(None, map(self._score, self._functions_of(path)))
        return any(scored.coverage < 1 and any(self._over(scored)) for scored in scores)

    def _over(self, scored: Score) -> Iterator[Finding]:
        config = self._job.config
        return crap.findings(scored, config["gates.crap_threshold"], config["gates.new_fn_untested_cc"])

    def _judge(self, scored: Score) -> Iterator[Finding]:
        for finding in self._over(scored):
            if self._functions.is_waived(scored.function):
                self._waived += 1
            else:
                yield self._with_status(finding, scored)

    def _with_status(self, finding: Finding, scored: Score) -> Finding:
        function = scored.function
        if not self._may_lose and any(self._is_unedited(earlier, function) for earlier, _ in self._bases):
            return finding._replace(status="existing")
        judged = growth.judged(finding, scored, (self._at(*pair, function) for pair in self._bases))
        if "newly_untested" in judged.evidence and self._sides.confirm_bases():
            judged = growth.judged(finding, scored, (self._at(*pair, function) for pair in self._bases))
        if (lost := judged.evidence.get("newly_untested")) and any(
            self._is_by_chance(*pair, scored, lost) for pair in self._bases
        ):
            return finding._replace(status="existing")
        return judged

    def _is_by_chance(self, earlier: BaseFunctions, base: Measured, scored: Score, lost: list[int]) -> bool:
        function, twin = scored.function, earlier.twin(scored.function)
        before = twin and earlier.is_same(twin, function) and crap.score(twin, base.hits(twin.file))
        if not before or len(before.statements) != len(scored.statements):
            return False
        pairs = [(old, new) for old, new in zip(before.statements, scored.statements, strict=True) if new in lost]
        return chance.is_by_chance(base, self._sides.head, (before.function.file, function.file), pairs)

    def _is_unedited(self, earlier: BaseFunctions, function: Function) -> bool:
        twin = earlier.twin(function)
        return twin is not None and earlier.is_same(twin, function)

    def _at(self, earlier: BaseFunctions, base: Measured, function: Function) -> growth.OldFunction | None:
        twin = earlier.twin(function)
        return (twin, partial(base.hits, twin.file), partial(earlier.alignment, twin, function)) if twin else None

    def _for_merge(self) -> Outcome:
        """A shard sees only its own tests, so it leaves each function's lines for `sc merge` to score."""
        measured, changed = [], {function.file for function in self._own}
        for function in (*self._own, *self._untouched()):
            row, scored = _plain(function, self._sides.head.hits(function.file)), self._score(function)
            row |= {"touched": function.file in changed, "waived": self._functions.is_waived(function)}
            row["aside"] = self._is_aside(function.file)
            if scored and any(self._over(scored)):  # More tests can only lower the other scores.
                row["bases"] = [self._described(*pair, function) for pair in self._bases]
            measured.append(row)
        return Outcome(absent=LEFT_TO_MERGE, partial=measured) if measured else Outcome()

    def _described(self, earlier: BaseFunctions, base: Measured, function: Function) -> dict[str, Any] | bool:
        """The function at a base. True if that excuses it whatever the other shards find, and False if it is new."""
        twin = earlier.twin(function)
        if twin is None or (earlier.is_same(twin, function) and not self._may_lose):
            return twin is not None
        return _plain(twin, base.hits(twin.file)) | {"alignment": list(earlier.alignment(twin, function))}


def _plain(function: Function, hits: LineHits | None) -> dict[str, Any]:
    lines = sorted(line for line in function.lines if line in (hits or ()))
    row = function._asdict() | {"lines": sorted(function.lines), "statements": sorted(function.statements)}
    return row | {"measurable": None if hits is None else lines, "reached": [n for n in lines if hits and hits[n]]}
