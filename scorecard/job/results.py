"""What test runners and coverage tools write, as findings, a TestRun and a Coverage."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from scorecard.base.errors import ScError
from scorecard.base.files import relative
from scorecard.base.model import Coverage, Finding, LineHits, TestRun
from scorecard.formats import Hits, record
from scorecard.formats.junit import Case
from scorecard.job import Job
from scorecard.job.diagnostics import always_new, cleaned, repository_path

Parsed = TypeVar("Parsed")

_FRAME = re.compile(r"""(?<![^\s"'(\[])([^\s"'()\[\]]+\.\w+)(?::|:line |, line |", line |\()(\d{1,9})""")


def read(file: Path, parse: Callable[[bytes], Parsed]) -> Parsed:
    """A report that a command was to write. One that is absent or broken stops the run."""
    try:
        return parse(file.read_bytes())
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        why = error if isinstance(error, ValueError) else getattr(error, "strerror", "it has another shape")
        raise ScError(f"the report {file.name} cannot be read: {why}", "Run the command that writes it.") from None


def failure(job: Job, case: Case, rerun: Sequence[str] | str, start: str | Path = "") -> Finding:
    """A failed case, at the failing line of its test. `rerun` runs in the project's folder; paths are from `start`."""
    file, line = _place(job, case, start)
    command = rerun if isinstance(rerun, str) else shlex.join(rerun)
    if (folder := relative(job.home)) != ".":
        command = f"cd {shlex.quote(folder)} && {command}"
    said = cleaned(job, case.message or case.detail or "failed").strip()
    finding = Finding(
        "test.failed",
        file or job.prefix.rstrip("/") or ".",
        "\n".join(f"{case.name or case.suite}: {said}".splitlines()[:12]),
        line=line,
        symbol=case.name or None,
        evidence={"test": label(case), "command": command},
        action=f"Fix it, then rerun: {command}",
    )
    return always_new(job, finding)


def label(case: Case) -> str:
    return "::".join(dict.fromkeys(filter(None, (case.suite, case.name))))


def _place(job: Job, case: Case, start: str | Path) -> tuple[str | None, int | None]:
    own = repository_path(job, case.file, start) if case.file else None
    frames = list(_frames(job, cleaned(job, f"{case.detail}\n{case.message}")[:50_000], own, start))
    if own:
        return own, next((line for path, line in frames if path == own), case.line)
    return min(frames, key=lambda frame: not job.scope.is_test(frame[0]), default=(None, None))


def _frames(job: Job, text: str, own: str | None, start: str | Path) -> Iterator[tuple[str, int]]:
    """The lines of the project that a stack trace names. Some runners print only a file's name."""
    if own:
        name = re.escape(own.rpartition("/")[2])
        for found in re.finditer(rf'(?<![\w.-]){name}(?::|:line |, line |", line |\()(\d{{1,9}})', text):
            yield own, int(found[1])
    for shown, line in _FRAME.findall(text.replace("file://", "")):
        if path := repository_path(job, shown, start) or repository_path(job, shown, job.side.checkout()):
            yield path, int(line)


def summary(cases: Iterable[Case], reason: str, not_run: int = 0) -> TestRun:
    """`not_run` counts the tests that the change cannot affect, where that is known."""
    ran = tuple(label(case) for case in cases if case.status != "skipped")
    return TestRun(len(ran) + not_run, len(ran), reason, {reason: ran} if ran else {})


def in_repository(job: Job, hits: Hits, starts: Sequence[str | Path] = ("",)) -> Hits:
    """By repository path. A relative path that fits two of `starts` is left out, never guessed."""
    found: Hits = {}
    for shown, lines in hits.items():
        fits = {path for start in starts if (path := repository_path(job, shown.replace("\\", "/"), start))}
        if len(fits) == 1:
            path = fits.pop()
            found.setdefault(path, {})
            for line, reached in lines.items():
                record(found, path, line, reached)
    return found


def coverage(job: Job, *reports: Hits, unloaded_is_zero: bool = False) -> Coverage:
    """The union of reports from `in_repository`. `unloaded_is_zero` is for a tool that lists only loaded files."""

    def of(path: str) -> LineHits | None:
        listed = [report[path] for report in reports if path in report]
        if listed:
            return {line: any(lines.get(line) for lines in listed) for line in set().union(*listed)}
        if unloaded_is_zero:
            return dict.fromkeys(range(1, (job.tree.get(path) or b"").count(b"\n") + 2), False)
        return None

    return of
