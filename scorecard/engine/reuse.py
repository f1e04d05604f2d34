"""Content that was judged before is not judged again.

A task's outcome is kept under all that it depended on: the judged files, the bases, the settings and the surroundings.
It then serves any scope and any caller that asks the same. A whole-tree run is the oracle, so it reuses nothing, but
what passes there passes in every change to the same content.
"""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import starmap
from typing import TYPE_CHECKING, Any, NamedTuple

from scorecard.base import interrupts
from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Function, LineHits, Outcome, Replacement, Score, TestRun
from scorecard.base.stored import DAY
from scorecard.checks.gates import of_engine
from scorecard.git.entries import differing
from scorecard.git.identity import tree_id
from scorecard.git.tree import Tree
from scorecard.job import Job
from scorecard.job.gate import Gate, Task

if TYPE_CHECKING:
    from scorecard.engine.surroundings import Surroundings

_KEPT = 6  # For each check of each project.
_MOST_FINDINGS = 5000


class _Entry(NamedTuple):
    content: str  # A digest of the judged files and the settings.
    scope: str  # A digest of the bases and the changed paths. Empty for the whole tree.
    only: tuple[str, ...] | None
    surroundings: str
    time: float
    outcome: dict[str, Any]


class Results:
    def __init__(self, job: Job, gates: Sequence[Gate]) -> None:
        self._job = job
        self._gates = {gate.engine: gate for gate in gates}
        self._is_usable = job.change.repository is not None and job.shard is None and not job.config["image"]
        self._looked_at: float | None = None  # When git began to look for saved files.

    def _gate(self, task: Task) -> Gate:
        return self._gates.get(task.engine) or of_engine(task.engine)

    @cached_property
    def _surroundings(self) -> "Surroundings":
        from scorecard.engine.surroundings import Surroundings

        return Surroundings(self._job)

    def find(self, task: Task) -> Outcome | None:
        """The outcome of an earlier run of the same task."""
        gate, job = self._gate(task), task.job
        if not (self._is_usable and gate.reuse and task.is_reusable) or job.changed is None:
            return None
        if job.all_tests and gate.needs_tests:
            return None
        fitting = [entry for entry in self._entries(task) if _fits(entry, job, gate)]
        if not fitting or not _follows_no_work(task):
            return None
        surroundings = self._surroundings.digest(job, with_data=gate.needs_tests)
        entry = next((entry for entry in fitting if entry.surroundings == surroundings), None)
        return _restored(entry.outcome, task) if entry else None

    def prepare(self, tasks: Sequence[Task]) -> None:
        """Look at the surroundings while commands run, so that `keep` has little left to do."""
        job = self._job
        if not (self._is_usable and job.runner.active()):
            return
        for task in tasks:
            if task.is_reusable and self._gate(task).reuse:
                with suppress(ScError):
                    self._surroundings.digest(task.job, with_data=False)
        if not (job.tree.folder or job.side.is_copy):  # A judged work tree is read from the disk to the very end.
            with job.runner.waiting():
                for task in (task for task in tasks if not self._gate(task).needs_tests):
                    interrupts.wait(task.done.wait)
            self._look_for_saves()

    def _look_for_saves(self) -> None:
        if repository := self._job.change.repository:
            self._looked_at = time.monotonic()
            repository.look_for_saves()

    def keep(self, tasks: Sequence[Task]) -> None:
        """A run that started no command has nothing worth keeping."""
        if not (self._is_usable and self._job.runner.runs):
            return
        fresh = [task for task in tasks if self._is_worth_keeping(task)]
        for task in tasks:  # A pass that this run could not repeat must not be served again.
            if task not in fresh and not task.is_reused and task.outcome.findings and (known := self._entries(task)):
                self._job.cache.store(
                    _name(task), [tuple(each) for each in known if each.content != _content(task.job)]
                )
        if not fresh:
            return
        if self._reads_in_place and not all(map(self._needs_no_later_look, fresh)):
            self._look_for_saves()
        self._surroundings.forget_project_files()
        digests = [self._surroundings.digest(task.job, with_data=self._gate(task).needs_tests) for task in fresh]
        for task, surroundings in () if self._was_edited() else zip(fresh, digests, strict=True):
            if surroundings:
                entry = _Entry(
                    _content(task.job),
                    _scope(task.job, task.job.changed),
                    task.job.only,
                    surroundings,
                    time.time(),
                    _plain(task),
                )
                others = [each for each in self._entries(task) if each[:4] != entry[:4]]
                self._job.cache.store(_name(task), [tuple(each) for each in (entry, *others[: _KEPT - 1])])

    def _is_worth_keeping(self, task: Task) -> bool:
        """A command that failed and named no line may have failed for a reason outside the repository."""
        is_reusable, findings = self._gate(task).reuse, task.outcome.findings
        if not (is_reusable and task.is_reusable) or task.is_reused or task.error or len(findings) > _MOST_FINDINGS:
            return False
        is_placed = all(finding.line or "command" not in finding.evidence for finding in findings)
        return is_placed and is_reusable(task.outcome) and not (task.after and task.after.error)

    @property
    def _reads_in_place(self) -> bool:
        return not self._job.side.is_copy or bool(self._job.tree.folder)

    def _needs_no_later_look(self, task: Task) -> bool:
        """Whether it had ended before the look, or rests on tests whose record has made a look of its own."""
        tests = task
        while tests.after:
            tests = tests.after
        is_on_record = self._gate(task).needs_tests and tests.outcome.tests and tests.outcome.tests.is_on_record
        return self._looked_at is not None and (task.ended < self._looked_at or bool(is_on_record))

    def _was_edited(self) -> bool:
        """Whether the user saved a file while tools read it in place."""
        job = self._job
        repository = job.change.repository if self._reads_in_place else None
        return repository is not None and repository.any_saved(job.tree, job.changed or ())

    def _entries(self, task: Task) -> list[_Entry]:
        """An entry lasts a day, as a backstop for what no look at the surroundings can see."""
        entries = (_Entry(*each) for each in self._job.cache.load(_name(task)) or ())
        return [entry for entry in entries if 0 <= time.time() - entry.time < DAY]


