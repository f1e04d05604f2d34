"""What linters and type checkers print, as findings."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from scorecard.engine.job import Job
from scorecard.model import Finding

_MAX_ARGUMENTS = 24_000  # Characters; Windows allows 32,767 in all.


def repository_path(job: Job, shown: str) -> str | None:
    """A path as a tool printed it; None for one outside the judged files."""
    path = Path(os.path.relpath(os.path.join(job.folder, shown), job.side.checkout())).as_posix()
    return path if path in job.tree else None


def located(job: Job, rule: str, shown: str, line: int, column: int, code: str, message: str) -> Iterator[Finding]:
    path = repository_path(job, shown)
    if path and not job.scope.is_excluded(path):
        text = message.replace(str(job.side.checkout()) + os.sep, "")
        text = f"{code}: {text}" if code else text
        yield Finding(rule, path, text, line=line or 1, column=column or 1, evidence={"code": code}, key=code)


def from_lines(job: Job, rule: str, pattern: re.Pattern[str], output: str) -> Iterator[Finding]:
    """`pattern` has the groups file, line, column, code and message."""
    for match in filter(None, map(pattern.fullmatch, output.splitlines())):
        place = match["file"], int(match["line"] or 1), int(match["column"] or 1)
        yield from located(job, rule, *place, match["code"] or "", match["message"].strip())


def arguments(job: Job, paths: Iterable[str]) -> list[str]:
    """Paths as a command in the project's folder takes them. `./` keeps a name from being read as a flag."""
    names = (path.removeprefix(job.prefix) for path in paths)
    return [f"./{name}" if name.startswith(("-", "@")) else name for name in names]


def batches(names: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for name in names:
        if batch and size + len(name) > _MAX_ARGUMENTS:
            yield batch
            batch, size = [], 0
        batch.append(name)
        size += len(name) + 1
    if batch:
        yield batch
