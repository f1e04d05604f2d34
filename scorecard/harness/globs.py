"""Whether a rule's globs match any file."""

import re
from fnmatch import filter as matching
from fnmatch import fnmatchcase

from scorecard.base.paths import with_each_choice
from scorecard.harness.walk import SKIPPED, Files


def any_match(files: Files, base: str, patterns: list[str]) -> bool:
    """Tools differ, so a glob is read generously: at any depth, and naming a file or a folder."""
    if any(len(text) > 500 for text in patterns):
        return True
    for pattern in (option for text in patterns for option in with_each_choice(text)):
        parts = [part for part in pattern.split("/") if part not in ("", ".")]
        if not parts or SKIPPED & set(parts) or re.search(r"^!|[?*+@!]\(", pattern):  # Beyond what is known here.
            return True
        if _matches(files, base, parts):
            return True
    return False


def _matches(files: Files, base: str, parts: list[str]) -> bool:
    prefix = f"{base}/" if base else ""
    literal = [part for part in parts[:-1] if not re.search(r"[*?[]", part)]
    last = _escaped(parts[-1])
    leading = ("**", *map(_escaped, parts if last == "**" else parts[:-1]))
    for folder, names in files.folders.items():
        if not f"{folder}/".startswith(prefix) or not all(part in folder for part in literal):
            continue
        found = matching([*names, *files.children.get(folder, ())], last)
        if found and _path_matches(folder.split("/") if folder else [], leading):
            return True
    return False


def _path_matches(names: list[str], parts: tuple[str, ...]) -> bool:
    """Whether a path's names match a glob's, where `**` stands for any number of them."""
    reached = {0}
    for part in parts:
        if not reached:
            break
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(names) and fnmatchcase(names[i], part)}
    return len(names) in reached


def _escaped(part: str) -> str:
    """`[id]` is a route's name far more often than a class of characters: `*` covers both."""
    return re.sub(r"\[[^]]*\]+", "*", part)
