"""What the packs with a build step share: one build for all of a project's checks, in a folder of its own."""

import re
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Coverage, Finding, Outcome, TestRun
from scorecard.job import Job, diagnostics
from scorecard.job.diagnostics import COLOUR, always_new, cleaned, repository_path

T = TypeVar("T")

UNREACHED = "nothing that the project uses has changed"
UNAFFECTED = Outcome(tests=TestRun(0, 0, UNREACHED))


@dataclass
class _Slot:
    done: threading.Event = field(default_factory=threading.Event)
    value: Any = None
    error: BaseException | None = None


_slots: dict[tuple[object, ...], _Slot] = {}


def once(job: Job, work: Callable[[Job], T]) -> T:
    """`work(job)`, done once for a project and side. A check that comes later waits for the first one's result."""
    key = job.side, job.prefix, work
    if (slot := _slots.get(key)) is None:
        slot = _slots[key] = _Slot()
        job.side.until_closed.callback(_slots.pop, key)
        try:
            slot.value = work(job)
        except BaseException as error:
            slot.error = error
        slot.done.set()
    elif not slot.done.is_set():
        with job.runner.waiting():
            slot.done.wait()
    if slot.error:
        raise slot.error
    return slot.value  # type: ignore[no-any-return]


def has_begun(job: Job, work: Callable[[Job], object]) -> bool:
    return (job.side, job.prefix, work) in _slots


def is_unaffected(job: Job) -> bool:
    """Only an empty change. The engine passes over a project out of reach."""
    return job.changed is not None and not job.changed and not job.all_tests


def reach(start: Iterable[T], edges: Mapping[T, Iterable[T]]) -> set[T]:
    """`start`, and all that its edges lead to."""
    found = set(start)
    pending = list(found)
    while pending:
        fresh = set(edges.get(pending.pop(), ())) - found
        found |= fresh
        pending += fresh
    return found


def reversed_edges(edges: Mapping[T, Iterable[T]]) -> dict[T, set[T]]:
    users: dict[T, set[T]] = {}
    for user, used in edges.items():
        for each in used:
            users.setdefault(each, set()).add(user)
    return users


def compile_errors(
    job: Job, pattern: re.Pattern[str], output: str, starts: Collection[str] = ("",)
) -> tuple[Finding, ...]:
    """One finding for each error. `pattern` has the groups file, line and message, and perhaps more.

    scope.exclude hides none of them: nothing can be tested while any file stops the build.
    """
    found: dict[tuple[object, ...], Finding] = {}
    for match in pattern.finditer(output):
        if len(fits := {repository_path(job, match["file"], start) for start in starts} - {None}) == 1:
            path = str(fits.pop())
            parts = match.groupdict()
            code, line = parts.get("code"), int(match["line"])
            column = int(parts.get("column") or len(parts.get("caret") or "") + 1)
            message = cleaned(job, " ".join(match["message"].split()))
            finding = Finding("compile.error", path, f"{code}: {message}" if code else message, line, column)
            found.setdefault((path, line, column, code), finding._replace(evidence={"code": code or "compile"}))
    return tuple(always_new(job, finding) for finding in found.values())


def not_built(job: Job) -> Outcome:
    """The tests gate fails too, or `--only tests` would pass code that does not compile."""
    finding = Finding(
        "test.failed",
        job.prefix.rstrip("/") or ".",
        "The tests could not run, because the build fails",
        action="Fix the errors that the types gate lists.",
    )
    return Outcome((always_new(job, finding),))


def no_tests(job: Job, suffixes: tuple[str, ...], why: str = "no tests found") -> Outcome:
    """Deleting the last test leaves functions uncovered. A project that never had one is only advised."""
    deleted = job.focus is None and any(
        path not in job.tree and path.endswith(suffixes) and job.scope.is_test(path) for path in job.touched or ()
    )
    return Outcome(absent=why, coverage=(lambda path: never_reached(job, path)) if deleted else None)


def never_reached(job: Job, path: str) -> dict[int, bool]:
    return dict.fromkeys(range(1, (job.tree.get(path) or b"").count(b"\n") + 2), False)


def unavailable(error: ScError) -> Coverage:
    """Coverage whose tool is missing. The tests still give their verdict; CRAP stops if it has anything to score."""

    def refuse(_: str) -> None:
        raise error

    return refuse


def no_linter(_: Job) -> Outcome:
    return Outcome(absent="no linter; set commands.lint")


def output(done: Completed) -> str:
    return COLOUR.sub("", f"{done.stdout}\n{done.stderr}").replace("\r\n", "\n")


def failed(job: Job, rule: str, done: Completed, why: str) -> Finding:
    """A build's output ends in a summary or in advice, so `why` stands in for its last lines."""
    return diagnostics.failed(job, rule, done._replace(stdout=why, stderr="") if why else done)
