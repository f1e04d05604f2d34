"""Selection by regions of code, for the languages whose recorder tells which functions each test ran.

A *region* is a function, or another piece of a file that has a fingerprint of its own. It is one more kind of input
in the record, with a key such as `code:PLACE#NAME`, so a test is stale when a region that it used has another
fingerprint. A *point* is a statement of a region, by its number there. The record keeps the points that each test
reached, which stay right while the fingerprint does, whatever happens to the lines.
"""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any, Generic, NamedTuple, TypeVar

from scorecard.base.errors import ScError
from scorecard.base.model import Finding, LineHits, Outcome, TestRun
from scorecard.checks.crap.chance import RepeatableCoverage
from scorecard.formats.junit import Case
from scorecard.git.entries import differing
from scorecard.job import Job, results
from scorecard.job.by_hand import ByHand
from scorecard.job.runner import CutShortError
from scorecard.selection import why
from scorecard.selection.inputs import OPAQUE, Fingerprints
from scorecard.selection.record import Record, Selection, summary, union
from scorecard.selection.store import Store

T = TypeVar("T")

_MOST_RUNS = 3  # A run can show that more tests must run. The last one runs all.
_NO_RECORD = "no run is on record yet"


@dataclass
class RegionRecord(Record):
    """Its contexts are `test:ID`, and `start:ID` for what must merely build or load."""

    points: dict[str, dict[int, int]] = field(default_factory=dict)  # By region: a mask of points, and who reached it.
    counts: dict[str, tuple[int, int]] = field(default_factory=dict)  # By context: its cases that ran, and all of them.
    failed: int = 0
    others: set[str] = field(default_factory=set)  # What was offered to the runner, and is no test.


class RegionPlace(NamedTuple):
    """Where a region is now."""

    key: str
    line: int
    end_line: int
    points: dict[int, int]  # By the line on which the statement starts.


@dataclass
class Trace:
    """What one context used."""

    inputs: set[str] = field(default_factory=set)
    points: dict[str, int] = field(default_factory=dict)  # By region.
    cases: list[Case] = field(default_factory=list)
    left_out: int = 0  # Cases that the runner's settings deselect.
    failed: bool = False
    ended_ns: int = field(default_factory=time.time_ns)  # Or a later time.

    def reach(self, region: str, points: int) -> None:
        self.points[region] = self.points.get(region, 0) | points


@dataclass
class TracedRun:
    traces: dict[str, Trace] = field(default_factory=dict)  # By context.
    findings: list[Finding] = field(default_factory=list)
    others: set[str] = field(default_factory=set)  # Contexts that were asked for, and turned out to be no tests.
    is_measured: bool = True  # False when the tests did not run to their end.
    is_final: bool = False  # It failed, and running more would tell nothing new.
    due: set[str] = field(default_factory=set)  # Contexts that a run which was cut short knew of, and did not finish.


class UnfinishedError(CutShortError):
    """`finished` reads what had ended. It is called once the tree gives the saved files as they were judged."""

    def __init__(self, cut: CutShortError, finished: Callable[[], TracedRun]) -> None:
        super().__init__(cut, cut.done, cut.until_ns)
        self.finished = finished


class CodeFingerprints(Fingerprints):
    """Adds a language's own kinds of key to those that every language has."""

    def __init__(self, suite: "RegionSuite") -> None:
        super().__init__(suite.job, suite.job.runner.env, suite.package)
        self._suite = suite
        self._known: dict[str, str | None] = {}

    def of(self, key: str) -> str | None:
        if key not in self._known:
            kind, _, subject = key.partition(":")
            own = self._suite.kinds.get(kind)
            self._known[key] = own.fingerprint(subject) if own else super().of(key)
        return self._known[key]

    def _cause(self, key: str, before: str | None, now: str | None) -> str:
        if key.partition(":")[0] not in self._suite.kinds:
            return super()._cause(key, before, now)
        thing, place = self._suite.describe(key)
        verb = "was added" if before is None else "was removed" if now is None else "changed"
        return f"{thing} {verb} ({place})" if place else f"{thing} {verb}"


