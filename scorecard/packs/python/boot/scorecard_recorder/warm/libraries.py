"""Importing libraries ahead of need, and noting what each one's import stood on."""

from __future__ import annotations

import builtins
import opcode
import os
import sys
from contextlib import contextmanager

from .. import CHILD, paths, unmocked
from ..patching import unseen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from importlib.machinery import ModuleSpec
    from types import CodeType
    from typing import Any

machinery: Any = sys.modules["_frozen_importlib"]

_OF_NO_RUN = ("package:", "module:", "env:")  # The recorder's inputs that are checked here, or cannot go out of date.
_SET_BY_RUNNERS = ("sys", "warnings")  # Their streams, arguments and filters are rebound in every run.
_IS_FUNCTION = 1  # CO_OPTIMIZED: such code does not run at import, as a class's body does.
# The instructions that load a name, each with the number of flag bits in its argument.
_SHIFTS = {"LOAD_NAME": 0, "LOAD_ATTR": sys.version_info >= (3, 12), "LOAD_METHOD": 0}
_LOADS = {opcode.opmap[name]: shift for name, shift in _SHIFTS.items() if name in opcode.opmap}


class Library:
    """One module."""

    def __init__(self, name: str) -> None:
        self.module: Any = None
        self.imports = {name.rpartition(".")[0]} - {""}
        self.variables: dict[bytes, bytes | None] = {}
        self.found: dict[str, str | None] = {}  # By top-level name: the file that an import found, or "" for none.
        self.names: set[str] = set()  # Those that its top level spells out.
        self.used: set[str] = set()  # Those whose values it uses there, and does not just import.


def is_library(spec: ModuleSpec) -> bool:
    places = [spec.origin] if spec.has_location else list(spec.submodule_search_locations or ())
    return all(paths.is_installed(f"{place}{os.sep}") or str(place).startswith(paths.STDLIB) for place in places)


def namespace(module: object) -> dict[str, Any]:
    """Asking a lazy module for it in the usual way would load that module."""
    return object.__getattribute__(module, "__dict__") if issubclass(type(module), type(sys)) else {}


def file_of(module: object) -> str:
    file = namespace(module).get("__file__")
    return file if type(file) is str else ""


def stamp(file: str) -> tuple[int, ...]:
    try:
        status = unmocked.os.stat(file)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


def origin_of(spec: ModuleSpec | None) -> str | None:
    return spec.origin if spec else ""


@contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if getattr(owner, name) is value:
            setattr(owner, name, before)


class _Variables(dict):  # type: ignore[type-arg]
    """Stands beneath `os.environ`, where the recorder above does not take us for the reader."""

    note: Callable[[bytes], None]

    def __getitem__(self, name: bytes) -> Any:
        self.note(name)
        return super().__getitem__(name)


