"""The project's tests pass."""

from collections.abc import Sequence
from dataclasses import replace

from scorecard.base.model import Report, TestRun
from scorecard.base.rules import Rule
from scorecard.job import Job
from scorecard.job.gate import Finished, Gate, Merged, Plan, Row, Task, always

RULES = (
    Rule(
        "test.failed", "tests", "error", "test:{file}:{symbol}",
        "A test fails",
        "A test failed, or its file could not be loaded. A failing test always fails the gate, even when it "
        "failed before the change.",
        "Fix the code or the test, then rerun it.",
    ),
)  # fmt: skip


def _prepare(plan: Plan) -> Job:
    """A suite may stop at its first failure, unless all of it is wanted, or a baseline may accept that failure."""
    job = plan.job
    is_partial = job.change.mode != "tree" and not job.all_tests
    return replace(job, fail_fast=is_partial and "tests" in plan.fail_on and not plan.flags["baseline"])


def _fields(run: Finished) -> Row:
    suites = [_labelled(task, task.outcome.tests) for task in run.tasks if task.outcome.tests]
    absent = [task.labelled(why) for task in run.tasks if task.engine == "tests" and (why := task.outcome.absent)]
    reasons = [suite.reason for suite in suites if suite.selected] or [suite.reason for suite in suites] or absent
    causes = sorted((cause for suite in suites for cause in suite.ran.items()), key=lambda cause: -len(cause[1]))
    ran = [{"reason": why, "count": len(tests), "tests": list(tests[:100])} for why, tests in causes[:20]]
    counts = [(suite.total, suite.selected) for suite in suites]
    return _section(run.report["pack"], counts, reasons or ["tests were not run"], run.redact(ran))


def _labelled(task: Task, suite: TestRun) -> TestRun:
    ran = {task.labelled(why): tests for why, tests in suite.ran.items()}
    return replace(suite, reason=task.labelled(suite.reason), ran=ran)


def _merge(reports: Sequence[Report]) -> Merged:
    suites = [part["suite"] for report in reports for part in report["shard"]["tasks"] if part["suite"]]
    reasons = [suite["reason"] for suite in suites if suite["selected"]] or [suite["reason"] for suite in suites]
    tested = [report for report in reports if any(part["engine"] == "tests" for part in report["shard"]["tasks"])]
    causes: dict[str, Row] = {}
    for cause in (cause for report in reports for cause in report["tests"]["ran"]):
        known = causes.setdefault(cause["reason"], cause | {"count": 0, "tests": []})
        known["count"] += cause["count"]
        known["tests"] = sorted([*known["tests"], *cause["tests"]])[:100]
    counts = [(report["tests"]["total"], report["tests"]["selected"]) for report in reports]
    reasons = reasons or [report["tests"]["reason"] for report in tested or reports]
    ran = sorted(causes.values(), key=lambda cause: -cause["count"])[:20]
    return Merged(_section(reports[0]["pack"], counts, reasons, ran))


def _section(pack: str, counts: list[tuple[int, int]], reasons: list[str], ran: list[Row]) -> Row:
    total, selected = sum(each for each, _ in counts), sum(each for _, each in counts)
    return {
        "test_selection": "multi-pack" if pack == "multi" else "diff-tests" if selected < total else "full-suite",
        "tests": {"total": total, "selected": selected, "reason": "; ".join(dict.fromkeys(reasons)), "ran": ran},
    }


GATE = Gate(
    "tests",
    RULES,
    is_default=True,
    enforcement=always,
    prepare=_prepare,
    start_order=0,
    is_divided=True,
    merge=_merge,
    fields=_fields,
    noun="failing test",
    area="correctness",
    may_baseline=lambda row, *_: row["symbol"] is not None,
)
