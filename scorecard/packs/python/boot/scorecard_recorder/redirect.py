"""An editable install points at the user's work tree. While a scratch copy is judged, it must lead there."""

from __future__ import annotations

import os
import sys

from . import patching, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec


def install(work_tree: str, copy: str) -> None:
    def moved(path: str) -> str:
        if not os.path.isabs(path) or os.path.join(path, "").startswith(os.path.join(copy, "")):
            return path
        name = paths.in_project(os.path.realpath(path))
        return path if name is None else os.path.normpath(os.path.join(copy, name))

    def review(name: str, spec: ModuleSpec | None) -> ModuleSpec | None:
        """For installs that use a finder, not a path."""
        if spec is None or (spec.origin and (paths.is_installed(spec.origin) or spec.origin.startswith(paths.STDLIB))):
            return spec
        folders = spec.submodule_search_locations
        if spec.origin and spec.has_location and moved(spec.origin) != spec.origin:
            from importlib.util import spec_from_file_location

            origin, within = moved(spec.origin), folders and [moved(folder) for folder in folders]
            return spec_from_file_location(name, origin, submodule_search_locations=within) if exists(origin) else None
        if not spec.origin and folders and [moved(folder) for folder in folders] != list(folders):
            spec.submodule_search_locations = [moved(folder) for folder in folders]
        return spec

    exists = os.path.exists
    sys.path[:] = map(moved, sys.path)
    patching.after_finding(review)
