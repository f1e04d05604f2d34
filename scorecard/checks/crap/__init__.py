"""CRAP: complexity weighted by what tests leave untested."""

from collections.abc import Iterator

from scorecard.base.model import Finding, Function, LineHits, Score


def crap(complexity: int, coverage: float) -> float:
    return round(complexity**2 * (1 - coverage) ** 3 + complexity, 6)


def score(function: Function, hits: LineHits | None) -> Score | None:
    """None when the function was not measured, which is not the same as 0%."""
    measured = [hits[line] for line in function.lines if line in hits] if hits else []
    if not measured:
        return None
    coverage = sum(measured) / len(measured)
    return Score(function, coverage, crap(function.complexity, coverage))


def findings(scored: Score, threshold: float, untested_limit: int) -> Iterator[Finding]:
    function, cc = scored.function, scored.function.complexity
    evidence = {"cc": cc, "coverage": round(scored.coverage, 4)}
    if scored.crap > threshold:
        message = (
            f"{function.symbol} has CRAP {scored.crap:.1f}, over the threshold of {threshold:g} "
            f"(complexity {cc}, {scored.coverage:.0%} covered)"
        )
        action = (
            "Split the function: no tests can bring this complexity under the threshold." if cc > threshold else None
        )
        yield _at(function, "crap.over_threshold", message, evidence | {"crap": round(scored.crap, 2)}, action)
    if scored.coverage == 0 and cc >= untested_limit:
        message = f"{function.symbol} has complexity {cc}, and no test reaches it"
        yield _at(function, "complexity.untested", message, evidence | {"new_fn_untested_cc": untested_limit}, None)


def _at(function: Function, rule: str, message: str, evidence: dict[str, float], action: str | None) -> Finding:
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
