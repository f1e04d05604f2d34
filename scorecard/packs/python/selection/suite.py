"""Running as little of a suite as gives the verdict of all of it."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from scorecard.base.errors import ScError
from scorecard.checks.failures import in_copy
from scorecard.job import Job
from scorecard.packs.python.selection import journal as journals
from scorecard.packs.python.selection import plans, pytest_settings
from scorecard.packs.python.selection.changes import STALE, PythonSelection, Selector, spread_state
from scorecard.packs.python.selection.journal import Failure, Journal
from scorecard.packs.python.selection.omissions import Omissions
from scorecard.packs.python.selection.plans import Plan
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.packs.python.selection.sharing import Sharing, described
from scorecard.selection.inputs import Fingerprints
from scorecard.selection.record import SESSION, summary, union

_NEW = "the test is new"
_FROM_A_FINALIZER = "PytestUnraisableExceptionWarning"  # It fails whichever test is running at the time.
_ROUNDS = 4
_MOST_DISTURBED = 20
# A second round may repeat the first. Past these shares of a suite, it is cheaper to make sure that none is needed:
_COSTLY_GUESS = 0.5  # by not guessing that the affected tests leave the same state as before,
_NEARLY_ALL = 0.8  # and by running everything.
_SHORT_SUITE = 2.0  # Seconds.


class SuiteRunner(Protocol):
    def record(self, job: Job, plan: Plan) -> tuple[Journal, ScError | None]:
        """Run a plan. What was recorded comes back even when the run crashed or ran out of time."""

    def pass_unrecorded(self, job: Job, failures: list[Failure]) -> bool: ...


@dataclass
class SuiteResult:
    """What came of running a suite, or a part of it."""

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
        """Each round can show that more tests are affected, by the values and the state that it leaves."""
        result, selection, before = SuiteResult(record), selector.selection, record.copy()
        record.stale |= selection.mask & record.runnable
        self._forget_deleted_files(record)
        if doubt := _lost(record, before, 0, set()):
            self._has_doubt = True
            return self._everything(doubt, record)
        needed = self._first_needs(record, selection)
        done = 0  # What has run, and need not run again with the rest.
        for _ in range(_ROUNDS):
            if not (union(needed.values()) or selection.must_start):
                return result
            if _is_large(record, union(needed.values()), _NEARLY_ALL) and record.writers:
                return self._everything(f"most of the suite is affected: {summary(needed)}", record)
            before = record.copy()
            record.stale |= union(needed.values()) & ~self._unrun(result)  # In case this round does not reach them.
            ran = self._round(result, selection, needed)
            self._lost_cache_lines(record, selection)
            spread_state(record, selection)
            is_apart = not union(self._with_writers(record, selection, done, ran).values()) & ~ran
            done = done | ran if is_apart and not _affects(record, selection, ran, done) else 0
            doubt = self._review(result, selector, before, ran)
            self._has_doubt |= bool(doubt)
            why_all = "the runner would not run a part of the suite" if result.partial and result.error else doubt
            if why_all and not result.failures and time.monotonic() < self._job.runner.deadline:
                return self._everything(why_all, record)
            if result.failures or result.error:
                record.stale |= Sharing(record).lacking(ran & record.kind("test"), record.kind("test") & ~ran)
                record.stale |= record.kind("test") if doubt and record.complete and not result.error else 0
                return result
            needed = self._with_writers(record, selection, done, ran)
        if union(needed.values()) or selection.must_start:
            return self._everything("the tests share too much state to be run apart", record)
        return result

    def _first_needs(self, record: PythonRecord, selection: PythonSelection) -> dict[str, int]:
        needed = self._with_writers(record, selection)
        if not _is_large(record, union(needed.values()), _COSTLY_GUESS):
            return needed
        selection.marks = {}
        spread_state(record, selection)
        record.stale |= selection.mask & record.runnable
        return self._with_writers(record, selection)

    def _review(self, result: SuiteResult, selector: Selector, before: PythonRecord, ran: int) -> str | None:
        """Select what a round's imports have changed. Returns why a part of the suite cannot stand for all of it."""
        record, selection = result.record, selector.selection
        awaited, dropped = set(selection.reloads), sorted(selector.take_dropped() - result.loaded)
        selection.recollect, selection.must_start = set(), False
        selector.compare(before)
        spread_state(record, selection)
        record.stale |= selection.mask & record.kind("test") & self._unrun(result)
        if result.partial and dropped:
            return f"nothing imports {dropped[0]} any more, so what it did to other libraries is undone"
        edited = union(before.tests_of.get(path, 0) for path in selection.edited)
        if result.partial and (
            skipped := record.names(record.skipped & before.kind("test") & ~before.skipped & ~edited, "test")
        ):
            return f"{skipped[0]} is now skipped, perhaps for want of another test"
        unreached = before.names(selection.causes.get(STALE, 0), "test") if self._job.focus is None else []
        if result.partial and (mended := sorted(before.failed.intersection(unreached) - record.failed)):
            return f"{mended[0]} failed last time and now passes unchanged, perhaps for want of another test"
        if result.partial and (patches := sorted(record.patches - before.patches)):
            return f"a test leaves {patches[0]} replaced for the tests after it"
        if not result.failures and (missing := sorted(awaited & selection.reloads.keys() & record.importers.keys())):
            return f"{missing[0]} is no longer imported where it was"
        return selection.everything or _lost(record, before, ran | record.bit(SESSION), selector.unlinked)

    def _unrun(self, result: SuiteResult) -> int:
        return ~result.record.mask(f"test:{test}" for tests in result.ran.values() for test in tests)

    def _forget_deleted_files(self, record: PythonRecord) -> None:
        deleted = [path for path in record.tests_of if path not in self._job.tree]
        deleted = [path for path in deleted if not (self._job.change.root / path).exists() or self._job.side.is_copy]
        gone = union(record.tests_of[path] | record.mask([f"file:{path}", f"import:{path}"]) for path in deleted)
        if gone:
            journals.merge(record, Journal(), self._job.tree, self._inputs, replaced=gone)
            record.remove(gone)

    def _with_writers(
        self, record: PythonRecord, selection: PythonSelection, done: int = 0, ran: int = 0
    ) -> dict[str, int]:
        """Most modules are imported by any test. One that a round turns out to lack is asked for in all later ones."""
        wanted = record.runnable & ~done
        causes = {cause: mask & wanted for cause, mask in selection.causes.items()}
        unloaded = record.mask(f"import:{path}" for path in record.apart) | (record.kind("import") & ~ran if ran else 0)
        for cell, mask in Sharing(record).needed(selection.mask & wanted, unloaded):
            causes[f"sets {described(cell)}, which an affected test reads"] = mask
            record.apart.update(record.names(record.writers.get(cell, (0, 0))[0] & unloaded, "import"))
        here = ~self._elsewhere(record)
        return {cause: mask & here for cause, mask in causes.items() if mask & here}

    def _round(self, result: SuiteResult, selection: PythonSelection, causes: dict[str, int]) -> int:
        record = result.record
        known, values = record.kind("test") | record.kind("import"), dict(record.values)
        part = plans.Part(record, union(causes.values()), selection)
        plan = plans.plan(self._job, record) | part.plan() | plans.database(self._job, record)
        if part.revalued:  # The journal names it again, if those modules had no part in it.
            record.database = ""
        journal, result.error = self._record(plan)
        refilled = self._refilled_caches(record, journal)
        ran = journals.merge(record, journal, self._job.tree, self._inputs, replaced=refilled, unseen=part.unseen)
        record.values |= {path: known for path, known in values.items() if path not in selection.reloads}
        record.complete = journal.is_collected
        new = ran & ~known & (record.kind("test") | record.kind("import"))
        selection.add(_NEW, new | ran & record.mask(f"file:{path}" for path in selection.edited))
        fresh = ran & self._unrun(result)
        record.causes = record.causes if result.ran else {}
        for cause, mask in (causes | {_NEW: new}).items():
            if tests := record.names(mask & fresh, "test"):
                result.add_ran(cause, tests)
                fresh &= ~mask
        result.take_failures(journal)
        result.partial = part.is_partial or bool(journal.notes.get("left_out"))
        result.loaded = journal.notes.get("loaded", set())
        result.reason = summary(result.ran) or _only_loaded(selection, bool(result.failures)) or result.reason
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


