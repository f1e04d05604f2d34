"""Running in place beside untracked notes, where the record of the tests shows that none of them sees one.

Most code lists some folder or holds a word such as "notes", so a search of it alone sends most projects to a copy.
"""

from collections.abc import Sequence
from functools import partial

from scorecard.base.paths import parents
from scorecard.job import Job
from scorecard.job.gate import Task
from scorecard.job.project import Project

_KINDS = ("read", "exists", "list")


def choose(job: Job, projects: Sequence[Project]) -> None:
    """Where the user's folder adds only notes, choose the place by what the tests used when they last ran."""
    if projects:
        job.side.are_notes_used = partial(_are_used, job, projects)


def may_have_mattered(job: Job, projects: Sequence[Project], tasks: Sequence[Task]) -> bool:
    """Whether a test ran beside a note, and used it after all. A run that fails may leave no record to tell."""
    if not (projects and job.runner.runs and job.side.uncommitted) or job.side.is_copy:
        return False
    failures = (finding for task in tasks if task.outcome.tests for finding in task.outcome.findings)
    has_failed = any(finding.status != "existing" and not finding.advisory for finding in failures)
    is_used = _are_used(job, projects)
    return is_used or ((has_failed or is_used is None) and not job.side.has_only_unnamed_notes)


def _are_used(job: Job, projects: Sequence[Project]) -> bool | None:
    """None if a project has no record, or its tests start a program that cannot be followed."""
    from scorecard.selection.inputs import OPAQUE
    from scorecard.selection.record import Record
    from scorecard.selection.store import Store

    repository = job.change.repository
    paths = {each for path in job.side.uncommitted for each in (path.rstrip("/"), *parents(path.rstrip("/")))}
    untracked = {path for path in paths if not (repository and repository.tracks(f"{path}/"))}
    keys = {f"{kind}:{path}" for path in untracked for kind in _KINDS}
    keys |= {f"list:{path.rpartition('/')[0]}" for path in untracked}
    inputs = [Store(project.job, Record).newest_inputs() for project in projects if project.reached]
    # An empty folder stands for the empty folders inside it too.
    inside = tuple(f"{kind}:{path}" for path in job.side.uncommitted if path.endswith("/") for kind in _KINDS)
    if any(key in keys or key.startswith(inside) for used in inputs for key in used or ()):
        return True
    return None if any(used is None or OPAQUE in used for used in inputs) else False
