"""The code compiles, and passes the project's type checker."""

from collections.abc import Sequence
from functools import partial

from scorecard.base.model import Outcome, Report
from scorecard.base.rules import Rule
from scorecard.job.gate import Gate, Row, always
from scorecard.job.held_commands import with_own_commands
from scorecard.job.project import Project

RULES = (
    Rule(
        "compile.error", "compile", "error", "compile:{file}:{line}:{column}",
        "A type checker or a compiler reports an error",
        "The compiler or the project's type checker reports an error. Code that does not compile always fails. "
        "A type checker's error fails a change only when the base does not have it.",
        "Fix the error at this line.",
    ),
    Rule(
        "compile.failed", "compile", "error", "compile:failed",
        "The project does not build",
        "The build failed, and its output names no line of the project's source.",
        "Run the command yourself, and mend what stops it.",
    ),
)  # fmt: skip


def _may_reuse(outcome: Outcome) -> bool:
    """A build may fail for a dependency that it could not fetch, so it runs again."""
    return all(
        "type_checker" in each.evidence or each.status == "existing" or each.advisory for each in outcome.findings
    )


def _may_baseline(_row: Row, report: Report, projects: Sequence[Project]) -> bool:
    """An error that keeps the tests from building must not be accepted, or it would excuse them all."""
    stalled = any(gate["id"] == "tests" and not gate["pass"] and not gate["enforced"] for gate in report["gates"])
    return not stalled or all(project.pack.runs_with_type_errors for project in projects)


GATE = Gate(
    "types",
    RULES,
    tasks=partial(with_own_commands, "compile"),
    reuse=_may_reuse,
    engines=("compile",),
    is_default=True,
    enforcement=always,
    start_order=1,
    noun="error",
    area="correctness",
    may_baseline=_may_baseline,
)
