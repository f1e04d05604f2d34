"""CRAP: complexity weighted by what tests leave untested."""

from collections.abc import Iterable, Iterator
from typing import Any

from scorecard.base.model import Finding, Function, LineHits, Score
from scorecard.base.text import line_ranges


def crap(complexity: int, coverage: float) -> float:
    return round(complexity**2 * (1 - coverage) ** 3 + complexity, 6)


def score(function: Function, hits: LineHits | None) -> Score | None:
    """None when the function was not measured, which is not the same as 0%."""
    measured = dict(_statements(function, hits)) if hits else {}
    if not measured:
        return None
    coverage = sum(measured.values()) / len(measured)
    return Score(function, coverage, crap(function.complexity, coverage), measured)


def _statements(function: Function, hits: LineHits) -> Iterator[tuple[int, bool]]:
    """A statement counts once, by its first measured line, however many lines a formatter gives it."""
    start = None
    for line in sorted(function.lines):
        if line in function.statements or not function.statements:
            start = line
        if start and line in hits:
            yield start, hits[line]
            start = None


def untested(scored: Score) -> list[int]:
    return [line for line, is_tested in scored.statements.items() if not is_tested]


def findings(scored: Score, threshold: float, untested_limit: int) -> Iterator[Finding]:
    function, cc = scored.function, scored.function.complexity
    evidence: dict[str, Any] = {"cc": cc, "coverage": round(scored.coverage, 4), "untested": untested(scored)[:200]}
    if scored.crap > threshold:
        message = (
            f"{function.symbol} has CRAP {scored.crap:.1f}, over the threshold of {threshold:g} "
            f"(complexity {cc}, {scored.coverage:.0%} covered)"
        )
        split = "Split the function: no tests can bring this complexity under the threshold."
        action = split if cc > threshold else f"{add_tests(untested(scored))}, or split the function."
        yield _at(function, "crap.over_threshold", message, evidence | {"crap": round(scored.crap, 2)}, action)
    if scored.coverage == 0 and cc >= untested_limit:
        message = f"{function.symbol} has complexity {cc}, and no test reaches it"
        yield _at(function, "complexity.untested", message, evidence | {"new_fn_untested_cc": untested_limit}, None)


def add_tests(lines: Iterable[int]) -> str:
    return f"Add tests that run {line_ranges(lines)}"


def _at(function: Function, rule: str, message: str, evidence: dict[str, Any], action: str | None) -> Finding:
    return Finding(
        rule,
        function.file,
        message,
        line=function.line,
        end_line=function.end_line,
        symbol=function.symbol,
        evidence=evidence,
        action=action,
    )
