"""The versions of programs."""

import os
import re
from contextlib import suppress

from scorecard.base.errors import ScError
from scorecard.base.model import Step
from scorecard.job import Job


def said(job: Job, program: str, *words: str) -> str:
    """What a program prints about itself. Each build of it is asked once."""
    with suppress(OSError, ScError):
        status, name = os.stat(program), f"version-{program} {' '.join(words)}"
        stamp = status.st_mtime_ns, status.st_size, status.st_ino
        known, text = job.cache.load(name) or (None, "")
        if known != stamp or "shims" in program.split(os.sep):
            text = job.runner.start(Step("doctor", (program, *words)), job.home, listed=False).finish(alone=True).stdout
            job.cache.store(name, (stamp, text))
        return str(text)
    return ""


def of(job: Job, program: str) -> str:
    """Empty when `--version` gives none."""
    return "".join(re.findall(r"(?<![a-uw-z\d.])\d+\.\d+(?:\.\d+)?", said(job, program, "--version"))[:1])


def same_series(one: str, other: str) -> bool:
    """Linters and type checkers gain rules in a minor release, and seldom in a patch."""
    return one.split(".")[:2] == other.split(".")[:2]
