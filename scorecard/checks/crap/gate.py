"""The CRAP gate: which functions to score, and which of their findings are new."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import cache, cached_property
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.model import Coverage, Finding, Function, LineHits, Outcome, Score
from scorecard.checks import crap
from scorecard.git.tree import Tree, lines_of
from scorecard.job import Job
from scorecard.job.gate import Task
from scorecard.job.pack import Pack

LEFT_TO_MERGE = "`sc merge` judges it, from the tests of every shard"


def check(job: Job, pack: Pack, tests: Task) -> Outcome:
    """Functions are measured while the tests run."""
    if not job.config["engines.coverage"]:
        return Outcome(absent="engines.coverage is off")
    functions, rewritten = _subjects(job, pack)
    if not functions:
        return Outcome()
    with job.runner.waiting():
        tests.done.wait()
    tested = Outcome(absent="the tests could not run") if tests.error else tests.outcome
    if tested.coverage is None:
        return _without_coverage(tested)
    coverage = cache(tested.coverage)
    bases = [_Base(job.on_base(side), job, pack, rewritten) for side in job.change.bases]
    if job.shard:
        return _measured(job, functions, coverage, bases)
    scores = [scored for function in functions if (scored := crap.score(function, coverage(function.file)))]
    findings = [finding for scored in scores for finding in _judge(job, scored, bases)]
    if unmeasured := sorted({function.file for function in functions if coverage(function.file) is None}):
        gap = _unmeasured(f"{unmeasured[0].removeprefix(job.change.prefix)} has no coverage record", Outcome())
        return replace(gap, findings=(*findings, *gap.findings), scores=tuple(scores))
    return Outcome(tuple(findings), scores=tuple(scores))


def _measured(job: Job, functions: list[Function], coverage: Coverage, bases: list["_Base"]) -> Outcome:
    """A shard sees only its own tests, so it leaves each function's lines for `sc merge` to score."""
    measured = []
    for function in functions:
        row, scored = _plain(function, coverage(function.file)), crap.score(function, coverage(function.file))
        if scored and any(_judge(job, scored, [])):  # More tests can only lower the other scores.
            row["bases"] = [base.describe(function) for base in bases]
        measured.append(row)
    return Outcome(absent=LEFT_TO_MERGE, partial=measured)


def _plain(function: Function, hits: LineHits | None) -> dict[str, Any]:
    lines = sorted(line for line in function.lines if line in (hits or ()))
    row = asdict(function) | {"lines": sorted(function.lines), "measurable": None if hits is None else lines}
    return row | {"reached": [line for line in lines if hits and hits[line]]}


def _subjects(job: Job, pack: Pack) -> tuple[list[Function], bool]:
    """The functions to score, and whether those include untouched ones."""
    rewritten = _rewrites_tests(job, pack)
    paths = [path for path in _sources(job, pack, rewritten) if not job.scope.is_test(path)]
    return _functions(job, pack, paths), rewritten


def _sources(job: Job, pack: Pack, everything: bool) -> list[str]:
    return pack.sources(job, everything) if pack.sources else job.sources(pack.suffixes, everything=everything)


def is_no_worse(scored: Score, rule: str, twin: Function, hits: Callable[[], LineHits | None]) -> bool:
    """`hits` gives the base's coverage, which is dear."""
    if scored.crap > crap.crap(twin.complexity, 0):
        return False
    if scored.crap <= twin.complexity:
        return True
    before = crap.score(twin, hits()) or Score(twin, 0, crap.crap(twin.complexity, 0))
    return scored.crap <= before.crap and (rule != "complexity.untested" or before.coverage == 0)


def _without_coverage(tested: Outcome) -> Outcome:
    why = "the tests did not run to their end" if tested.findings else "the test run gave no coverage"
    return _unmeasured(tested.absent or why, tested)


def _unmeasured(why: str, tested: Outcome) -> Outcome:
    explained = tested.findings or tested.absent  # The tests gate already says it.
    findings = () if explained else (Finding("coverage.missing", ".", f"Some functions were not scored: {why}"),)
    return Outcome(findings, absent=f"not measured: {why}")


def _judge(job: Job, scored: Score, bases: list["_Base"]) -> Iterator[Finding]:
    for finding in crap.findings(scored, job.config["gates.crap_threshold"], job.config["gates.new_fn_untested_cc"]):
        known = any(base.excuses(scored, finding.rule) for base in bases)
        yield replace(finding, status=("existing" if known else "new") if bases else None)


