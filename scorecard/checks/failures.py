"""Which failing tests are a change's own fault.

Every failing test fails the gate, with two exceptions. An unedited test that passes when it is repeated is flaky. At a
commit, a test that fails in the same way at the base is existing, as long as the tests near the change can still run.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from scorecard.base.documentation import is_documentation
from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Outcome
from scorecard.base.paths import name_of
from scorecard.checks.gates.tests import old_failures_entry
from scorecard.git.identity import tree_id
from scorecard.git.libgit import hunks
from scorecard.git.tree import Tree, lines_of
from scorecard.job import Check, Job
from scorecard.job.checkout import Side
from scorecard.job.pack import Pack
from scorecard.job.variables import variables_id

# What differs between two runs of one failure: addresses, ids, times, temporary folders and line numbers.
_INCIDENTAL = re.compile(
    r"0x[0-9a-fA-F]+|[0-9a-f]{8}-[0-9a-f-]{27}|\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+|\b[\d.]+ ?m?s\b"
    r"|(?:/tmp|/var/folders|/dev/shm)/[^\s'\"]*|(?<=\w):\d+(?::\d+)?\b|\bline \d+"
)
_ASSERTION = re.compile(r"\bassert(?:\b|[A-Z_])|Assertion|\bexpect(?:\(|ed\b)|\bExpected\b|\bwant\b|DID NOT RAISE")
_UNREACHABLE = re.compile(r"connect|refused|database|timed? ?out|unavailable", re.IGNORECASE)
_MANY = 3
_KEPT_TREES = 6

Way = tuple[str, str]
"""A test, and a digest of how it fails."""


def settle(job: Job, pack: Pack, outcome: Outcome, *, excuses_old: bool) -> Outcome:
    """The outcome of a change's tests, with its failures judged."""
    check, failures = pack.checks["tests"], _failures(outcome)
    if not failures:
        return _with_no_tests(job, pack, outcome) if outcome.absent else outcome
    base, again = _AtBase(job, pack), in_copy(job)
    unknown = [each for each in failures if not (excuses_old and base.is_known(each))]
    if unknown and _all_pass_alone(again, outcome, unknown):
        outcome = _repeated(again, check, outcome)
    elif excuses_old and job.fail_fast and base.failing(outcome) == failures:
        outcome = check(replace(again, fail_fast=False))  # The suite may have stopped at them.
    old = base.failing(outcome) if excuses_old else []
    outcome = replace(outcome, findings=tuple(_as_old(job, pack, outcome, old, each) for each in outcome.findings))
    base.remember(outcome)
    return outcome


class _AtBase:
    """Which tests fail at the first base, and how. One commit's failures are kept as the next one's base."""

    def __init__(self, job: Job, pack: Pack) -> None:
        self._job, self._check = job, pack.checks["tests"]
        self._kept: dict[str, set[Way]] = job.cache.load(f"failures-{job.pack}-{job.prefix}") or {}
        self._known = set(self._kept.get(self._key(job.change.bases[0].tree), ()))
        self._tried: set[Way] = set()

    def _key(self, tree: Tree) -> str:
        return tree_id(tree) + variables_id(self._job)

    def is_known(self, finding: Finding) -> bool:
        return _way(self._job, finding) in self._known

    def failing(self, outcome: Outcome) -> list[Finding]:
        """The outcome's failures that the base has too. Each is tried there once."""
        job, failures = self._job, _failures(outcome)
        possible = [each for each in failures if each.evidence.get("test") and each.file in job.change.bases[0].tree]
        if fresh := [each for each in possible if _way(job, each) not in self._known | self._tried]:
            self._tried.update(_way(job, each) for each in fresh)
            with suppress(ScError):
                self._known.update(_way(job, each) for each in self._run(outcome, fresh))
            job.runner.require_time()
        return list(filter(self.is_known, possible))

    def _run(self, outcome: Outcome, failures: list[Finding]) -> list[Finding]:
        """A test that passes alone at the base is new. One that fails alone may only miss another test, so the suite
        has the last word: first its affected tests, and all of them if the record had taken this one for passed."""
        job = self._job
        base = job.on_base(job.change.bases[0], frozenset(finding.file for finding in failures))
        alone = _rerun(outcome, base, failures)
        suspects = failures if alone is None else _same(job, failures, alone)
        confirmed = _same(job, suspects, self._check(base).findings) if suspects else []
        if alone is not None and confirmed != suspects:
            return _same(job, suspects, self._check(replace(base, all_tests=True)).findings)
        return confirmed

    def remember(self, outcome: Outcome) -> None:
        job = self._job
        ways = {
            self._key(job.change.bases[0].tree): self._known,
            self._key(job.tree): {_way(job, each) for each in _failures(outcome)},
        }
        job.cache.store(f"failures-{job.pack}-{job.prefix}", dict(list((self._kept | ways).items())[-_KEPT_TREES:]))
        job.cache.store(old_failures_entry(job), any(each.status == "existing" for each in outcome.findings))


