"""Where a Python project's packages are installed, so that no result is reused after they change."""

import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.job import Job
from scorecard.packs.python import environment


def paths(job: Job) -> Iterator[str]:
    """The environment, the folders outside the repository that its editable installs lead to, and our own ruff.

    Of that only the version counts, since pre-commit's Scorecard is another install than the one that `sc watch` runs.
    """
    yield from (found.name for found in Path(sysconfig.get_path("purelib")).glob("ruff-*.dist-info"))
    with suppress(ScError, OSError):
        if python := environment.find(job):
            yield python.python
            for site in python.site_packages:
                yield str(site)
                listed = (
                    line.strip() for file in site.glob("*.pth") for line in text_of(file.read_bytes()).split("\n")
                )
                yield from (line for line in listed if _is_outside(job, Path(line)))


def _is_outside(job: Job, folder: Path) -> bool:
    return folder.is_absolute() and not folder.is_relative_to(job.change.root)
