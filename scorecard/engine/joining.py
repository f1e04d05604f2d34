"""Two runs of the same content, one of `sc watch` and one that was asked for, do the work once.

The later waits for the earlier, and then finds its results in the cache. Each kind holds a lock that names its content.
"""

import time
from contextlib import ExitStack, suppress
from pathlib import Path

from scorecard.base.locks import held
from scorecard.git.identity import tree_id
from scorecard.job import Job
from scorecard.job.cache import FOLDER

_WATCHED, _ASKED = (f"{FOLDER}/cache/{name}" for name in (".watched", ".asked"))


def join(job: Job, until_closed: ExitStack, *, is_watched: bool) -> bool:
    """Returns whether it had to wait. The watcher holds no lock while it does, so the two never wait for each other."""
    watched, asked = job.home / _WATCHED, job.home / _ASKED
    if job.change.repository is None or job.changed is None:
        return False
    if is_watched:
        has_waited = _wait(job, asked)
        _announce(job, watched, until_closed)
        return has_waited
    if not watched.is_file():  # No watcher has ever run here.
        return False
    if not (job.by_hand and job.by_hand.is_narrowed):
        _announce(job, asked, until_closed)
    return _wait(job, watched)


def _announce(job: Job, lock: Path, until_closed: ExitStack) -> None:
    with suppress(OSError):
        content = tree_id(job.tree)
        if not lock.is_symlink() and until_closed.enter_context(held(lock, 0)):
            lock.write_text(content)


def _wait(job: Job, lock: Path) -> bool:
    """The wait ends with the run's budget."""
    repository, has_waited = job.change.repository, False
    if repository is None or not lock.is_file() or not _is_held(lock):
        return False
    trees = [job.tree] if job.side.is_copy else [job.tree, repository.work_tree]
    with suppress(OSError):
        while lock.read_text() in map(tree_id, trees) and _is_held(lock) and time.monotonic() < job.runner.deadline:
            time.sleep(0.02)
            has_waited = True
    return has_waited


def _is_held(lock: Path) -> bool:
    with suppress(OSError), held(lock, 0) as is_free:
        return not is_free
    return False
