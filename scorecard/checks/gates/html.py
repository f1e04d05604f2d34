"""The pages are valid HTML."""

from scorecard.base.rules import Rule
from scorecard.job.gate import Gate, any_outcome, by_setting

RULES = (
    Rule(
        "html.doctype", "html", "error", "html:{file}:{line}:html.doctype",
        "The page has no doctype",
        "Browsers lay such a page out in quirks mode.",
        "Start the file with <!doctype html>.",
    ),
    Rule(
        "html.viewport", "html", "error", "html:{file}:{line}:html.viewport",
        "The page has no viewport",
        "Phones show such a page at desktop width.",
        'Add <meta name="viewport" content="width=device-width, initial-scale=1">.',
    ),
    Rule(
        "html.parse", "html", "error", "html:{file}:{line}:html.parse",
        "The HTML has a parse error",
        "The HTML standard names this an error. Browsers repair it, not always as meant.",
        "Correct the markup at this line.",
    ),
    Rule(
        "html.unclosed", "html", "error", "html:{file}:{line}:html.unclosed",
        "An element is never closed",
        "What follows it becomes its content.",
        "Add its end tag.",
    ),
    Rule(
        "html.misnested", "html", "error", "html:{file}:{line}:html.misnested",
        "An end tag is stray or out of order",
        "Browsers rearrange the page to make sense of it.",
        "Close elements in the reverse of the order that they open.",
    ),
)  # fmt: skip

GATE = Gate(
    "html", RULES, reuse=any_outcome, enforcement=by_setting("html.enforce"), noun="markup error", area="correctness"
)
