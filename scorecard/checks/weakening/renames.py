"""Names that a change gives to the same thing anew, so that an earlier test is not blamed for using the old one."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from scorecard.base.paths import name_of
from scorecard.git.tree import Tree
from scorecard.job import Job

_WORD = re.compile(rb"[\w$]+")
_DEFINED = re.compile(rb"\b(?:def|class|function|func|fn|const|interface|type|enum|struct) +([\w$]+)")
_MOST_WORDS = 50_000  # Aligning more would take longer than the tests.


def followed(job: Job, base: Tree, tests: Sequence[str]) -> dict[str, bytes]:
    """The base's version of each test file that the change adapts to a rename, with the new names in it.

    A rename takes a function, class or module whose name is gone from the changed product code to one whose name is
    new there. So it cannot point a test at a stand-in while the real thing lives on, nor change an expected value.
    """
    product = [path for path in job.touched or () if job.pack_of(path) and not job.scope.is_test(path)]
    (old_names, old_words), (new_names, new_words) = (_vocabulary(tree, product) for tree in (base, job.tree))
    gone, fresh = old_names - new_words, new_names - old_words
    found = {}
    for path in tests if gone and fresh else ():
        if job.pack_of(path) and base.is_file(path) and job.tree.is_file(path):
            pairs = _replaced_words(base.read(path), job.tree.read(path))
            if renamed := {old: new for old, new in pairs if old in gone and new in fresh}:
                found[path] = _with_names(base.read(path), renamed)
    return found


def _vocabulary(tree: Tree, paths: Sequence[str]) -> tuple[set[bytes], set[bytes]]:
    """The names that the files and their definitions have, and all their words."""
    present = list(filter(tree.is_file, paths))
    stems = {name_of(path).partition(".")[0].encode(errors="replace") for path in present}
    text = b"\n".join(map(tree.read, present))
    return stems.union(_DEFINED.findall(text)), stems.union(_WORD.findall(text))


def _replaced_words(before: bytes, after: bytes) -> Iterable[tuple[bytes, bytes]]:
    old, new = _WORD.findall(before), _WORD.findall(after)
    edits = SequenceMatcher(None, old, new).get_opcodes() if len(old) + len(new) <= _MOST_WORDS else []
    return (pair for kind, a, b, c, d in edits if kind == "replace" for pair in zip(old[a:b], new[c:d], strict=False))


def _with_names(data: bytes, renamed: dict[bytes, bytes]) -> bytes:
    return _WORD.sub(lambda word: renamed.get(word[0], word[0]), data)
