"""The change does not get its pass by asking less: by weaker tests, or a looser gate."""

from collections.abc import Iterator

from scorecard.base.rules import Rule
from scorecard.job import Job, late
from scorecard.job.gate import Finished, Gate, Plan, Row, Task

RULES = (
    Rule(
        "test_value.weakening", "test_value.weakening", "warning", "test_value:weakening:{file}:{key}",
        "The change weakens a test",
        "A test was removed, skipped or marked as expected to fail, or an assertion was deleted or loosened. That "
        "turns a failure into a pass without fixing anything. A moved or renamed test is not reported. In a "
        "coding agent's work, so is a test that passes only as it was edited, or that no longer runs its subject.",
        "Restore the test and fix the code. If the test is wrong or obsolete, say why to whoever reviews the change.",
    ),
    Rule(
        "test_value.gate_loosened", "test_value.weakening", "warning", "test_value:gate:{file}:{key}",
        "The change loosens the gate",
        "A threshold, an exclusion, the list of gates, the baseline or a new comment makes the gate ask less than "
        "it did before this change.",
        "Undo it and fix the finding that it hides, or say why to whoever reviews the change.",
    ),
)  # fmt: skip

ENGINE = "test_value.weakening"


def _tasks(plan: Plan) -> Iterator[Task]:
    if plan.job.change.bases and plan.flags["agent"]:
        tested = [task for task in plan.tasks if task.engine == "tests"]
        yield Task(ENGINE, plan.job, late("scorecard.checks.weakening.agent:check", tested=tested))
    elif plan.job.change.bases:
        yield Task(ENGINE, plan.job, late("scorecard.checks.weakening:check"))


def _prepare(plan: Plan) -> Job:
    """A person's commit is only advised. An agent must undo the change, or state a reason for it."""
    if plan.flags["agent"] and plan.job.change.bases:
        plan.fail_on = tuple(dict.fromkeys((*plan.fail_on, "weakening")))
    return plan.job


def _fields(run: Finished) -> Row:
    """The section also repeats what mutation found, which is the other measure of the tests' worth."""
    if not (run.sections(ENGINE) or run.sections("mutation")):
        return {}
    mutation, weakening = run.report["mutation"], next(iter(run.sections(ENGINE)), {"status": "skipped"})
    is_whole = weakening["status"] in ("ran", "skipped") and mutation["status"] in ("ran", "skipped", "empty-diff")
    section = {
        "status": "ran" if is_whole else "partial",
        "mutation": mutation,
        "weakening": {"findings": 0, **weakening},
        "tautology": {"status": "not_measured", "reason": "no check measures it"},
        "per_test": {"status": "skipped"},
        "mix": {"status": "skipped"},
    }
    return {"test_value": section}


GATE = Gate(
    "weakening",
    RULES,
    tasks=_tasks,
    prepare=_prepare,
    engines=(ENGINE,),
    needs_projects=False,
    fields=_fields,
    is_quiet=True,
)
