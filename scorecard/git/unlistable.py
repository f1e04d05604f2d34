"""The folders of a work tree that cannot be listed. git passes over them as if they were empty."""

import os
from collections.abc import Iterable, Iterator

from scorecard.base.paths import parents
from scorecard.git.repository import TOOL_FOLDERS, Repository


def unlistable(repository: Repository, prefix: str) -> Iterator[str]:
    """Those under `prefix` that git does not ignore. It visits every folder, so it is for whole-tree runs."""
    tree = repository.work_tree
    holding = {path[: path.rfind("/") + 1] for path in tree if path not in tree.absent}
    known: dict[str, set[str]] = {}
    for folder in {each for path in holding for each in parents(path)}:
        known.setdefault(folder[: folder.rfind("/") + 1], set()).add(folder)
    folders = [prefix]
    for folder in folders:
        try:
            folders += [f"{path}/" for path in _inner(repository, folder, known.get(folder, set()))]
        except PermissionError:
            yield folder.rstrip("/") or "."
        except OSError:  # A test that runs meanwhile has removed it.
            continue


def _inner(repository: Repository, folder: str, known: set[str]) -> Iterable[str]:
    """Where a folder's link count tells that it holds no other folders than these, its files need not be read."""
    place = f"{repository.root}/{folder}"
    with os.scandir(place) as items:
        if os.stat(place).st_nlink == 2 + len(known):
            return known
        names = [item.name for item in items if item.is_dir(follow_symlinks=False)]
    inner = (folder + name for name in names if name != ".git" and name not in TOOL_FOLDERS)
    return [path for path in inner if path in known or _is_ours(repository, path)]


def _is_ours(repository: Repository, folder: str) -> bool:
    is_repository = os.path.lexists(repository.root / folder / ".git")
    return not is_repository and not repository.ask(lambda git: git.ignores(f"{folder}/"))
