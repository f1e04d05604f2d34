"""The user's own commands: in place of a pack's check, or as a tool of their own."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Finding, Outcome, Step, TestRun
from scorecard.base.shapes import Table
from scorecard.checks.gates import ENGINES
from scorecard.formats import Hits, cobertura, junit, lcov, sarif
from scorecard.job import Job, diagnostics, results
from scorecard.job.config import FILE_NAME
from scorecard.job.runner import crashed
from scorecard.job.scope import matcher

FILES = "{files}"
"""In a tool's command, it stands for the files to judge."""

_RULES = {"compile": ("compile.error", "compile.failed"), "tests": ("test.failed",) * 2, "lint": ("lint.failed",) * 2}
_LINE = re.compile(
    r"\s*(?:-->\s*)?(?P<file>(?:\w:)?[^:]+?)[:(](?P<line>\d+)(?:[:,](?P<column>\d+))?\)?"
    r"(?::?\s+|:(?!\d+:?$))(?P<code>)(?P<message>.+)"
)
_NOT_RUNNABLE = (126, 127, 9009)  # A shell's statuses for a program that it cannot start.


def check(
    engine: str, commands: list[Table], variables: Callable[[Job], Mapping[str, str]] | None, job: Job
) -> Outcome:
    commands = [command for command in commands if command["run"].strip()]
    if not commands:
        return Outcome(absent=f"commands.{ENGINES[engine]} is empty")
    due = [command for command in commands if _is_due(job, command)]
    env = variables(job) if variables and due else {}
    runs = [CommandRun(job, engine, command, env, key=f"commands.{ENGINES[engine]}") for command in due]
    findings = tuple(finding for run in runs for finding in run.findings())
    return _tested(job, runs, findings) if engine == "tests" and runs else Outcome(findings)


def _is_due(job: Job, command: Table) -> bool:
    if job.touched is None or job.change.prefix + FILE_NAME in job.touched:
        return True
    return any(map(matcher(command["paths"], job.prefix), job.touched)) if "paths" in command else bool(job.touched)


def _tested(job: Job, runs: list["CommandRun"], findings: tuple[Finding, ...]) -> Outcome:
    cases = [case for run in runs for case in run.cases]
    if not findings and not cases and all(run.format == "junit" for run in runs):
        return Outcome(absent="the command's report lists no test")
    reports = [hits for run in runs for hits in run.coverage(required=not findings)]
    why = "the whole tree is judged" if job.changed is None else "the change reaches commands.tests"
    suite = results.summary(cases, why) if cases else TestRun(0, 0, why)
    return Outcome(findings, tests=suite, coverage=results.coverage(job, *reports) if reports else None)


def in_shell(job: Job, line: str) -> tuple[str, ...]:
    """The command that runs a line. Files follow it as arguments, so that no name is ever read as shell code."""
    if FILES in line:
        return "sh", "-c", re.sub(rf"""(["']?){re.escape(FILES)}\1""", '"$@"', line), "sh"
    return ("cmd", "/d", "/c", line) if os.name == "nt" and not job.runner.has("sh") else ("sh", "-c", line)


