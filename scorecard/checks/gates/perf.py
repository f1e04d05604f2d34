"""Hints about code that may be slow."""

from collections.abc import Iterator

from scorecard.base.rules import Rule
from scorecard.job.gate import Gate, Plan, Task

RULES = (
    Rule(
        "perf.nested_loop", "perf", "warning", "perf:{file}:{symbol}:perf.nested_loop",
        "A loop runs inside a loop",
        "Its time may grow with the square of the input. This hint fails no gate.",
        "If the input can be large, look the inner items up in a map or a set.",
        is_hint=True,
    ),
    Rule(
        "perf.clone_in_loop", "perf", "warning", "perf:{file}:{symbol}:perf.clone_in_loop",
        "A value is cloned inside a loop",
        "Each turn of the loop may allocate. This hint fails no gate.",
        "Borrow the value, or clone it once before the loop.",
        is_hint=True,
    ),
)  # fmt: skip


def _tasks(plan: Plan) -> Iterator[Task]:
    if plan.only is None and plan.job.config["engines.perf"]:
        yield from plan.pack_tasks("perf")


GATE = Gate("perf", RULES, tasks=_tasks, is_advice=True, area="efficiency")
