"""Lending a copy of the repository what the user has installed."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from scorecard.job.checkout import copies

_GENERATED = (".nuxt", ".svelte-kit", ".astro", ".wxt", ".react-router", ".next/types", ".yarn")
_TOOL_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")


def lend(user: Path, copy: Path, folder: str) -> None:
    """Give the copy the user's node_modules, entry by entry, so that its links to workspaces lead into the copy."""
    source, target = user / folder / "node_modules", copy / folder / "node_modules"
    if target.is_symlink():
        target.unlink()
    if source.is_dir() and not target.exists():
        _mirror(source, target, user, copy)
    for name in _GENERATED:  # Frameworks write their types here, and write them again when they start.
        source, target = user / folder / name, copy / folder / name
        if name == ".yarn":
            for item in source.glob("*"):
                with suppress(FileExistsError):
                    target.mkdir(exist_ok=True)
                    copies.link(target / item.name, item)
        elif source.is_dir() and not target.exists():
            shutil.copytree(source, target, symlinks=True)


def _mirror(source: Path, target: Path, user: Path, copy: Path) -> None:
    target.mkdir()
    for item in os.scandir(source):
        if item.name in _TOOL_CACHES:
            continue
        if (item.name.startswith("@") or item.name == ".bin") and item.is_dir():
            _mirror(Path(item.path), target / item.name, user, copy)
        elif source.name == ".bin" and not item.is_symlink():
            shutil.copy(item.path, target / item.name)  # A shim finds its program from its own folder.
        else:
            real = Path(os.path.realpath(item.path)) if item.is_symlink() else Path(item.path)
            is_workspace = real.is_relative_to(user) and "node_modules" not in real.relative_to(user).parts
            copies.link(target / item.name, copy / real.relative_to(user) if is_workspace else real)