class KeyKind(NamedTuple):
    """A kind of key whose subject is `PLACE` or `PLACE#NAME`."""

    fingerprint: Callable[[str], str | None]
    words: str  # What it stands for, with `{name}` and `{place}`.


class RegionSuite(ABC):
    """What a language gives: its tests, the fingerprints of its regions, and a way to run chosen tests."""

    job: Job
    kinds: Mapping[str, KeyKind]

    @property
    @abstractmethod
    def environment(self) -> str:
        """A digest of what every test depends on."""

    @abstractmethod
    def contexts(self, record: RegionRecord) -> Collection[str]:
        """All that there is to run now. It may list what only the runner can tell from a test."""

    @abstractmethod
    def run(self, contexts: set[str], record: RegionRecord) -> TracedRun:
        """Raises UnfinishedError if it is cut short after some tests have passed."""

    @abstractmethod
    def spans(self, path: str) -> Iterable[RegionPlace]: ...

    @abstractmethod
    def coverage(self, path: str, hits: LineHits, record: RegionRecord) -> LineHits | None:
        """A file's coverage, given what the record says of it. Empty when it has nothing to score."""

    @abstractmethod
    def package(self, name: str) -> str | None:
        """The fingerprint of an installed package."""

    @abstractmethod
    def is_idle(self, path: str) -> bool:
        """Whether the file is documentation that nothing reads, not even a program that cannot be followed."""

    @abstractmethod
    def unseen_users(self, path: str, record: RegionRecord) -> int:
        """The contexts that may use a changed file in a way that the recorder does not see."""

    def affected(self, record: RegionRecord, key: str, before: str, now: str) -> int:
        """The users of an edited region that must run. To spare some, a language must renumber their points."""
        return record.users(key)

    def companions(self, record: RegionRecord, changed: int) -> Iterator[tuple[str, int]]:
        """The contexts that must run with those that a change reached, each with its cause."""
        return iter(())

    @abstractmethod
    def is_wanted(self, context: str, asked: ByHand) -> bool:
        """Whether `sc test` was asked for it."""

    def describe(self, key: str) -> tuple[str, str]:
        """A key of the language's own in a user's words, and its place if the words lack it."""
        kind, _, subject = key.partition(":")
        place, _, name = subject.partition("#")
        name = re.sub(r"\(\)\d*", "", name).strip("/")
        place = place.removeprefix(self.job.change.prefix) or "."
        words = self.kinds[kind].words
        return words.format(name=name.partition("#")[0], place=place), place if "{place}" not in words else ""

    @abstractmethod
    def close(self) -> Iterable[str]:
        """Keep what was learned about the source files, and list them."""


class Outlines(Generic[T]):
    """What a parser made of each file, as plain data that is kept until the file changes."""

    def __init__(self, job: Job, name: str, read: Callable[[str, bytes], Any], build: Callable[[Any], T]) -> None:
        self._job, self._read, self._build = job, read, build
        self._name = f"regions-{name}-{job.prefix}"
        self._built: dict[str, T] = {}
        self._learned = False

    @cached_property
    def _stored(self) -> dict[str, dict[str, Any]]:
        """By path and content. The version before the newest is kept too, for the base."""
        return dict(self._job.cache.load(self._name) or {})

    def __getitem__(self, path: str) -> T:
        if path not in self._built:
            content, versions = self._job.tree.entry(path)[1], self._stored.get(path, {})
            if content in versions:
                plain = versions[content]
            else:
                plain = self._read(path, self._job.tree.read(path))
                self._stored[path] = dict([*list(versions.items())[-1:], (self._job.lasting_id(path), plain)])
                self._learned = True
            self._built[path] = self._build(plain)
        return self._built[path]

    def save(self) -> list[str]:
        """Gives the files that were asked for."""
        if self._learned and self._job.focus is None:
            kept = {path: outline for path, outline in self._stored.items() if path in self._job.tree}
            self._job.cache.store(self._name, kept)
            self._learned = False
        return list(self._built)


