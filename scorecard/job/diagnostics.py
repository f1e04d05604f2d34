"""What compilers, linters and type checkers print, as findings."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Finding, Outcome, Replacement
from scorecard.job import Job
from scorecard.job.runner import last_lines

_MAX_ARGUMENTS = 24_000  # Characters; Windows allows 32,767 in all.
_KEPT_RESULTS = 4
COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")


def repository_path(job: Job, shown: str, start: str | Path = "") -> str | None:
    """A path as a tool printed it, from the project's folder or from `start`; None for one outside the judged files."""
    root = str(job.side.checkout())
    with suppress(ValueError):  # Another drive, or not a path at all.
        if (path := _relative(root, job.prefix, start, shown)) in job.tree:
            return path
        if (path := _relative(root, os.path.realpath(os.path.join(root, job.prefix, start, shown)))) in job.tree:
            return path
    return None


@lru_cache(256)  # It is slow, and a file's findings come one after another.
def _relative(root: str, *parts: str | Path) -> str:
    return os.path.relpath(os.path.join(root, *parts), root).replace(os.sep, "/")


def cleaned(job: Job, text: str) -> str:
    """Without colours or the checkout's path, so that it reads the same on every side and machine.

    A copy links to the work tree's installed packages, so a tool there may name that path too.
    """
    return COLOUR.sub("", text).replace(f"{job.side.checkout()}{os.sep}", "").replace(f"{job.change.root}{os.sep}", "")


def located(
    job: Job,
    rule: str,
    shown: str,
    line: int,
    column: int,
    code: str,
    message: str,
    fix: tuple[Replacement, ...] | None = None,
) -> Iterator[Finding]:
    path = repository_path(job, shown)
    if path and not job.scope.is_excluded(path) and not (rule == "lint.failed" and path.startswith(job.nested)):
        text = cleaned(job, message)
        text = f"{code}: {text}" if code else text
        yield Finding(rule, path, text, line=line or 1, column=column or 1, evidence={"code": code}, key=code, fix=fix)


def from_lines(job: Job, rule: str, pattern: re.Pattern[str], output: str) -> Iterator[Finding]:
    """`pattern` has the groups file, line and message, and may have column and code."""
    for match in filter(None, map(pattern.fullmatch, COLOUR.sub("", output).splitlines())):
        found = match.groupdict()
        place = found["file"], int(found["line"] or 1), int(found.get("column") or 1)
        yield from located(job, rule, *place, found.get("code") or "", found["message"].strip())


class Remembered:
    """A tool's findings for some content. A commit's result is the next commit's base, which then needs no run."""

    def __init__(self, job: Job, name: str, tool: Iterable[str], paths: list[str]) -> None:
        """`tool` holds all that decides the findings apart from the files at `paths`."""
        self._job, self._name, self._paths = job, name, paths
        parts = [*tool, *job.config["scope.exclude"], *(f"{path} {job.tree.entry(path)}" for path in paths)]
        self._key = hashlib.sha256(ascii(parts).encode()).hexdigest()
        self._known = job.cache.load(name) or {}

    def of_base(self, units: Iterable[str] = ()) -> list[Finding] | None:
        """None on the judged side, and when no run has checked all of `units` in this content."""
        checked, rows = self._known.get(self._key, ((), None))
        if self._job.focus is None or rows is None or not set(units) <= set(checked):
            return None
        return [Finding(rule, file, text, line, column, key=key) for rule, file, text, line, column, key in rows]

    def keep(self, findings: list[Finding], units: Iterable[str] = ()) -> None:
        if self._job.side.is_copy or all(map(self._job.lasting_id, self._paths)):
            rows = [(each.rule, each.file, each.message, each.line, each.column, each.key) for each in findings]
            recent = [item for item in self._known.items() if item[0] != self._key][1 - _KEPT_RESULTS :]
            self._job.cache.store(self._name, dict([*recent, (self._key, (sorted(units), rows))]))


def combined(checks: Iterable[Callable[[], Outcome]]) -> Outcome:
    """Runs the tools of one gate. A fault that two report counts once, and one that stops hides no other's finding."""
    outcomes, errors = [], []
    for check in checks:
        try:
            outcomes.append(check())
        except ScError as error:
            errors.append(error)
    findings = {(f.file, f.line, f.column, f.message): f for outcome in outcomes for f in outcome.findings}
    absent = dict.fromkeys(outcome.absent for outcome in outcomes if outcome.absent)
    return Outcome(tuple(findings.values()), absent="; ".join(absent) or None, error=next(iter(errors), None))


def as_type_error(finding: Finding, checker: str) -> Finding:
    """A type checker's complaint shares its rule id with code that does not compile, but not its remedy."""
    action = f"Correct the types, or silence {checker} at this line in its own way."
    return finding._replace(evidence={**finding.evidence, "type_checker": checker}, action=action)


def failed(job: Job, rule: str, done: Completed) -> Finding:
    """For a command that failed and named no line. No base excuses it: the cause there may be another."""
    message = cleaned(job, f"{done.command} failed with exit status {done.exit_code}{last_lines(done)}")
    return always_new(job, Finding(rule, job.prefix.rstrip("/") or ".", message, evidence={"command": done.command}))


def always_new(job: Job, finding: Finding) -> Finding:
    """A failing test, or code that does not compile, fails whatever the base does."""
    return finding._replace(status="new") if job.change.bases else finding


def arguments(job: Job, paths: Iterable[str]) -> list[str]:
    """Paths as a command in the project's folder takes them. `./` keeps a name from being read as a flag."""
    names = (path.removeprefix(job.prefix) if f"{path}/" != job.prefix else "." for path in paths)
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
