"""Whose file is this: the project's, an installed package's, or the standard library's?"""

from __future__ import annotations

import sys

from . import ROOT, WORK_TREE
from .unmocked import os

OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
STDLIB = os.path.dirname(os.__file__) + os.sep

_SITES = tuple(f"{os.sep}{name}{os.sep}" for name in ("site-packages", "dist-packages"))
_ROOTS = tuple(os.path.join(os.environ[name], "") for name in (ROOT, WORK_TREE) if name in os.environ)
# An environment may be inside the checkout; a checkout may also be inside a prefix such as /usr.
_PREFIXES = (os.path.join(prefix, "") for prefix in (sys.prefix, sys.base_prefix))
_NOT_PROJECT = (OURS, STDLIB, *(prefix for prefix in _PREFIXES if not any(root.startswith(prefix) for root in _ROOTS)))
_NOISE = frozenset({".git", ".sc", "__pycache__", ".pytest_cache", ".hypothesis"})

_known: dict[str, str | None] = {}


def is_installed(path: str) -> bool:
    return _SITES[0] in path or _SITES[1] in path


def in_project(path: str) -> str | None:
    """An absolute path as the repository names it ("" for its root); None for any other."""
    if path not in _known:
        if len(_known) > 100_000:
            _known.clear()
        _known[path] = _relative(os.path.join(os.path.normpath(path), ""))
    return _known[path]


def _relative(path: str) -> str | None:
    if not path.startswith(_NOT_PROJECT):
        for root in _ROOTS:
            if path.startswith(root) and not is_installed(path[len(root) - 1 :]):
                parts = path[len(root) : -1].split(os.sep)
                return "/".join(parts) if _NOISE.isdisjoint(parts) else None
    return None


def source(filename: str) -> str | None:
    """The project file that a code object's file name stands for."""
    if filename.startswith("<"):
        return None
    return in_project(filename if os.path.isabs(filename) else os.path.abspath(filename))
