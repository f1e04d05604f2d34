"""Names that code gets from the project's modules in ways that no source of the project shows.

A module that is imported by a string, or by code from outside the project, is given a class that reports each name
that is read from it. Such a read is the input `attribute:PATH:NAME`, where the name `*` stands for all.
"""

from __future__ import annotations

import builtins
import sys
from opcode import opmap
from types import ModuleType

from . import ROUTES_OF, patching, paths
from .callers import LIBRARY, MACHINERY, PROJECT, user_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_OF_THE_IMPORT_SYSTEM = frozenset("__spec__ __path__ __name__ __file__ __class__ __loader__ __package__".split())
_IMPORT_FROM = opmap["IMPORT_FROM"]
_read = ModuleType.__getattribute__


class Lookups:
    def __init__(self, depend: Callable[[str, bool], None]) -> None:
        self.packages: set[str] = set()  # The top-level names of the project's modules.
        self.follows_routes = False  # Whether it is recorded which of Django's routes each test uses.
        self._depend = depend

        def __getattribute__(module: ModuleType, name: str) -> Any:
            __tracebackhide__ = True
            if name in _OF_THE_IMPORT_SYSTEM or not self._note(module, name, sys._getframe(1)):
                return _read(module, name)
            value = _read(module, name)
            self._watch(value)  # A dotted name goes on into a submodule.
            return value

        def __dir__(module: ModuleType) -> Any:
            """Tells which names there are, and not their values."""
            self._note(module, "__dir__", sys._getframe(1))
            names = _read(module, "__dict__")
            return names["__dir__"]() if "__dir__" in names else list(names)

        space = {"__getattribute__": __getattribute__, "__dir__": __dir__, "__slots__": (), "__module__": "builtins"}
        self._watched = type("module", (ModuleType,), space)
        self._follow_imports()

    def _follow_imports(self) -> None:
        machinery = vars(sys.modules["_frozen_importlib"])
        by_statement, by_name, packages = builtins.__import__, machinery["_gcd_import"], self.packages

        def __import__(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
            try:
                module = by_statement(name, globals, locals, fromlist, level)
            except ImportError as error:  # Its depth tells some callers whether the module itself is what is missing.
                error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
                raise
            if not level and name.partition(".")[0] in packages:
                is_statement = globals is not None and type(fromlist) is not list  # C code passes a list.
                if not (is_statement and paths.source(sys._getframe(1).f_code.co_filename)):
                    self._imported(module, sys.modules.get(name))
            return module

        def _gcd_import(*args: Any, **options: Any) -> Any:
            module = by_name(*args, **options)
            if _path_of(module) and sys._getframe(1).f_code.co_name == "import_module":
                self._imported(module)
            return module

        __import__.__module__, __import__.__qualname__ = "builtins", "__import__"
        builtins.__import__ = patching.unseen(__import__)
        machinery["_gcd_import"] = patching.unseen(_gcd_import)

    def _imported(self, *modules: Any) -> None:
        frame = sys._getframe(2)
        who = user_of(frame)
        code = (frame.f_back or frame).f_code if frame.f_code.co_name == "import_module" else frame.f_code
        is_at_top = code.co_name == "<module>" and paths.source(code.co_filename) is not None
        for module in modules if who != MACHINERY else ():
            self._watch(module)
            if (is_at_top or type(module) is not self._watched) and _path_of(module):  # Its reads go unreported.
                self._depend(f"attribute:{_path_of(module)}:*", who == LIBRARY)

    def _watch(self, value: Any) -> None:
        if type(value) is ModuleType and _path_of(value):
            value.__class__ = self._watched

    def _note(self, module: ModuleType, name: str, frame: Any) -> bool:
        """Whether the read is one that only this can tell of."""
        code = frame.f_code
        is_own = paths.source(code.co_filename) is not None
        if code.co_filename.startswith("<frozen importlib") or (is_own and code.co_code[frame.f_lasti] == _IMPORT_FROM):
            return False
        if name == "urlpatterns" and self.follows_routes and frame.f_globals.get("__package__") == "django.urls":
            self._depend(f"{ROUTES_OF}{_path_of(module)}", True)
            return False
        who = PROJECT if is_own else user_of(frame)
        if who != MACHINERY:  # A library may keep what it read, for any later test.
            self._depend(f"attribute:{_path_of(module)}:{'*' if name == '__dict__' else name}", who == LIBRARY)
        return who != MACHINERY


def _path_of(module: Any) -> str | None:
    file = _read(module, "__dict__").get("__file__") if issubclass(type(module), ModuleType) else None
    return paths.source(file) if type(file) is str else None
