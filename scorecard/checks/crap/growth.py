"""Whether a change made an old, risky function worse. Only more untested code does."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable

from scorecard.base.model import Finding, Function, LineHits, Score
from scorecard.checks import crap
from scorecard.checks.alignment import Alignment

OldFunction = tuple[Function, Callable[[], LineHits | None], Callable[[], Alignment]]
"""A function at a base, its file's coverage there, and how its lines pair with the judged ones. Both are dear."""


def judged(finding: Finding, scored: Score, bases: Iterable[OldFunction | None]) -> Finding:
    """The finding with its status, by the base that excuses it most. None stands for a base without the function."""
    verdicts = [_against(finding, scored, *earlier) if earlier else finding._replace(status="new") for earlier in bases]
    return min(verdicts, key=lambda each: (each.status == "new", not each.advisory), default=finding)


def _against(
    finding: Finding, scored: Score, old: Function, hits: Callable[[], LineHits | None], pairs: Callable[[], Alignment]
) -> Finding:
    grew = scored.function.complexity > old.complexity
    if crap.untested(scored) and (added := _more_untested(scored, _before(old, hits()), pairs(), grew=grew)):
        action = f"{crap.add_tests(added)}, which this change leaves untested."
        return finding._replace(status="new", action=action, evidence={**finding.evidence, "newly_untested": added})
    if not grew:
        return finding._replace(status="existing")
    action = "It grew by tested code only, so it does not fail this change. Split it when you can."
    return finding._replace(status="new", advisory=True, action=action)


def _before(function: Function, hits: LineHits | None) -> Score:
    """A file that was not measured is taken to have had no tests. A function that was left out had nothing untested."""
    is_left_out = hits is not None
    return crap.score(function, hits) or Score(function, 0, 0, dict.fromkeys(function.lines or [0], is_left_out))


def _more_untested(now: Score, before: Score, alignment: Alignment, *, grew: bool) -> list[int]:
    """The statements that the change leaves untested, if there are more of them than it tests or removes.

    An untested statement is old when most of its words were in untested statements, or on one line with code that is
    still tested: coverage by line could not tell those apart.
    """
    new_of, old_of = _statement_of(now), _statement_of(before)
    was_untested = set(crap.untested(before))
    mixed = {old for old, new, _ in alignment.shared if now.statements[new_of(new)]}
    sizes, kept, inherited = Counter[int](), Counter[int](), Counter[int]()
    for line, size in alignment.sizes:
        sizes[new_of(line)] += size
    for old, new, count in alignment.shared:
        kept[new_of(new)] += count
        inherited[new_of(new)] += count if old in mixed or old_of(old) in was_untested else 0
    added = [line for line in crap.untested(now) if 2 * inherited[line] < sizes[line]]
    inheriting = set(crap.untested(now)).difference(added)
    remaining = {old_of(old) for old, new, _ in alignment.shared if new_of(new) in inheriting}
    if len(added) > len(was_untested - remaining):
        return added
    edited = [line for line in now.statements if kept[line] < sizes[line]]
    return edited if grew and not any(map(now.statements.get, edited)) else []  # It gained branches that nothing runs.


def _statement_of(scored: Score) -> Callable[[int], int]:
    starts = sorted(scored.statements)
    return lambda line: starts[max(bisect_right(starts, line) - 1, 0)]
