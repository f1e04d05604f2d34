"""What the user changed while the tests ran. The tests may have seen either version, so no record vouches for it."""

import os
import posixpath
from collections.abc import Callable
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from scorecard.base.paths import parents
from scorecard.git.repository import Repository
from scorecard.git.tree import file_id
from scorecard.job import Job
from scorecard.selection.inputs import OPAQUE, UNSETTLED, on_disk
from scorecard.selection.record import Record, union


class _Input(NamedTuple):
    key: str
    kind: str
    path: str
    place: str  # The ignored folder that holds the file, or else the file. A log may have another name in each run.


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


def fingerprints(job: Job, record: Record) -> dict[str, str | None]:
    """Those to keep for the other inputs that have changed: files outside git, and what a program reads unseen.

    The tests' own output is kept as they left it. Anything else is unsettled, so that its users run again.
    """
    repository, ran = job.change.repository, union(record.causes.values())
    if repository is None or not ran:
        return {}
    found = _of_files(job, repository, record, ran)
    if record.users(OPAQUE) & ran and not job.side.is_copy:
        repository.look_for_saves()
        found |= {OPAQUE: UNSETTLED} if repository.any_saved(job.tree, job.changed or ()) else {}
    return found


def _of_files(job: Job, repository: Repository, record: Record, ran: int) -> dict[str, str | None]:
    ignored = set(repository.status.ignored)
    keys = (key for key in record.inputs if key.startswith(("read:", "outside:", "exists:", "list:")))
    parts = (key.partition(":") for key in keys)
    inputs = (_Input(f"{kind}:{path}", kind, path, _place(ignored, path)) for kind, _, path in parts)
    outside_git = [each for each in inputs if each.path not in job.tree]
    altered = cache(partial(_folders_with_other_names, repository, ignored))
    changed = [each for each in outside_git if _has_changed(repository, ignored, altered, each)]
    idle = {each.place for each in outside_git if not record.users(each.key) & ran}
    written = _written_places(job, {each.place for each in changed}, idle)
    found: dict[str, str | None] = {}
    for each in changed:
        is_output = each.place in written or _is_new_output(ignored, each.place)
        if not (is_output and _may_be_the_run_s(job, each)):
            found[each.key] = UNSETTLED
        elif each.kind in ("read", "outside") and not record.users(each.key) & record.kind("test") & ~ran:
            found[each.key] = on_disk(os.path.join(repository.root, each.path))
    return found


def _may_be_the_run_s(job: Job, changed: _Input) -> bool:
    """Nothing that is done in a copy reaches the user's folder, and a superseded run is the user's at work."""
    return not job.runner.superseded and (changed.kind == "outside" or not job.side.is_copy)


def _place(ignored: set[str], path: str) -> str:
    return next(filter(ignored.__contains__, parents(path)), path)


def _has_changed(repository: Repository, ignored: set[str], altered: Callable[[], set[str]], used: _Input) -> bool:
    if used.kind == "list":  # Of an ignored folder that was written to, it is not known what it held before.
        return repository.was_saved(used.path) and (used.place in ignored or used.path in altered())
    if os.path.lexists(file := repository.root / used.path):
        if used.kind == "exists" and used.path in ignored:  # It was there at the start, and its content is no matter.
            return False
        return file.is_file() and repository.was_saved(used.path)
    if used.place not in ignored:
        return False
    folder = next(each for each in file.parents if each.exists())  # It may have been removed, if this has changed.
    return not folder.is_relative_to(repository.root / used.place) or repository.was_saved(str(folder))


def _folders_with_other_names(repository: Repository, ignored: set[str]) -> set[str]:
    new = (path for path in repository.new_paths() if not _is_new_output(ignored, path))
    gone = (path for path in ignored if not os.path.lexists(repository.root / path))
    return set(map(posixpath.dirname, chain(new, gone)))


def _is_new_output(ignored: set[str], place: str) -> bool:
    return place not in ignored and place.endswith((".db", ".sqlite", ".sqlite3", ".log"))


def _written_places(job: Job, changed: set[str], idle: set[str]) -> set[str]:
    """Those that changed when their readers last ran too. The user is not that regular."""
    name = f"outputs-{job.pack}-{job.prefix}"
    known: set[str] = job.cache.load(name) or set()
    if (now := changed | (known & idle)) != known:
        job.cache.store(name, now)
    return known
