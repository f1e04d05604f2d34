"""The types gate of a Python project: its syntax, then its type checker if it has one."""

import json
import sys
from posixpath import splitext
from typing import Literal

from scorecard.base.model import Finding, Outcome, Step
from scorecard.job import Job
from scorecard.job.runner import crashed
from scorecard.packs.python import environment, type_checkers
from scorecard.packs.python.syntax import REMOTE
from scorecard.packs.python.syntax_remote import syntax_error
from scorecard.packs.python.usage import INTERPRETERS


def check(job: Job) -> Outcome:
    broken = syntax_errors(job, [*job.parseable((".py",)), *job.scripts(INTERPRETERS)]) if job.focus is None else ()
    if any(finding.status != "existing" for finding in broken):
        return Outcome(broken)
    outcome = type_checkers.check(job)
    return outcome._replace(findings=broken + outcome.findings)


def syntax_errors(job: Job, paths: list[str]) -> tuple[Finding, ...]:
    """Judged by the project's own version of Python."""
    python = environment.find(job) if paths else None
    if python is None or python.version == sys.version_info[:2]:
        errors = [error for path in paths if (error := syntax_error(job.tree.read(path), path))]
    else:
        step = Step("compile", (python.python, "-I", "-S", REMOTE, "errors"))
        done = job.runner.start(step, job.side.checkout()).finish(json.dumps(paths).encode())
        if done.exit_code:
            raise crashed(done)
        errors = json.loads(done.stdout)
    evidence = {"code": "syntax"}
    return tuple(
        Finding("compile.error", path, message, line, column, evidence=evidence, status=_status(job, path))
        for path, line, column, message in errors
    )


def _status(job: Job, path: str) -> Literal["new", "existing"] | None:
    """One error hides the next, so a file is excused only when it is just as it was, as after a move."""
    for side in job.change.bases:
        origin = job.change.origin(path, side.tree)
        is_same = origin and side.tree.entry(origin)[1] == job.tree.entry(path)[1]
        if origin and is_same and splitext(origin)[1] == splitext(path)[1]:
            return "existing"
    return "new" if job.change.bases else None