def in_copy(job: Job) -> Job:
    """Tests run in the user's folder only once. One that failed halfway may overwrite its own backup when repeated."""
    if job.side.is_copy:
        return job
    side = Side(job.tree, job.change.repository, "again")
    job.side.until_closed.callback(side.close)
    return replace(job, side=side)


def _failures(outcome: Outcome) -> list[Finding]:
    return [finding for finding in outcome.findings if finding.rule == "test.failed"]


def _name(finding: Finding) -> str:
    return str(finding.evidence.get("test") or finding.symbol or finding.file)


def _all_pass_alone(job: Job, outcome: Outcome, failures: list[Finding]) -> bool:
    """Whether every failure that could be flaky is, and nothing else is sure to fail the change."""
    suspects = [finding for finding in failures if finding.symbol and not _is_edited(job, finding)]
    if not outcome.rerun or len(suspects) < len(failures):
        return False
    again = _rerun(outcome, job, suspects)
    return again is not None and len({*map(_name, again)}) < len({*map(_name, suspects)})


def _rerun(outcome: Outcome, job: Job, failures: Sequence[Finding]) -> Sequence[Finding] | None:
    try:
        return outcome.rerun(job, failures) if outcome.rerun else None
    except ScError:
        job.runner.require_time()
        return None


def _repeated(job: Job, check: Check, first: Outcome) -> Outcome:
    """A test that passes alone may be the victim of another that leaks state. Only the whole suite can tell."""
    second = check(replace(job, all_tests=True, fail_fast=False))
    before, now = ({_name(each): each for each in _failures(outcome)} for outcome in (first, second))
    if second.absent or second.tests is None or not all(each.symbol for each in now.values()):
        return first  # The second run did not get to every test.
    flaky = [finding for name, finding in before.items() if name not in now]
    seen = Counter(job.cache.load("flaky") or {}) + Counter(map(_name, flaky))
    job.cache.store("flaky", dict(seen.most_common(500)))
    reason = f"{next(iter(before))} failed and then passed alone, so the whole suite ran again"
    tests = replace(second.tests, reason=reason, ran={reason: tuple(chain(*second.tests.ran.values()))})
    return replace(
        second, tests=tests, findings=(*second.findings, *(_as_flaky(each, seen[_name(each)]) for each in flaky))
    )


def _as_flaky(finding: Finding, times: int) -> Finding:
    history = f" (it has done so {times} times)" if times > 1 else ""
    message = f"{finding.symbol} failed, and then passed on the same content{history}\n{finding.message}"
    evidence = {**finding.evidence, "times": times}
    return replace(finding, rule="test.flaky", message=message, evidence=evidence, action=None, advisory=True)


def _is_edited(job: Job, finding: Finding) -> bool:
    """By the test's own lines where the pack gives them, and else by its file."""
    base = job.change.bases[0].tree
    origin = job.change.origin(finding.file, base) if finding.file in job.tree else None
    if origin is None:
        return finding.file in job.tree or any(map(job.scope.is_test, job.changed or ()))
    edits = [added for _, added in hunks(lines_of(base, origin), lines_of(job.tree, finding.file))]
    first, last = finding.evidence.get("definition") or (0, float("inf"))
    return any(added.start <= last + (not added) and added.stop > first for added in edits)


