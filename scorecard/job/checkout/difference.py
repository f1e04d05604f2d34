"""How the user's folder differs from the judged content."""

import os
from collections.abc import Iterator
from itertools import filterfalse

from scorecard.git.repository import Repository
from scorecard.git.tree import FILE, SUBMODULE, Tree
from scorecard.job.checkout import installed


def between(tree: Tree, repository: Repository) -> list[str]:
    """The paths that are untracked, edited, missing or at another revision. Installed packages do not count.

    An empty folder's path ends in a slash.
    """
    on_disk = repository.work_tree
    paths = {*on_disk.differences(tree), *on_disk.absent, *repository.nested_repositories} - tree.left_out
    paths.update(f"{folder}/" for folder in repository.empty_folders)
    paths.update(_executable_only_on_disk(tree, repository))
    environments = tuple(f"{top}/" for top in installed.marked_by(repository.untracked))
    for path in tree.with_mode(SUBMODULE):
        if (inner := repository.submodule(path)) and inner.head == tree.entry(path)[1]:
            paths.update(f"{path}/{each}" for each in between(inner.head_tree, inner))
    return sorted(path for path in paths if path in tree or not path.startswith(environments))


def _executable_only_on_disk(tree: Tree, repository: Repository) -> Iterator[str]:
    """The scripts that a commit adds without their executable bit. With core.fileMode off, git does not tell."""
    for path in filterfalse(repository.head_tree.__contains__, tree.differences(repository.head_tree)):
        is_lost = os.name != "nt" and tree.mode(path) == FILE and os.access(f"{repository.root}/{path}", os.X_OK)
        if is_lost and tree.read(path).startswith(b"#!"):
            yield path
