"""Which failing tests are a change's own fault.

Every failing test fails the gate, with two exceptions. An unedited test that passes when it is repeated is flaky. At a
commit, a test that fails in the same way at the base is existing, as long as the tests near the change can still run.
"""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from scorecard.base.documentation import is_documentation
from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Outcome
from scorecard.base.paths import name_of
from scorecard.checks.failures.earlier import AtBase, failures_of, rerun, test_name
from scorecard.git.line_diff import hunks
from scorecard.git.tree import lines_of
from scorecard.job import Check, Job
from scorecard.job.pack import Pack

_ASSERTION = re.compile(r"\bassert(?:\b|[A-Z_])|[Aa]ssertion|\bexpect(?:\(|ed\b)|\bExpected\b|\bwant\b|DID NOT RAISE")
_UNREACHABLE = re.compile(r"connect|refused|database|timed? ?out|unavailable", re.IGNORECASE)
_MANY = 3


def settle(job: Job, pack: Pack, outcome: Outcome, *, excuses_old: bool) -> Outcome:
    """The outcome of a change's tests, with its failures judged."""
    check, failures = pack.checks["tests"], failures_of(outcome)
    if not failures:
        return _with_no_tests(job, pack, outcome) if outcome.absent else outcome
    base, again = AtBase(job, pack), in_copy(job)
    unknown = [each for each in failures if not (excuses_old and base.is_known(each))]
    if unknown and _all_pass_alone(again, outcome, unknown):
        outcome = _repeated(again, check, outcome)
    elif excuses_old and job.fail_fast and base.failing(outcome) == failures:
        outcome = check(replace(again, fail_fast=False))  # The suite may have stopped at them.
    old = base.failing(outcome) if excuses_old else []
    outcome = outcome._replace(findings=tuple(_as_old(job, pack, outcome, old, each) for each in outcome.findings))
    base.remember(outcome)
    return outcome


def in_copy(job: Job) -> Job:
    """Tests run in the user's folder only once. One that failed halfway may overwrite its own backup when repeated."""
    return job if job.side.is_copy else replace(job, side=job.side.again())


def _all_pass_alone(job: Job, outcome: Outcome, failures: list[Finding]) -> bool:
    """Whether every failure that could be flaky is, and nothing else is sure to fail the change."""
    suspects = [finding for finding in failures if finding.symbol and not _is_edited(job, finding)]
    if not outcome.rerun or len(suspects) < len(failures):
        return False
    again = rerun(outcome, job, suspects)
    return again is not None and len({*map(test_name, again)}) < len({*map(test_name, suspects)})


def _repeated(job: Job, check: Check, first: Outcome) -> Outcome:
    """A test that passes alone may be the victim of another that leaks state. Only the whole suite can tell."""
    second = check(replace(job, all_tests=True, fail_fast=False))
    before, now = ({test_name(each): each for each in failures_of(outcome)} for outcome in (first, second))
    if second.absent or second.tests is None or not all(each.symbol for each in now.values()):
        return first  # The second run did not get to every test.
    flaky = [finding for name, finding in before.items() if name not in now]
    seen = Counter(job.cache.load("flaky") or {}) + Counter(map(test_name, flaky))
    job.cache.store("flaky", dict(seen.most_common(500)))
    reason = f"{next(iter(before))} failed and then passed alone, so the whole suite ran again"
    tests = second.tests._replace(reason=reason, ran={reason: tuple(chain(*second.tests.ran.values()))})
    return second._replace(
        tests=tests, findings=(*second.findings, *(_as_flaky(each, seen[test_name(each)]) for each in flaky))
    )


def _as_flaky(finding: Finding, times: int) -> Finding:
    history = f" (it has done so {times} times)" if times > 1 else ""
    message = f"{finding.symbol} failed, and then passed on the same content{history}\n{finding.message}"
    evidence = {**finding.evidence, "times": times}
    return finding._replace(rule="test.flaky", message=message, evidence=evidence, action=None, advisory=True)


def _is_edited(job: Job, finding: Finding) -> bool:
    """By the test's own lines where the pack gives them, and else by its file."""
    base = job.change.bases[0].tree
    origin = job.change.origin(finding.file, base) if finding.file in job.tree else None
    if origin is None:
        return finding.file in job.tree or any(map(job.scope.is_test, job.changed or ()))
    edits = _edits(job, origin, finding.file)
    has_cases = "[" in (finding.symbol or "")  # They may be listed anywhere in the file.
    first, last = (not has_cases and finding.evidence.get("definition")) or (0, float("inf"))
    return any(added.start <= last + (not added) and added.stop > first for added in edits)


def _edits(job: Job, origin: str, path: str) -> list[range]:
    """The lines of each edit, as they are now."""
    return [added for _, added in hunks(lines_of(job.change.bases[0].tree, origin), lines_of(job.tree, path))]


def _as_old(job: Job, pack: Pack, outcome: Outcome, old: list[Finding], finding: Finding) -> Finding:
    if finding not in old:
        return finding
    if not _hides_change(job, pack, outcome, old, finding):
        return finding._replace(status="existing")
    why = "It fails at the base too, but the change cannot be judged while the tests near it do not run. "
    return finding._replace(action=why + (finding.action or ""))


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
    starts = [
        max((line for line in hits if line <= number), default=0)
        for added in _edits(job, path, path)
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
            return outcome._replace(findings=(finding,), absent=None)
    job.runner.require_time()
    return outcome