class Libraries:
    def __init__(self, inputs: set[str], unfit: set[str]) -> None:
        """`inputs` is where the recorder notes what is read. `unfit` are the modules that must not be held."""
        self.held: dict[str, Library] = {}
        self.unfit = unfit
        self.is_spoiled = False  # An unfit module has run, and this process must not serve.
        self._inputs, self._seen = inputs, set(inputs)
        self._before = set(sys.modules)
        self._loading: list[str] = []
        self._process: tuple[object, ...] = ()

    def load(self, names: Iterable[str]) -> None:
        self._process = _process_state()
        environ: Any = os.environ
        variables = _Variables(environ._data)
        variables.note = self._note_variable
        loading, finding = replaced(machinery, "_load_unlocked", self._loader()), self._finding()
        reading, reading_bytes = replaced(environ, "_data", variables), replaced(os.environb, "_data", variables)
        with loading, finding, reading, reading_bytes, self._importers(), self._warnings():
            for name in names:
                self._try(name)
        self._spread_unfitness()

    def _try(self, name: str) -> None:
        try:
            if name not in self.unfit:
                __import__(name)
        except (Exception, SystemExit):  # As when it needs Django's settings.
            self.unfit.add(name)
            self.is_spoiled = True

    def _reject(self) -> None:
        """The module that is loading cannot be held."""
        self.unfit.update(self._loading[-1:])
        self.is_spoiled = True

    def _current(self) -> Library:
        return self.held[self._loading[-1]] if self._loading else Library("")

    def _note_variable(self, name: bytes) -> None:
        if name != CHILD.encode():  # The recorder's own, which is another in each run.
            self._current().variables[name] = vars(os.environ)["_data"].get(name)

    def _finding(self) -> Any:
        find = machinery._find_spec

        def _find_spec(name: str, *args: Any, **options: Any) -> Any:
            spec = find(name, *args, **options)
            if "." not in name:
                self._current().found[name] = origin_of(spec)
            return spec

        return replaced(machinery, "_find_spec", unseen(_find_spec))

    def _loader(self) -> Any:
        load = machinery._load_unlocked

        def _load_unlocked(spec: ModuleSpec) -> Any:
            self._settle()
            if spec.name in self.unfit or not is_library(spec):
                self._reject()
                raise ImportError(f"{spec.name} cannot be loaded ahead")
            self._current().imports.add(spec.name)
            library = self.held[spec.name] = Library(spec.name)
            if "." not in spec.name:
                library.found[spec.name] = spec.origin
            self._loading.append(spec.name)
            try:
                library.module = load(spec)
                library.names, library.used = _top_level_names(spec)
                return library.module
            finally:
                self._settle()
                self._loading.pop()

        return unseen(_load_unlocked)

    def _settle(self) -> None:
        """Give the module that is loading what has happened since the last look."""
        fresh, before, self._process = self._inputs - self._seen, self._process, _process_state()
        self._seen |= fresh
        if before != self._process or "env:" in fresh or not all(key.startswith(_OF_NO_RUN) for key in fresh):
            self._reject()
        for name in sys.modules.keys() - self._before - self.held.keys():  # It was put there by hand, as an alias is.
            self.held[name] = Library("")
            self.held[name].imports.update(self._loading[-1:])
            self.held[name].module = sys.modules[name]
            self._current().imports.add(name)

    @contextmanager
    def _importers(self) -> Iterator[None]:
        """A module that is loaded already passes only through these."""
        by_statement, by_name = builtins.__import__, machinery._gcd_import

        def __import__(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
            module = by_statement(name, globals, locals, fromlist, level)
            whole = machinery._resolve_name(name, machinery._calc___package__(globals), level) if level else name
            listed = getattr(module, "__all__", ()) if fromlist and "*" in fromlist else fromlist or ()
            self._current().imports.update([whole], (f"{whole}.{each}" for each in listed))
            return module

        def _gcd_import(name: str, package: str | None = None, level: int = 0) -> Any:
            self._current().imports.add(machinery._resolve_name(name, package, level) if level and package else name)
            return by_name(name, package, level)

        with replaced(builtins, "__import__", unseen(__import__)), replaced(
            machinery, "_gcd_import", unseen(_gcd_import)
        ):
            yield

    @contextmanager
    def _warnings(self) -> Iterator[None]:
        """A run may take a warning for an error, so a module that gives one must load in the run."""
        import warnings

        filters: Any = warnings.filters
        warnings.filterwarnings("always", module="|the warm process")
        ours = filters[0]
        with replaced(warnings, "showwarning", lambda *_: self._reject()):
            yield
        filters[:] = [each for each in filters if each is not ours]

    def _spread_unfitness(self) -> None:
        """A module that failed to load is no loss if it fails in a run too, as one for another platform does."""
        while (
            more := {name for name, each in self.held.items() if not each.imports.isdisjoint(self.unfit)} - self.unfit
        ):
            self.unfit |= more
            self.is_spoiled = True
        self.held = {name: each for name, each in self.held.items() if name in sys.modules}
        for name, library in self.held.items():
            library.module = sys.modules[name]

    def bindings(self, library: Library) -> Iterator[tuple[dict[str, Any], str, Any]]:
        """What a module's top level may have read of other modules: each namespace, name and value.

        Of a function that it uses, these are also the globals that the function names.
        """
        for imported in library.imports.difference(_SET_BY_RUNNERS):
            space = namespace(sys.modules.get(imported))
            for name in library.names & space.keys():
                if f"{imported}.{name}" not in self.held:  # A submodule is hidden with its name.
                    yield space, name, space[name]
                if name in library.used and type(function := space[name]) is type(namespace):
                    inner = function.__globals__
                    for each in inner.keys() & function.__code__.co_names:
                        if not namespace(inner[each]):
                            yield inner, each, inner[each]


def _process_state() -> tuple[object, ...]:
    """A fork has no threads, and a run must not start in another folder or with other variables."""
    return len(os.listdir("/proc/self/task")), os.getcwd(), dict(vars(os.environ)["_data"]), sys.path[:]


def _top_level_names(spec: ModuleSpec) -> tuple[set[str], set[str]]:
    """All of them, and those that are loaded."""
    code = getattr(spec.loader, "get_code", lambda _: None)(spec.name)
    pending: list[CodeType] = [code] if code else []
    for each in pending:
        pending += [
            inner for inner in each.co_consts if type(inner) is type(each) and not inner.co_flags & _IS_FUNCTION
        ]
    return {name for each in pending for name in each.co_names}, {name for each in pending for name in _loaded(each)}


def _loaded(code: CodeType) -> Iterator[str]:
    argument = 0
    for operation, low in zip(code.co_code[::2], code.co_code[1::2]):
        argument |= low
        if operation in _LOADS:
            yield code.co_names[argument >> _LOADS[operation]]
        argument = argument << 8 if operation == opcode.EXTENDED_ARG else 0
