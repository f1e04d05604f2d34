"""The change is formatted as the project's own formatter wants it."""

from scorecard.base.rules import Rule
from scorecard.job import late
from scorecard.job.gate import Gate, any_outcome, by_setting

RULES = (
    Rule(
        "format.unformatted", "format", "error", "format:{file}:{line}:{key}",
        "The code is not formatted",
        "The project's formatter, with the project's settings, would change these lines. In a change, lines that "
        "were unformatted before and were not edited do not fail.",
        "Run `sc fix`, or `sc fix --staged` before a commit.",
    ),
    Rule(
        "format.failed", "format", "error", "format:{file}:unparsed:{key}",
        "The formatter cannot read a file",
        "The project's formatter refuses this file, most often for its syntax, so the project's own check fails.",
        "Correct the file, or add it to the formatter's exclusions.",
    ),
)  # fmt: skip

GATE = Gate(
    "format",
    RULES,
    tasks=late("scorecard.checks.format.planning:tasks"),
    enforcement=by_setting("format.enforce"),
    needs_projects=False,
    reuse=any_outcome,
    start_order=3,
    noun="unformatted file",
    counted_as=lambda row: row["file"],
)
