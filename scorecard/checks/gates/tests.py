"""The project's tests pass."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from scorecard.base.model import Outcome, Report, TestRun
from scorecard.base.rules import Rule
from scorecard.job import Job
from scorecard.job.building import UNAFFECTED, UNREACHED
from scorecard.job.gate import Finished, Gate, Merged, Plan, Row, Task, always
from scorecard.job.held_commands import naming_held
from scorecard.job.pack import Pack

RULES = (
    Rule(
        "test.failed", "tests", "error", "test:{file}:{symbol}",
        "A test fails",
        "A test failed, or its file could not be loaded. At a commit, a test that fails in the same way at "
        "the base is existing. In any other scope, every failing test fails the gate.",
        "Fix the code or the test, then rerun it.",
    ),
    Rule(
        "test.flaky", "tests", "warning", "test:flaky:{file}:{symbol}",
        "A test failed, and then passed on the same content",
        "The change does not edit the test, so it does not fail the change. A new or edited test that flakes does.",
        "Find what it depends on: the clock, the network, chance or another process.",
    ),
    Rule(
        "test.none_left", "tests", "error", "test:none-left:{file}",
        "The change leaves the project with no tests",
        "The test runner finds tests at the base, and none now. They were deleted, renamed or hidden by a setting.",
        "Restore them. If the project is to have none, commit `commands.tests = \"\"` by itself first.",
    ),
)  # fmt: skip


def _prepare(plan: Plan) -> Job:
    """A suite may stop at its first failure, unless all of it is wanted, or a baseline may accept that failure."""
    job, asked = plan.job, plan.flags["by_hand"]
    is_partial = job.change.mode != "tree" and not job.all_tests
    may_stop = is_partial and "tests" in plan.fail_on and not plan.flags["baseline"]
    return replace(job, by_hand=asked, fail_fast=may_stop and (asked is None or asked.stops_early))


def _tasks(plan: Plan) -> Iterator[Task]:
    excuses_old = any(plan.flags[name] for name in ("staged", "agent", "excuses_old_failures"))
    asked = plan.job.by_hand
    for project in plan.projects:
        if "tests" in project.pack.checks and (asked is None or asked.includes(project.key)):
            project = replace(project, reached=True) if asked and asked.is_forced else project
            check = partial(naming_held, partial(_check, project.pack, excuses_old))
            yield plan.project_task("tests", project, check, is_reusable=not (asked and asked.is_narrowed))


def _check(pack: Pack, excuses_old: bool, job: Job) -> Outcome:
    is_change = bool(job.change.bases) and job.focus is None
    if is_change and job.fail_fast and job.cache.load(old_failures_entry(job)):
        job = replace(job, fail_fast=False)  # It would stop at a test that fails at the base too.
    outcome = pack.checks["tests"](job)
    _remember_total(job, outcome)
    is_as_shown = job.by_hand and (outcome.findings or job.by_hand.is_narrowed)  # Neither is reused by the commit.
    if is_as_shown or not (is_change and (outcome.findings or outcome.absent)):
        return outcome
    from scorecard.checks import failures

    return failures.settle(job, pack, outcome, excuses_old=excuses_old)


def _total_entry(job: Job) -> str:
    return f"total-{job.pack}-{job.prefix}"


def _remember_total(job: Job, outcome: Outcome) -> None:
    """For the runs that do not reach the project. A failure may hide some of its tests."""
    is_whole = job.focus is None and not job.shard and not (job.by_hand and job.by_hand.is_narrowed)
    if is_whole and not outcome.findings and outcome.tests != UNAFFECTED.tests:
        total = outcome.tests.total if outcome.tests else 0
        if total != (job.cache.load(_total_entry(job)) or 0):
            job.cache.store(_total_entry(job), total)


def _suite(task: Task) -> TestRun | None:
    """A project that the change does not reach has as many tests as its last run counted."""
    outcome = task.outcome
    is_passed_over = (
        task.engine == "tests" and not (task.error or task.job.shard) and outcome in (Outcome(), UNAFFECTED)
    )
    total = task.job.cache.load(_total_entry(task.job)) if is_passed_over else None
    return TestRun(total, 0, UNREACHED) if total else outcome.tests


def _may_reuse(outcome: Outcome) -> bool:
    """A failure may come from outside the repository. A pack that records its tests knows better what they read."""
    return not outcome.findings and outcome.coverage_stamp is None and outcome.rerun is None


def old_failures_entry(job: Job) -> str:
    return f"excused-{job.pack}-{job.prefix}"


def _fields(run: Finished) -> Row:
    suites = [_labelled(task, suite) for task in run.tasks if (suite := _suite(task))]
    absent = [task.labelled(why) for task in run.tasks if task.engine == "tests" and (why := task.outcome.absent)]
    reasons = [suite.reason for suite in suites if suite.selected] or [suite.reason for suite in suites] or absent
    causes = sorted((cause for suite in suites for cause in suite.ran.items()), key=lambda cause: -len(cause[1]))
    ran = [{"reason": why, "count": len(tests), "tests": list(tests[:100])} for why, tests in causes[:20]]
    counts = [(suite.total, suite.selected) for suite in suites]
    fields = _section(run.report["pack"], counts, reasons or ["tests were not run"], run.redact(ran))
    fields["tests"] |= _excused(run.report["findings"])
    return fields


def _excused(findings: Sequence[Row]) -> dict[str, list[str]]:
    """The failing tests that do not fail the change. A baseline marks its own later, and is named by itself."""
    names: dict[str, list[str]] = {}
    for row in findings:
        if row["rule"] == "test.flaky" or (row["rule"] == "test.failed" and row.get("status") == "existing"):
            kind = "flaky" if row["rule"] == "test.flaky" else "existing"
            names.setdefault(kind, []).append(row["evidence"].get("test") or row["symbol"] or row["file"])
    return names


def _labelled(task: Task, suite: TestRun) -> TestRun:
    ran = {task.labelled(why): tests for why, tests in suite.ran.items()}
    return suite._replace(reason=task.labelled(suite.reason), ran=ran)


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
    fields = _section(reports[0]["pack"], counts, reasons, ran)
    fields["tests"] |= _excused([row for report in reports for row in report["findings"]])
    return Merged(fields)


def _section(pack: str, counts: list[tuple[int, int]], reasons: list[str], ran: list[Row]) -> Row:
    total, selected = sum(each for each, _ in counts), sum(each for _, each in counts)
    return {
        "test_selection": "multi-pack" if pack == "multi" else "diff-tests" if selected < total else "full-suite",
        "tests": {"total": total, "selected": selected, "reason": "; ".join(dict.fromkeys(reasons)), "ran": ran},
    }


GATE = Gate(
    "tests",
    RULES,
    tasks=_tasks,
    reuse=_may_reuse,
    is_default=True,
    enforcement=always,
    prepare=_prepare,
    start_order=0,
    needs_tests=True,
    merge=_merge,
    fields=_fields,
    noun="failing test",
    area="correctness",
    may_baseline=lambda row, *_: row["symbol"] is not None,
)
