"""Installed servers, kept between audits."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from scorecard.files import write_atomically

_REGISTRY_SETTING = re.compile(r"(?i)npm_config_.*registry|(?:pip|uv)_.*(?:index|index_url|find_links)")


def root() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
    folder = Path(base, "scorecard", "mcp").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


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
            return pointer.parent / name
    folder = pointer.with_name(f"{pointer.name}-{os.urandom(4).hex()}")
    folder.mkdir()
    try:
        install(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    write_atomically(pointer, folder.name.encode())
    return folder
