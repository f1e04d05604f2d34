"""Running as little of a suite as gives the verdict of all of it."""

from dataclasses import replace
from functools import cached_property
from typing import Protocol

from scorecard.base.errors import ScError
from scorecard.checks.failures import in_copy
from scorecard.job import Job
from scorecard.packs.python.selection import journal as journals
from scorecard.packs.python.selection import plans, pytest_settings
from scorecard.packs.python.selection.changes import PythonSelection, Selector
from scorecard.packs.python.selection.journal import Failure, Journal
from scorecard.packs.python.selection.omissions import Omissions
from scorecard.packs.python.selection.plans import Plan
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.packs.python.selection.result import SuiteResult
from scorecard.packs.python.selection.rounds import Rounds
from scorecard.selection.inputs import Fingerprints
from scorecard.selection.record import SESSION, union

_FROM_A_FINALIZER = "PytestUnraisableExceptionWarning"  # It fails whichever test is running at the time.
_MOST_DISTURBED = 20


class SuiteRunner(Protocol):
    def record(self, job: Job, plan: Plan) -> tuple[Journal, ScError | None]:
        """Run a plan. What was recorded comes back even when the run crashed or ran out of time."""

    def pass_unrecorded(self, job: Job, failures: list[Failure]) -> bool: ...


