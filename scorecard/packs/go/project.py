"""What a Go module's files say of it, without running Go."""

import re
from collections.abc import Iterator

from scorecard.base.files import text_of
from scorecard.base.paths import above, join
from scorecard.job import Job
from scorecard.job.pack import Tool

INSTALL_GO = "Install Go from https://go.dev/dl, and put `go` on PATH."

_LOCAL = re.compile(r"""(?:=>|^\s*use\b|^)\s*["`]?(\.\.?(?:/[^\s"`]*)?)["`]?\s*(?://.*)?$""", re.MULTILINE)


def read(job: Job, path: str) -> str:
    return text_of(job.tree.get(path) or b"")


def module_path(job: Job, folder: str) -> str:
    found = re.search(r"""^module\s+["`]?([^\s"`]+)""", read(job, join(folder, "go.mod")), re.MULTILINE)
    return found[1] if found else ""


def nearest(job: Job, *names: str) -> str | None:
    paths = (join(folder, name) for folder in above(f"{job.prefix}go.mod") for name in names)
    return next((path for path in paths if path in job.tree), None)


def linter_settings(job: Job) -> str | None:
    return nearest(job, *(f".golangci.{suffix}" for suffix in ("yml", "yaml", "toml", "json")))


def inputs(job: Job) -> Iterator[str]:
    """Modules that `replace` names, and those of its workspace that it imports."""
    yield from filter(None, [linter_settings(job)])
    for relative in _LOCAL.findall(read(job, f"{job.prefix}go.mod")):
        yield f"{join(job.prefix, relative)}/".lstrip("/")
    if work := nearest(job, "go.work"):
        yield from (work, f"{work}.sum", *_used(job, work))


def _used(job: Job, work: str) -> Iterator[str]:
    sources = [job.tree.get(path) or b"" for path in job.tree if path.endswith(".go") and job.owns(path)]
    for relative in _LOCAL.findall(read(job, work)):
        folder = join(work.removesuffix("go.work"), relative)
        imported = f'"{module_path(job, folder)}'.encode()
        if any(imported in source for source in sources):
            yield f"{folder}/".lstrip("/")
        else:  # The workspace's modules choose their dependencies' versions together.
            yield join(folder, "go.mod")


def tools(job: Job) -> Iterator[Tool]:
    from scorecard.packs.go import lint

    yield Tool("go", INSTALL_GO)
    yield from lint.tools(job)
