"""The folders above a copy, which hold what lies around the repository, so that `../common` still resolves."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from scorecard.base import stored
from scorecard.base.errors import ScError
from scorecard.job.checkout import copies
from scorecard.job.checkout.ignored import COPIED, FOLDER, SHARED, Version
from scorecard.job.checkout.mirror import Mirror

_LEVELS = 3
_MOST_NEIGHBOURS = 1000
_SMALL_FILE = 256 << 10


def _top(user: Path) -> Path:
    return user.parents[min(_LEVELS, len(user.parents)) - 1] if user.parents else user


def place(user: Path, home: Path) -> Path:
    """Where the copy of the folder `user` goes."""
    return home / "tree" / (user.relative_to(_top(user)) if user.parents else "root")


def update(user: Path, home: Path) -> None:
    """Small files are copied, since a test may rewrite one such as `../.env`. Anything else is a link."""
    top, own = _top(user), place(user, home).relative_to(home / "tree")
    wanted: dict[str, Version] = {}
    for level in own.parents:
        with suppress(OSError):
            wanted |= _neighbours(top, level, user)
    wanted |= {level.as_posix(): (FOLDER,) for level in own.parents[:-1]}
    known = stored.load(home / "surroundings") or {}
    mirror = Mirror(home / "tree", wanted, known)
    for path in mirror.sweep(keep=f"{own.as_posix()}/".__eq__):
        with suppress(OSError, ScError):
            if wanted[path][0] == COPIED:
                copies.copy_file(top / path, home / "tree" / path)
            else:
                copies.link(home / "tree" / path, top / path)
            mirror.note(path)
    if mirror.sound != known:
        stored.save(home / "surroundings", mirror.sound)


def _neighbours(top: Path, level: Path, user: Path) -> dict[str, Version]:
    """Of a crowded folder, such as the temporary one, none. Nor the hidden files of the user's home."""
    with os.scandir(top / level) as listing:
        items = list(islice(listing, _MOST_NEIGHBOURS + 1))
    is_home = str(top / level) == os.path.expanduser("~")
    found: dict[str, Version] = {}
    for item in items if len(items) <= _MOST_NEIGHBOURS else ():
        is_private = is_home and item.name.startswith(".") and not item.name.startswith(".env")
        if item.path != str(user) and item.name.lower() != ".git" and not is_private:
            with suppress(OSError):
                is_small = item.is_file(follow_symlinks=False) and item.stat().st_size <= _SMALL_FILE
                found[(level / item.name).as_posix()] = (COPIED, *copies.stamp(item.stat())) if is_small else (SHARED,)
    return found
