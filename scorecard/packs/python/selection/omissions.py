"""What a run of `sc test` leaves for the commit to run."""

from scorecard.job.by_hand import ByHand
from scorecard.packs.python.selection.journal import Journal
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.packs.python.selection.sharing import Sharing


class Omissions:
    def __init__(self, asked: ByHand) -> None:
        self._asked = asked
        self._left_out: set[str] = set()  # Only the runner can tell which tests a keyword matches.
        self.counts = asked.counts

    def note(self, journal: Journal) -> None:
        self._left_out |= journal.notes.get("left_out", set())
        self.counts &= "debugged" not in journal.notes

    def mask(self, record: PythonRecord) -> int:
        """The tests that were not asked for."""
        files = record.tests_of.items() if self._asked.paths else ()
        named = ((file, test) for file, tests in files for test in record.names(tests, "test"))
        outside = [test for file, test in named if not self._asked.wants(file, test.partition("::")[2])]
        return record.mask(f"test:{test}" for test in (*outside, *self._left_out))

    def keep_due(self, record: PythonRecord, tests: list[str]) -> None:
        """Of the `tests` that ran, those stay stale whose result may be another in the commit's run."""
        omitted = self.mask(record)
        record.stale |= Sharing(record).lacking(record.mask(f"test:{test}" for test in tests), omitted)
        record.stale |= record.mask(f"test:{test}" for test in record.unrecorded) & omitted
