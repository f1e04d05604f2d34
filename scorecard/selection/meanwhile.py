"""What the user changed while the tests ran. The tests may have seen either version, so no record vouches for it."""

import os

from scorecard.base.paths import is_under
from scorecard.git.repository import Repository
from scorecard.git.tree import file_id
from scorecard.job import Job
from scorecard.selection.inputs import OPAQUE
from scorecard.selection.record import Record, union


def was_edited(job: Job, record: Record, saved_later: frozenset[str]) -> bool:
    """Whether a judged file that the tests used was. Those in `saved_later` were, but only after the tests."""
    repository = job.change.repository
    if job.side.is_copy or repository is None:
        return False
    read = {key[5:] for key in record.inputs if key.startswith("read:")}
    used = {*record.sources, *(read - record.written)} - saved_later
    saved = (path for path in used if job.tree.is_file(path) and repository.was_saved(path))
    try:
        return any(file_id(repository.root / path) != job.tree.entry(path)[1] for path in saved)
    except OSError:
        return True


def unsettled(job: Job, record: Record) -> set[str]:
    """The keys of the other inputs that were: files outside git, and for a program that reads unseen, any file."""
    repository, ran = job.change.repository, union(record.causes.values())
    if repository is None or not ran:
        return set()
    files = {key: key.partition(":")[2] for key in record.inputs if key.startswith(("read:", "outside:"))}
    changed = {key for key, path in files.items() if path not in job.tree and _has_changed(repository, path)}
    found = changed - _own_outputs(job, repository, record, changed, ran)
    if record.users(OPAQUE) & ran and not job.side.is_copy:
        repository.look_for_saves()
        found.update([OPAQUE] if repository.any_saved(job.tree, job.changed or ()) else [])
    return found


def _has_changed(repository: Repository, path: str) -> bool:
    if os.path.isfile(repository.root / path):
        return repository.was_saved(path)
    return path in repository.status.ignored and not os.path.exists(repository.root / path)


def _own_outputs(job: Job, repository: Repository, record: Record, changed: set[str], ran: int) -> set[str]:
    """The changed files that the tests wrote, such as a database: they were not there, or changed last time too."""
    if job.side.is_copy or job.runner.superseded:
        return set()
    name = f"outputs-{job.pack}-{job.prefix}"
    known: set[str] = job.cache.load(name) or set()
    now = changed | {key for key in known & record.inputs.keys() if not record.users(key) & ran}
    if now != known:
        job.cache.store(name, now)
    inside = (key for key in changed if key.startswith("read:"))
    return known | {key for key in inside if not any(is_under(key[5:], top) for top in repository.status.ignored)}
