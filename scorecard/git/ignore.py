"""The files of a folder that is not a repository, by the rules of its .gitignore files."""

import os
from collections.abc import Callable
from pathlib import Path

from pathspec import GitIgnoreSpec

from scorecard.base.files import text_of
from scorecard.git.repository import disk_entry
from scorecard.git.tree import Entry, Tree

Rules = tuple[tuple[str, GitIgnoreSpec], ...]


def walk(root: Path, skips_folder: Callable[[str], bool]) -> Tree:
    """`skips_folder` gets each folder's path from `root`."""
    entries: dict[str, Entry] = {}
    unreadable = []
    folders: list[tuple[str, Rules]] = [("", ())]
    for prefix, inherited in folders:
        try:
            items = sorted(os.scandir(root / prefix), key=lambda item: item.name)
            rules = _with_local_rules(inherited, root, prefix)
        except OSError:
            unreadable.append(prefix.rstrip("/") or ".")
            continue
        for item in items:
            path = prefix + item.name
            if item.is_dir(follow_symlinks=False):
                if not skips_folder(path) and not _is_ignored(rules, path + "/"):
                    folders.append((path + "/", rules))
            elif not _is_ignored(rules, path) and (entry := disk_entry(item.path)):
                entries[path] = entry
    return Tree(entries, folder=root, unreadable=tuple(unreadable))


def _with_local_rules(inherited: Rules, root: Path, prefix: str) -> Rules:
    file = root / prefix / ".gitignore"
    if not file.is_file():
        return inherited
    return ((prefix, GitIgnoreSpec.from_lines(text_of(file.read_bytes()).splitlines())), *inherited)


def _is_ignored(rules: Rules, path: str) -> bool:
    verdicts = (spec.check_file(path.removeprefix(prefix)).include for prefix, spec in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)
