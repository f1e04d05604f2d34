"""Running in place beside untracked notes, where the record of the tests shows that none of them sees one.

Most code lists some folder or holds a word such as "notes", so a search of it alone sends most projects to a copy.
"""

from collections.abc import Sequence

from scorecard.base.paths import parents
from scorecard.job import Job
from scorecard.job.gate import Task
from scorecard.job.project import Project


def records_allow(job: Job, projects: Sequence[Project]) -> bool:
    """Whether the user's folder differs from the commit only by notes, and no test used one when it last ran."""
    return bool(projects and job.side.uncommitted) and job.side.has_only_notes and _are_unused(job, projects)


def may_have_mattered(job: Job, projects: Sequence[Project], tasks: Sequence[Task]) -> bool:
    """After a run in place: whether a test used a note after all. A run that fails may leave no record to tell."""
    failures = (finding for task in tasks if task.outcome.tests for finding in task.outcome.findings)
    has_failed = any(finding.status != "existing" and not finding.advisory for finding in failures)
    return has_failed or (bool(job.runner.runs) and not _are_unused(job, projects))


def _are_unused(job: Job, projects: Sequence[Project]) -> bool:
    from scorecard.selection.inputs import OPAQUE
    from scorecard.selection.record import Record
    from scorecard.selection.store import Store

    repository = job.change.repository
    paths = {each for path in job.side.uncommitted for each in (path.rstrip("/"), *parents(path.rstrip("/")))}
    untracked = {path for path in paths if not (repository and repository.tracks(f"{path}/"))}
    keys = {f"{kind}:{path}" for path in untracked for kind in ("read", "exists", "list")}
    keys |= {OPAQUE, *(f"list:{path.rpartition('/')[0]}" for path in untracked)}
    inputs = (Store(project.job, Record).newest_inputs() for project in projects if project.reached)
    return all(used is not None and keys.isdisjoint(used) for used in inputs)
