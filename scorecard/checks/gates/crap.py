"""No function is too complex for the tests that it has."""

from collections.abc import Iterator, Sequence

from scorecard.base.model import Score
from scorecard.base.paths import shown_from
from scorecard.base.rules import Rule
from scorecard.job import late
from scorecard.job.gate import Finished, Gate, Plan, Row, Task, always, any_outcome
from scorecard.job.project import Project

RULES = (
    Rule(
        "crap.over_threshold", "crap", "error", "crap:{file}:{symbol}",
        "A function is too complex for its test coverage",
        "CRAP is CC^2 * (1 - coverage)^3 + CC, where CC is cyclomatic complexity. In a change, a function "
        "over gates.crap_threshold fails when it is new, or when the change leaves more of it untested.",
        "Add tests for its untested lines, or split the function. A comment `sc:allow REASON` on its header waives it.",
    ),
    Rule(
        "complexity.untested", "complexity", "error", "complexity:{file}:{symbol}",
        "A complex function has no test at all",
        "The function's complexity is at or above gates.new_fn_untested_cc, and no test reaches it.",
        "Add a test that calls it, or split the function.",
    ),
)  # fmt: skip


def _tasks(plan: Plan) -> Iterator[Task]:
    for project, tests in measured_projects(plan):
        check = late("scorecard.checks.crap.gate:check", pack=project.pack, tests=tests)
        yield plan.project_task("crap", project, check, after=tests)


def measured_projects(plan: Plan) -> Iterator[tuple[Project, Task]]:
    """Each project that has coverage, with the task of its tests. That is added if the tests gate has not."""
    for project in plan.projects:
        if project.pack.functions and "tests" in project.pack.checks:
            tests = plan.planned("tests", project)
            if tests is None:
                tests = plan.project_task("tests", project, project.pack.checks["tests"], reported=False)
                plan.tasks.append(tests)
            yield project, tests


def _fields(run: Finished) -> Row:
    scores = [scored for task in run.tasks for scored in task.outcome.scores]
    points = [point(scored, run.prefix) for scored in sorted(scores, key=_worst_first)[:300]]
    lines, covered = measured_lines(scores)
    fields = section(run.config["gates.crap_threshold"], points, lines, covered, run.report["findings"])
    if "crap" in run.report["engines_run"]:
        fields["engines_run"] = [*run.report["engines_run"], "coverage"]
    if "shard" in run.report:
        fields["shard"] = {"untested_cc": run.config["gates.new_fn_untested_cc"], "lines": lines, "covered": covered}
    return fields


def _worst_first(scored: Score) -> tuple[float, str, int]:
    return -scored.crap, scored.function.file, scored.function.line


def point(scored: Score, prefix: str) -> Row:
    function = scored.function
    place = {"symbol": function.symbol, "file": shown_from(function.file, prefix), "line": function.line}
    return place | {"cc": function.complexity, "coverage": round(scored.coverage, 4), "crap": round(scored.crap, 2)}


def measured_lines(scores: Sequence[Score]) -> tuple[int, float]:
    """How many lines the functions have, and how many of those are covered."""
    sizes = [(len(scored.function.lines), scored.coverage) for scored in scores]
    return sum(size for size, _ in sizes), sum(size * coverage for size, coverage in sizes)


def section(threshold: float, points: list[Row], lines: int, covered: float, findings: Sequence[Row]) -> Row:
    """`points` has the highest score first."""
    over = [
        row
        for row in findings
        if row["rule"] == "crap.over_threshold" and row.get("status") != "existing" and not row.get("advisory")
    ]
    return {
        "crap": {"threshold": threshold, "worst": points[:10], "points": points[:300]},
        "metrics": {
            "coverage_changed": round(covered / lines, 4) if lines else 0.0,
            "crap_max": points[0]["crap"] if points else 0.0,
            "crap_over_threshold": len(over),
        },
    }


GATE = Gate(
    "crap",
    RULES,
    reuse=any_outcome,
    tasks=_tasks,
    engines=("crap", "complexity"),
    is_default=True,
    enforcement=always,
    needs_tests=True,
    merge=late("scorecard.checks.crap.shards:merge"),
    fields=_fields,
    noun="risky function",
    counted_as=lambda row: (row["file"], row["symbol"]),
)
