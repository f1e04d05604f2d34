"""Putting a run's facts into the report's shape."""

import time
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import filterfalse
from typing import TYPE_CHECKING, Any

from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Report, Score, TestRun
from scorecard.base.rules import DEFAULT_GATES, ENGINES
from scorecard.engine import verdict
from scorecard.engine.findings import relative, rows, without_secrets
from scorecard.engine.plan import Task
from scorecard.engine.project import Project
from scorecard.engine.request import Request
from scorecard.git.tree import Tree, differing
from scorecard.job.cache import Cache
from scorecard.job.change import Change
from scorecard.job.config import Config
from scorecard.job.runner import Runner
from scorecard.job.scope import Scope

if TYPE_CHECKING:
    from scorecard.engine.shards import Share

Section = dict[str, Any]


@dataclass
class Facts:
    """As much as a run came to know before it ended."""

    request: Request
    started: float = field(default_factory=time.monotonic)
    config: Config = field(default_factory=Config)
    fail_on: tuple[str, ...] = DEFAULT_GATES
    change: Change | None = None
    cache: Cache | None = None
    scope: Scope | None = None
    runner: Runner | None = None
    projects: list[Project] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    baseline: dict[str, Any] | None = None
    error: ScError | None = None
    share: "Share | None" = None

    @property
    def prefix(self) -> str:
        return self.change.prefix if self.change else ""

    @property
    def errors(self) -> list[tuple[str, ScError]]:
        stopped = [(task.engine, task.failure) for task in self.tasks if task.failure]
        return [("engine", self.error)] if self.error else stopped

    @property
    def secret_patterns(self) -> Any:
        """The team's own patterns, unless they may be what stopped the run."""
        return (
            [] if any(error.rule == "config.invalid" for _, error in self.errors) else self.config["secrets.patterns"]
        )


def assemble(facts: Facts) -> Report:
    findings = rows(_findings(facts), facts.change, facts.secret_patterns)
    gates = verdict.gates(facts.tasks, findings, verdict.enforced(facts.fail_on, facts.config))
    scores = sorted((s for task in facts.tasks for s in task.outcome.scores), key=_worst_first)
    points = [point(scored, facts.prefix) for scored in scores[:300]]
    tests, ran, scope = _tests(facts), _engines_run(facts.tasks), _scope(facts)
    runs = [asdict(run) for run in facts.runner.runs] if facts.runner else []
    failed = facts.errors or any(gate["enforced"] and not gate["pass"] for gate in gates)
    return {
        "version": "0.1",
        "id": str(uuid.uuid4()),
        "repo": facts.request.path,
        "pack": _pack(facts.projects),
        "test_selection": selection(_pack(facts.projects), tests),
        "projects": [_project(project, facts.tasks) for project in facts.projects],
        "git": _git(facts),
        "scope": scope,
        "verdict": "fail" if failed else "pass",
        "analysis": "incomplete" if facts.errors else "complete",
        "engines_run": [engine for engine in ENGINES if engine in ran],
        "engines_skipped": [engine for engine in ENGINES if engine not in ran],
        "scores": verdict.scores(findings),
        "gates": gates,
        "metrics": _metrics(facts, findings, scores),
        "crap": {"threshold": facts.config["gates.crap_threshold"], "worst": points[:10], "points": points},
        "mutation": {"status": "skipped", "score": None, "killed": 0, "survived": 0, "timeout": 0, "unviable": 0},
        "tests": tests,
        "findings": findings,
        **_generated(facts),
        "spec": {"path": None, "gaps": []},
        "fail_on": list(facts.fail_on),
        "duration_ms": round((time.monotonic() - facts.started) * 1000),
        "timings": {task.engine: round(task.seconds * 1000) for task in sorted(facts.tasks, key=lambda t: t.seconds)},
        "runs": [run | {"command": without_secrets(run["command"], facts.secret_patterns)} for run in runs],
        **({"shard": facts.share.section(facts)} if facts.share else {}),
    }


def _findings(facts: Facts) -> Iterator[tuple[str, Finding]]:
    yield from (("config", warning) for warning in facts.config.warnings)
    for engine, error in facts.errors:
        yield engine, Finding(error.rule, error.file, error.message, action=error.fix)
    for task in facts.tasks:
        found = task.outcome.findings if task.reported else ()
        yield from ((task.engine, replace(each, project=task.label) if task.label else each) for each in found)


def _pack(projects: list[Project]) -> str:
    return "multi" if len(projects) > 1 else projects[0].pack.name if projects else "unknown"


def selection(pack: str, tests: Section) -> str:
    return "multi-pack" if pack == "multi" else "diff-tests" if tests["selected"] < tests["total"] else "full-suite"


def _project(project: Project, tasks: list[Task]) -> Section:
    own = [task for task in tasks if (task.prefix, task.pack) == project.key]
    files = {file: took for task in own if task.outcome.tests for file, took in task.outcome.tests.seconds.items()}
    return {
        "root": project.root,
        "pack": project.pack.name,
        "affected": project.reached,
        "timings": {task.engine: round(task.seconds * 1000) for task in own},
        "test_timings": {relative(file, project.job.change.prefix): round(took * 1000) for file, took in files.items()},
    }


