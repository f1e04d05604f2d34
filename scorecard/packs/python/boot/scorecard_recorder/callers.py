"""Whose code asks for a file or a variable: the project's, a library's, or that of pytest and Python themselves."""

from __future__ import annotations

import sys

from . import paths
from .unmocked import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

PROJECT, LIBRARY, MACHINERY, _STANDARD = range(4)

_IMPORTING = frozenset({"_find_and_load", "get_code", "find_spec", "_find_spec", "_load_unlocked", "<module>"})
_OUR_CALLERS = frozenset({"_followed", "_load_unlocked", "_find_spec", "__import__", "_gcd_import"})
_SOURCE_READERS = frozenset({"getsourcelines", "findsource"})
_PYTEST = tuple(
    f"{os.sep}{name}{os.sep}" for name in ("_pytest", "pluggy", "xdist", "execnet", "pytest_cov", "iniconfig")
)
_PY_PATH = os.path.join("_pytest", "_py", "")  # Its `py.path` opens files for others, as pathlib does.
_STANDARD_PLACES = ("<frozen", paths.STDLIB)
_PACKAGE = __name__.rpartition(".")[0]
# What `mock.patch` is to replace stands in the test's source, and `importlib.resources` wants only a folder.
_NAMES_NOTHING_NEW = (f"{os.sep}mock.py", f"resources{os.sep}_common.py", f"importlib{os.sep}_common.py")
# Django's runner is one more test runner. Hypothesis reads every source only to seed its random examples.
_OTHER_MACHINERY = (os.path.join("django", "test", "runner.py"), os.path.join("internal", "constants_ast.py"))
_NEAR = 10  # Frames.

_owners: dict[str, int] = {}


def caller_of(is_source: bool = False) -> tuple[int, dict[str, str]]:
    """Who asks, and the standard library's functions that it asks through, each with its file."""
    frame: FrameType | None = sys._getframe(2)
    while frame and _only_passes_on(frame):
        frame = frame.f_back
    through: dict[str, str] = {}
    file = "<"
    while frame:
        code = frame.f_code  # Once: each read raises an audit event.
        file = code.co_filename
        owner = _owner(file)
        if owner == _STANDARD and code.co_name == "<module>" and frame.f_globals.get("__name__") == "__main__":
            owner = LIBRARY  # A child such as `python -m doctest`.
        if owner != _STANDARD:
            return _judged(owner, through, is_source), through
        through[code.co_name] = file
        frame = frame.f_back
    # Only the standard library's frames: those of the interpreter's start, or of a pool's thread, which serves anyone.
    return _judged(MACHINERY if file.startswith("<") else LIBRARY, through, is_source), through


def user_of(frame: FrameType | None) -> int:
    """Whose code takes a module or one of its names. Code that is made at run time counts as the project's."""
    while frame:
        file = frame.f_code.co_filename
        owner = _STANDARD if frame.f_code.co_name == "importorskip" else _owner(file)
        if file.endswith(_NAMES_NOTHING_NEW) or owner == MACHINERY:
            return MACHINERY
        if owner in (PROJECT, LIBRARY):
            return LIBRARY if paths.is_installed(file) else PROJECT
        frame = frame.f_back
    return LIBRARY


def called_library() -> str:
    """The top-level name of the library that the project, or the test runner, has called."""
    frame: FrameType | None = sys._getframe(2)
    name = ""
    while frame and (not name or _owner(frame.f_code.co_filename) in (LIBRARY, _STANDARD)):
        if _owner(frame.f_code.co_filename) == LIBRARY:
            name = str(frame.f_globals.get("__name__")).partition(".")[0]
        frame = frame.f_back
    return name


def called_from(function: str) -> bool:
    frame: FrameType | None = sys._getframe(2)
    for _ in range(_NEAR):
        if frame is None or frame.f_code.co_name == function:
            return frame is not None
        frame = frame.f_back
    return False


def _only_passes_on(frame: FrameType) -> bool:
    """Our frames do, but for a look at a program that is about to start, and our stand-ins for importlib."""
    package = str(frame.f_globals.get("__name__")).rpartition(".")[0]
    return package == _PACKAGE and frame.f_code.co_name not in _OUR_CALLERS


def _judged(owner: int, through: dict[str, str], is_source: bool) -> int:
    if owner == MACHINERY or not through:
        return owner
    files = " ".join(through.values()) + " "
    for_traceback = is_source and f"{os.sep}linecache.py " in files and _SOURCE_READERS.isdisjoint(through)
    for_packages = f"importlib{os.sep}metadata" in files  # It lists every folder of sys.path.
    if for_traceback or for_packages or not _IMPORTING.isdisjoint(through):
        return MACHINERY
    return LIBRARY if f"{os.sep}gettext.py " in files else owner


def _owner(filename: str) -> int:
    if filename not in _owners:
        _owners[filename] = _owner_of(filename)
    return _owners[filename]


def _owner_of(filename: str) -> int:
    if filename.startswith(paths.OURS) or filename.endswith(_OTHER_MACHINERY):
        return MACHINERY
    if _PY_PATH in filename or (filename.startswith(_STANDARD_PLACES) and not paths.is_installed(filename)):
        return _STANDARD
    if filename.startswith("<") or paths.source(filename) is not None:
        return PROJECT
    if any(name in filename for name in _PYTEST):
        return PROJECT if "pytester" in filename else MACHINERY
    return LIBRARY
