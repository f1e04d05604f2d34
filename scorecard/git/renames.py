"""Renames between any two trees. libgit2 finds none to an untracked file, or in an index that it cannot read."""

import re
from collections import Counter

from scorecard.git.tree import Tree

_SIMILAR = 0.5  # git's default
_COMMON = 50  # A phrase that this many deleted files share says nothing.


def renames(old: Tree, new: Tree) -> dict[str, str]:
    """New path to old path, one to one."""
    deleted = [path for path in old if path not in new and old.is_file(path)]
    added = [path for path in new if path not in old and new.is_file(path)] if deleted else []
    by_content: dict[str, list[str]] = {}
    for path in deleted:
        by_content.setdefault(old.entry(path)[1], []).append(path)
    found = {path: same.pop(0) for path in added if (same := by_content.get(new.entry(path)[1]))}
    left = [path for paths in by_content.values() for path in paths]
    if left:
        found |= _similar(old, left, new, [path for path in added if path not in found])
    return found


def _phrases(tree: Tree, path: str) -> set[int]:
    """Each run of three words. Unlike lines, these survive a formatter."""
    words = re.findall(rb"[\w\x80-\xff]+", tree.read(path))
    return set(map(hash, zip(words, words[1:], words[2:], strict=False))) or set(map(hash, words))


def _similar(old: Tree, deleted: list[str], new: Tree, added: list[str]) -> dict[str, str]:
    sizes: dict[str, int] = {}
    owners: dict[int, list[str]] = {}
    for path in deleted if added else []:
        phrases = _phrases(old, path)
        sizes[path] = len(phrases)
        for phrase in phrases:
            owners.setdefault(phrase, []).append(path)
    pairs = []
    for path in added:
        phrases = _phrases(new, path)
        shared = Counter(
            owner for phrase in phrases if len(owners.get(phrase, ())) <= _COMMON for owner in owners.get(phrase, ())
        )
        pairs += [(count / max(len(phrases), sizes[owner]), path, owner) for owner, count in shared.most_common(4)]
    found: dict[str, str] = {}
    for similarity, path, owner in sorted(pairs, reverse=True):
        if similarity >= _SIMILAR and path not in found and owner in sizes:
            del sizes[owner]
            found[path] = owner
    return found
