"""Paths as git writes them: POSIX, from the repository's root. A folder is "" or ends in a slash."""

import posixpath
import re
from collections.abc import Iterator


def folder_of(path: str) -> str:
    return path[: path.rstrip("/").rfind("/") + 1]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def above(path: str) -> Iterator[str]:
    """The folders that hold a path, nearest first."""
    while path:
        path = folder_of(path)
        yield path


def join(folder: str, relative: str) -> str:
    """A path from the root. It starts with ".." when it leaves the repository."""
    path = posixpath.normpath(posixpath.join(folder, relative.replace("\\", "/")))
    return "" if path == "." else path


def subfolder(folder: str, relative: str) -> str:
    path = join(folder, relative)
    return path and f"{path}/"


def parents(path: str) -> Iterator[str]:
    """The folders that lead to a path, with no closing slash."""
    return (path[:end] for end, character in enumerate(path) if character == "/")


def is_under(path: str, folder: str) -> bool:
    """Whether the path is the folder, or lies below it. The folder's closing slash is optional."""
    folder = folder.removesuffix("/")
    return not folder or path == folder or path.startswith(f"{folder}/")


def shown_from(path: str, prefix: str) -> str:
    """A path from the repository's root, as seen from the analyzed folder."""
    if path == "." or f"{path}/" == prefix:
        return "."
    if path.startswith(prefix):
        return path.removeprefix(prefix) or "."
    return posixpath.relpath(path, prefix)


def with_each_choice(glob: str) -> Iterator[str]:
    """`*.{js,ts}` is `*.js` and `*.ts`. Only the first 64 are given."""
    pending, given = [glob], 0
    while pending and given < 64:
        text = pending.pop()
        if choice := re.search(r"\{([^{}]*)\}", text):
            pending += [text[: choice.start()] + part + text[choice.end() :] for part in choice[1].split(",")[::-1]]
        else:
            given += 1
            yield text
