"""Whether a change made an old, risky function worse. Only more untested code does."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

from scorecard.base.model import Finding, Function, LineHits, Score
from scorecard.checks import crap
from scorecard.checks.alignment import Alignment

Earlier = tuple[Function, Callable[[], LineHits | None], Callable[[], Alignment]]
"""A function at a base, its file's coverage there, and how its lines pair with the judged ones. Both are dear."""


def judged(finding: Finding, scored: Score, bases: Iterable[Earlier | None]) -> Finding:
    """The finding with its status, by the base that excuses it most. None stands for a base without the function."""
    verdicts = [_against(finding, scored, *earlier) if earlier else replace(finding, status="new") for earlier in bases]
    return min(verdicts, key=lambda each: (each.status == "new", not each.advisory), default=finding)


def _against(
    finding: Finding, scored: Score, old: Function, hits: Callable[[], LineHits | None], pairs: Callable[[], Alignment]
) -> Finding:
    grew = scored.function.complexity > old.complexity
    before = crap.score(old, hits()) if crap.untested(scored) else None
    if crap.untested(scored) and (added := _more_untested(scored, before or _never_run(old), pairs(), grew=grew)):
        action = f"{crap.add_tests(added)}, which this change leaves untested."
        return replace(finding, status="new", action=action, evidence={**finding.evidence, "newly_untested": added})
    if not grew:
        return replace(finding, status="existing")
    action = "It grew by tested code only, so it does not fail this change. Split it when you can."
    return replace(finding, status="new", advisory=True, action=action)


def _never_run(function: Function) -> Score:
    """A function that was not measured at the base is taken to have had no tests."""
    return Score(function, 0, 0, dict.fromkeys(sorted(function.statements or function.lines), False))


def _more_untested(now: Score, before: Score, alignment: Alignment, *, grew: bool) -> list[int]:
    """The statements that the change leaves untested, if there are more of them than it tests or removes.

    An untested statement is old when most of its words were in untested statements, or on one line with code that is
    still tested: coverage by line could not tell those apart.
    """
    new_of, old_of = _statement_of(now), _statement_of(before)
    shared = [(old_of(old), new_of(new), count) for old, new, count in alignment.shared]
    was_untested = set(crap.untested(before))
    unproven = was_untested | {old for old, new, _ in shared if now.statements[new]}
    sizes, kept, inherited = Counter[int](), Counter[int](), Counter[int]()
    for line, size in alignment.sizes:
        sizes[new_of(line)] += size
    for old, new, count in shared:
        kept[new] += count
        inherited[new] += count if old in unproven else 0
    added = [line for line in crap.untested(now) if 2 * inherited[line] < sizes[line]]
    remaining = {old for old, new, _ in shared if not now.statements[new] and new not in added}
    if len(added) > len(was_untested - remaining):
        return added
    edited = [line for line in now.statements if kept[line] < sizes[line]]
    return edited if grew and not any(map(now.statements.get, edited)) else []  # It gained branches that nothing runs.


def _statement_of(scored: Score) -> Callable[[int], int]:
    starts = sorted(scored.statements)
    return lambda line: starts[max(bisect_right(starts, line) - 1, 0)]
