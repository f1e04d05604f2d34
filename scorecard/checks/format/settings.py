"""Where a project keeps a formatter's settings and version, and whether a change edits them."""

import re
from collections.abc import Iterable, Iterator, Mapping

from scorecard.base.files import text_of
from scorecard.base.paths import above, folder_of, join, name_of
from scorecard.git.tree import Tree
from scorecard.job import Job, learned
from scorecard.job.fixer import Formatter

_NAMES_SETTINGS = re.compile(r"--?(?:config|ignore|settings|style=file)[\w-]*[=:\0]([^\0]+)")


def reconfigured(job: Job, formatter: Formatter) -> Iterator[str]:
    """The folders in which the change edits the formatter's settings, or the way it is started."""
    base, changed = job.change.bases[0].tree, job.changed or ()
    for path in _changed_among(job, formatter.settings):
        if _parts(base, path, formatter.settings) != _parts(job.tree, path, formatter.settings):
            yield folder_of(path)
    if is_repinned(job, formatter):
        yield job.prefix
    for invocation in learned.invocations(job, formatter.program):
        named = _NAMES_SETTINGS.findall("\0".join(invocation.args))
        if any(join(invocation.folder, name) in changed for name in named):
            yield invocation.folder
    if learned.were_changed(job, formatter.program):
        yield job.prefix


def is_repinned(job: Job, formatter: Formatter) -> bool:
    """Whether the change replaces one version of the formatter with another."""
    if not job.change.bases:
        return False
    trees = job.change.bases[0].tree, job.tree
    paths = _changed_among(job, formatter.pins)
    pairs = ([set(_parts(tree, path, formatter.pins)) for tree in trees] for path in paths)
    return any(old and new and old != new for old, new in pairs)


def _changed_among(job: Job, names: Iterable[str]) -> list[str]:
    """The changed files that may have one of the names."""
    endings = tuple(name.removeprefix("*") for name in names)
    return [path for path in job.changed or () if path.endswith(endings)]


def _parts(tree: Tree, path: str, patterns: Mapping[str, str]) -> list[str]:
    fitting = (pattern for name, pattern in patterns.items() if _is_named(path, name))
    if path not in tree or (pattern := next(fitting, None)) is None:
        return []
    text = text_of(tree.get(path) or b"").replace("\r\n", "\n") + "\n"
    return [match[0] for match in re.finditer(pattern, text, re.MULTILINE)]


def _is_named(path: str, name: str) -> bool:
    """`*.txt` stands for any name with that ending. Compiling each name as a glob would delay every run."""
    return path.endswith(name[1:]) if name.startswith("*") else name_of(path) == name


def marked_folder(job: Job, marks: Mapping[str, str]) -> str | None:
    """The outermost folder, from the job's own upward, whose files have one of the marks."""
    for folder in reversed(list(above(f"{job.prefix}file"))):
        if any(_parts(job.tree, folder + name, marks) for name in marks):
            return folder
    return None
