"""The paths that a project's files name: dependencies that no manifest declares."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator

from scorecard.base.documentation import is_documentation
from scorecard.base.files import text_of
from scorecard.git.tree import SYMLINK
from scorecard.job import Job

_MAX_BYTES = 1 << 20
_JOINT = re.compile(r"""["'][ \t]*[,/][ \t]*["']|\\\\?(?=[\w.])""")  # join("..", "a"), Path / "a" / "b", ..\a
_SPLIT_CALL = re.compile(r""",(?<=["'],)\r?\n[ \t]*(?=["'])""")  # A formatter puts each argument on a line.
_UPWARD = re.compile(r"\.\./[\w.@+/-]*(?: [\w.@+/ -]*(?=[\"']))?")
_QUOTED = re.compile(r"""["'`]/?([\w.@+-][\w.@+/ -]{0,200})(?=["'`*$%{])""")
_BUILDS_A_PATH = re.compile(r"parent|dirname|root|Path|path\.|File|Dir|_DIR|ROOT|open\(")
_EMBED = re.compile(r"//go:embed (.*)")


def by_file(job: Job, name: str, paths: Iterable[str], read: Callable[[str, bytes], Iterable[str]]) -> set[str]:
    """All that `read` finds in the text files among `paths`. A file is read again only when it changes."""
    name = f"{name}-{job.pack}-{job.prefix}"
    known = job.cache.load(name) or {}
    now = {}
    for path in paths:
        if path in known and known[path][0] == job.tree.entry(path)[1]:
            now[path] = known[path]
        else:
            found = tuple(sorted(set(read(path, _content(job, path)))))
            now[path] = job.lasting_id(path), found
    if now != known:
        job.cache.store(name, now)
    return {each for _, found in now.values() for each in found}


def _content(job: Job, path: str) -> bytes:
    try:
        file = job.tree.on_disk(path)
        data = b"" if file and file.lstat().st_size > _MAX_BYTES else job.tree.read(path)
    except OSError:
        return b""
    return b"" if len(data) > _MAX_BYTES or b"\0" in data else data


def mentioned(job: Job, suffixes: tuple[str, ...]) -> set[str]:
    """Paths from the repository's root, which need not exist."""

    def read(path: str, data: bytes) -> Iterator[str]:
        folder, text = posixpath.dirname(path), "" if is_documentation(path) else text_of(data)
        is_link = job.tree.mode(path) == SYMLINK
        pairs = [(folder, text)] if is_link else _names(text, folder, job.prefix, is_source=path.endswith(suffixes))
        return (posixpath.normpath(posixpath.join(start, name)) for start, name in set(pairs))

    return by_file(job, "mentions", filter(job.owns, job.tree), read)


def _names(text: str, folder: str, prefix: str, *, is_source: bool) -> Iterator[tuple[str, str]]:
    """Each name, with a folder that it may start from: the file's, the project's, or one above the project."""
    if not is_source and ".." not in text:
        return
    lines = _SPLIT_CALL.sub(", ", text).split("\n")
    for line in [line for line in lines if ".." in line]:
        for name in _UPWARD.findall(_JOINT.sub("/", line)):
            yield from ((start, form) for start in (folder, prefix) for form in (name, name.partition(" ")[0]))
    if is_source:
        yield from _in_code(text, lines, folder, prefix)


def _in_code(text: str, lines: list[str], folder: str, prefix: str) -> Iterator[tuple[str, str]]:
    for listed in _EMBED.findall(text):
        yield from ((folder, word.strip('"').removeprefix("all:").partition("*")[0]) for word in listed.split())
    above = ["", *(prefix[:end] for end, character in enumerate(prefix) if character == "/")]
    for line in filter(_BUILDS_A_PATH.search, [line for line in lines if '"' in line or "'" in line or "`" in line]):
        names = _QUOTED.findall(_JOINT.sub("/", line[:1000]))
        yield from ((start, name) for name in names for start in (folder, *above))
