"""The types gate of a Python project: its syntax, then its type checker if it has one."""

import json
import sys

from scorecard.base.model import Finding, Outcome, Step
from scorecard.job import Job
from scorecard.job.runner import crashed
from scorecard.packs.python import environment, type_checkers
from scorecard.packs.python.syntax import REMOTE
from scorecard.packs.python.syntax_remote import syntax_error


def check(job: Job) -> Outcome:
    broken = _syntax_errors(job) if job.focus is None else ()
    return Outcome(broken) if broken else type_checkers.check(job)


def _syntax_errors(job: Job) -> tuple[Finding, ...]:
    """Judged by the project's own version of Python."""
    paths = job.sources((".py",))
    python = environment.find(job) if paths else None
    if python is None or python.version == sys.version_info[:2]:
        errors = [error for path in paths if (error := syntax_error(job.tree.read(path), path))]
    else:
        step = Step("compile", (python.python, "-I", "-S", REMOTE, "errors"))
        done = job.runner.start(step, job.side.checkout()).finish(json.dumps(paths).encode())
        if done.exit_code:
            raise crashed(done)
        errors = json.loads(done.stdout)
    status = "new" if job.change.bases else None
    return tuple(
        Finding("compile.error", path, message, line, column, evidence={"code": "syntax"}, status=status)  # type: ignore[arg-type]
        for path, line, column, message in errors
    )
