"""The versions of programs."""

import os
import re
from contextlib import suppress

from scorecard.base.errors import ScError
from scorecard.base.model import Step
from scorecard.job import Job


def of(job: Job, program: str) -> str:
    """What `--version` says, asked once for each build of the program. Empty when it says no version."""
    with suppress(OSError, ScError):
        status, name = os.stat(program), f"version-{program}"
        stamp = status.st_mtime_ns, status.st_size, status.st_ino
        known, version = job.cache.load(name) or (None, "")
        if known != stamp or "shims" in program.split(os.sep):
            done = job.runner.start(Step("doctor", (program, "--version")), job.home, listed=False).finish(alone=True)
            version = "".join(re.findall(r"(?<![a-uw-z\d.])\d+\.\d+(?:\.\d+)?", done.stdout)[:1])
            job.cache.store(name, (stamp, version))
        return str(version)
    return ""


def same_series(one: str, other: str) -> bool:
    """Linters and type checkers gain rules in a minor release, and seldom in a patch."""
    return one.split(".")[:2] == other.split(".")[:2]
