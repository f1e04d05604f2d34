"""What has appeared in a work tree since git listed it. Only a folder that was written to is listed again."""

import os
import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from scorecard.base.paths import parents


def appeared(
    root: Path, known: Collection[str], empty_folders: Iterable[str], was_written: Callable[[str], bool]
) -> Iterator[str]:
    """The topmost new paths, ignored or not. `known` has the files, and the folders whose content does not count."""
    holding = {path.rpartition("/")[0] for path in known}
    holding.update(
        Path(top).relative_to(root).as_posix() for each in empty_folders for top, _, _ in os.walk(root / each)
    )
    folders = {"", *(each for folder in holding for each in parents(f"{folder}/"))}
    for folder in filter(was_written, folders):
        with suppress(OSError):
            paths = (posixpath.join(folder, name) for name in os.listdir(root / folder))
            yield from (path for path in paths if path not in known and path not in folders)