class _Plan:
    """The nearest record, brought up to the job's tree, and what that leaves to run."""

    def __init__(self, suite: RegionSuite, *, everything: str | None = None) -> None:
        self.suite, self.inputs = suite, CodeFingerprints(suite)
        self.store = Store(suite.job, RegionRecord)
        known = self.store.nearest(suite.environment, self.inputs)
        self.selection = Selection(everything=everything or _unusable(known, suite.environment))
        is_usable = known is not None and not self.selection.everything
        self.record = known.copy() if known and is_usable else RegionRecord(environment=suite.environment)
        if is_usable:
            self._select()
        self.record.entries = suite.job.tree.entries()
        self._list_contexts()
        self.changed = self.selection.mask
        self.record.stale |= self.changed
        self.add_companions()

    def _select(self) -> None:
        record, suite = self.record, self.suite
        known = dict(record.inputs)
        for key, cause, mask in sorted(self.inputs.refresh(record)):
            before, now = known[key][1], record.inputs[key][1]
            is_edited = before and now and key.startswith("code:")
            self.selection.add(cause, suite.affected(record, key, str(before), str(now)) if is_edited else mask)
        for path in differing(record.entries, suite.job.tree.entries()):
            shown = path.removeprefix(suite.job.change.prefix)
            if record.users(OPAQUE) & ~self.selection.mask and not suite.is_idle(path):
                self.selection.add(f"{shown} changed, and some tests may use any file", record.users(OPAQUE))
            self.selection.add(f"{shown} changed, and its use is unknown", suite.unseen_users(path, record))
        self.selection.add("some failed before", record.failed)
        self.selection.add("some have not run since a change reached them", record.stale)

    def _list_contexts(self) -> None:
        record, now = self.record, set(self.suite.contexts(self.record))
        gone = record.mask(record.slots.keys() - now)
        for cause, mask in self.suite.companions(record, gone) if gone else ():
            self.selection.add(cause, mask)
        self.forget(gone)
        self.selection.causes = {cause: mask & ~gone for cause, mask in self.selection.causes.items() if mask & ~gone}
        new = [name for name in sorted(now) if name not in record.slots]
        self.selection.add(self.selection.everything or "some are new", union(1 << record.slot(name) for name in new))

    def forget(self, gone: int) -> None:
        if gone:
            _store_traces(self.record, self.inputs, {}, gone)
            self.record.failed &= ~gone
            self.record.remove(gone)
            self.record.counts = {name: each for name, each in self.record.counts.items() if name in self.record.slots}

    def add_companions(self) -> None:
        for cause, mask in self.suite.companions(self.record, self.changed):
            self.selection.add(cause, mask)
        self.record.stale |= self.selection.mask

    def chosen(self, *, everything: bool = False) -> set[str]:
        """What `sc test` was not asked for is left out, and stays stale."""
        asked = self.suite.job.by_hand
        mask = -1 if everything or (asked and asked.is_forced) else self.selection.mask
        names = {name for name, slot in self.record.slots.items() if mask >> slot & 1}
        return {name for name in names if asked is None or self.suite.is_wanted(name, asked)}


def _unusable(known: RegionRecord | None, environment: str) -> str | None:
    if known is None:
        return _NO_RECORD
    return None if known.environment == environment else "the test runner, its version or its settings changed"


def _store_traces(record: RegionRecord, inputs: Fingerprints, traces: Mapping[str, Trace], replaced: int) -> None:
    used: dict[str, int] = {}
    kept = ~replaced
    points = {
        region: left
        for region, groups in record.points.items()
        if (left := {reached: mask & kept for reached, mask in groups.items() if mask & kept})
    }
    for name, trace in traces.items():
        bit = record.bit(name)
        for key in trace.inputs:
            used[key] = used.get(key, 0) | bit
        for region, reached in trace.points.items():
            groups = points.setdefault(region, {})
            groups[reached] = groups.get(reached, 0) | bit
        ran = sum(case.status != "skipped" for case in trace.cases)
        if not trace.failed or ran > record.counts.get(name, (-1, 0))[0]:  # A failure may hide some of its cases.
            record.counts[name] = ran, ran + trace.left_out
    record.points = points
    record.add_inputs(inputs.of, used, replaced)


