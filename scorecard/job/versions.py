"""The versions of programs and packages."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Step
from scorecard.base.paths import folder_of, name_of
from scorecard.job import Job

_LOCKED = r"(?m)^[^\r\n]*\d\.\d[^\r\n]*"
_PINNED = r'[\w.-]+ *==[\w. ]+|"(?!version")[\w./@-]+": *"\d+\.\d+\.[\w.-]+'
_RANGE = r"""[\w./@-]+[\]" ]*(?:[<>=!~]=|[<>]|[:=] *"[~^<>=])[^\n#]*\d"""
_NAME = rb"""(?<![\w-])([A-Za-z][\w-]*?)(?:\[[^]]*\])?[-@"' :=<>~^!]+v?\d+\.\d"""  # Before a version.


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
    """Empty when `--version` gives none. A build from source that has no tag calls itself 0.0.0."""
    found = re.search(r"(?<![a-uw-z\d.])\d+\.\d+(?:\.\d+)?", said(job, program, "--version"))
    return found[0] if found and found[0] != "0.0.0" else ""


def same_series(one: str, other: str) -> bool:
    """Linters and type checkers gain rules in a minor release, and seldom in a patch."""
    return one.split(".")[:2] == other.split(".")[:2]


def packages_differ(job: Job, *, exactly: bool = False) -> bool:
    """Whether the change asks for other versions of packages. Those are installed now, so the base would run with them.

    With `exactly`, only a lock file or an exact pin counts.
    """
    return any(after - before for before, after in _asked(job, exactly=exactly))


def blame_packages(job: Job, findings: Iterable[Finding], *, is_in_ci: bool) -> Iterator[Finding]:
    """A checker's findings, with those marked as new that the change's other packages may have caused.

    A command of CI has passed at the base, so all of its findings are. For any other command, the findings are new in
    each file that names such a package.
    """
    findings = list(findings)
    if job.focus is not None or not findings:
        return iter(findings)
    are_all = is_in_ci and packages_differ(job, exactly=True)
    bumped = _bumped(job)

    @cache
    def is_exposed(path: str) -> bool:
        words = re.findall(rb"\w+", (job.tree.get(path) or b"").lower().replace(b"-", b"_")) if bumped else ()
        return are_all or not bumped.isdisjoint(words)

    return (each._replace(status="new") if is_exposed(each.file) else each for each in findings)


def _bumped(job: Job) -> set[bytes]:
    """The names of the packages that the change moves from one version to another."""

    def names(lines: set[bytes]) -> set[bytes]:
        return {name.lower().replace(b"-", b"_") for line in lines for name in re.findall(_NAME, line)}

    bumped = {name for before, after in _asked(job) for name in names(after - before) & names(before - after)}
    return bumped - {b"version", b"specifier", b"python", b"node"}


def _asked(job: Job, *, exactly: bool = False) -> Iterator[tuple[set[bytes], set[bytes]]]:
    """For each manifest and lock file that the change edits: what it asked for, and what it asks for now."""
    for path in job.change.paths or () if job.change.bases else ():
        if _names_packages(job, path):
            pattern = _LOCKED if "lock" in name_of(path) else _PINNED if exactly else f"{_PINNED}|{_RANGE}"
            before, after = (tree.get(path) or b"" for tree in (job.change.bases[0].tree, job.tree))
            yield set(re.findall(pattern.encode(), before)), set(re.findall(pattern.encode(), after))


def _names_packages(job: Job, path: str) -> bool:
    pack, name = next(each for each in job.packs if each.name == job.pack), name_of(path)
    is_near = job.owns(path) or job.prefix.startswith(folder_of(path))
    is_list = re.search(r"(?:requirements|constraints).*txt$", path) is not None
    return is_near and (pack.is_marker(name) or name in pack.companions or is_list)
