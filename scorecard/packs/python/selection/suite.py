"""Running as little of a pytest suite as gives the verdict of all of it."""

import time
from dataclasses import dataclass, field, replace
from typing import Protocol

from scorecard.base.errors import ScError
from scorecard.job import Job
from scorecard.packs.python.selection import journal as journals
from scorecard.packs.python.selection import plans, pytest_settings
from scorecard.packs.python.selection.changes import PythonSelection, advance, spread_state
from scorecard.packs.python.selection.journal import Failure, Journal
from scorecard.packs.python.selection.plans import Plan
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.packs.python.selection.sharing import Sharing, described
from scorecard.selection.inputs import Fingerprints
from scorecard.selection.record import SESSION, summary, union

_ROUNDS = 3
_MOST_DISTURBED = 20
# A second round repeats the first. Past these shares of a suite, it is cheaper to make sure that none is needed:
_COSTLY_GUESS = 0.5  # by not guessing that the affected tests leave the same state as before,
_NEARLY_ALL = 0.8  # and by running everything.
_SHORT_SUITE = 2.0  # Seconds.


class Pytest(Protocol):
    def record(self, job: Job, plan: Plan) -> tuple[Journal, ScError | None]:
        """Run a plan. What was recorded comes back even when the run crashed or ran out of time."""

    def pass_unrecorded(self, job: Job, failures: list[Failure]) -> bool: ...


@dataclass
class SuiteResult:
    record: PythonRecord
    failures: list[Failure] = field(default_factory=list)
    ran: dict[str, list[str]] = field(default_factory=dict)  # Node ids by cause.
    reason: str = "no test depends on what changed"
    error: ScError | None = None
    partial: bool = True
    stopped: bool = False
    certain: bool = False  # The change is known to have caused a failure.
    excused: list[Failure] = field(default_factory=list)  # They pass without the recorder, and run every time.
    elsewhere: int = 0  # The tests of other shards.

    @property
    def is_measured(self) -> bool:
        """Whether every test's coverage is known."""
        return self.record.complete and not self.error and not self.unfinished

    @property
    def unfinished(self) -> int:
        failed = self.record.mask(f"test:{failure.node}" for failure in (*self.failures, *self.excused))
        return self.record.stale & ~failed & ~self.elsewhere

    def take_failures(self, journal: Journal) -> None:
        self.failures, self.stopped = list(journal.failures.values()), journal.stopped
        self.certain = journal.retry is not None and any(map(journal.retry.acquits, self.failures))


