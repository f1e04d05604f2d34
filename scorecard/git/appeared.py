"""What has appeared in a work tree since git listed it. Only a folder that was written to is listed again."""

import os
import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from scorecard.base.paths import parents


def appeared(
    root: Path, known: Collection[str], untracked_folders: Iterable[str], was_written: Callable[[str], bool]
) -> Iterator[str]:
    """The topmost new paths, ignored or not. `known` has the files, and the folders whose content does not count."""
    holding = {path.rpartition("/")[0] for path in known if not path.endswith("/")}
    for top, inner, _ in (each for folder in untracked_folders for each in os.walk(root / folder)):
        holding.add(folder := Path(top).relative_to(root).as_posix())
        inner[:] = [] if f"{folder}/" in known else [name for name in inner if f"{folder}/{name}" not in known]
    folders = {"", *(each for folder in holding for each in parents(f"{folder}/"))}
    for folder in filter(was_written, folders):
        with suppress(OSError):
            paths = (posixpath.join(folder, name) for name in os.listdir(root / folder))
            yield from (path for path in paths if path not in known and path not in folders)
