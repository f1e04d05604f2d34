"""New code is tested, and the project's coverage stays above its own floor."""

from collections.abc import Iterator

from scorecard.base.rules import Rule
from scorecard.base.text import runs_of
from scorecard.checks.gates.crap import measured_projects
from scorecard.job import late
from scorecard.job.gate import Finished, Gate, Plan, Row, Task, any_outcome

RULES = (
    Rule(
        "coverage.missing", "coverage", "warning", "coverage:missing",
        "Coverage was not measured",
        "Functions with no coverage record get no CRAP score. They are never counted as 0% covered.",
        "Make the test suite run to its end.",
        is_advice=True,
    ),
    Rule(
        "coverage.unmatched", "coverage", "warning", "coverage:unmatched",
        "Some functions have no coverage record",
        "The coverage report leaves them out, often because this build does not compile them. They get no score.",
        "Run the tests with the features or the target that build them.",
        is_advice=True,
    ),
    Rule(
        "coverage.below_floor", "coverage", "error", "coverage:floor:{file}",
        "The project's coverage is under its own floor",
        "The floor is that of the project's coverage settings, such as `fail_under` or `coverageThreshold`. A change "
        "fails when it takes coverage under the floor, or adds untested code to a project that is under it.",
        "Add tests for the untested lines.",
    ),
    Rule(
        "coverage.new_code", "coverage", "error", "coverage:new-code",
        "Too little of the new code is tested",
        "Of the statements that the change adds or edits, tests run fewer than coverage.new_code asks for.",
        "Add tests for the untested lines.",
    ),
)  # fmt: skip

_MOST_FILES = 200


def _tasks(plan: Plan) -> Iterator[Task]:
    config = plan.job.config
    if config["engines.coverage"] and config["coverage.enforce"] != "off":
        for project, tests in measured_projects(plan):
            crap, exports = plan.planned("crap", project), bool(plan.flags["coverage_out"])
            check = late(
                "scorecard.checks.coverage.gate:check", pack=project.pack, tests=tests, crap=crap, exports=exports
            )
            yield plan.project_task(
                "coverage", project, check, after=crap or tests, compares=False, is_reusable=not exports
            )


def _fields(run: Finished) -> Row:
    parts = [task.outcome.partial for task in run.tasks if task.engine == "coverage" and task.outcome.partial]
    if out := run.flags["coverage_out"]:
        files = {path: hits for part in parts for path, hits in part.get("files", {}).items()}
        late("scorecard.checks.coverage.export:write")(out, files)
    new = {path: hits for part in parts for path, hits in part.get("new", {}).items()}
    if not new:
        return {}
    untested = [
        {"file": path, "lines": [list(each) for each in runs_of(line for line, hit in hits.items() if not hit)]}
        for path, hits in sorted(new.items())
        if not all(hits.values())
    ]
    statements, tested = sum(map(len, new.values())), sum(sum(hits.values()) for hits in new.values())
    return {"coverage": {"new_statements": statements, "tested": tested, "untested": untested[:_MOST_FILES]}}


GATE = Gate(
    "coverage",
    RULES,
    reuse=any_outcome,
    needs_tests=True,
    judges_change=True,
    tasks=_tasks,
    enforcement=lambda config: "off" if config["coverage.enforce"] == "off" else "auto",
    fields=_fields,
    noun="missed floor",
    area="",
    is_quiet=True,
)