class SuiteRun:
    def __init__(self, job: Job, inputs: Fingerprints, environment: str, pytest: Pytest) -> None:
        self._job = job
        self._inputs = inputs
        self._environment = environment
        self._pytest = pytest
        self._retry: Plan = {}
        self._disturbed: dict[frozenset[str], bool] = {}

    def run(self, known: PythonRecord | None) -> SuiteResult:
        """`known` is left as it is."""
        result = self._run(known)
        if result.failures and not result.certain and self._are_the_recorder_s_doing(result):
            if result.stopped:
                return SuiteRun(replace(self._job, fail_fast=False), self._inputs, self._environment, self._pytest).run(
                    known
                )
            result.excused, result.failures = result.failures, []
        result.elsewhere = self._elsewhere(result.record)
        if result.unfinished and not (result.failures or result.error):
            count = result.unfinished.bit_count()
            result.error = ScError(
                f"pytest ended without running {count} of its tests", "Check its settings and plugins."
            )
        return result

    def _elsewhere(self, record: PythonRecord) -> int:
        return union(tests for path, tests in record.tests_of.items() if not self._job.in_shard(path))

    def _run(self, known: PythonRecord | None) -> SuiteResult:
        why_all = self._why_all(known)
        if known is None or why_all:
            return self._everything(why_all or "", known)
        self._retry = plans.retry(self._job, known)
        record = known.copy()
        selection = advance(record, self._job, self._inputs)
        if selection.everything:
            return self._everything(selection.everything, known)
        result = self._selected(record, selection)
        if not result.failures or result.error or not result.partial:
            return result
        result.certain = result.certain or self._is_certain(result, selection)
        if result.certain or self._are_the_recorder_s_doing(result):
            return result
        return self._everything("a failure had to be confirmed in the suite's own order", known)

    def _are_the_recorder_s_doing(self, result: SuiteResult) -> bool:
        """A test of tracing, of stack depth or of garbage collection may pass only where nothing watches it."""
        nodes = frozenset(failure.node for failure in result.failures)
        if nodes not in self._disturbed:
            are_few_tests = len(nodes) <= _MOST_DISTURBED and not result.error and result.record.complete
            self._disturbed[nodes] = (
                are_few_tests
                and self._pytest.pass_unrecorded(self._job, result.failures)
                and nodes == self._alone(self._job, result, result.failures)[0].failures.keys()
            )
        return self._disturbed[nodes]

    def _alone(self, job: Job, result: SuiteResult, failures: list[Failure]) -> tuple[Journal, ScError | None]:
        return self._pytest.record(job, plans.alone(job, result.record, failures))

    def _why_all(self, known: PythonRecord | None) -> str | None:
        if self._job.all_tests:
            return "--all-tests was given"
        if self._job.changed is None:
            return "the whole tree is judged"
        if known is None:
            return "no earlier run is on record"
        if known.environment != self._environment:
            return "the interpreter, its packages or its settings changed"
        return None

    def _everything(self, reason: str, known: PythonRecord | None) -> SuiteResult:
        record = PythonRecord(self._environment, dict(self._job.tree.entries()))
        record.settings = pytest_settings.fingerprints(self._job)
        record.slot(SESSION)
        journal, error = self._pytest.record(self._job, plans.plan(self._job, known) | self._retry)
        journals.merge(record, journal, self._job.tree, self._inputs)
        record.complete = journal.is_collected
        record.causes = {reason: record.kind("test")}
        result = SuiteResult(record, ran={reason: journal.tests}, reason=reason, error=error, partial=False)
        result.take_failures(journal)
        return result

    def _selected(self, record: PythonRecord, selection: PythonSelection) -> SuiteResult:
        result = SuiteResult(record)
        record.stale |= selection.mask & record.runnable
        self._forget_deleted_files(record)
        needed = self._with_writers(record, selection)
        if _is_large(record, union(needed.values()), _COSTLY_GUESS):
            selection.marks = {}
            spread_state(record, selection)
            record.stale |= selection.mask & record.runnable
            needed = self._with_writers(record, selection)
        if not (union(needed.values()) or selection.must_start):
            return result
        for _ in range(_ROUNDS):
            if record.writers and _is_large(record, union(needed.values()), _NEARLY_ALL):
                return self._everything(f"most of the suite is affected: {summary(needed)}", record)
            edited = union(record.tests_of.get(path, 0) for path in selection.edited)
            passed = record.kind("test") & ~record.skipped & ~edited
            ran = self._round(result, selection, needed)
            self._lost_cache_lines(record, selection)
            spread_state(record, selection)
            record.stale |= selection.mask & record.kind("test") & ~ran
            doubt = self._doubt(result, ran, passed)
            if doubt and not result.failures and time.monotonic() < self._job.runner.deadline:
                return self._everything(doubt, record)
            if result.failures or result.error:
                record.stale |= record.kind("test") if doubt and record.complete and not result.error else 0
                return result
            needed = self._with_writers(record, selection, ran)
            if not union(needed.values()) & ~ran:
                return result
        return self._everything("the tests share too much state to be run apart", record)

    def _forget_deleted_files(self, record: PythonRecord) -> None:
        deleted = [path for path in record.tests_of if path not in self._job.tree]
        deleted = [path for path in deleted if not (self._job.change.root / path).exists() or self._job.side.is_copy]
        gone = union(record.tests_of[path] | record.mask([f"file:{path}", f"import:{path}"]) for path in deleted)
        if gone:
            journals.merge(record, Journal(), self._job.tree, self._inputs, replaced=gone)
            record.remove(gone)

    def _with_writers(self, record: PythonRecord, selection: PythonSelection, ran: int = 0) -> dict[str, int]:
        """Most modules are imported by any test. One that a round turns out to lack is remembered as apart."""
        causes = {cause: mask & record.runnable for cause, mask in selection.causes.items()}
        unloaded = record.kind("import") & ~ran if ran else record.mask(f"import:{path}" for path in record.apart)
        for cell, mask in Sharing(record).needed(selection.mask & record.runnable, unloaded):
            causes[f"sets {described(cell)}, which an affected test reads"] = mask
            record.apart.update(record.names(record.writers[cell][0] & unloaded, "import"))
        here = ~self._elsewhere(record)
        return {cause: mask & here for cause, mask in causes.items()}

    def _round(self, result: SuiteResult, selection: PythonSelection, causes: dict[str, int]) -> int:
        record = result.record
        known = record.kind("test") | record.kind("import")
        part = plans.Part(record, union(causes.values()), selection)
        plan = plans.plan(self._job, record) | part.plan() | self._retry
        journal, result.error = self._pytest.record(self._job, plan)
        refilled = self._refilled_caches(record, journal)
        ran = journals.merge(record, journal, self._job.tree, self._inputs, replaced=refilled, unseen=part.unseen)
        record.complete = journal.is_collected
        new = ran & ~known & (record.kind("test") | record.kind("import"))
        selection.add("is new", new | record.mask(f"file:{path}" for path in selection.edited))
        record.causes = {cause: mask & ran for cause, mask in (causes | {"is new": new}).items()}
        result.ran = {
            cause: record.names(mask, "test") for cause, mask in record.causes.items() if mask & record.kind("test")
        }
        result.take_failures(journal)
        result.partial = part.is_partial
        result.reason = summary(result.ran) or result.reason
        return ran

    def _refilled_caches(self, record: PythonRecord, journal: Journal) -> int:
        """The caches all of whose readers ran, so that this run saw the whole of their filling."""
        ran, sharing = record.mask(journal.contexts), Sharing(record)
        cells = [f"cache:{name}" for name in record.names(record.kind("cache"), "cache")]
        return record.mask(cell for cell in cells if not sharing.readers(cell) & record.kind("test") & ~ran)

    def _lost_cache_lines(self, record: PythonRecord, selection: PythonSelection) -> None:
        """A cache's line that no test now runs may be run by another reader in a full run, and count as covered."""
        caches, sharing = record.kind("cache"), Sharing(record)
        for path in [path for path in record.sources if record.source(path).reach & caches]:
            for mask in set(record.lines(path).values()):
                if mask and not mask & ~caches:
                    selection.add("reads a cache that another test no longer fills", sharing.widened(mask))

    def _doubt(self, result: SuiteResult, ran: int, passed: int) -> str | None:
        """Why a part of the suite cannot stand for all of it."""
        record = result.record
        if result.partial and result.error:
            return "pytest would not run a part of the suite"
        if result.partial and (skipped := record.names(record.skipped & passed, "test")):
            return f"{skipped[0]} is now skipped, perhaps for want of another test"
        # A module that its first importer no longer imports may now be imported by any other test, or by none.
        for path, importer in record.importers.items():
            if importer != SESSION and (importer not in record.slots or record.bit(importer) & ran):
                imported = record.bit(f"import:{path}")
                if not imported & ran and path not in record.tests_of and path in record.sources:
                    return f"{path} is no longer imported where it was"
        return None

    def _is_certain(self, result: SuiteResult, selection: PythonSelection) -> bool:
        """Whether a failure is the change's doing, and does not come from running tests out of their order.

        An unedited test that passes by itself on the base needs no other test.
        """
        job = self._job
        first = next((failure for failure in result.failures if failure.file not in selection.edited), None)
        if first is None or not job.change.bases or job.focus is not None:
            return job.focus is not None
        journal, error = self._alone(job.on_base(job.change.bases[0]), result, [first])
        return not error and journal.acquits(first)


def _is_large(record: PythonRecord, running: int, share: float) -> bool:
    """By count and by time."""
    tests, whole = record.kind("test"), sum(record.seconds.values())
    if whole < _SHORT_SUITE or (running & tests).bit_count() <= share * tests.bit_count():
        return False
    return sum(record.seconds.get(node, 0) for node in record.names(running, "test")) > share * whole