def run_tests(suite: RegionSuite) -> Outcome:
    """Run the tests that the record does not vouch for, and record them."""
    job = suite.job
    asked = job.touched is None or job.all_tests
    plan = _Plan(suite, everything="all tests were asked for" if asked else None)
    record, run = plan.record, TracedRun()
    for attempt in range(1, _MOST_RUNS + 1):
        chosen = plan.chosen()
        if chosen <= run.traces.keys():
            break
        try:
            run = suite.run(plan.chosen(everything=attempt == _MOST_RUNS), record)
        except UnfinishedError as error:
            _keep_unfinished(plan, error)
            raise
        _learn(plan, run)
        if run.is_final or not run.is_measured:
            break
    is_kept = _save(plan, run)
    # A failing test stops early, and leaves lines uncovered that the change did not.
    is_measured = run.is_measured and not (run.findings and job.fail_fast) and job.config["engines.coverage"]
    outcome = Outcome(tuple(run.findings), tests=_summary(plan, run)._replace(is_on_record=is_kept))
    if not is_measured:
        return outcome
    return outcome._replace(coverage=_RecordedCoverage(suite, record), coverage_stamp=partial(_stamp, suite, record))


def _save(plan: _Plan, run: TracedRun, saved_later: frozenset[str] = frozenset()) -> bool:
    job, record = plan.suite.job, plan.record
    ran = record.mask(run.traces)
    failed = record.mask(name for name, trace in run.traces.items() if trace.failed)
    record.failed = record.failed & ~ran | failed
    record.stale = record.stale & ~ran | failed
    record.causes = {cause: mask & ran for cause, mask in plan.selection.causes.items() if mask & ran}
    # Only the names: the store keeps no record of files that were saved during the run.
    record.sources = dict.fromkeys(plan.suite.close(), (0, b"", b"", b""))
    may_keep = job.by_hand is None or job.by_hand.may_keep(has_failed=bool(run.findings))
    return may_keep and plan.store.save(record, saved_later)


def _keep_unfinished(plan: _Plan, error: UnfinishedError) -> None:
    """Keep what passed before the run was cut short, unless it shows that more tests must run with it."""
    job, selected = plan.suite.job, plan.selection.mask
    superseded = job.runner.superseded
    if superseded and not superseded.rewind_all(job):
        return
    run = error.finished()
    run.due.update(name for name, trace in run.traces.items() if trace.ended_ns >= error.until_ns)
    run.traces = {name: trace for name, trace in run.traces.items() if name not in run.due}
    _learn(plan, run)
    plan.record.stale |= union(1 << plan.record.slot(name) for name in run.due)
    if run.traces and not plan.selection.mask & ~selected:
        _save(plan, run, superseded.paths if superseded else frozenset())


def _learn(plan: _Plan, run: TracedRun) -> None:
    record = plan.record
    ran = union(1 << record.slot(name) for name in run.traces)
    _store_traces(record, plan.inputs, run.traces, ran)
    others = record.mask(run.others)
    plan.forget(others)
    record.others = (record.others | {name for name in run.others if name.startswith("test:")}) - run.traces.keys()
    plan.changed &= ~others
    plan.selection.causes = {cause: mask & ~others for cause, mask in plan.selection.causes.items()}
    plan.add_companions()


def _summary(plan: _Plan, run: TracedRun) -> TestRun:
    record = plan.record
    ran: dict[str, list[str]] = {}
    for name, trace in run.traces.items():
        bit = record.bit(name)
        cause = next((cause for cause, mask in record.causes.items() if mask & bit), "they run with the others")
        if labels := [results.label(case) for case in trace.cases if case.status != "skipped"]:
            ran.setdefault(cause, []).extend(labels)
    ordered = [cause for cause in record.causes if cause in ran]
    reason = plan.selection.everything or summary(ordered or ran) or "nothing that a test uses has changed"
    total = sum(count for _, count in record.counts.values())
    if left_out := total - sum(count for count, _ in record.counts.values()):
        reason += f"; the runner's settings leave out {left_out}"
    selected = sum(map(len, ran.values()))
    return TestRun(total, selected, reason, {cause: tuple(labels) for cause, labels in ran.items()})


