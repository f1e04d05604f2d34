"""Running the selected tests. Each round can show that more are affected, by the values and the state it leaves."""

import time
from collections.abc import Callable

from scorecard.base.errors import ScError
from scorecard.job import Job
from scorecard.packs.python.selection import journal as journals
from scorecard.packs.python.selection import plans
from scorecard.packs.python.selection.changes import STALE, PythonSelection, Selector, spread_state
from scorecard.packs.python.selection.journal import Journal
from scorecard.packs.python.selection.plans import Plan
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.packs.python.selection.result import SuiteResult
from scorecard.packs.python.selection.sharing import Sharing, described
from scorecard.selection.inputs import Fingerprints
from scorecard.selection.record import SESSION, summary, union

_NEW = "the test is new"
_ROUNDS = 4
# A second round may repeat the first. Past these shares of a suite, it is cheaper to make sure that none is needed:
_COSTLY_GUESS = 0.5  # by not guessing that the affected tests leave the same state as before,
_NEARLY_ALL = 0.8  # and by running everything.
_SHORT_SUITE = 2.0  # Seconds.


class Rounds:
    def __init__(
        self,
        job: Job,
        inputs: Fingerprints,
        run_recorded: Callable[[Plan], tuple[Journal, ScError | None]],
        elsewhere: Callable[[PythonRecord], int],
    ) -> None:
        """`elsewhere` gives the tests that this run may not run."""
        self._job = job
        self._inputs = inputs
        self._record = run_recorded
        self._elsewhere = elsewhere
        self.has_doubt = False  # Whether it has found that only the whole suite can give the verdict.

    def run(self, record: PythonRecord, selector: Selector) -> SuiteResult | str:
        """The result, or why the whole suite must run. Either way, `record` has what the rounds have shown."""
        result, selection, before = SuiteResult(record), selector.selection, record.copy()
        record.stale |= selection.mask & record.runnable
        self._forget_deleted_files(record)
        if doubt := _lost(record, before, 0, set()):
            self.has_doubt = True
            return doubt
        needed = self._first_needs(record, selection)
        done = 0  # What has run, and need not run again with the rest.
        for _ in range(_ROUNDS):
            if not (union(needed.values()) or selection.must_start):
                return result
            if _is_large(record, union(needed.values()), _NEARLY_ALL) and record.writers:
                return f"most of the suite is affected: {summary(needed)}"
            before = record.copy()
            record.stale |= union(needed.values()) & ~self._unrun(result)  # In case this round does not reach them.
            ran = self._round(result, selection, needed)
            self._lost_cache_lines(record, selection)
            spread_state(record, selection)
            is_apart = not union(self._with_writers(record, selection, done, ran).values()) & ~ran
            done = done | ran if is_apart and not _affects(record, selection, ran, done) else 0
            doubt = self._review(result, selector, before, ran)
            self.has_doubt |= bool(doubt)
            why_all = "the runner would not run a part of the suite" if result.partial and result.error else doubt
            if why_all and not result.failures and time.monotonic() < self._job.runner.deadline:
                return why_all
            if result.failures or result.error:
                record.stale |= Sharing(record).lacking(ran & record.kind("test"), record.kind("test") & ~ran)
                record.stale |= record.kind("test") if doubt and record.complete and not result.error else 0
                return result
            needed = self._with_writers(record, selection, done, ran)
        if union(needed.values()) or selection.must_start:
            return "the tests share too much state to be run apart"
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


def _only_loaded(selection: PythonSelection, has_failed: bool) -> str:
    ending = "loading it failed" if has_failed else "no test uses it"
    return f"{summary(dict.fromkeys(selection.reloads.values()))}; {ending}" if selection.reloads else ""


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