class SuiteRun:
    def __init__(self, job: Job, inputs: Fingerprints, environment: str, runner: SuiteRunner) -> None:
        self._job = job
        self._inputs = inputs
        self._environment = environment
        self._runner = runner
        self._disturbed: dict[frozenset[str], bool] = {}
        self._omissions = job.by_hand and Omissions(job.by_hand)
        self._late_finalizers: set[str] = set()
        self._has_doubt = False  # Whether it has found that only the whole suite can give the verdict.

    @cached_property
    def _again(self) -> Job:
        """Where a test that has failed may run once more."""
        return in_copy(self._job)

    def run(self, known: PythonRecord | None) -> SuiteResult:
        """`known` is left as it is."""
        result = self._run(known)
        if self._are_the_recorder_s_doing(result, known):
            if result.stopped:
                self._job = replace(self._again, fail_fast=False)
                return self.run(known)
            upset, result.failures = result.failures, []
            self._run_unrecorded(result, known)
            result.set_aside(upset)
        elif not (result.failures or result.error):
            self._run_unrecorded(result, known)
        self._judge_late_finalizers(result)
        result.elsewhere = self._elsewhere(result.record)
        if result.unfinished and not (result.failures or result.error):
            count = result.unfinished.bit_count()
            result.error = ScError(f"the runner ended without running {count} tests", "Check its settings and plugins.")
        if self._omissions:
            self._end_by_hand(result, known, self._omissions)
        if result.error or self._job.runner.superseded:
            self._end_cut_short(result, known)
        return result

    def _judge_late_finalizers(self, result: SuiteResult) -> None:
        """Whether an error in a finalizer fails a test depends on the filters of warnings at that moment."""
        if self._late_finalizers and not (result.failures or result.error or self._passes_unrecorded):
            result.failures = [Failure("", ".", 1, f"the suite fails, as {min(self._late_finalizers)}")]
            result.record.stale |= result.record.kind("test")

    def _end_cut_short(self, result: SuiteResult, known: PythonRecord | None) -> None:
        """The next run would not know of a doubt, and would run only the rest."""
        record = result.record
        is_in_doubt = self._has_doubt or bool(record.patches - (known.patches if known else set()))
        if self._job.runner.superseded:
            result.counts &= record.complete and not is_in_doubt
        elif is_in_doubt and known:
            record.stale |= record.kind("test")

    def _end_by_hand(self, result: SuiteResult, known: PythonRecord | None, omissions: Omissions) -> None:
        """Where only the whole suite gives the verdict, a part of it vouches for nothing."""
        omissions.keep_due(result.record, [test for each in result.ran.values() for test in each])
        result.counts = omissions.counts and (result.partial or not result.elsewhere)
        if result.partial:
            result.record.failed &= known.failed if known else set()  # A failure here was not confirmed.
        elif result.elsewhere:
            result.reason += "; so the commit will run the whole suite"

    def _run_unrecorded(self, result: SuiteResult, known: PythonRecord | None) -> None:
        """Nothing is known of what these tests use after the point where the recorder upsets them."""
        record = result.record
        record.unrecorded = {test: file for test, file in record.unrecorded.items() if record.bit(f"test:{test}")}
        if known and not result.disturbed and (known.entries, known.inputs) == (record.entries, record.inputs):
            return
        tried = {failure.node for failure in result.disturbed}
        elsewhere = self._elsewhere(record)
        here = ((test, file) for test, file in record.unrecorded.items() if not record.bit(f"test:{test}") & elsewhere)
        others = [Failure(test, file, 1, "failed") for test, file in here if test not in tried]
        failed = self._failing_unrecorded(self._again if tried else self._job, [*result.disturbed, *others])
        result.failures += failed
        record.stale |= record.mask(f"test:{failure.node}" for failure in failed)
        if others:
            result.add_ran(
                "passes only without the recorder, so it runs on every change", [each.node for each in others]
            )

    def _failing_unrecorded(self, job: Job, tests: list[Failure]) -> list[Failure]:
        if not tests or self._runner.pass_unrecorded(job, tests):
            return []
        alone = [test for test in tests if tests[1:] and not self._runner.pass_unrecorded(self._again, [test])]
        return alone or tests

    def _elsewhere(self, record: PythonRecord) -> int:
        """The tests that this run may not run: those of other shards, and those that `sc test` was not asked for."""
        omitted = self._omissions.mask(record) if self._omissions else 0
        return omitted | union(tests for path, tests in record.tests_of.items() if not self._job.in_shard(path))

    def _record(self, plan: Plan) -> tuple[Journal, ScError | None]:
        journal, error = self._runner.record(self._job, plan)
        self._late_finalizers.update(journal.notes.get("late_finalizers", ()))
        if self._omissions:
            self._omissions.note(journal)
        # A runner that had to be killed has not said what its tests left replaced.
        self._has_doubt |= bool(self._job.runner.superseded) and "patches" not in journal.notes
        return journal, error

    def _run(self, known: PythonRecord | None) -> SuiteResult:
        why_all = self._why_all(known)
        if known is None or why_all:
            return self._everything(why_all or "", known)
        record = known.copy()
        selector = Selector(record, self._job, self._inputs)
        selection = selector.select()
        if selection.everything:
            return self._everything(selection.everything, known)
        if self._job.by_hand and self._job.by_hand.is_forced:
            selection.add("--all was given", record.kind("test") & ~self._elsewhere(record))
        result = self._selected(record, selector)
        record.edited = {
            path for path in record.edited | selection.edited if record.tests_of.get(path, 0) & record.stale
        }
        result.certain |= self._job.by_hand is not None  # The commit will confirm a failure.
        if not result.failures or result.error or not result.partial or self._job.by_hand:
            return result
        if _failed_before(result, known) and (self._job.focus is None or not selection.changed):
            return result
        result.certain = result.certain or self._is_certain(result, selection)
        if result.certain or self._are_the_recorder_s_doing(result, known):
            return result
        self._job = self._again
        test = result.failures[0].node or result.failures[0].file
        return self._everything(f"the failure of {test} had to be confirmed in the suite's own order", known)

    def _are_the_recorder_s_doing(self, result: SuiteResult, known: PythonRecord | None) -> bool:
        """A test of tracing, of stack depth or of garbage collection may pass only where nothing watches it."""
        if not result.failures or result.certain or (known and _failed_before(result, known)):
            return False
        if not result.error and all(_FROM_A_FINALIZER in failure.message for failure in result.failures):
            return self._passes_unrecorded
        nodes = frozenset(failure.node for failure in result.failures)
        if nodes not in self._disturbed:
            are_few_tests = len(nodes) <= _MOST_DISTURBED and not result.error and result.record.complete
            self._disturbed[nodes] = (
                are_few_tests
                and self._runner.pass_unrecorded(self._again, result.failures)
                and nodes == self._alone(self._again, result, result.failures)[0].failures.keys()
            )
        return self._disturbed[nodes]

    @cached_property
    def _passes_unrecorded(self) -> bool:
        """The recorder moves the moments at which garbage is collected, and only the whole suite has the true ones."""
        return self._runner.pass_unrecorded(self._again, [])

    def _alone(self, job: Job, result: SuiteResult, failures: list[Failure]) -> tuple[Journal, ScError | None]:
        return self._runner.record(job, plans.alone(job, result.record, failures))

    def _why_all(self, known: PythonRecord | None) -> str | None:
        if self._job.all_tests:
            return "--all-tests was given"
        if self._job.changed is None:
            return "the whole tree is judged"
        if known is None:
            return "no earlier run is on record"
        return known.why_not_for(self._environment)

    def _everything(self, reason: str, known: PythonRecord | None) -> SuiteResult:
        record = PythonRecord(self._environment, self._job.tree.entries())
        record.settings = pytest_settings.fingerprints(self._job)
        if known:
            record.unrecorded, record.patches = dict(known.unrecorded), set(known.patches)
            record.unsteady = set(known.unsteady)
        record.slot(SESSION)
        journal, error = self._record(plans.plan(self._job, known) | plans.database(self._job, record))
        journals.merge(record, journal, self._job.tree, self._inputs)
        record.complete = journal.is_collected
        record.causes = {reason: record.kind("test")}
        result = SuiteResult(record, ran={reason: journal.tests}, reason=reason, error=error, partial=False)
        result.take_failures(journal)
        if journal.verdict and not result.failures:
            result.failures, result.error, result.certain = [Failure("", ".", 1, journal.verdict)], None, True
        return result

    def _selected(self, record: PythonRecord, selector: Selector) -> SuiteResult:
        rounds = Rounds(self._job, self._inputs, self._record, self._elsewhere)
        result = rounds.run(record, selector)
        self._has_doubt |= rounds.has_doubt
        return self._everything(result, record) if isinstance(result, str) else result

    def _is_certain(self, result: SuiteResult, selection: PythonSelection) -> bool:
        """Whether a failure is the change's doing, and does not come from running tests out of their order.

        An unedited test that passes by itself on the base needs no other test.
        """
        job = self._job
        first = next((failure for failure in result.failures if failure.file not in selection.edited), None)
        if first is None or not job.change.bases or job.focus is not None:
            return False
        journal, error = self._alone(job.on_base(job.change.bases[0]), result, [first])
        if not error and journal.acquits(first):
            result.sound_before.add(first.node)
        return bool(result.sound_before)


def _failed_before(result: SuiteResult, known: PythonRecord) -> bool:
    return all(failure.node in known.failed for failure in result.failures)