def _same(job: Job, failures: list[Finding], at_base: Sequence[Finding]) -> list[Finding]:
    ways = {_way(job, finding) for finding in at_base}
    return [finding for finding in failures if _way(job, finding) in ways]


def _way(job: Job, finding: Finding) -> Way:
    """A test and how it fails, in a form that is the same in any checkout."""
    checkout = rf"[^\s'\"(]*/{re.escape(job.change.root.name)}/"
    how = _INCIDENTAL.sub("", re.sub(checkout, "", finding.message))
    return _name(finding), hashlib.sha256(how.encode(errors="replace")).hexdigest()[:16]


def _as_old(job: Job, pack: Pack, outcome: Outcome, old: list[Finding], finding: Finding) -> Finding:
    if finding not in old:
        return finding
    if not _hides_change(job, pack, outcome, old, finding):
        return replace(finding, status="existing")
    why = "It fails at the base too, but the change cannot be judged while the tests near it do not run. "
    return replace(finding, action=why + (finding.action or ""))


def _hides_change(job: Job, pack: Pack, outcome: Outcome, old: list[Finding], finding: Finding) -> bool:
    """Whether the test cannot run at all, as when its database is down, and may be one that the change needs."""
    total = outcome.tests.total if outcome.tests else 0
    is_outage = len(old) >= _MANY and 2 * len(old) >= total
    stopped = [each for each in old if is_outage or _is_stopped(each)]
    if finding not in stopped:
        return False
    text = job.tree.get(finding.file) or b""
    is_wide = len(stopped) >= min(_MANY, total)
    changed = [path for path in job.touched or () if path in job.tree and not is_documentation(path, is_unread=True)]
    near = [path for path in changed if is_wide or path == finding.file or _stem(path) in text]
    return any(not _is_tested(job, pack, outcome, path) or path == finding.file for path in near)


def _is_stopped(finding: Finding) -> bool:
    """Whether the test did not get as far as to check anything."""
    said = finding.message.removeprefix(finding.symbol or "")
    return not _ASSERTION.search(said) or _UNREACHABLE.search(said) is not None


def _stem(path: str) -> bytes:
    return name_of(path).partition(".")[0].encode(errors="replace") or b"\0"


def _is_tested(job: Job, pack: Pack, outcome: Outcome, path: str) -> bool:
    """Whether the tests run every statement that the change adds or edits in a file, or follows a deletion."""
    hits = None
    with suppress(ScError):
        hits = outcome.coverage(path) if outcome.coverage and path.endswith(pack.suffixes) else None
    if not hits:
        return False
    edits = hunks(lines_of(job.change.bases[0].tree, path), lines_of(job.tree, path))
    starts = [
        max((line for line in hits if line <= number), default=0)
        for _, added in edits
        for number in added or [added.start]
    ]
    return all(hits[line] for line in starts if line)


def _with_no_tests(job: Job, pack: Pack, outcome: Outcome) -> Outcome:
    """A project that never had tests is only advised. One whose tests the change hides or removes fails."""
    base = job.on_base(job.change.bases[0])
    files = (path for path in base.tree if path.endswith(pack.suffixes) and job.owns(path))
    inline = (
        pack.test_lines(path, base.tree.get(path) or b"")
        for path in job.touched or ()
        if pack.test_lines and path.endswith(pack.suffixes)
    )
    could_have = any(map(job.scope.is_test, files)) or any(inline)
    if not could_have or all(map(is_documentation, job.touched or ())):
        return outcome
    with suppress(ScError):
        before = pack.checks["tests"](base)
        if not before.absent and before.tests and before.tests.total:
            message = f"The base has tests, and after this change there are none: {outcome.absent}"
            finding = Finding("test.none_left", job.prefix.rstrip("/") or ".", message, status="new")
            return replace(outcome, findings=(finding,), absent=None)
    job.runner.require_time()
    return outcome
