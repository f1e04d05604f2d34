"""Plain data that is kept between runs. What is damaged, or is another version's, reads as absent."""

import marshal
import os
import shutil
import time
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from scorecard import __version__
from scorecard.base.files import write_atomically

DAY = 24 * 3600
UNUSED_SECONDS = 30 * DAY

_HEADER = f"scorecard {__version__} cache 8\n".encode()  # Raise the number when any entry changes its shape.
_ROOM = 16 << 20


def load(file: Path) -> Any:
    with suppress(OSError, ValueError, EOFError, TypeError):
        data = memoryview(file.read_bytes())
        if data[4 : 4 + len(_HEADER)] == _HEADER and data[:4] == zlib.crc32(data[4:]).to_bytes(4):
            return marshal.loads(data[4 + len(_HEADER) :])
    return None


def save(file: Path, value: Any) -> None:
    """Keep numbers, strings, bytes and the built-in containers."""
    data = _HEADER + marshal.dumps(value, 4)
    write_atomically(file, zlib.crc32(data).to_bytes(4) + data)


def user_folder(name: str) -> Path | None:
    """Scorecard's folder of that name in the user's cache, if it can be written. A container's user may have none."""
    places = os.environ.get("XDG_CACHE_HOME"), os.environ.get("LOCALAPPDATA"), os.path.expanduser("~/.cache")
    with suppress(OSError, StopIteration):
        folder = Path(next(place for place in places if place and os.path.isabs(place)), "scorecard", name)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder.resolve() if os.access(folder, os.W_OK) else None
    return None


@cache
def for_this_process() -> Path:
    """What serves in place of a user's cache."""
    from scorecard.base import cleanup

    return cleanup.temporary_folder()


def has_room(folder: Path) -> bool:
    """Whether a tool can be expected to write there."""
    with suppress(OSError):
        usage = shutil.disk_usage(folder)
        return os.access(folder, os.W_OK) and (usage.free > _ROOM or not usage.total)  # Some mounts tell no size.
    return False


def age(path: Path) -> float:
    """Seconds since it was written. What is missing is older than anything."""
    with suppress(OSError):
        return abs(time.time() - path.lstat().st_mtime)
    return float("inf")


def is_due(stamp: Path) -> bool:
    """True once a day."""
    if age(stamp) < DAY:
        return False
    stamp.unlink(missing_ok=True)
    stamp.touch()
    return True
