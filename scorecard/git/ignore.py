"""The rules of .gitignore files, applied without git."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from scorecard.base.files import text_of
from scorecard.base.paths import above, parents
from scorecard.git.entries import Entry
from scorecard.git.tree import Tree, disk_entry

# pathspec's patterns also match all that lies below a path. With this at the end of both, only the path itself does.
_END = "\x01"


class IgnoreRules:
    def __init__(self, read: Callable[[str], str]) -> None:
        """`read` gives the text of a .gitignore file by its path, and "" if there is none."""
        self._rules = cache(lambda folder: _parse(read(f"{folder}.gitignore")))

    def matches(self, path: str, *, folder: bool = False) -> bool:
        """Whether git ignores the path. As in git, no rule takes back what lies below an ignored folder."""
        return any(self.decides(each, folder=True) for each in parents(path)) or self.decides(path, folder=folder)

    def decides(self, path: str, *, folder: bool) -> bool:
        """Whether the last rule that fits this very path ignores it."""
        for owner in above(path):
            for glob, ending, ignores, folders_only in self._rules(owner):
                if path.endswith(ending) and (folder or not folders_only) and _matcher(glob)(path[len(owner) :] + _END):
                    return ignores
        return False


def _parse(text: str) -> list[tuple[str, str, bool, bool]]:
    """The rules, last first. A glob's literal ending lets most paths be ruled out before it is compiled."""
    rules = []
    for line in reversed(text.replace("\r\n", "\n").split("\n")):
        written = re.sub(r"(?<!\\) +$", "", line)
        if (glob := written.removeprefix("!").removesuffix("/")) and written[0] != "#":
            ending = re.split(r"[]*?\\/]", glob)[-1]
            glob = re.sub(r"^[!#]", r"\\\g<0>", f"{glob}/*" if glob.endswith("/**") else glob)
            rules.append((glob, ending, written[0] != "!", written.endswith("/")))
    return rules


@cache
def _matcher(glob: str) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines([glob + _END], backend="simple").match_file
    except (ValueError, re.error):  # git passes over a pattern that it cannot use.
        return lambda _: False


def walk(root: Path, skips_folder: Callable[[str], bool]) -> Tree:
    """The files of a folder that is not a repository. `skips_folder` gets each folder's path from `root`."""
    rules = IgnoreRules(lambda path: text_of((root / path).read_bytes()) if (root / path).is_file() else "")
    entries: dict[str, Entry] = {}
    unreadable, folders = [], [""]
    for prefix in folders:
        try:
            for item in sorted(os.scandir(root / prefix), key=lambda item: item.name):
                path, is_folder = prefix + item.name, item.is_dir(follow_symlinks=False)
                if (is_folder and skips_folder(path)) or rules.decides(path, folder=is_folder):
                    continue
                if is_folder:
                    folders.append(f"{path}/")
                elif entry := disk_entry(item.path):
                    entries[path] = entry
        except OSError:
            unreadable.append(prefix.rstrip("/") or ".")
    return Tree(entries, folder=root, unreadable=tuple(unreadable))
