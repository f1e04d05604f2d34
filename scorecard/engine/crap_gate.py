"""The CRAP gate: which functions to score, and which of their findings are new."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property

from scorecard.checks import crap
from scorecard.engine.compare import lines_of
from scorecard.engine.job import Job, Pack
from scorecard.errors import ScError
from scorecard.model import Coverage, Finding, Function, Outcome, Score


def check(job: Job, pack: Pack, tests: Callable[[], Outcome]) -> Outcome:
    """`tests` waits for the tests of the judged side, so functions are measured while those run."""
    if not job.config["engines.coverage"]:
        return Outcome(absent="engines.coverage is off")
    rewritten = _rewrites_tests(job, pack)
    paths = [path for path in job.sources(pack.suffixes, everything=rewritten) if not job.scope.is_test(path)]
    functions = _functions(job, pack, paths)
    if not functions:
        return Outcome()
    tested = tests()
    if tested.coverage is None:
        return _unmeasured(tested.absent or "the tests did not run to their end", tested)
    coverage = cache(tested.coverage)
    scores = [scored for function in functions if (scored := crap.score(function, coverage(function.file)))]
    bases = [_Base(job.on_base(side), job, pack, rewritten) for side in job.change.bases]
    findings = [finding for scored in scores for finding in _judge(job, scored, bases)]
    if unmeasured := sorted({function.file for function in functions if coverage(function.file) is None}):
        gap = _unmeasured(f"{unmeasured[0].removeprefix(job.change.prefix)} has no coverage record", Outcome())
        return replace(gap, findings=(*findings, *gap.findings), scores=tuple(scores))
    return Outcome(tuple(findings), scores=tuple(scores))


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
        if path.startswith(job.prefix) and job.scope.is_test(path) and path in base:
            before, after = lines_of(base, path), lines_of(job.tree, path)
            remaining = iter(after)
            if not all(line in remaining for line in before if line) or _skips(after) > _skips(before):
                return True
    return False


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
            known[path], learned = (oid, rows), True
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
        if not self._rewritten and self._text(self._job, twin) == self._text(self._head, scored.function):
            return True
        if scored.crap > crap.crap(twin.complexity, 0):
            return False
        if scored.crap <= twin.complexity:
            return True
        before = crap.score(twin, self._coverage(twin.file) if self._coverage else None)
        before = before or Score(twin, 0, crap.crap(twin.complexity, 0))
        return scored.crap <= before.crap and (rule != "complexity.untested" or before.coverage == 0)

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
        paths = self._job.sources(self._pack.suffixes)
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
