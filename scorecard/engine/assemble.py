"""Putting what a run found into the report's shape."""

import time
import uuid
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import filterfalse

from scorecard.base import schema
from scorecard.base.model import Finding, Report
from scorecard.base.paths import shown_from
from scorecard.checks.gates import ENGINE_ORDER, of_engine
from scorecard.engine import verdict
from scorecard.engine.findings import rows, without_secrets
from scorecard.engine.state import RunState
from scorecard.git.entries import differing
from scorecard.git.tree import Tree
from scorecard.job.change import Change
from scorecard.job.gate import Finished, Gate, Row, Task
from scorecard.job.project import Project


def assemble(run: RunState) -> Report:
    """The engine's own fields, then each gate's. The report is valid."""
    report = _common(run)
    redact = partial(without_secrets, patterns=run.secret_patterns)
    for gate in run.gates:
        if gate.fields:
            finished = Finished(report, run.tasks, run.config, vars(run.request), run.prefix, redact)
            add_fields(report, redact(gate.fields(finished)))
    report["gates"] = redact(report["gates"])
    report |= engines(report["engines_run"], run.gates)
    if (run.request.baseline or run.request.write_baseline) and run.change and not run.errors:
        from scorecard.engine import baseline

        baseline.apply(report, run.change, run.baseline, run.projects)
    schema.validate_report("report", report)
    return report


def add_fields(report: Report, fields: Row) -> None:
    for name, value in fields.items():
        report[name] = report[name] | value if isinstance(report.get(name), dict) else value


def engines(ran: Collection[str], gates: Sequence[Gate]) -> Row:
    listed = dict.fromkeys(
        [*ENGINE_ORDER, *(engine for gate in gates for engine in gate.engines or (gate.name,)), *ran]
    )
    return {
        "engines_run": [engine for engine in listed if engine in ran],
        "engines_skipped": [engine for engine in listed if engine not in ran],
    }


def _common(run: RunState) -> Report:
    findings = rows(_findings(run), run.change, run.secret_patterns)
    statuses = [verdict.status_of(task) for task in run.tasks]
    gates = verdict.gates(statuses, findings, verdict.enforced(run.fail_on, run.config, run.gates))
    commands = [command._asdict() for command in run.runner.runs] if run.runner else []
    failed = run.errors or any(gate["enforced"] and not gate["pass"] for gate in gates)
    paths = _in_scope(run)
    return {
        "version": "0.1",
        "id": str(uuid.uuid4()),
        "repo": run.request.path,
        "pack": _pack(run.projects),
        "projects": [_project(project, run.tasks) for project in run.projects],
        "git": _git(run),
        "scope": _scope(run),
        "verdict": "fail" if failed else "pass",
        "analysis": "incomplete" if run.errors else "complete",
        "engines_run": [
            name for task in run.tasks if _ran(task) for name in of_engine(task.engine).engines or [task.engine]
        ],
        "scores": verdict.scores(findings),
        "gates": gates,
        "metrics": {
            "loc_changed": _changed_lines(run.change, paths) if run.change else 0,
            "files_changed": len(paths),
            "silenced": sum(task.outcome.silenced for task in run.tasks),
        },
        "findings": findings,
        **_generated(run),
        "fail_on": list(run.fail_on),
        "duration_ms": round((time.monotonic() - run.started) * 1000),
        "timings": {task.engine: round(task.seconds * 1000) for task in sorted(run.tasks, key=lambda t: t.seconds)},
        "reused": list(dict.fromkeys(task.engine for task in run.tasks if task.is_reused)),
        "runs": [each | {"command": without_secrets(each["command"], run.secret_patterns)} for each in commands],
        **({"shard": run.share.section(run)} if run.share else {}),
    }


def _ran(task: Task) -> bool:
    found = any(finding.rule != "engine.unavailable" for finding in task.outcome.findings)
    return not task.error and (found or not task.outcome.absent)


