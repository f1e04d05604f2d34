"""Dividing a run among machines.

The division depends only on the judged content, the flags and the report of times that the user names. It never
reads a cache, since machines do not share one.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, Any

from scorecard import __version__
from scorecard.base import schema
from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Report
from scorecard.base.paths import shown_from
from scorecard.checks.gates import of_engine
from scorecard.engine import verdict
from scorecard.engine.findings import rows
from scorecard.engine.request import Request
from scorecard.job import Job
from scorecard.job.config import invalid
from scorecard.job.gate import Task
from scorecard.job.project import Project

if TYPE_CHECKING:
    from scorecard.engine.state import RunState

Unit = tuple[str, str, str]
"""A project's folder and pack, and one of its test files or "" for all the rest of its work."""

_MAX_SHARDS = 1000
_PROJECT_MS, _TEST_FILE_MS = 5000, 1000  # What is assumed with no recorded time.


def position(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= _MAX_SHARDS:
        raise invalid(f"--shard is {text!r}", f"Give I/N, such as 2/4, with I from 1 to N and N up to {_MAX_SHARDS}.")
    return int(found[1]), int(found[2])


def read_report(name: str) -> Report:
    try:
        report: Report = json.loads(Path(name).read_bytes())  # As bytes, since PowerShell's `>` writes UTF-16.
    except OSError as error:
        raise ScError(f"{name} cannot be read: {error.strerror}", "Check the report's path.") from None
    except (ValueError, RecursionError):
        report = {}
    if any(True for _ in schema.errors("report", report)):
        raise ScError(f"{name} is not a whole JSON report of `sc analyze`", "Write it with `--format json --out FILE`.")
    return report


class Share:
    """One machine's part of a run."""

    def __init__(self, job: Job, projects: list[Project], request: Request) -> None:
        self.index, self.count = position(request.shard or "")
        self._job = job
        self._request = request
        earlier = read_report(request.shard_times).get("projects", []) if request.shard_times else []
        times = {(each["root"], each["pack"]): each for each in earlier if each["affected"]}
        costs = {
            unit: cost
            for project in projects
            if project.reached
            for unit, cost in _costs(project, times.get((project.root, project.pack.name), {}))
        }
        self._places = _balanced(costs, self.count)
        self.projects = [self._narrowed(project) for project in projects]

    def _workers(self, key: tuple[str, str]) -> set[int]:
        return {shard for unit, shard in self._places.items() if unit[:2] == key} or {1}

    def _narrowed(self, project: Project) -> Project:
        if len(self._workers(project.key)) == 1:
            return replace(project, job=replace(project.job, shard=None))
        owner = self._places[*project.key, ""]  # It also runs any test that is in no listed file.
        job = replace(project.job, shard_of=lambda path: self._places.get((*project.key, path), owner))
        return replace(project, job=job)

    def keep(self, tasks: list[Task]) -> list[Task]:
        """What belongs to no project, or to one that the change cannot reach, is the first shard's."""
        return [
            task
            for task in tasks
            if self.index == self._places.get((*task.project, ""), 1)
            or (of_engine(task.engine).needs_tests and self.index in self._workers(task.project))
        ]

    def section(self, run: "RunState") -> dict[str, Any]:
        """What `sc merge` needs beyond the rest of the report."""
        return {
            "index": self.index,
            "count": self.count,
            "content": self._content(),
            "settings": _digest(__version__, self._job.config.values, self._flags(), run.fail_on),
            "division": _digest(sorted(self._places.items())),
            "enforced": list(verdict.enforced(run.fail_on, run.config, run.gates)),
            "tasks": [self._task(task, run) for task in run.tasks],
        }

    def _flags(self) -> list[Any]:
        request = self._request
        return [request.only, request.all_tests, request.pack, request.paths, self._job.change.mode]

    def _content(self) -> str:
        """An untracked file that is no source, such as another shard's report, makes no difference."""
        change = self._job.change
        tracked = change.repository.head_tree if change.repository else ()
        suffixes = tuple(suffix for project in self.projects for suffix in project.pack.suffixes)
        entries = change.head.tree.entries().items()
        judged = sorted((path, oid) for path, (_, oid) in entries if path in tracked or path.endswith(suffixes))
        return _digest(judged, change.prefix, [base.tree.commit for base in change.bases])

    def _task(self, task: Task, run: "RunState") -> dict[str, Any]:
        suite = task.outcome.tests
        return {
            **verdict.status_of(task)._asdict(),
            "suite": suite and {"selected": suite.selected, "reason": task.labelled(suite.reason)},
            "functions": task.outcome.partial and [self._shown(each, run) for each in task.outcome.partial],
        }

    def _shown(self, measured: dict[str, Any], run: "RunState") -> dict[str, Any]:
        """Adds the excerpt that its finding would carry: the merge has no checkout."""
        shown = measured | {"file": shown_from(measured["file"], run.prefix)}
        if "bases" in measured:
            place = Finding("command.failed", measured["file"], "", measured["line"])
            shown["excerpt"] = rows([("", place)], run.change, run.secret_patterns)[0].get("excerpt")
        return shown


def _costs(project: Project, recorded: dict[str, Any]) -> Iterator[tuple[Unit, float]]:
    job, listing = project.job, project.pack.test_files
    files = list(listing(job)) if listing else []
    engines = {
        engine: ms
        for engine, ms in recorded.get("timings", {}).items()
        if not (files and of_engine(engine).needs_tests)
    }
    yield (*project.key, ""), max(engines.values(), default=_TEST_FILE_MS if files else _PROJECT_MS)
    known = recorded.get("test_timings", {})
    usual = mean(known.values()) if known else _TEST_FILE_MS
    yield from (((*project.key, path), known.get(shown_from(path, job.change.prefix), usual)) for path in files)


def _balanced(costs: dict[Unit, float], count: int) -> dict[Unit, int]:
    """Longest first, each to the shard with the least work."""
    loads, places = [0.0] * count, {}
    for unit in sorted(costs, key=lambda unit: (-costs[unit], unit)):
        lightest = loads.index(min(loads))
        loads[lightest] += max(costs[unit], 1)
        places[unit] = lightest + 1
    return places


def _digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:32]
