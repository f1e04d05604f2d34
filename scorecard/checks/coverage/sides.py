"""A project's coverage on each side of a change.

A change can take coverage from a file that it does not touch, so whole projects are compared. To make that cheap, a
*snapshot* of each judged tree is kept, and one commit's snapshot is the next one's base. Without one, the base's tests
run, and only when something must be known of them.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import filterfalse
from typing import Any
from weakref import WeakKeyDictionary

from scorecard.base.documentation import is_documentation
from scorecard.base.errors import ScError
from scorecard.base.model import LineHits, Outcome
from scorecard.checks.coverage.store import FileCoverage, Snapshot, SnapshotStore
from scorecard.git.identity import tree_id
from scorecard.job import Job
from scorecard.job.gate import Task
from scorecard.job.pack import CoverageSettings, Pack

_shared: "WeakKeyDictionary[Task, Sides]" = WeakKeyDictionary()


def sides_of(job: Job, pack: Pack, tests: Task) -> "Sides":
    """Waits for the tests. The gates that follow one run of them share the answer."""
    is_early = not (tests in _shared or tests.done.is_set())
    sources = _sources(job, pack) if is_early else None  # A large tree is listed and hashed while the tests run.
    for base in job.change.bases if is_early else ():
        tree_id(base.tree)
    with job.runner.waiting():
        tests.done.wait()
    if tests not in _shared:
        tested = Outcome(absent="the tests could not run") if tests.error else tests.outcome
        _shared[tests] = Sides(job, pack, tested, is_reused=tests.is_reused)
        if sources is not None:
            _shared[tests].head.sources = sources
    return _shared[tests]


def _sources(job: Job, pack: Pack) -> list[str]:
    return list(pack.sources(job, True)) if pack.sources else job.tree.ending(*pack.suffixes)


class Sides:
    def __init__(self, job: Job, pack: Pack, tested: Outcome, *, is_reused: bool) -> None:
        self.job, self.pack, self.tested = job, pack, tested
        self.store = SnapshotStore(job)
        self.head = Measured(self, job, None if is_reused else tested)
        self.bases = [Measured(self, job.on_base(side), None) for side in job.change.bases]
        self.tests_pass = all(finding.advisory or finding.status == "existing" for finding in tested.findings)

    @cached_property
    def settings(self) -> CoverageSettings:
        return self.pack.coverage(self.job)

    @cached_property
    def is_idle(self) -> bool:
        """Whether only documentation changed, and no test read it."""
        ran = self.tested.tests and self.tested.tests.selected
        return bool(self.bases) and not ran and all(map(is_documentation, self.job.touched or ()))

    def confirm_bases(self) -> bool:
        """Before a change fails by a snapshot: that may be from a day when other tests could run. True if one was."""
        remembered = [base for base in self.bases if base.stored is not None]
        for base in remembered:
            base.measure()
        return bool(remembered)

    def keep(self) -> None:
        """Leave the judged tree's snapshot for the next change, and a base's for the next try of this one."""
        for base in self.bases:
            if base.has_passed and base.is_whole:
                self.store.save(base.job.tree, base.snapshot)
        if self.is_idle:
            self.store.share(self.bases[0].job.tree, self.job.tree)
        elif self.head.is_whole and self.tests_pass:
            self.store.save(self.job.tree, self.head.snapshot)


class Measured:
    """One side's coverage."""

    def __init__(self, sides: Sides, job: Job, tested: Outcome | None) -> None:
        self.job = job
        self._sides = sides
        self._tested = tested
        self._hits: dict[str, LineHits | None] = {}

    @property
    def stored(self) -> Snapshot | None:
        """Its snapshot from an earlier run, unless its tests have given coverage in this one."""
        is_measured = self._tested is not None and self._tested.coverage is not None
        return None if is_measured or self.job.shard else self._sides.store.load(self.job.tree)

    def measure(self) -> Outcome:
        """Runs the side's tests if they have not run, and from then on trusts no earlier snapshot."""
        if self._tested is None:
            try:
                self._tested = self._sides.pack.checks["tests"](self.job)
            except ScError:
                self.job.runner.require_time()
                self._tested = Outcome()
            self._hits.clear()
        return self._tested

    @property
    def has_passed(self) -> bool:
        """Whether its tests ran in this run, and none failed."""
        return self._tested is not None and not self._tested.findings

    @property
    def is_whole(self) -> bool:
        """Whether every file's coverage is known, with no more tests to run."""
        if self.stored is not None:
            return True
        tested = self.measure()
        ran_all = tested.tests is not None and tested.tests.selected == tested.tests.total
        return tested.coverage is not None and not self.job.shard and (tested.coverage_stamp is not None or ran_all)

    def hits(self, path: str) -> LineHits | None:
        """Less the lines that the project's settings leave out. None if the file was not measured."""
        if path not in self._hits:
            hits = self._all_hits(path)
            excluded = self._sides.settings.excluded(self.job, path) if hits else ()
            self._hits[path] = hits and {line: hit for line, hit in hits.items() if line not in excluded}
        return self._hits[path]

    def files(self) -> Iterator[tuple[str, LineHits]]:
        """The coverage of each file that counts in the project's total."""
        job, settings = self.job, self._sides.settings
        loaded = self.snapshot if self.is_whole else None
        for path in filter(settings.measures, self.paths()):
            is_loaded = loaded is None or path in loaded
            is_counted = is_loaded or (
                settings.counts_unloaded and not (job.scope.is_script(path) or settings.is_stray(path))
            )
            if is_counted and job.scope.is_source(job.tree, path) and (hits := self.hits(path)):
                yield path, hits

    def _all_hits(self, path: str) -> LineHits | None:
        if self.stored is not None and path in self.stored:
            _, _, tested, untested = self.stored[path]
            return dict.fromkeys(tested, True) | dict.fromkeys(untested, False)
        head = self._sides.head
        if (
            self.stored is not None
            and self is not head
            and self.job.tree.entry(path) == head.job.tree.entries().get(path)
        ):
            return dict.fromkeys(head.hits(path) or (), False)  # No test ran it.
        coverage = self.measure().coverage
        return coverage(path) if coverage else None

    @property
    def snapshot(self) -> Snapshot:
        """Only for a side that `is_whole`."""
        return self._measured if self.stored is None else self.stored

    @cached_property
    def _measured(self) -> Snapshot:
        """A file whose stamp is that of the last snapshot is not read."""
        return dict(self._rows())

    def _rows(self) -> Iterator[tuple[str, FileCoverage]]:
        job, tested = self.job, self.measure()
        known = self._sides.store.newest() if tested.coverage_stamp else {}
        for path in self.paths(tested.coverage_stamp):
            stamp = tested.coverage_stamp(path) if tested.coverage_stamp else None
            if path in known and known[path][:2] == (job.tree.entry(path)[1], stamp):
                yield path, known[path]
            elif job.scope.is_source(job.tree, path) and (hits := self._all_hits(path)):
                yield (
                    path,
                    (job.lasting_id(path), stamp, tuple(filter(hits.get, hits)), tuple(filterfalse(hits.get, hits))),
                )

    @cached_property
    def sources(self) -> list[str]:
        return _sources(self.job, self._sides.pack)

    def paths(self, ran: Callable[[str], Any] | None = None) -> list[str]:
        """The project's files that may have coverage. Test code is among them only if it counts in the total."""
        return list(filter(self._may_count, filter(ran, self.sources))) if ran else self._every_path

    @cached_property
    def _every_path(self) -> list[str]:
        return list(filter(self._may_count, self.sources))

    def _may_count(self, path: str) -> bool:
        return self.job.owns(path) and (self._sides.settings.counts_tests or not self.job.scope.is_test(path))
