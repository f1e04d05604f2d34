"""A record in words, for `sc why`."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.job import Job
from scorecard.selection.inputs import OPAQUE
from scorecard.selection.record import SESSION, Record, Selection, union

_VERBS = {"read": "reads ", "list": "lists ", "exists": "looks for ", "env": "reads $", "package": "uses the package "}


class RecordedSuite:
    """A project's record. A language overrides `pending`, and the other methods where it knows more."""

    def __init__(self, job: Job, record: Record) -> None:
        self.job = job
        self.record = record

    def pending(self) -> Selection:
        """What the next run would select. It must leave the record as it is."""
        raise NotImplementedError

    def reaching(self, path: str, line: int) -> int:
        """The contexts that ran a line, or with 0 any of the file."""
        lines = self.record.lines(path)
        return lines.get(line, 0) if line else union(lines.values()) | self.record.bit(f"file:{path}")

    def widened(self, mask: int) -> int:
        """The mask with the tests that its other contexts stand for."""
        return mask | union(self.record.tests_of.get(path, 0) for path in self.record.names(mask, "file"))

    def is_loaded_for_all(self, mask: int) -> bool:
        return bool(mask & self.record.bit(SESSION))

    def dependencies(self, bit: int) -> Iterator[str]:
        record = self.record
        for path in sorted(path for path in record.sources if record.source(path).reach & bit):
            count = sum(number > 0 and bool(mask & bit) for number, mask in record.lines(path).items())
            yield f"runs {count} line{'' if count == 1 else 's'} of {path}"
        for key in sorted(key for key, (mask, _) in record.inputs.items() if mask & bit):
            kind, _, subject = key.partition(":")
            if kind == OPAQUE:
                yield "starts a program that cannot be followed, so any change selects it"
            elif kind in _VERBS:
                yield f"{_VERBS[kind]}{subject or '*'}"


def explain(
    projects: list[Job], subject: str, limit: int | None, load: Callable[[Job], RecordedSuite | None]
) -> Iterator[str]:
    """Lines about a test, a file, or `FILE:LINE`. Raises ScError when no record knows it."""
    suites = list(filter(None, map(load, projects)))
    if not suites:
        raise no_record()
    job = projects[0]
    name, _, line = subject.rpartition(":") if subject.rpartition(":")[2].isdecimal() else (subject, "", "")
    path = Path(os.path.relpath(os.path.abspath(name.partition("::")[0]), job.change.root)).as_posix()
    path = path if path in job.tree else job.change.prefix + name.partition("::")[0]
    answers = 0
    for suite in suites:
        if "::" not in name and path in job.tree:
            answers += 1
            yield from _file(suite, path, int(line or 0), limit)
        tests = [test for test in suite.record.names(suite.record.kind("test"), "test") if _is_named(test, subject)]
        if tests:
            answers += 1
            yield from _tests(suite, tests, limit)
    if not answers:
        raise ScError(f"no recorded test or file is named {subject}", "Pass a file, or a test's name or id.")


def no_record() -> ScError:
    return ScError("no run of this project's tests is on record", "Run `sc analyze` first.")


def _is_named(test: str, subject: str) -> bool:
    plain = test.partition("[")[0]
    is_inside = "::" in subject and test.startswith(f"{subject}::")
    return subject in (test, plain) or plain.endswith(f"::{subject}") or is_inside


def _limited(lines: list[str], limit: int | None) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:limit])
    if limit and len(lines) > limit:
        yield f"  and {len(lines) - limit:,} more (--all lists them)"


def _file(suite: RecordedSuite, path: str, line: int, limit: int | None) -> Iterator[str]:
    record = suite.record
    mask = suite.reaching(path, line) | record.users(
        f"read:{path}", f"exists:{path}", f"list:{path.rpartition('/')[0]}"
    )
    tests = record.names(suite.widened(mask), "test")
    place = f"{path}:{line}" if line else path
    yield f"{place} is reached by {len(tests):,} of {record.kind('test').bit_count():,} tests."
    yield from _limited(tests, limit)
    if suite.is_loaded_for_all(mask):
        yield "It is also used at import or start-up. A change to what runs then can select any test."


def _tests(suite: RecordedSuite, tests: list[str], limit: int | None) -> Iterator[str]:
    record, pending = suite.record, suite.pending()
    for test in tests[:limit]:
        bit = record.bit(f"test:{test}")
        last = next((cause for cause, mask in record.causes.items() if mask & bit), None)
        following = pending.everything or next((cause for cause, mask in pending.causes.items() if mask & bit), None)
        yield test
        yield f"  last run: {f'ran: {last}' if last else 'skipped: nothing that it depends on had changed'}"
        yield f"  next run: {f'will run: {following}' if following else 'skipped, with the work tree as it is now'}"
        if len(tests) == 1:
            yield from _limited(list(suite.dependencies(bit)), limit)
    if limit and len(tests) > limit:
        yield f"and {len(tests) - limit:,} more (--all lists them)"