def _findings(run: RunState) -> Iterator[tuple[str, Finding]]:
    yield from (("config", warning) for warning in run.config.warnings)
    for engine, error in run.errors:
        yield engine, Finding(error.rule, error.file, error.message, action=error.fix)
    for task in run.tasks:
        found = task.outcome.findings if task.reported else ()
        yield from ((task.engine, each._replace(project=task.label) if task.label else each) for each in found)


def _pack(projects: list[Project]) -> str:
    return "multi" if len(projects) > 1 else projects[0].pack.name if projects else "unknown"


def _project(project: Project, tasks: list[Task]) -> Row:
    own = [task for task in tasks if task.project == project.key]
    files = {file: took for task in own if task.outcome.tests for file, took in task.outcome.tests.seconds.items()}
    return {
        "root": project.root,
        "pack": project.pack.name,
        "affected": project.reached,
        "timings": {task.engine: round(task.seconds * 1000) for task in own},
        "test_timings": {
            shown_from(file, project.job.change.prefix): round(took * 1000) for file, took in files.items()
        },
    }


def _git(run: RunState) -> Row:
    repository = run.change.repository if run.change else None
    if repository is None:
        return {"head": None, "dirty": False}
    dirty = differing(repository.head_tree.entries(), repository.work_tree.entries())
    if run.request.staged and run.change:
        dirty = sorted({*dirty, *(run.change.paths or ())})
    optional = {"dirty_paths": dirty, "prefix": run.prefix}
    return {"head": repository.head, "dirty": bool(dirty)} | {key: value for key, value in optional.items() if value}


def _in_scope(run: RunState) -> list[str]:
    """The changed or listed paths; for a whole tree, its sources."""
    if run.change is None:
        return []
    listed = run.change.paths
    return sorted(_sources(run)) if listed is None else [path for path in listed if path.startswith(run.prefix)]


def _sources(run: RunState) -> list[str]:
    if run.change is None or run.scope is None:
        return []
    suffixes = tuple(suffix for project in run.projects for suffix in project.pack.suffixes)
    prefix = run.prefix
    own = [path for path in run.change.head.tree.ending(*suffixes) if path.startswith(prefix)]
    return list(filterfalse(run.scope.is_excluded, own)) if run.config["scope.exclude"] else own


def _scope(run: RunState) -> Row:
    request, change = run.request, run.change
    paths = _in_scope(run)
    asked = "diff" if request.staged or request.diff is not None else "tree" if request.paths is None else "paths"
    scope: Row = {"mode": change.mode if change else asked, "paths": [shown_from(p, run.prefix) for p in paths]}
    if change and change.bases:
        others = len(set(_sources(run)).difference(paths))
        scope |= {"base": change.base_name, "staged": request.staged, "other_paths": others}
        scope |= {"head": request.diff_head} if request.diff_head else {}
    if change and change.head.tree.left_out:
        scope["not_fetched"] = len(change.head.tree.left_out)
    return scope


def _changed_lines(change: Change, paths: list[str]) -> int:
    """Lines that the base's version of each file lacks."""
    base = change.bases[0].tree if change.bases else Tree({})
    return sum((_line_counts(change.head.tree, path) - _line_counts(base, path)).total() for path in paths)


def _line_counts(tree: Tree, path: str) -> Counter[bytes]:
    try:
        file = tree.on_disk(path)
        data = b"" if file and file.stat().st_size > 8 << 20 else tree.get(path) or b""
    except OSError:
        return Counter()
    return Counter() if len(data) > 8 << 20 or b"\0" in data else Counter(data.splitlines())


def _generated(run: RunState) -> Row:
    scope = run.scope
    if scope is None or not (scope.generated_included or scope.generated_skipped):
        return {}
    return {
        "generated_files_warning": {
            "files": sorted(shown_from(path, run.prefix) for path in scope.generated_included),
            "skipped_files": sorted(shown_from(path, run.prefix) for path in scope.generated_skipped),
            "suggested_action": "scope.include_generated analyzes a generated file, and scope.exclude leaves it out.",
        }
    }
