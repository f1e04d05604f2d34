"""The pages' links lead to files that exist."""

from scorecard.base.rules import Rule
from scorecard.job.gate import Gate, any_outcome, by_setting

RULES = (
    Rule(
        "links.missing", "links", "warning", "links:{file}:{line}:{key}",
        "A link points at nothing",
        "The link's target is no file or folder of the project. Links to other sites are not followed.",
        "Correct the link, or add the file.",
    ),
)  # fmt: skip

GATE = Gate("links", RULES, reuse=any_outcome, enforcement=by_setting("links.enforce"), noun="broken link")