def _name(task: Task) -> str:
    return f"result-{task.engine}-{task.job.pack}-{task.job.prefix}"


def _content(job: Job, tree: Tree | None = None) -> str:
    return _digest(tree_id(tree or job.tree), job.config.values, job.nested)


def _scope(job: Job, changed: Sequence[str] | None) -> str:
    return "" if changed is None else _digest([tree_id(side.tree) for side in job.change.bases], list(changed))


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def _fits(entry: _Entry, job: Job, gate: Gate) -> bool:
    if not _serves_gates(entry, job, gate):
        return False
    for tree, changed in _equivalents(job, is_clean=not entry.outcome["findings"]):
        if entry.content == _content(job, tree):
            return entry.scope == _scope(job, changed) or _serves_any_change(entry, job, gate)
    return False


def _serves_gates(entry: _Entry, job: Job, gate: Gate) -> bool:
    """A check may leave a finding to another gate that runs. So only a clean result serves a run of more gates."""
    has_more_gates = job.only is None or (entry.only is not None and set(entry.only) <= set(job.only))
    return entry.only == job.only or gate.needs_tests or (has_more_gates and not entry.outcome["findings"])


def _equivalents(job: Job, *, is_clean: bool) -> Iterator[tuple[Tree, Sequence[str] | None]]:
    """The judged tree and its changed paths. For a clean result also the work tree, if it adds only unread notes."""
    yield job.tree, job.changed
    repository, bases = job.change.repository, job.change.bases
    if is_clean and repository and bases and job.side.uncommitted and not job.side.is_copy:
        yield repository.work_tree, differing(bases[0].tree.entries(), repository.work_tree.entries())


def _serves_any_change(entry: _Entry, job: Job, gate: Gate) -> bool:
    """What passes as a whole tree passes as a change, unless more is asked of the change."""
    is_clean_tree = not (entry.scope or entry.outcome["findings"] or entry.outcome["absent"])
    return is_clean_tree and not gate.judges_change and not _edits_generated(job)


def _edits_generated(job: Job) -> bool:
    """A generated file is checked only when it changes."""
    return any(job.pack_of(path) and job.scope.is_generated(job.tree, path) for path in job.changed or ())


def _follows_no_work(task: Task) -> bool:
    """A task that reads the tests' coverage is reused only if no test had to run."""
    while earlier := task.after:
        with task.job.runner.waiting():
            earlier.done.wait()
        tests, has_failed = earlier.outcome.tests, not all(each.advisory for each in earlier.outcome.findings)
        if earlier.error or (tests and (tests.selected or has_failed)):
            return False
        task = earlier
    return True


def _plain(task: Task) -> dict[str, Any]:
    outcome, scope = task.outcome, task.job.scope
    return {
        "findings": [_plain_finding(finding) for finding in outcome.findings],
        "absent": outcome.absent,
        "silenced": outcome.silenced,
        "suite": outcome.tests and (outcome.tests.total, dict(outcome.tests.seconds)),
        "has_coverage": outcome.coverage is not None,
        "scores": [
            (tuple(each.function), each.coverage, each.crap) for each in outcome.scores if task.job.changed is not None
        ],
        "partial": outcome.partial,
        "section": outcome.section,
        "generated": (scope.generated_skipped, scope.generated_included),
    }


def _plain_finding(finding: Finding) -> tuple[Any, ...]:
    fix: Any = finding.fix and [(*edit,) for edit in finding.fix]
    return tuple(finding._replace(evidence=dict(finding.evidence), fix=fix))


def _restored_finding(values: tuple[Any, ...]) -> Finding:
    finding = Finding(*values)
    return finding._replace(fix=tuple(starmap(Replacement, finding.fix))) if finding.fix else finding


def _restored(plain: dict[str, Any], task: Task) -> Outcome:
    job = task.job
    for found, known in zip(
        (job.scope.generated_skipped, job.scope.generated_included), plain["generated"], strict=True
    ):
        found |= known.intersection(job.changed or ())
    run_again = cache(lambda: task.check(job).coverage)

    def coverage(path: str) -> LineHits | None:
        measure = run_again()
        return measure(path) if measure else None

    return Outcome(
        findings=tuple(map(_restored_finding, plain["findings"])),
        absent=plain["absent"],
        silenced=plain["silenced"],
        tests=plain["suite"] and TestRun(plain["suite"][0], 0, "the same content passed before", {}, plain["suite"][1]),
        coverage=coverage if plain["has_coverage"] else None,
        scores=tuple(Score(Function(*function), *figures) for function, *figures in plain["scores"]),
        partial=plain["partial"],
        section=plain["section"],
    )
