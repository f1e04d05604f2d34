"""Yarn's Plug'n'Play finds each package by a path from the project's folder, which leads nowhere from a copy."""

import os
import re
from pathlib import Path

FILES = (".pnp.cjs", ".pnp.data.json")

_LOCATION = re.compile(r'(?<="packageLocation": ")[^"]*')
# A package with peers has a path of its own for each set of them. The number stands for so many steps upwards.
_VIRTUAL = re.compile(r"(\./\.yarn/__virtual__/[^/]+)/(\d+)/(.*)")


def with_packages_found(text: str, user: Path, copy: Path) -> str:
    """One of `FILES` in the folder `user`, as it must be in `copy`. A workspace's own packages stay the copy's."""

    def moved(location: re.Match[str]) -> str:
        virtual = _VIRTUAL.fullmatch(location[0])
        path = f".yarn/{'../' * int(virtual[2])}{virtual[3]}" if virtual else location[0]
        if not os.path.normpath(path).startswith((f"..{os.sep}", f".yarn{os.sep}")):
            return location[0]
        parts = Path(os.path.relpath(user / path, copy / ".yarn" if virtual else copy)).parts
        up = parts.count("..")
        return "/".join([virtual[1], str(up), *parts[up:], ""] if virtual else [*parts, ""])

    return _LOCATION.sub(moved, text)
