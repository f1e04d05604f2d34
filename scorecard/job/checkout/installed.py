"""Which untracked paths are no data of the user's, but installed environments or tools' own state.

These names hold in any repository, whatever its projects: a Python project may well have a `node_modules`.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from scorecard.git.repository import TOOL_FOLDERS

# Tools keep paths of the checkout that they ran in here, so each copy has its own.
_TOOL_STATE = TOOL_FOLDERS | {".hypothesis", ".tox", ".nox", ".gradle", ".kotlin", ".turbo", ".nx", ".parcel-cache"}
_PACKAGE_CACHES = re.compile(r"(?:^|/)(?:node_modules/\.(?:cache|vite|vite-temp|vitest|tmp)|\.next/cache|\.angular)$")
_BY_NAME = re.compile(r"(?:^|/)(?:node_modules|vcpkg_installed|__pypackages__|\.yarn(?:/[^/]*)?|\.pnp\.[^/]*)$")
_PACKAGES = re.compile(r"^(?:node_modules|\.?venv)$|-packages$")
_NEVER_READ = re.compile(
    r"\.(?:git|cache|coverage(?:\..*)?|eslintcache|vite(?:-temp)?|turbo|gradle|hypothesis|idea|vscode|DS_Store|nyc_output)"
    r"|coverage(?:\.(?:xml|out|json))?|htmlcov|.*\.(?:log|tsbuildinfo|sw[op])|.*~"
)
_MARK = re.compile(
    r"(.+)/pyvenv\.cfg|((?:.*/)?node_modules)/\.(?:package-lock\.json|modules\.yaml|yarn-integrity|yarn-state\.yml|bin/.*)"
)


def is_tool_state(path: str) -> bool:
    return path.rpartition("/")[2] in _TOOL_STATE or bool(_PACKAGE_CACHES.search(path))


def is_never_read(name: str) -> bool:
    """Caches, logs and reports, which a run writes and no check reads."""
    return is_tool_state(name) or _NEVER_READ.fullmatch(name) is not None


def holds_packages(name: str) -> bool:
    """By a folder's name alone."""
    return _PACKAGES.search(name) is not None


def is_environment(user: Path, path: str, *, is_folder: bool) -> bool:
    """For an ignored path."""
    marks = (f"{user}/{path}/{name}" for name in ("pyvenv.cfg", "conda-meta"))
    return bool(_BY_NAME.search(path)) or (is_folder and any(map(os.path.exists, marks)))


def marked_by(paths: Iterable[str]) -> set[str]:
    """The environments whose installer wrote one of the paths. A test's sample `node_modules` has no such file."""
    return {found[1] or found[2] for found in map(_MARK.fullmatch, paths) if found}


def outermost(paths: Iterable[str]) -> set[str]:
    """The ignored paths that a copy needs. Git lists an environment that ignores itself by its parts."""
    tops = {path for path in paths if _TOOL_STATE.isdisjoint(path.split("/"))}
    whole = marked_by(tops)
    inside = tuple(f"{folder}/" for folder in whole)
    return whole | {top for top in tops if not top.startswith(inside)}