class _RecordedCoverage(RepeatableCoverage):
    def __init__(self, suite: RegionSuite, record: RegionRecord) -> None:
        self._suite, self._record = suite, record
        self._repeated = cache(self._repeat)

    def __call__(self, path: str) -> LineHits | None:
        return self._suite.coverage(path, self._hits(path, lambda key: self._record.points.get(key, ())), self._record)

    def _hits(self, path: str, points: Callable[[str], Iterable[int]]) -> LineHits:
        hits: dict[int, bool] = {}
        for span in self._suite.spans(path):
            reached = union(points(span.key))
            hits |= {line: bool(reached >> point & 1) for line, point in span.points.items()}
        return hits

    def tests_of(self, path: str, lines: Collection[int]) -> frozenset[str]:
        users = 0
        for span in self._suite.spans(path):
            wanted = union(1 << point for line, point in span.points.items() if line in lines)
            users |= union(mask for reached, mask in self._record.points.get(span.key, {}).items() if reached & wanted)
        return frozenset(f"test:{name}" for name in self._record.names(users, "test"))

    def code_of(self, tests: frozenset[str], paths: Collection[str]) -> dict[str, str | None]:
        record, mask = self._record, self._record.mask(tests)
        spans = (span for path in filter(self._suite.job.tree.is_file, paths) for span in self._suite.spans(path))
        return {span.key: record.inputs[span.key][1] for span in spans if record.users(span.key) & mask}

    def again(self, tests: frozenset[str], attempt: int, path: str) -> LineHits | None:
        traces = self._repeated(tests, attempt)
        return self._hits(path, lambda key: (each.points.get(key, 0) for each in traces)) if traces else None

    def _repeat(self, tests: frozenset[str], _attempt: int) -> list[Trace]:
        """The run is not recorded. Other tests may fail at a base, and are no concern here."""
        record = self._record.copy()
        record.failed = 0
        if not tests <= record.slots.keys():
            return []
        needed = union(mask for _, mask in self._suite.companions(record, record.mask(tests)))
        try:
            run = self._suite.run({*tests, *(f"test:{name}" for name in record.names(needed, "test"))}, record)
        except ScError:
            self._suite.job.runner.require_time()
            return []
        have_passed = run.is_measured and all(name in run.traces and not run.traces[name].failed for name in tests)
        return list(run.traces.values()) if have_passed else []


def _stamp(suite: RegionSuite, record: RegionRecord, path: str) -> tuple[int, ...]:
    reached = tuple(union(record.points.get(span.key, ())) for span in suite.spans(path))
    return reached if any(reached) else ()


class _Explained(why.RecordedSuite):
    record: RegionRecord

    def __init__(self, suite: RegionSuite, record: RegionRecord) -> None:
        super().__init__(suite.job, record)
        self._suite = suite

    def pending(self) -> Selection:
        """With the slots of this record, which need not be the one that the next run starts from."""
        plan = _Plan(self._suite)
        causes = {
            cause: self.record.mask(f"test:{name}" for name in plan.record.names(mask, "test"))
            for cause, mask in plan.selection.causes.items()
        }
        return Selection(causes, plan.selection.everything)

    def reaching(self, path: str, line: int) -> int:
        spans = list(self._suite.spans(path)) if self.job.tree.is_file(path) else []
        if line:
            around = [span for span in spans if span.line <= line <= span.end_line]
            spans = sorted(around, key=lambda span: span.end_line - span.line)[:1]
        return self.record.users(OPAQUE, *(span.key for span in spans))

    def dependencies(self, bit: int) -> Iterator[str]:
        keys = sorted(key for key, (mask, _) in self.record.inputs.items() if mask & bit)
        for key in keys:
            if key.startswith("code:") and self.record.inputs[key][1]:
                verb = "runs" if union(self.record.points.get(key, {}).values()) & bit else "uses"
                yield "{} {} ({})".format(verb, *self._suite.describe(key))
        yield from super().dependencies(bit)


def explain(projects: list[Job], subject: str, limit: int | None, suite: Callable[[Job], RegionSuite]) -> list[str]:
    """For `sc why`."""

    def load(job: Job) -> why.RecordedSuite | None:
        record = Store(job, RegionRecord).newest()
        return _Explained(suite(job), record) if record else None

    with projects[0].runner.turn:
        return list(why.explain(projects, subject, limit, load))
