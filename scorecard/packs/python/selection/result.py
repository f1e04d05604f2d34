"""What came of running a Python suite, or a part of it."""

from dataclasses import dataclass, field

from scorecard.base.errors import ScError
from scorecard.packs.python.selection.journal import Failure, Journal
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.selection.record import summary


@dataclass
class SuiteResult:
    record: PythonRecord
    failures: list[Failure] = field(default_factory=list)
    ran: dict[str, list[str]] = field(default_factory=dict)  # Test ids by cause.
    reason: str = "no test depends on what changed"
    error: ScError | None = None
    partial: bool = True
    stopped: bool = False
    certain: bool = False  # The change is known to have caused a failure.
    sound_before: set[str] = field(default_factory=set)  # Failed tests that were seen to pass without the change.
    disturbed: list[Failure] = field(default_factory=list)  # Of tests that are known to fail only while recorded.
    loaded: set[str] = field(default_factory=set)  # The modules that the last round had before its first test.
    elsewhere: int = 0  # The tests of other shards.
    counts: bool = True  # False when a later run must not build on this one.
    is_kept: bool = False

    @property
    def is_measured(self) -> bool:
        """Whether every test's coverage is known."""
        return self.record.complete and not self.error and not self.unfinished

    @property
    def unfinished(self) -> int:
        failed = self.record.mask(f"test:{failure.node}" for failure in self.failures)
        return self.record.stale & self.record.runnable & ~failed & ~self.elsewhere

    def add_ran(self, cause: str, tests: list[str]) -> None:
        self.ran.setdefault(cause, []).extend(tests)
        self.reason = summary(self.ran)
        masks = (self.record.mask(f"test:{test}" for test in each) for each in self.ran.values())
        self.record.causes = dict(zip(self.ran, masks, strict=True))

    def take_failures(self, journal: Journal) -> None:
        known = self.record.unrecorded
        passed = set(journal.tests) - journal.failures.keys()
        self.record.unrecorded = {test: file for test, file in known.items() if test not in passed}
        self.failures, self.stopped = list(journal.failures.values()), journal.stopped
        self.set_aside([failure for failure in self.failures if failure.node in known])

    def set_aside(self, disturbed: list[Failure]) -> None:
        record = self.record
        self.disturbed += disturbed
        self.failures = [failure for failure in self.failures if failure not in disturbed]
        record.unrecorded |= {failure.node: failure.file for failure in disturbed}
        record.stale &= ~record.mask(f"test:{failure.node}" for failure in disturbed)
        record.failed -= record.unrecorded.keys()
