"""Questions about a tree's folders and manifests. A folder is "" or ends in a slash."""

import json
import tomllib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.paths import above, folder_of, name_of
from scorecard.base.shapes import Table
from scorecard.git.ignore import IgnoreRules
from scorecard.git.tree import LAST_CHARACTER, Tree


def unreadable(path: str, why: object) -> ScError:
    reason = " ".join(str(why).split())
    return ScError(f"cannot read {path}: {reason}", "Correct the file, or add its folder to scope.exclude.", file=path)


class _Children(Mapping[str, list[str]]):
    """Each folder's entries, found when they are asked for. A subfolder's name ends in a slash."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._known: dict[str, list[str]] = {}

    def __getitem__(self, folder: str) -> list[str]:
        if folder not in self._known:
            self._known[folder] = list(self._names(folder)) if folder.endswith("/") or not folder else []
        if folder and not self._known[folder]:
            raise KeyError(folder)
        return self._known[folder]

    def _names(self, folder: str) -> Iterator[str]:
        paths = self._tree.paths
        position = bisect_left(paths, folder)
        while position < len(paths) and paths[position].startswith(folder):
            name, slash, _ = paths[position].removeprefix(folder).partition("/")
            yield name + slash
            position = bisect_left(paths, f"{folder}{name}/{LAST_CHARACTER}", position) if slash else position + 1

    def __iter__(self) -> Iterator[str]:
        folders = [""]
        for folder in folders:
            folders += [folder + name for name in self[folder] if name.endswith("/")]
        return iter(folders)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Layout:
    """One run's view of a tree. Each answer is worked out on first use, and once."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.children = _Children(tree)
        self._parsed: dict[str, Table] = {}
        self._ignore = IgnoreRules(self.text)

    def data(self, path: str) -> bytes:
        try:
            return self.tree.get(path) or b""
        except OSError as error:
            raise unreadable(path, error.strerror) from error

    def text(self, path: str) -> str:
        """A file's text with Unix line ends; empty when there is no such file."""
        data = self.data(path)
        # PowerShell writes `pip freeze > requirements.txt` as UTF-16, and pip reads it.
        text = data.decode("utf-16", "replace") if data[:2] in (b"\xff\xfe", b"\xfe\xff") else text_of(data)
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    def parsed(self, path: str, parse: Callable[[str], Any] | None = None) -> Table:
        """A manifest's content, as JSON or TOML unless `parse` is given; empty when there is no such file."""
        if path not in self.tree:
            return {}
        if path not in self._parsed:
            try:
                value = (parse or (json.loads if path.endswith(".json") else tomllib.loads))(self.text(path))
            except (ValueError, RecursionError) as error:
                raise unreadable(path, error) from error
            if not isinstance(value, dict):
                raise unreadable(path, "it does not hold a table of settings")
            self._parsed[path] = value
        return self._parsed[path]

    def every(self, name: str) -> Iterator[tuple[str, Table]]:
        """Each manifest of this name, by folder. A broken one is left to the files that belong to it."""
        for path in self.named.get(name, ()):
            with suppress(ScError):
                yield folder_of(path), self.parsed(path)

    def nearest(self, path: str, name: str) -> str | None:
        """The closest folder above `path` that holds a file of this name."""
        return next((folder for folder in above(path) if folder + name in self.tree), None)

    @cached_property
    def named(self) -> dict[str, list[str]]:
        """The paths of the files that have each name."""
        found = defaultdict(list)
        for path in self.tree:
            found[name_of(path)].append(path)
        return dict(found)

    def out_of_sight(self, *paths: str) -> bool:
        """Whether a path that the tree lacks may exist: it is ignored, behind a link or submodule, or not fetched."""
        return any(path.startswith(("../", "/")) or self._linked(path) or self._ignored(path) for path in paths)

    @cached_property
    def _left_out_folders(self) -> set[str]:
        return {folder for path in self.tree.left_out for folder in above(path)}

    def _linked(self, path: str) -> bool:
        if self.tree.left_out and (path in self.tree.left_out or f"{path.rstrip('/')}/" in self._left_out_folders):
            return True
        places = (path, *(folder[:-1] for folder in above(path)))
        return any(place in self.tree and not self.tree.is_file(place) for place in places)

    def _ignored(self, path: str) -> bool:
        return self._ignore.matches(path.removesuffix("/"), folder=path.endswith("/"))
