"""The tests notice small bugs that are put into a copy of the code."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from scorecard.base.model import Outcome
from scorecard.base.rules import Rule
from scorecard.job import Job, config
from scorecard.job.gate import Finished, Gate, Plan, Row, Task, always
from scorecard.job.project import Project

RULES = (
    Rule(
        "mutation.survivor", "mutation", "error", "mutation:{file}:{key}",
        "A bug put into the code fails no test",
        "The code was changed in a small way, in a copy, and every test that runs this line still passed.",
        "Add an assertion that tells the two apart. If they behave alike, exclude the code with "
        "`# pragma: no mutate` (Python) or `#[mutants::skip]` (Rust).",
    ),
    Rule(
        "mutation.not_run", "mutation", "error", "mutation:not-run:{file}",
        "Mutation testing was asked for, and did not run",
        "The pack has none, the tests fail without a mutant, or the change has more than mutation.max_mutants. "
        "The gate does not pass without having looked.",
        "Follow the finding's advice, or leave --mutation out.",
    ),
)  # fmt: skip

_COUNTS = ("killed", "survived", "timeout", "unviable")
_WORST_FIRST = ("unavailable", "timeout", "partial", "skipped", "ran", "empty-diff")


def _prepare(plan: Plan) -> Job:
    """Puts the mode that the flags ask for into the config."""
    job = plan.job
    mode = plan.flags["mutation"] or job.config["mutation.mode"]
    if plan.only is not None and "mutation" not in plan.only:
        mode = "off"
    elif plan.only and mode == "off":
        mode = "diff" if job.change.bases else "full"
    if plan.flags["shard"] and mode != "off":
        raise config.invalid("mutation and the baseline need the whole suite", "Use them in a run without --shard.")
    values = {**job.config.values, "mutation": {**job.config.values.get("mutation", {}), "mode": mode}}
    return replace(job, config=replace(job.config, values=values))


def _tasks(plan: Plan) -> Iterator[Task]:
    if plan.job.config["mutation.mode"] != "off":
        for project in plan.projects:
            check = partial(_check, project, plan.planned("tests", project))
            yield Task("mutation", project.job, check, project.root if plan.projects[1:] else "", compares=False)
    elif "mutation" in plan.fail_on:
        yield Task("mutation", plan.job, lambda _: Outcome(absent="not run: --mutation is off"))


def _check(project: Project, tests: Task | None, job: Job) -> Outcome:
    from scorecard.checks import mutation

    check = project.pack.checks.get("mutation")
    if project.pack.suffixes and not mutation.targets(job, project.pack.suffixes):
        return mutation.outcome(job, {}, [], 0, None)
    if check is None or "tests" in project.commands:
        what = f"the {project.pack.name} pack" if check is None else "a project with its own commands.tests"
        having = ", ".join(pack.name for pack in job.packs if "mutation" in pack.checks)
        action = f"Only these packs have it: {having}. Leave --mutation out."
        return mutation.not_run(job, f"{what} has no mutation testing", action, "unavailable")
    if tests and (tests.error or tests.outcome.findings):
        return mutation.tests_fail(job)
    return check(job)


def _fields(run: Finished) -> Row:
    sections = run.sections("mutation")
    counts = Counter({name: sum(section.get(name, 0) for section in sections) for name in _COUNTS})
    tested = counts.total() - counts["unviable"]
    status = min((section["status"] for section in sections), key=_WORST_FIRST.index, default="skipped")
    return {"mutation": {"status": status, "score": round(counts["killed"] / tested, 4) if tested else None, **counts}}


GATE = Gate(
    "mutation",
    RULES,
    tasks=_tasks,
    enforcement=always,
    prepare=_prepare,
    own_clock="mutation.budget_seconds",
    fields=_fields,
)
