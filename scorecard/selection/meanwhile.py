"""What the user changed while the tests ran. The tests may have seen either version, so no record vouches for it."""

import os

from scorecard.base.paths import parents
from scorecard.git.repository import Repository
from scorecard.git.tree import file_id
from scorecard.job import Job
from scorecard.selection.inputs import OPAQUE, UNSETTLED, on_disk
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


def fingerprints(job: Job, record: Record) -> dict[str, str | None]:
    """Those to keep for the other inputs that have changed: files outside git, and what a program reads unseen.

    The tests' own output is kept as they left it. Anything else is unsettled, so that its users run again.
    """
    repository, ran = job.change.repository, union(record.causes.values())
    if repository is None or not ran:
        return {}
    files = {key: key.partition(":")[2] for key in record.inputs if key.startswith(("read:", "outside:", "exists:"))}
    ignored = set(repository.status.ignored)
    places = {key: _place(ignored, path) for key, path in files.items() if path not in job.tree}
    changed = {key for key, place in places.items() if _has_changed(repository, files[key], place)}
    changed -= {key for key in changed if key.startswith("exists:") and _has_stayed(repository, ignored, files[key])}
    idle = {places[key] for key in places if not record.users(key) & ran}
    written = _written_places(job, {places[key] for key in changed}, idle)
    own = {key for key in changed if places[key] in written or _is_new_output(ignored, places[key])}
    # Nothing that is done in a copy reaches the user's folder, and a superseded run is the user's at work.
    own = {key for key in own if not (job.runner.superseded or (job.side.is_copy and not key.startswith("outside:")))}
    found: dict[str, str | None] = dict.fromkeys(changed - own, UNSETTLED)
    left = (key for key in own if not key.startswith("exists:") and not record.users(key) & record.kind("test") & ~ran)
    found |= {key: on_disk(os.path.join(repository.root, files[key])) for key in left}
    if record.users(OPAQUE) & ran and not job.side.is_copy:
        repository.look_for_saves()
        found |= {OPAQUE: UNSETTLED} if repository.any_saved(job.tree, job.changed or ()) else {}
    return found


def _place(ignored: set[str], path: str) -> str:
    """The ignored folder that holds a file, or else the file. A log may have another name in each run."""
    return next(filter(ignored.__contains__, parents(path)), path)


def _has_changed(repository: Repository, path: str, place: str) -> bool:
    """A missing file may have been removed, if what git ignores above it has changed."""
    if os.path.lexists(file := repository.root / path):
        return file.is_file() and repository.was_saved(path)
    if place not in repository.status.ignored:
        return False
    folder = next(each for each in file.parents if each.exists())
    return not folder.is_relative_to(repository.root / place) or repository.was_saved(str(folder))


def _has_stayed(repository: Repository, ignored: set[str], path: str) -> bool:
    """Whether it was there at the start, and still is. A new content does not matter to one who only looked for it."""
    return path in ignored and os.path.lexists(repository.root / path)


def _is_new_output(ignored: set[str], place: str) -> bool:
    return place not in ignored and place.endswith((".db", ".sqlite", ".sqlite3", ".log"))


def _written_places(job: Job, changed: set[str], idle: set[str]) -> set[str]:
    """Those that changed when their readers last ran too. The user is not that regular."""
    name = f"outputs-{job.pack}-{job.prefix}"
    known: set[str] = job.cache.load(name) or set()
    if (now := changed | (known & idle)) != known:
        job.cache.store(name, now)
    return known