class CommandRun:
    """One run of a command, and what it reported. `key` names it in messages."""

    def __init__(
        self, job: Job, engine: str, command: Table, env: Mapping[str, str], *, key: str, files: Sequence[str] = ()
    ) -> None:
        self._job, self._engine, self._command, self._key = job, engine, command, key
        self._rule, self._unplaced = _RULES.get(engine, ("command.failed",) * 2)
        folder = job.cache.temporary()
        self._own = {"SC_REPORT": str(folder / "report"), "SC_COVERAGE": str(folder / "coverage")}
        self._before = {file: _stamp(file) for kind in ("report", "coverage") for file in self._files(kind)}
        self._done = self._run({**env, **self._own}, files)
        self._reports = [file.read_bytes() for file in self._written("report")]
        self.format = command.get("format") or _format_of(self._reports)
        self.cases: list[junit.Case] = []

    def _run(self, env: Mapping[str, str], files: Sequence[str]) -> Completed:
        job, line = self._job, self._command["run"]
        is_log = "report" in self._command or (self._engine == "tests" and "format" not in self._command)
        step = Step(self._engine, (*in_shell(job, line), *files), env, is_log=is_log)
        done = job.run(step)
        if done.exit_code in _NOT_RUNNABLE and job.runner.image:
            done = job.runner.start(step, job.folder, in_image=True).finish()
        if done.exit_code in _NOT_RUNNABLE or done.exit_code < 0:
            raise crashed(done, f"Install the program that {self._key} runs, or correct the command.")
        return done

    def _files(self, key: str) -> list[Path]:
        written = self._command.get(key, f"$SC_{key.upper()}")
        if own := self._own.get(written.strip("${}")):
            return [file for file in (Path(own), *Path(own).glob("**/*")) if file.is_file()]
        names = {written, *glob.glob(written, root_dir=self._job.folder, recursive=True, include_hidden=True)}
        return [file for name in sorted(names) if (file := self._job.folder / name).is_file()]

    def _written(self, key: str) -> list[Path]:
        """The report files that this run wrote. One that an earlier run left is not read."""
        return [file for file in self._files(key) if self._before.get(file) != _stamp(file)]

    def findings(self, *, is_tool: bool = False) -> list[Finding]:
        found = list(self._read())
        if is_tool and self._done.exit_code:  # Its own settings say which levels fail, and its status tells.
            found = [finding._replace(advisory=False) for finding in found]
        if self._done.exit_code and all(finding.advisory for finding in found):
            return [*found, diagnostics.failed(self._job, self._unplaced, self._done)]
        return found

    def _read(self) -> Iterator[Finding]:
        reports = self._reports or ([] if "report" in self._command else [self._done.stdout.encode()])
        if self.format == "text" and "report" not in self._command:
            yield from self._from_text()
            return
        try:
            if not reports:
                raise ValueError("it was not written")
            for data in reports:
                yield from self._from_junit(data) if self.format == "junit" else self._from_sarif(data)
        except ValueError as error:
            if not (self._done.exit_code and self._engine in ("compile", "tests")):  # Those stop before they report.
                fix = f"Make {self._key} write it, or correct `report` and `format`."
                raise ScError(f"the report of {self._done.command} cannot be read: {error}", fix) from None

    def _from_text(self) -> Iterator[Finding]:
        if self._done.exit_code and self._engine != "tests":
            output = "\n".join(line[:2000] for line in f"{self._done.stdout}\n{self._done.stderr}".splitlines())
            for finding in diagnostics.from_lines(self._job, self._rule, _LINE, output):
                if self._engine != "compile":
                    yield finding
                elif not re.match(r"(?i)warning|note", finding.message):  # A compiler may stop at its first error.
                    yield diagnostics.always_new(self._job, finding)

    def _from_junit(self, data: bytes) -> Iterator[Finding]:
        cases = junit.parse(data)
        self.cases += cases
        for case in cases:
            if case.status == "failed":
                finding = results.failure(self._job, case, self._command["run"])
                yield finding if self._engine == "tests" else finding._replace(rule=self._rule, status=None)

    def _from_sarif(self, data: bytes) -> Iterator[Finding]:
        job = self._job
        failing = ("error",) if self._engine == "compile" else ("error", "warning")
        for result in sarif.parse(data):
            path = diagnostics.repository_path(job, result.file)
            path = path or diagnostics.repository_path(job, result.file, job.side.checkout())
            if path:
                shown, place = str(job.side.checkout() / path), (result.line, result.column)
                found = list(diagnostics.located(job, self._rule, shown, *place, result.code, result.message))
            else:
                message = diagnostics.cleaned(job, ": ".join(filter(None, (result.file, result.code, result.message))))
                found = [Finding(self._unplaced, job.prefix.rstrip("/") or ".", message, key=result.code)]
            for finding in found:
                judged = finding._replace(advisory=result.level not in failing)
                yield diagnostics.always_new(job, judged) if self._engine == "tests" else judged

    def coverage(self, *, required: bool) -> Iterator[Hits]:
        files = self._written("coverage")
        if required and "coverage" in self._command and not files:
            fix = f"Make {self._key} write it, or correct `coverage`."
            raise ScError(f"{self._done.command} did not write {self._command['coverage']}", fix)
        for file in files:
            hits, starts = results.read(file, _coverage)
            root = self._job.side.checkout()
            tried = (results.in_repository(self._job, hits, each) for each in (starts, [""], [root]))
            yield max(tried, key=len)


def _coverage(data: bytes) -> tuple[Hits, list[str]]:
    return cobertura.parse(data) if b"<coverage" in data[:4096] else (lcov.parse(data), [])


def _format_of(reports: list[bytes]) -> str:
    if not reports:
        return "text"
    return "sarif" if reports[0].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") else "junit"


def _stamp(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns
