"""What a package's tsconfig.json says of how to check it."""

import re
from typing import Any

from scorecard.base.files import text_of
from scorecard.base.paths import join
from scorecard.base.shapes import strings, table
from scorecard.formats.jsonc import json_with_comments
from scorecard.job import Job
from scorecard.packs.node.packages import Package


def read(job: Job, path: str) -> dict[str, Any]:
    """Empty when it cannot be read: tsc says why."""
    try:
        return table(json_with_comments(text_of(job.tree.get(path) or b"")))
    except (ValueError, RecursionError):
        return {}


def references(job: Job, path: str) -> list[str]:
    named = (join(path.rpartition("/")[0], each) for each in strings(read(job, path), "references", "*", "path"))
    return [each if each.endswith(".json") else join(each, "tsconfig.json") for each in named]


def projects(job: Job, folder: str) -> list[str]:
    """The configs to check. One that only lists others, as Vite's templates have it, stands for them."""
    top = f"{folder}tsconfig.json"
    if top not in job.tree:
        return []
    settings = read(job, top)
    only_lists = (settings.get("files") == [] and not settings.get("include")) or settings.get("include") == []
    return references(job, top) if only_lists and references(job, top) else [top]


def repeats_root(job: Job, package: Package) -> bool:
    """Whether a member's config only extends the root's, files and all, so that it is the same program."""
    settings, root = read(job, f"{package.folder}tsconfig.json"), f"{job.prefix}tsconfig.json"
    extended = [join(package.folder, each) for each in strings(settings, "extends")]
    return len(settings) == 1 and extended == [root] and "include" in read(job, root)


def narrows_root(job: Job, package: Package) -> bool:
    """Whether a member's config only picks files for the root's settings, and no script of the member runs it."""
    settings = read(job, f"{package.folder}tsconfig.json")
    extended = [join(package.folder, each) for each in strings(settings, "extends")]
    picks = settings.keys() <= {"extends", "include", "exclude", "$schema"}
    return picks and extended == [f"{job.prefix}tsconfig.json"] and "tsc" not in " ".join(package.scripts.values())


def may_take_in(job: Job, folder: str, inner: str) -> bool:
    """Whether the config in `folder` can list a file below it, or the files of a folder."""
    settings = read(job, f"{folder}tsconfig.json")
    if "include" not in settings or "references" in settings:
        return True
    listed = (*strings(settings, "include", "*"), *strings(settings, "files", "*"))
    starts = (join(folder, re.split(r"[*?$]", each)[0]) for each in listed)
    return any(start.startswith(inner) or inner.startswith(start) for start in starts)


def must_build(job: Job, folder: str) -> bool:
    """A project reads the declarations that the projects it refers to emit."""
    return any(references(job, path) for path in projects(job, folder))


def output_folders(job: Job, package: Package) -> set[str]:
    """From the package's folder."""
    configs = (f"{package.folder}tsconfig{kind}.json" for kind in ("", ".build"))
    named = (join("", each) for path in configs for each in strings(read(job, path), "compilerOptions", "outDir"))
    return {f"{each.partition('/')[0]}/" for each in named if each and not each.startswith(("..", "$", "/"))}
