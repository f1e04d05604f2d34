"""The checks that are not one of a pack's usual gates: weakening, the spec, mutation, the review, the baseline."""

import time
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

from scorecard import packs
from scorecard.base.errors import ScError
from scorecard.base.model import Outcome, Report
from scorecard.engine.assemble import Facts
from scorecard.engine.findings import without_secrets
from scorecard.engine.plan import Task, execute
from scorecard.engine.project import Project
from scorecard.job import Job, config, late

Gates = tuple[str, ...] | None

_WEAKENING = "test_value.weakening"
_COUNTS = ("killed", "survived", "timeout", "unviable")
_WORST_FIRST = ("unavailable", "timeout", "partial", "skipped", "ran", "empty-diff")


def prepared(facts: Facts, job: Job, only: Gates) -> Job:
    """The job with the flags of these checks in its config."""
    request = facts.request
    mode = request.mutation or job.config["mutation.mode"]
    if only is not None:
        mode = "off" if "mutation" not in only else mode if mode != "off" else "diff" if job.change.bases else "full"
    if request.shard and (mode != "off" or request.baseline or request.write_baseline):
        raise config.invalid("mutation and the baseline need the whole suite", "Use them in a run without --shard.")
    if request.fail_on is None and "weakening" not in facts.fail_on and _base_enforces_weakening(job):
        facts.fail_on = (*facts.fail_on, "weakening")
    values = {**job.config.values, "mutation": {**job.config.values.get("mutation", {}), "mode": mode}}
    facts.config = replace(job.config, values=values)
    if request.write_baseline and job.change.mode != "tree":
        raise config.invalid("--write-baseline needs the whole tree", "Leave out --staged, --diff and --paths.")
    if request.baseline:
        facts.baseline = late("scorecard.engine.baseline:load")(job.change)
    # A failure that the baseline accepts must not stop the suite.
    return replace(job, config=facts.config, fail_fast=job.fail_fast and not request.baseline)


def _base_enforces_weakening(job: Job) -> bool:
    """The change that stops enforcing it is still held to it."""
    path = job.prefix + config.FILE_NAME
    if not job.change.bases or path not in (job.changed or ()):
        return False
    try:
        before = config.parse(job.change.bases[0].tree.get(path) or b"", path)
        return "weakening" in config.gate_list(before["gates.fail_on"], path)
    except ScError:
        return False


def beside(facts: Facts, job: Job, only: Gates) -> list[Task]:
    """The tasks that run beside the packs' own."""
    tasks = []
    if job.change.bases and (only is None or "weakening" in only):
        tasks.append(Task(_WEAKENING, job.prefix, partial(late("scorecard.checks.weakening:check"), job)))
    spec = facts.request.spec
    if "spec" in only if only else spec or "spec" in facts.fail_on:
        prefixes = [project.prefix for project in facts.projects]
        suffixes = tuple(suffix for project in facts.projects for suffix in project.pack.suffixes)
        tasks.append(
            Task("spec", job.prefix, partial(late("scorecard.checks.spec:check"), job, spec, prefixes, suffixes))
        )
    return tasks


def run_last(facts: Facts, job: Job, only: Gates) -> None:
    """Mutation needs the tests' results, and the review needs the secrets that were found. Each has its own clock."""
    request = facts.request
    if job.config["mutation.mode"] != "off":
        tasks = [
            Task("mutation", each.prefix, partial(_mutation, each, facts.tasks[:]), pack=each.pack.name, label=label)
            for each in facts.projects
            for label in [each.root if facts.projects[1:] else ""]
        ]
        _run(facts, job, tasks, job.config["mutation.budget_seconds"])
    elif "mutation" in facts.fail_on and only is None:
        _run(facts, job, [Task("mutation", job.prefix, partial(Outcome, absent="not run: --mutation is off"))], 1)
    configured = request.llm is None and only is None and job.config["llm.enabled"]
    if (request.llm == "on" or configured) and (job.shard is None or job.shard[0] == 1):
        review = partial(late("scorecard.llm.review:check"), job, request.spec, request.intent, request.llm == "on")
        _run(facts, job, [Task("llm", job.prefix, review)], job.config["llm.timeout_seconds"])


