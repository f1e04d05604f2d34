"""Whether an unedited function lost its coverage through the change, or had it only by chance.

A test with random data, or one that races, reaches other statements on each run. So the tests that reached the lost
statements at the base run again on both sides. A loss counts only if it shows every time.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping

from scorecard.base.model import LineHits
from scorecard.checks.coverage.sides import Measured

_ROUNDS = 3  # A statement that is reached with any fixed chance looks lost in all of them once in 64 times at most.


class RepeatableCoverage(ABC):
    """Coverage that knows which test reached what, and can run those tests again."""

    @abstractmethod
    def __call__(self, path: str) -> LineHits | None: ...

    @abstractmethod
    def tests_of(self, path: str, lines: Collection[int]) -> frozenset[str]:
        """The tests that reached any of the statements that start on these lines."""

    @abstractmethod
    def code_of(self, tests: frozenset[str], paths: Collection[str]) -> Mapping[str, str | None]:
        """A fingerprint for each piece of these files that the tests use."""

    @abstractmethod
    def again(self, tests: frozenset[str], attempt: int, path: str) -> LineHits | None:
        """What the tests reach in a further run, which is made once for each `attempt`. None if one fails."""


def is_by_chance(base: Measured, head: Measured, paths: tuple[str, str], lost: Collection[tuple[int, int]]) -> bool:
    """`paths` and each pair of lines in `lost` are at the base, and then on the judged side."""
    before, now = base.measure().coverage, head.measure().coverage
    if not (isinstance(before, RepeatableCoverage) and isinstance(now, RepeatableCoverage)):
        return False
    tests = before.tests_of(paths[0], [old for old, _ in lost])
    edited = list(filter(head.job.scope.is_test, head.job.changed or ()))
    if not tests or before.code_of(tests, edited) != now.code_of(tests, edited):
        return False  # One of them was deleted or rewritten, which explains the loss.
    for attempt in range(_ROUNDS):
        if (hits := now.again(tests, attempt, paths[1])) is None:
            return False
        if not (lost := [(old, new) for old, new in lost if not hits.get(new)]):
            return True
        if (hits := before.again(tests, attempt, paths[0])) is None:
            return False
        if not (lost := [(old, new) for old, new in lost if hits.get(old)]):
            return True
    return False
