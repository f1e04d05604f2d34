"""The seed of Python's string hashes, which a project's runs share.

What a test leaves behind often holds a hash, or follows the order of a set. Two runs can be compared only if they hash
alike. The seed is random, as any run's is, and is drawn anew whenever it may matter to a verdict.
"""

import os

from scorecard.job import Job
from scorecard.packs.python.boot.scorecard_recorder import SEEDED

_VARIABLE = "PYTHONHASHSEED"


def variables(job: Job, own: dict[str, str]) -> dict[str, str]:
    """`own` holds the variables of the project's test command. A seed that the user has set is left as it is."""
    if _VARIABLE in own or _VARIABLE in job.runner.env:
        return {}
    is_oracle = job.changed is None or job.all_tests
    seed = None if is_oracle else job.cache.load(_name(job))
    return {_VARIABLE: seed or draw(job), SEEDED: "1"}


def draw(job: Job) -> str:
    seed = str(int.from_bytes(os.urandom(3)) + 1)  # Zero would turn the randomizing off.
    job.cache.store(_name(job), seed)
    return seed


def _name(job: Job) -> str:
    return f"hash-seed-{job.prefix}"