def _run(facts: Facts, job: Job, tasks: list[Task], seconds: float) -> None:
    """--budget-seconds is a limit on the whole run, so it holds here too."""
    runner, own = job.runner, time.monotonic() + seconds
    runner.deadline = own if facts.request.budget_seconds is None else min(own, facts.started + runner.budget_seconds)
    facts.tasks += tasks
    execute(tasks, runner, parallel=False)


def _mutation(project: Project, earlier: list[Task]) -> Outcome:
    from scorecard.checks import mutation

    job, check = project.job, project.pack.checks.get("mutation")
    if project.pack.suffixes and not mutation.targets(job, project.pack.suffixes):
        return mutation.outcome(job, {}, [], 0, None)
    if check is None or "tests" in project.commands:
        what = f"the {project.pack.name} pack" if check is None else "a project with its own commands.tests"
        having = ", ".join(pack.name for pack in packs.ALL if "mutation" in pack.checks)
        action = f"Only these packs have it: {having}. Leave --mutation out."
        return mutation.not_run(job, f"{what} has no mutation testing", action, "unavailable")
    tests = [task for task in earlier if task.engine == "tests" and (task.prefix, task.pack) == project.key]
    if any(task.error or task.outcome.findings for task in tests):
        return mutation.tests_fail(job)
    return check(job)


def add_sections(facts: Facts, report: Report) -> None:
    found: dict[str, list[dict[str, Any]]] = {}
    for task in facts.tasks:
        if task.outcome.section or task.error:
            section = task.outcome.section or {"status": "unavailable"}
            found.setdefault(task.engine, []).append(without_secrets(section, facts.secret_patterns))
    request = facts.request
    if request.intent:
        report["intent"] = without_secrets(request.intent, facts.secret_patterns)
    report["spec"] = {"path": request.spec, "gaps": [*found.get("spec", [{}])[0].get("gaps", ())]}
    if "llm" in found:
        _add_review(report, found["llm"][0])
    if "mutation" in found:
        report["mutation"] = _mutation_section(found["mutation"])
    if "mutation" in found or _WEAKENING in found:
        report["test_value"] = _test_value(report["mutation"], found.get(_WEAKENING, [{"status": "skipped"}])[0])
    if (request.baseline or request.write_baseline) and not facts.errors:
        judged = [project.pack for project in facts.projects]
        late("scorecard.engine.baseline:apply")(report, facts.change, facts.baseline, judged)


def _add_review(report: Report, section: dict[str, Any]) -> None:
    report["llm"] = section
    gaps = [row for row in report["findings"] if row["rule"] == "spec.llm_gap"]
    report["spec"]["gaps"] += [{"kind": "llm", "name": r["evidence"]["item"], "message": r["message"]} for r in gaps]
    if "rounds" in section:
        report["spec"]["llm_rounds"] = section["rounds"]
    else:
        report["engines_run"] = [engine for engine in report["engines_run"] if engine != "llm"]
        report["engines_skipped"] = list(dict.fromkeys([*report["engines_skipped"], "llm"]))


def _mutation_section(sections: list[dict[str, Any]]) -> dict[str, Any]:
    counts = Counter({name: sum(section.get(name, 0) for section in sections) for name in _COUNTS})
    tested = counts.total() - counts["unviable"]
    status = min((section["status"] for section in sections), key=_WORST_FIRST.index)
    return {"status": status, "score": round(counts["killed"] / tested, 4) if tested else None, **counts}


def _test_value(mutation: dict[str, Any], weakening: dict[str, Any]) -> dict[str, Any]:
    whole = weakening["status"] in ("ran", "skipped") and mutation["status"] in ("ran", "skipped", "empty-diff")
    return {
        "status": "ran" if whole else "partial",
        "mutation": mutation,
        "weakening": {"findings": 0, **weakening},
        "tautology": {"status": "not_measured", "reason": "no check measures it"},
        "per_test": {"status": "skipped"},
        "mix": {"status": "skipped"},
    }
