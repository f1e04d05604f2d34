"""The spec gate: the files and public items that a document names must exist."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.files import relative, text_of
from scorecard.base.model import Finding, Outcome
from scorecard.checks.spec import mentions
from scorecard.job import Job

_MAX_BYTES = 1 << 20


class Spec(NamedTuple):
    text: str
    path: str | None  # In the repository, if it is there.


def read(job: Job, name: str) -> Spec:
    """From the current folder, else from the analyzed one. A spec that the judged content has is read from there."""
    file = Path(name) if os.path.exists(name) else job.home / name
    path = relative(file.parent.resolve() / file.name, job.change.root)
    try:
        data = job.tree.get(path)
        if data is None:
            with file.open("rb") as stream:
                data = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        raise ScError(f"the spec {name} cannot be read: {error.strerror}", "Check the path given to --spec.") from None
    if len(data) > _MAX_BYTES or b"\0" in data:
        raise ScError(
            f"the spec {name} is not UTF-8 text of up to 1 MiB", "Save it as plain text or Markdown, in UTF-8."
        )
    if not text_of(data).strip():
        raise ScError(f"the spec {name} is empty", "Restore its text, or leave --spec out.")
    return Spec(text_of(data), path if path in job.tree else None)


def check(job: Job, name: str | None, prefixes: Sequence[str], suffixes: tuple[str, ...]) -> Outcome:
    """`prefixes` and `suffixes` are the folders and source files of the projects."""
    if name is None:
        return Outcome((Finding("spec.not_given", ".", "The spec gate was asked for, and no --spec was given"),))
    spec = read(job, name)
    files, named = mentions.files(spec.text), mentions.items(spec.text)
    roots = [job.prefix, *prefixes, *([posixpath.dirname(spec.path)] if spec.path else [])]
    gaps = [*_missing_files(job, files, roots), *_missing_items(job, named, suffixes)]
    findings = [
        Finding(f"spec.missing_{kind}", spec.path or ".", message, line if spec.path else None, symbol=gap, key=key)
        for kind, gap, key, line, message in gaps
    ]
    section = {"gaps": [{"kind": kind, "name": gap, "message": message} for kind, gap, _, _, message in gaps]}
    absent = None if files or named else "the spec names no file and no item"
    return Outcome(tuple(findings), absent=absent, section=section)


def _missing_files(job: Job, files: dict[str, int], roots: list[str]) -> Iterator[tuple[str, str, str, int, str]]:
    for file, line in files.items():
        places = [posixpath.normpath(posixpath.join(root, file)) for root in roots]
        if not any(_exists(job, place) for place in places):
            yield "file", file, file, line, f"The spec names {file}, which does not exist"


def _exists(job: Job, path: str) -> bool:
    if "*" in path:
        return any(fnmatchcase(other, path.replace("**/", "*").replace("[", "[[]")) for other in job.tree)
    return path in job.tree or any(other.startswith(path + "/") for other in job.tree)


def _missing_items(
    job: Job, named: dict[mentions.NamedItem, int], suffixes: tuple[str, ...]
) -> Iterator[tuple[str, str, str, int, str]]:
    paths = [path for path in job.sources(suffixes, everything=True) if not job.scope.is_test(path)] if named else []
    names = {item.name.encode() for item in named}
    declared = [
        each
        for path in paths
        if any(map(job.tree.read(path).__contains__, names))
        if (pack := job.pack_of(path)) and pack.declarations
        for each in pack.declarations(job, path)
        if each.name.encode() in names
    ]
    for item, line in named.items():
        same = [each for each in declared if each.name == item.name]
        fitting = [each for each in same if item.kind in each.kinds]
        if not any(each.is_public for each in fitting):
            why = "is not public" if fitting else "is another kind of item" if same else "does not exist"
            shown = f"{item.word} {item.name}"
            yield "item", shown, f"{item.word}_{item.name}", line, f"The spec names `{shown}`, which {why}"
