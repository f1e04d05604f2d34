"""Installed servers, kept between audits."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from scorecard.base import stored
from scorecard.base.files import write_atomically

_REGISTRY_SETTING = re.compile(r"(?i)npm_config_.*registry|(?:pip|uv)_.*(?:index|index_url|find_links)")


def root() -> Path:
    return stored.user_folder("mcp") or stored.for_this_process()


def installed(key: str, install: Callable[[Path], None]) -> Path:
    """The folder that `install` filled for this key.

    A virtual environment cannot be moved, so each attempt has a folder of its own and a pointer is written last.
    Audits at the same time do not collide, and an interrupted install is never used.
    """
    registries = sorted(item for item in os.environ.items() if _REGISTRY_SETTING.fullmatch(item[0]))
    pointer = root() / hashlib.sha256(ascii((key, registries)).encode()).hexdigest()[:16]
    if pointer.is_file():
        name = pointer.read_text(errors="replace")
        if re.fullmatch(rf"{pointer.name}-\w+", name) and (pointer.parent / name).is_dir():
            with suppress(OSError):
                os.utime(pointer.parent / name)
            return pointer.parent / name
    for old in root().glob("*-*"):
        if stored.age(old) > stored.UNUSED_SECONDS:
            with suppress(OSError):  # The pointer goes first, so that no audit finds half a folder.
                old.with_name(old.name.partition("-")[0]).unlink(missing_ok=True)
                shutil.rmtree(old)
    folder = pointer.with_name(f"{pointer.name}-{os.urandom(4).hex()}")
    folder.mkdir()
    try:
        install(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    write_atomically(pointer, folder.name.encode())
    return folder
