"""Running in place beside untracked notes, where the record of the tests shows that none of them sees one.

Most code lists some folder or holds a word such as "notes", so a search of it alone sends most projects to a copy.
"""

from collections.abc import Sequence

from scorecard.base.paths import parents
from scorecard.job import Job
from scorecard.job.project import Project


def trust_records(job: Job, projects: Sequence[Project]) -> bool:
    """Whether the run is now in place on the records' word. Ask `are_unseen` again once the tests have run."""
    if not (job.side.uncommitted and projects):
        return False
    return job.side.has_only_notes and are_unseen(job, projects) and job.side.stay_unless_named()


def are_unseen(job: Job, projects: Sequence[Project]) -> bool:
    from scorecard.selection.inputs import OPAQUE
    from scorecard.selection.record import Record
    from scorecard.selection.store import Store

    paths = {each for path in job.side.uncommitted for each in (path.rstrip("/"), *parents(path.rstrip("/")))}
    untracked = {path for path in paths if not job.change.repository or not job.change.repository.tracks(f"{path}/")}
    ways = {f"{kind}:{path}" for path in untracked for kind in ("read", "exists", "list")}
    ways |= {OPAQUE, *(f"list:{path.rpartition('/')[0]}" for path in untracked)}
    used = (Store(project.job, Record).newest_inputs() for project in projects if project.reached)
    return all(keys is not None and ways.isdisjoint(keys) for keys in used)
