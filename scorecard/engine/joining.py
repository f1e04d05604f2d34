"""A run waits for `sc watch` when that is judging the same content, and then finds its results in the cache."""

import time
from contextlib import ExitStack, suppress

from scorecard.base.locks import held
from scorecard.git.identity import tree_id
from scorecard.job import Job
from scorecard.job.cache import FOLDER

_LOCK = f"{FOLDER}/cache/.watched"


def announce(job: Job, until_closed: ExitStack) -> None:
    """Hold a lock that names the content, until the run's results are stored."""
    with suppress(OSError):
        lock = job.home / _LOCK
        if not lock.is_symlink() and until_closed.enter_context(held(lock, 0)):
            lock.write_text(tree_id(job.tree))


def join(job: Job) -> None:
    """The wait ends with the run's budget, which then starts anew."""
    lock, repository, runner = job.home / _LOCK, job.change.repository, job.runner
    if repository is None or job.changed is None or not lock.is_file() or not _is_held(job):
        return
    trees = [job.tree] if job.side.is_copy else [job.tree, repository.work_tree]
    with suppress(OSError):
        while lock.read_text() in map(tree_id, trees) and _is_held(job) and time.monotonic() < runner.deadline:
            time.sleep(0.02)
    runner.deadline = time.monotonic() + runner.budget_seconds


def _is_held(job: Job) -> bool:
    with suppress(OSError), held(job.home / _LOCK, 0) as is_free:
        return not is_free
    return False
