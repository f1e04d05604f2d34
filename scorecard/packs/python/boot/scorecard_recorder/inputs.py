"""What running code takes from outside itself: files, folders, variables, modules and other programs.

Each becomes a key such as `read:data/rates.json`. scorecard/selection/inputs.py gives every kind its meaning.
"""

from __future__ import annotations

import sys

from . import patching, paths
from .callers import LIBRARY, MACHINERY, called_from, called_library, caller_of
from .unmocked import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import FrameType
    from typing import Any

    from .outputs import Outputs
    from .recorder import Recorder

_WRITES = os.O_WRONLY | os.O_RDWR
_FINDS_MODULES = "_iter_file_finder_modules"  # Behind `pkgutil.iter_modules`.
_ASKS_FOR_A_FILE = frozenset({"isfile", "is_file", _FINDS_MODULES})
_ASKS_IF_PRESENT = _ASKS_FOR_A_FILE.union(
    "exists lexists isdir islink ismount is_dir is_symlink realpath _joinrealpath resolve samefile".split(),
    ("makedirs", "mkdir"),
)
_ITERATING = frozenset({"copy", "__iter__", "__repr__", "__eq__", "__or__", "__ror__"})


class Inputs:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._outputs: Outputs | None = getattr(recorder, "outputs", None)  # Only pytest's own process has tests.
        self._settled = {"PYTEST_CURRENT_TEST"}  # Variables that pytest sets, or that every test depends on.
        self._copying: tuple[Any, int] | None = None  # The instruction, such as `dict(os.environ)`, that takes all.
        handlers: dict[str, Callable[..., None]] = {
            "exec": recorder.on_exec,
            "open": self._on_open,
            "os.listdir": self._on_list,
            "os.scandir": self._on_list,
            "sqlite3.connect": self._on_database,
            "ctypes.dlopen": lambda path: self._note("read", path),
            "os.rename": lambda source, target, *_: self._wrote(target),
            **dict.fromkeys(("os.system", "os.exec", "os.spawn", "os.forkpty"), lambda *_: recorder.depend("opaque")),
            "os.mkdir": self._on_mkdir,
            "os.posix_spawn": self._on_posix_spawn,
        }
        handler_of = handlers.get

        def audit(event: str, args: tuple[Any, ...]) -> None:
            handler = handler_of(event)
            if handler is not None:
                handler(*args)

        sys.addaudithook(audit)
        for name in ("stat", "lstat", "access"):
            patching.note_calls(name, self._on_stat)
        patching.after_finding(self._on_find)
        self._watch_variables()

    def _on_open(self, path: Any, mode: str | None, flags: int) -> None:
        if not flags & (os.O_TRUNC | os.O_EXCL):
            self._note("update" if flags & _WRITES else "read", path)
        if flags & _WRITES:
            self._wrote(path)

    def _on_database(self, path: Any) -> None:
        if path not in (":memory:", ""):  # These two give each connection a database of its own.
            self._on_open(path, None, os.O_RDWR)

    def _on_list(self, path: Any) -> None:
        caller = sys._getframe(1).f_back  # None in a thread that runs only built-in functions.
        if caller and caller.f_code.co_name == _FINDS_MODULES and caller.f_locals.get("path") == path:
            self._note("stat", os.path.join(path, "__init__.py"))  # It lists a subfolder only to learn this.
            return
        opened = f"/proc/self/fd/{path}" if isinstance(path, int) else ""
        self._note("list", os.readlink(opened) if opened and os.access(opened, os.F_OK) else path or ".")

    def _on_stat(self, path: Any) -> None:
        self._note("stat", path)
        if isinstance(path, str) and "bin" in path and called_from("which"):
            self._recorder.depend(f"which:{os.path.basename(path)}")

    def _on_posix_spawn(self, *args: Any) -> None:
        if not called_from("_execute_child"):
            self._recorder.depend("opaque")

    def _wrote(self, given: Any) -> None:
        path = _absolute(given) if self._recorder.in_test else None
        if path and self._outputs and caller_of()[0] != MACHINERY:
            self._outputs.wrote(path)

    def _on_mkdir(self, given: Any, *_: Any) -> None:
        path = _absolute(given)
        if path and self._outputs:
            self._outputs.made_folder(path)

    def _note(self, kind: str, given: Any) -> None:
        path = _absolute(given)
        if path is None or (self._outputs and self._outputs.includes(path)):
            return
        name = paths.in_project(path)
        if name is None:
            return
        who, through = caller_of(is_source=name.endswith(".py"))
        if who == MACHINERY:
            return
        if kind == "stat" and not _ASKS_IF_PRESENT.isdisjoint(through):
            self._recorder.depend(f"exists:{name}")
            if who == LIBRARY and not _ASKS_FOR_A_FILE.isdisjoint(through):  # As for a template, along a search path.
                self._recorder.depend(f"kept:{called_library()}:exists:{name}", everywhere=True)
        else:
            key = f"{'list' if kind == 'list' else 'read'}:{name}"
            self._recorder.depend(key)
            if who == LIBRARY and kind != "stat" and not name.endswith(".py"):  # It may keep that for any later test.
                how = "updated" if kind == "update" else "kept"
                self._recorder.depend(f"{how}:{called_library()}:{key}", everywhere=True)

    def _on_find(self, name: str, spec: ModuleSpec | None) -> ModuleSpec | None:
        if spec is None:
            self._recorder.depend(f"module:{name.rpartition('.')[2]}")
            self._recorder.depend(f"package:{name.partition('.')[0]}", everywhere=True)
        elif spec.origin and spec.has_location:
            self._recorder.found_module(name, spec.origin)
        return spec

    def _on_variable(self, name: str, caller: FrameType) -> None:
        code = caller.f_code
        is_copied = code.co_name in _ITERATING or (code, caller.f_lasti) == self._copying
        who = MACHINERY if is_copied else caller_of()[0]
        if who == LIBRARY:
            self._settled.add(name)
        if who != MACHINERY:
            self._recorder.depend(f"env:{name}", everywhere=who == LIBRARY)

    def _watch_variables(self) -> None:
        environ = type(os.environ)
        get, iterate = environ.__getitem__, environ.__iter__

        def __getitem__(mapping: Any, name: Any) -> Any:
            __tracebackhide__ = True
            if isinstance(name, (str, bytes)) and name not in self._settled:
                self._on_variable(os.fsdecode(name), sys._getframe(1))
            return get(mapping, name)

        def __iter__(mapping: Any) -> Any:
            if caller_of()[0] != MACHINERY:
                self._recorder.depend("env:")
                frame = sys._getframe(1)
                frame = frame.f_back or frame if frame.f_code.co_name == "__iter__" else frame
                self._copying = frame.f_code, frame.f_lasti
            return iterate(mapping)

        environ.__getitem__, environ.__iter__ = __getitem__, __iter__  # type: ignore[method-assign]


def _absolute(path: Any) -> str | None:
    try:
        text = os.fsdecode(path)
        return text if text.startswith("/") and "/." not in text else os.path.abspath(text)
    except (TypeError, OSError):  # A file descriptor; a deleted working folder.
        return None
