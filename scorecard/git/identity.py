"""The id under which a result is kept for some content."""

import hashlib
import os
from array import array
from operator import itemgetter
from weakref import WeakKeyDictionary

from scorecard.git.tree import Tree

_ids: "WeakKeyDictionary[Tree, str]" = WeakKeyDictionary()


def tree_id(tree: Tree) -> str:
    """The same for a commit, an index and a work tree that hold the same files."""
    if tree not in _ids:
        entries = list(map(tree.entries().__getitem__, tree.paths))
        digest = hashlib.sha256(os.fsencode("\0".join([*tree.paths, *map(itemgetter(1), entries)])))
        digest.update(array("L", map(itemgetter(0), entries)))
        _ids[tree] = digest.hexdigest()[:32]
    return _ids[tree]