def _engines_run(tasks: list[Task]) -> set[str]:
    ran = {task.engine for task in tasks if not task.error and (task.outcome.findings or not task.outcome.absent)}
    return ran | ({"coverage", "complexity"} if "crap" in ran else set())


def _git(facts: Facts) -> Section:
    repository = facts.change.repository if facts.change else None
    if repository is None:
        return {"head": None, "dirty": False}
    dirty = differing(repository.head_tree.entries(), repository.work_tree.entries())
    if facts.request.staged and facts.change:
        dirty = sorted({*dirty, *(facts.change.paths or ())})
    optional = {"dirty_paths": dirty, "prefix": facts.prefix}
    return {"head": repository.head, "dirty": bool(dirty)} | {key: value for key, value in optional.items() if value}


def _in_scope(facts: Facts) -> list[str]:
    """The changed or listed paths; for a whole tree, its sources."""
    if facts.change is None:
        return []
    return (
        _sources(facts) if facts.change.paths is None else [p for p in facts.change.paths if p.startswith(facts.prefix)]
    )


def _sources(facts: Facts) -> list[str]:
    if facts.change is None or facts.scope is None:
        return []
    suffixes = tuple(suffix for project in facts.projects for suffix in project.pack.suffixes)
    prefix = facts.prefix
    own = [path for path in facts.change.head.tree if path.endswith(suffixes) and path.startswith(prefix)]
    return sorted(filterfalse(facts.scope.is_excluded, own))


def _scope(facts: Facts) -> Section:
    request, change = facts.request, facts.change
    paths = _in_scope(facts)
    asked = "diff" if request.staged or request.diff is not None else "tree" if request.paths is None else "paths"
    scope: Section = {"mode": change.mode if change else asked, "paths": [relative(p, facts.prefix) for p in paths]}
    if change and change.bases:
        others = len(set(_sources(facts)).difference(paths))
        scope |= {"base": change.base_name, "staged": request.staged, "other_paths": others}
        scope |= {"head": request.diff_head} if request.diff_head else {}
    return scope


def _tests(facts: Facts) -> Section:
    suites = [_labelled(task, task.outcome.tests) for task in facts.tasks if task.outcome.tests]
    absent = [task.said(task.outcome.absent) for task in facts.tasks if task.engine == "tests" and task.outcome.absent]
    reasons = [suite.reason for suite in suites if suite.selected] or [suite.reason for suite in suites] or absent
    causes = sorted((cause for suite in suites for cause in suite.ran.items()), key=lambda cause: -len(cause[1]))
    ran = [{"reason": why, "count": len(tests), "tests": list(tests[:100])} for why, tests in causes[:20]]
    return {
        "total": sum(suite.total for suite in suites),
        "selected": sum(suite.selected for suite in suites),
        "reason": "; ".join(dict.fromkeys(reasons)) or "tests were not run",
        "ran": without_secrets(ran, facts.secret_patterns),
    }


def _labelled(task: Task, suite: TestRun) -> TestRun:
    return replace(suite, reason=task.said(suite.reason), ran={task.said(why): ran for why, ran in suite.ran.items()})


def _worst_first(scored: Score) -> tuple[float, str, int]:
    return -scored.crap, scored.function.file, scored.function.line


def point(scored: Score, prefix: str) -> Section:
    function = scored.function
    place = {"symbol": function.symbol, "file": relative(function.file, prefix), "line": function.line}
    return place | {"cc": function.complexity, "coverage": round(scored.coverage, 4), "crap": round(scored.crap, 2)}


def _metrics(facts: Facts, findings: list[Section], scores: list[Score]) -> Section:
    rules = Counter(row["rule"] for row in findings if row.get("status") != "existing")
    lines = sum(len(scored.function.lines) for scored in scores)
    covered = sum(len(scored.function.lines) * scored.coverage for scored in scores)
    paths = _in_scope(facts)
    return {
        "loc_changed": _changed_lines(facts.change, paths) if facts.change else 0,
        "files_changed": len(paths),
        "coverage_changed": round(covered / lines, 4) if lines else 0.0,
        "crap_max": round(scores[0].crap, 2) if scores else 0.0,
        "crap_over_threshold": rules["crap.over_threshold"],
        "hallucinated_imports": rules["sca.hallucinated_import"],
        "undeclared_dependencies": rules["sca.undeclared_dependency"],
        "silenced": sum(task.outcome.silenced for task in facts.tasks),
    }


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


def _generated(facts: Facts) -> Section:
    scope = facts.scope
    if scope is None or not (scope.generated_included or scope.generated_skipped):
        return {}
    return {
        "generated_files_warning": {
            "files": sorted(relative(path, facts.prefix) for path in scope.generated_included),
            "skipped_files": sorted(relative(path, facts.prefix) for path in scope.generated_skipped),
            "suggested_action": "scope.include_generated analyzes a generated file, and scope.exclude leaves it out.",
        }
    }
