"""The project's linter has no complaint."""

from functools import partial

from scorecard.base.rules import Rule
from scorecard.job.gate import Gate, always, any_outcome
from scorecard.job.held_commands import with_own_commands

RULES = (
    Rule(
        "lint.failed", "lint", "error", "lint:{file}:{line}:{key}",
        "The linter reports a problem",
        "The project's linter, with the project's settings, reports this. In a change it fails only when the "
        "base does not have it.",
        "Fix it, or silence it in the linter's own way.",
    ),
)  # fmt: skip

GATE = Gate(
    "lint",
    RULES,
    tasks=partial(with_own_commands, "lint"),
    reuse=any_outcome,
    is_default=True,
    enforcement=always,
    start_order=2,
    noun="lint finding",
    area="correctness",
)