def _rewrites_tests(job: Job, pack: Pack) -> bool:
    """Whether the change takes test code away. Tests that are only added cannot lower any coverage."""
    if not job.change.bases:
        return False
    base = job.change.bases[0].tree
    for path in job.changed or ():
        if job.owns(path) and path in base:
            before, after = (_test_lines(job, pack, tree, path) for tree in (base, job.tree))
            remaining = iter(after)
            if not all(line in remaining for line in before if line) or _skips(after) > _skips(before):
                return True
    return False


def _test_lines(job: Job, pack: Pack, tree: Tree, path: str) -> list[bytes]:
    if job.scope.is_test(path):
        return lines_of(tree, path)
    return pack.test_lines(path, tree.get(path) or b"") if pack.test_lines and path.endswith(pack.suffixes) else []


def _skips(lines: list[bytes]) -> int:
    words = (b"skip", b"ignore", b"disabled", b"xfail", b".only")
    return sum(line == b"return" or any(word in line.lower() for word in words) for line in lines)


def _functions(job: Job, pack: Pack, paths: list[str]) -> list[Function]:
    if not paths or pack.functions is None:
        return []
    name = f"functions-{pack.name}-{job.prefix}"
    known = job.cache.load(name) or {}
    functions, learned = [], False
    for path in paths:
        oid = job.tree.entry(path)[1]
        if path not in known or known[path][0] != oid:
            rows = [(f.symbol, f.line, f.end_line, f.complexity, f.lines) for f in pack.functions(job, path)]
            known[path], learned = (job.lasting_id(path), rows), True
        functions += [Function(path, *row) for row in known[path][1]]
    if learned and job.focus is None:
        job.cache.store(name, {path: rows for path, rows in known.items() if path in job.tree})
    return functions


class _Base:
    """A base's functions. Its tests run only when nothing cheaper can tell whether a function got worse."""

    def __init__(self, job: Job, head: Job, pack: Pack, rewritten: bool) -> None:
        self._job = job
        self._head = head
        self._pack = pack
        self._rewritten = rewritten
        self._in_file = cache(lambda path: _functions(job, pack, [path]) if job.tree.is_file(path) else [])
        self._lines = cache(lines_of)

    def excuses(self, scored: Score, rule: str) -> bool:
        twin = self._twin(scored.function)
        if twin is None:
            return False
        return self._is_same(twin, scored.function) or is_no_worse(scored, rule, twin, lambda: self._hits(twin))

    def describe(self, function: Function) -> dict[str, Any] | bool:
        """What `excuses` would say, or the twin where that depends on the other shards."""
        twin = self._twin(function)
        if twin is None or self._is_same(twin, function):
            return twin is not None
        return _plain(twin, self._hits(twin)) if function.complexity <= crap.crap(twin.complexity, 0) else False

    def _is_same(self, twin: Function, function: Function) -> bool:
        return not self._rewritten and self._text(self._job, twin) == self._text(self._head, function)

    def _hits(self, twin: Function) -> LineHits | None:
        return self._coverage(twin.file) if self._coverage else None

    def _text(self, job: Job, function: Function) -> list[bytes]:
        return self._lines(job.tree, function.file)[function.line - 1 : function.end_line]

    def _twin(self, function: Function) -> Function | None:
        """The same function at the base: in its file, or else one that the change renamed or moved."""
        origin = self._job.change.origin(function.file, self._job.tree)
        text = self._text(self._head, function)
        named = [old for old in self._in_file(origin) if old.symbol == function.symbol] if origin else []
        if named:
            return min(named, key=lambda old: (self._text(self._job, old) != text, abs(old.line - function.line)))
        for old in self._gone:
            if old.symbol == function.symbol or self._text(self._job, old)[1:] == text[1:]:
                return old
        return None

    @cached_property
    def _gone(self) -> list[Function]:
        paths = _sources(self._job, self._pack, False)
        remaining = _functions(self._head, self._pack, [path for path in paths if self._head.tree.is_file(path)])
        kept = {(function.file, function.symbol) for function in remaining}
        return [old for path in paths for old in self._in_file(path) if (old.file, old.symbol) not in kept]

    @cached_property
    def _coverage(self) -> Coverage | None:
        try:
            return self._pack.checks["tests"](self._job).coverage
        except ScError:
            self._job.runner.require_time()
            return None
