"""The id under which a result is kept for some content."""

import hashlib
import marshal
from weakref import WeakKeyDictionary

from scorecard.git.tree import Tree

_ids: "WeakKeyDictionary[Tree, str]" = WeakKeyDictionary()


def tree_id(tree: Tree) -> str:
    """The same for a commit, an index and a work tree that hold the same files."""
    if tree not in _ids:
        listing = tree.paths, list(map(tree.entries().__getitem__, tree.paths))
        _ids[tree] = hashlib.sha256(marshal.dumps(listing, 2)).hexdigest()[:32]
    return _ids[tree]
