"""The versions of programs and packages."""

import os
import re
from contextlib import suppress

from scorecard.base.errors import ScError
from scorecard.base.model import Step
from scorecard.base.paths import folder_of, name_of
from scorecard.git.tree import Tree
from scorecard.job import Job

_LOCKED = rb"(?m)^[^\r\n]*\d\.\d[^\r\n]*"
_PINNED = rb"[\w.-]+ *==[\w. ]+"
_REQUIRED = rb"""[\w./@-]+[\]" ]*(?:[<>=!~]=|[<>]|[:=] *"[~^<>=])[^\n#]*\d"""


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


def packages_differ(job: Job, *, exactly: bool = False) -> bool:
    """Whether the change asks for other versions of packages. Those are installed now, so the base would run with them.

    With `exactly`, only a lock file or an `==` counts.
    """
    if not job.change.bases:
        return False

    def asked(tree: Tree, path: str) -> set[bytes]:
        pattern = _LOCKED if "lock" in name_of(path) else _PINNED if exactly else _REQUIRED
        return set(re.findall(pattern, tree.get(path) or b""))

    manifests = (path for path in job.change.paths or () if _names_packages(job, path))
    return any(asked(job.tree, path) - asked(job.change.bases[0].tree, path) for path in manifests)


def _names_packages(job: Job, path: str) -> bool:
    pack, name = next(each for each in job.packs if each.name == job.pack), name_of(path)
    is_near = job.owns(path) or job.prefix.startswith(folder_of(path))
    return is_near and (pack.is_marker(name) or name in pack.companions or bool(re.search(r"requirements.*txt$", path)))