def _only_loaded(selection: PythonSelection, has_failed: bool) -> str:
    ending = "loading it failed" if has_failed else "no test uses it"
    return f"{summary(dict.fromkeys(selection.reloads.values()))}; {ending}" if selection.reloads else ""


def _failed_before(result: SuiteResult, known: PythonRecord) -> bool:
    return all(failure.node in known.failed for failure in result.failures)


def _affects(record: PythonRecord, selection: PythonSelection, ran: int, earlier: int) -> bool:
    """Whether a round leaves state for tests that an earlier round ran without it."""
    found = Sharing(record).affected(ran & selection.mask, selection.marks) if earlier else ()
    return any(mask & earlier for _, mask in found)


def _lost(record: PythonRecord, before: PythonRecord, ran: int, unlinked: set[str]) -> str | None:
    """What a run no longer does, that the rest of the suite or a plugin's last word may have needed.

    `unlinked` holds the modules that an edited file has ceased to import.
    """
    for path, importer in record.importers.items():  # Any other test may import it now, or none.
        is_retried = importer not in record.slots or record.bit(importer) & ran
        is_module = path in record.sources and path not in record.tests_of
        is_awaited = importer != SESSION or path in unlinked
        if is_retried and is_module and is_awaited and not record.bit(f"import:{path}") & ran:
            return f"{path} is no longer imported where it was"
    for key in before.inputs.keys() - record.inputs.keys():
        if key.startswith("snapshot:"):
            return f"{key[9:].rpartition(' ')[0]} asks for fewer snapshots, and only a full run finds unused ones"
    return None


def _is_large(record: PythonRecord, running: int, share: float) -> bool:
    """By time, which is the cost. A few slow tests are not most of a suite, though."""
    tests, whole = record.kind("test"), sum(record.seconds.values())
    if whole < _SHORT_SUITE or (running & tests).bit_count() <= share / 2 * tests.bit_count():
        return False
    return sum(record.seconds.get(node, 0) for node in record.names(running, "test")) > share * whole
