"""A language model's review. It calls out to a model, so the engine's caller supplies it, as `reviewer`."""

from collections.abc import Iterator
from functools import partial

from scorecard.base.rules import Rule
from scorecard.job.gate import Finished, Gate, Plan, Row, Task

RULES = (
    Rule(
        "spec.llm_gap", "llm", "warning", "spec:llm:{key}",
        "A language model sees a requirement that the code does not meet",
        "This is a model's opinion, and may be wrong. It never changes the verdict or the exit status.",
        "Check the claim against the code.",
    ),
)  # fmt: skip


def _tasks(plan: Plan) -> Iterator[Task]:
    job, flags = plan.job, plan.flags
    is_flagged = flags["llm"] == "on"
    is_configured = flags["llm"] is None and plan.only is None and job.config["llm.enabled"]
    if flags["reviewer"] and (is_flagged or is_configured):
        review = partial(flags["reviewer"], spec=flags["spec"], intent=flags["intent"], flagged=is_flagged)
        yield Task("llm", job, review, compares=False)


def _fields(run: Finished) -> Row:
    fields = {"intent": run.redact(run.flags["intent"])} if run.flags["intent"] else {}
    for section in run.sections("llm"):
        rows = [row for row in run.report["findings"] if row["rule"] == "spec.llm_gap"]
        gaps = [{"kind": "llm", "name": row["evidence"]["item"], "message": row["message"]} for row in rows]
        rounds = {"llm_rounds": section["rounds"]} if "rounds" in section else {}
        fields |= {"llm": section, "spec": {"gaps": run.report["spec"]["gaps"] + gaps, **rounds}}
    return fields


GATE = Gate("llm", RULES, tasks=_tasks, is_advice=True, own_clock="llm.timeout_seconds", fields=_fields)
