"""Whether a run has a `format` gate. Most have none, and need not load it."""

from dataclasses import replace
from functools import partial

from scorecard.checks.format import ENGINE, uses
from scorecard.job import late
from scorecard.job.gate import Plan, Task


def tasks(plan: Plan) -> list[Task]:
    """No task, and so no row in the report, where no formatter takes any of the judged files."""
    found = uses.find(plan.job)
    is_asked_for = ENGINE in (plan.flags["only"] or "")
    if is_named := ENGINE in plan.fail_on:  # A kept result would hold advisory findings.
        found = [replace(use, is_enforced=True) for use in found]
    check = partial(late("scorecard.checks.format.check:check"), found)
    return [Task(ENGINE, plan.job, check, compares=False, is_reusable=not is_named)] if found or is_asked_for else []
