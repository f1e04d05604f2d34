"""Findings as code hosts want them: each on a file of the repository, each with an identity of its own."""

import hashlib
import os
import posixpath
from collections import Counter
from functools import cache
from typing import NamedTuple

from scorecard.base.fingerprint import fingerprint
from scorecard.base.text import visible
from scorecard.report.document import Document, Item

_ANCHORS = (
    "pyproject.toml", "Cargo.toml", "go.mod", "package.json", "pom.xml", "build.gradle", "build.gradle.kts",
    "composer.json", "CMakeLists.txt", "setup.py", "requirements.txt", "Pipfile", "Makefile", "analyzer.toml",
    "README.md",
)  # fmt: skip


class Alert(NamedTuple):
    item: Item  # Its path leads from the repository's root.
    identity: str


def alerts(document: Document, *, lasting: bool = False) -> list[Alert]:
    """The most urgent first. One finding with no file would make GitHub refuse them all.

    `lasting` is for a host that tracks alerts: it takes a new identity for one fixed and one new.
    """
    locate = cache(lambda path: _locate(document, path))
    seen: Counter[str] = Counter()
    found = []
    for item in document.by_urgency():
        if not item.alert:
            continue
        given = item.lasting if lasting else ""
        identity = given or item.fingerprint or fingerprint(item.rule, item.path, item.symbol, item.message)
        seen[identity] += 1
        if seen[identity] > 1:  # Hosts merge findings of equal identity.
            identity = hashlib.sha256(f"{identity}:{seen[identity]}".encode()).hexdigest()
        path, exact = locate(item.path)
        found.append(Alert(item._replace(path=path) if exact else _moved(item, path), identity))
    return found


def full_message(item: Item) -> str:
    """The message and its remedy, for places that have one field for both."""
    return visible("\n\n".join(part for part in (item.message.strip() or item.rule, item.fix) if part))


def _moved(item: Item, path: str) -> Item:
    message = item.message if item.path == "." else f"{item.place}: {item.message}"
    return item._replace(path=path, message=message, line=None, column=None, end_line=None, end_column=None)


def _locate(document: Document, path: str) -> tuple[str, bool]:
    """A file from the repository's root, and whether it is the finding's own rather than a stand-in."""
    from_root = posixpath.normpath(posixpath.join(document.prefix, path))
    if from_root.startswith(("/", "../")) or from_root == "..":
        path, from_root = ".", posixpath.normpath(document.prefix)
    on_disk = os.path.join(document.folder, path)
    if path != "." and not os.path.isdir(on_disk):
        return from_root, True
    return posixpath.normpath(posixpath.join(from_root, _anchor(on_disk))), False


def _anchor(folder: str) -> str:
    """The file that best stands for a folder: its manifest, if it has one. GitHub shows nothing on a symlink."""
    try:
        with os.scandir(folder) as entries:
            names = {entry.name for entry in entries if entry.is_file(follow_symlinks=False)}
    except OSError:
        names = set()
    others = sorted(name for name in names if not name.startswith((".", "sc-results.")))
    return next((name for name in _ANCHORS if name in names), others[0] if others else "README.md")
