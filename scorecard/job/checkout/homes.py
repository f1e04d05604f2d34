"""Where copies are kept, which run may use each, and when they are removed."""

import hashlib
import os
import sys
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from scorecard.base import stored
from scorecard.base.files import write_atomically
from scorecard.base.locks import held
from scorecard.job.checkout.copies import remove

PATIENCE_SECONDS = 10

_CACHE_TAG = b"Signature: 8a477f597d28d172789f06886806bc55\n# Scorecard's copies. Safe to delete between runs.\n"


def folder_for_copies() -> Path | None:
    """Its path has no hidden folder, since tools' ignore patterns, such as `\\.cache`, are matched on full paths.

    The temporary folder would not do: other users can write above it, where tools look for settings and packages.
    """
    cache = stored.user_folder("")
    if cache and not any(name.startswith(".") for name in cache.parts):
        return stored.user_folder("copies")
    with suppress(OSError, RuntimeError):
        folder = Path.home() / ("Library/Caches/scorecard/copies" if sys.platform == "darwin" else "scorecard-copies")
        if folder.is_absolute():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return folder.resolve()
    return None


def reserve(root: Path, name: str, until_closed: ExitStack) -> Path:
    """The folder of a named copy, for this run alone.

    Short runs take turns. Where one is slow or stopped, or waits for a copy that we hold, a spare serves.
    """
    home = _home_of(root)
    for number in count():
        folder = home / (f"{name}.spare{number}" if number else name)
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as attempt:
            if attempt.enter_context(held(folder / "lock", PATIENCE_SECONDS)) and (folder / "lock").exists():
                until_closed.enter_context(attempt.pop_all())
                break
    return folder


def _home_of(root: Path) -> Path:
    """Outside the repository, so that tools which search upward cannot find the work tree's files."""
    copies = folder_for_copies()
    if copies and not (copies / ".gitignore").exists():  # The cache may be inside a repository.
        with suppress(OSError):
            write_atomically(copies / ".gitignore", b"*\n")
            write_atomically(copies / "CACHEDIR.TAG", _CACHE_TAG)  # Backup programs pass over such a folder.
    name = hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    if copies and not copies.is_relative_to(root):
        with suppress(OSError):
            if not (copies / name).exists() or stored.is_due(copies / "pruned") or not stored.has_room(copies):
                _prune(copies)
            if stored.has_room(copies):
                write_atomically(copies / name / "source", os.fsencode(root))
                return copies / name
    return stored.for_this_process() / name


def _prune(copies: Path) -> None:
    """Remove the copies that no run holds, and that are old or whose repository is gone."""
    for source in copies.glob("*/source"):
        with suppress(OSError):
            is_gone = not os.path.exists(source.read_bytes()) or stored.age(source) > stored.UNUSED_SECONDS
            for lock in source.parent.glob("*/lock"):
                if is_gone or stored.age(lock) > (stored.DAY if lock.parent.suffix else stored.UNUSED_SECONDS):
                    _remove_if_free(lock)
            if is_gone and not any(source.parent.glob("*/lock")):
                remove(source.parent)


def _remove_if_free(lock: Path) -> None:
    with held(lock, 0) as is_free:
        if not is_free:
            return
        for path in sorted(set(lock.parent.iterdir()) - {lock}):  # The manifest goes before what it describes.
            remove(path)
    lock.unlink()  # Windows cannot remove an open file.
    lock.parent.rmdir()
