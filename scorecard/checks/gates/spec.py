"""The files and public items that a document names exist."""

from collections.abc import Iterator

from scorecard.base.rules import Rule
from scorecard.job import late
from scorecard.job.gate import Finished, Gate, Plan, Row, Task, always

RULES = (
    Rule(
        "spec.missing_file", "spec", "error", "spec:file:{key}",
        "A file that the spec names does not exist",
        "The spec names a path with a folder and an extension, and the judged content has no such file.",
        "Add the file, or correct the spec.",
    ),
    Rule(
        "spec.missing_item", "spec", "error", "spec:item:{key}",
        "An item that the spec names does not exist",
        "The spec names a function, type or constant, and no source file declares a public one of that kind.",
        "Add the item or make it public, or correct the spec.",
    ),
    Rule(
        "spec.not_given", "spec", "error", "spec:not-given",
        "The spec gate has no spec",
        "The gate is selected, but there is no file to check the code against.",
        "Pass --spec FILE, or take spec out of the selected gates.",
    ),
)  # fmt: skip


def _tasks(plan: Plan) -> Iterator[Task]:
    if plan.only or plan.flags["spec"] or "spec" in plan.fail_on:
        prefixes = [project.prefix for project in plan.projects]
        suffixes = tuple(suffix for project in plan.projects for suffix in project.pack.suffixes)
        check = late("scorecard.checks.spec:check", name=plan.flags["spec"], prefixes=prefixes, suffixes=suffixes)
        yield Task("spec", plan.job, check, compares=False)


def _fields(run: Finished) -> Row:
    gaps = [gap for section in run.sections("spec") for gap in section.get("gaps", ())]
    return {"spec": {"path": run.flags["spec"], "gaps": gaps}}


GATE = Gate("spec", RULES, tasks=_tasks, enforcement=always, fields=_fields, noun="gap")
