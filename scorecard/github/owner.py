"""Working as root, in a container, on a workspace that belongs to the runner's user."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def borrowed(workspace: Path) -> Iterator[None]:
    """Let git read the workspace. Afterwards give its owner what root made there, or the runner could not clean it."""
    if sys.platform == "win32" or not workspace.is_dir() or workspace.stat().st_uid == os.geteuid():
        yield
        return
    owner, started = workspace.stat(), time.time() - 2  # File times are coarse.
    with tempfile.TemporaryDirectory(prefix="sc-action-") as folder:
        _trust(Path(folder, "gitconfig"))
        try:
            yield
        finally:
            if os.geteuid() == 0:
                for each in (str(workspace), *_mounted_beside(owner)):
                    _hand_back(each, owner, started)


def _mounted_beside(owner: os.stat_result) -> list[str]:
    """The runner's temporary folder, and the home that it gives a container. Installs and caches go there."""
    folders = (os.environ.get(name, "") for name in ("RUNNER_TEMP", "HOME"))
    return [each for each in folders if os.path.isdir(each) and os.stat(each).st_uid == owner.st_uid]


def _trust(config: Path) -> None:
    """libgit2 and git both read this file, and the project's own git commands inherit it."""
    earlier = os.environ.get("GIT_CONFIG_GLOBAL", "~/.gitconfig").replace("\\", "\\\\").replace('"', '\\"')
    config.write_text(f'[include]\npath = "{earlier}"\n[safe]\ndirectory = *\n', encoding="utf-8")
    os.environ["GIT_CONFIG_GLOBAL"] = str(config)


def _hand_back(top: str, owner: os.stat_result, started: float) -> None:
    folders = [top]
    while folders:
        folder = folders.pop()
        with suppress(OSError), os.scandir(folder) as entries:
            has_new_entries = os.lstat(folder).st_ctime >= started  # Spares a stat of each file in a large tree.
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                made = entry.stat(follow_symlinks=False) if has_new_entries else None
                if sys.platform != "win32" and made and made.st_uid == 0 and made.st_ctime >= started:
                    os.chown(entry.path, owner.st_uid, owner.st_gid, follow_symlinks=False)
