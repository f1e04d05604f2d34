"""What `sc why` says of a Python suite, beyond what it says of any."""

from collections.abc import Iterator

from scorecard.job import Job
from scorecard.packs.python import environment, records, runners
from scorecard.packs.python.selection.changes import Selector
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.packs.python.selection.sharing import Sharing, described
from scorecard.selection import why
from scorecard.selection.record import SESSION, Selection
from scorecard.selection.store import Store


def explain(projects: list[Job], subject: str, limit: int | None) -> Iterator[str]:
    return why.explain(projects, subject, limit, _load)


class _RecordedPythonSuite(why.RecordedSuite):
    record: PythonRecord

    def pending(self) -> Selection:
        job, python = self.job, environment.require(self.job)
        inputs, key = records.surroundings(job, python, runners.of(job, python))
        if why_all := self.record.why_not_for(key):
            return Selection(everything=why_all)
        return Selector(self.record.copy(), job, inputs).select()

    def widened(self, mask: int) -> int:
        return Sharing(self.record).widened(mask & ~self.record.kind("import"))

    def is_loaded_for_all(self, mask: int) -> bool:
        return bool(Sharing(self.record).widened(mask) & self.record.bit(SESSION))

    def dependencies(self, bit: int) -> Iterator[str]:
        record = self.record
        yield from super().dependencies(bit)
        fixtures = (key for key, (mask, _) in record.inputs.items() if mask & bit and key.startswith("fixture:"))
        yield from (f"uses {described(key)}" for key in sorted(fixtures))
        yield from (f"leaves {described(cell)} changed" for cell, (mask, _) in record.writers.items() if mask & bit)


def _load(job: Job) -> _RecordedPythonSuite | None:
    record = Store(job, PythonRecord).newest()
    return _RecordedPythonSuite(job, record) if record else None
