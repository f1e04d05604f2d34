"""Where the tests' coverage could not be measured."""

from scorecard.base.rules import Rule
from scorecard.job.gate import Gate

RULES = (
    Rule(
        "coverage.missing", "coverage", "warning", "coverage:missing",
        "Coverage was not measured",
        "Functions with no coverage record get no CRAP score. They are never counted as 0% covered.",
        "Make the test suite run to its end.",
    ),
    Rule(
        "coverage.unmatched", "coverage", "warning", "coverage:unmatched",
        "Some functions have no coverage record",
        "The coverage report leaves them out, often because this build does not compile them. They get no score.",
        "Run the tests with the features or the target that build them.",
    ),
)  # fmt: skip

GATE = Gate("coverage", RULES, tasks=lambda _: (), is_advice=True, area="")
