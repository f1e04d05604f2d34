"""What a test can leave changed in the process itself."""

from __future__ import annotations

import _locale
import sys
from types import ModuleType

from . import CHILD, EVERYONE, django_state
from .digests import UNREADABLE
from .unmocked import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


_OF_THE_RUN = {"PYTEST_CURRENT_TEST", CHILD}
_READ_ARGUMENTS = "argv parse_args parse_known_args ArgumentParser docopt Fire main".split()


def _settings() -> dict[str, Any]:
    """What any test may depend on, by its name in a user's words."""
    modules = sys.modules
    try:
        folder = os.getcwd()
    except OSError:
        folder = ""
    logging, decimal = modules.get("logging"), modules.get("decimal")
    levels = (logging.root.level, logging.root.manager.disable, logging.root.disabled) if logging else (30, 0, False)
    context = decimal.getcontext() if decimal else None
    return {
        "the working folder": folder,
        "the recursion limit": sys.getrecursionlimit(),
        "the locale": _locale.setlocale(_locale.LC_ALL),
        "the level of logging": levels,
        "the decimal context": (context.prec, context.rounding) if context else (28, "ROUND_HALF_EVEN"),
        **django_state.read(),
    }


def _loggers() -> dict[str, Any]:
    logging = sys.modules.get("logging")
    known = list(logging.root.manager.loggerDict.items()) if logging else []
    states = ((name, vars(logger)) for name, logger in known)
    return {
        name: (state["level"], state["disabled"], state["propagate"], len(state["filters"]))
        for name, state in states
        if "level" in state and (state["level"] or state["disabled"] or state["filters"] or not state["propagate"])
    }


class ProcessState:
    def __init__(self) -> None:
        self._settings = _settings()
        self._arguments = sys.argv[:]
        self._path = sys.path[:]
        self._expected: set[str] = set()
        self._loggers = _loggers()
        self._variables = dict(vars(os.environ)["_data"])
        self._modules = dict(sys.modules)

    def expect_on_path(self, folder: str) -> None:
        """pytest itself puts a test file's folder, or one above it, on sys.path."""
        while folder not in self._expected:
            self._expected.add(folder)
            folder = os.path.dirname(folder)

    def _path_changed(self) -> bool:
        before, self._path = self._path, sys.path[:]
        if before == self._path:
            return False
        one, other = ({os.path.abspath(str(entry)) for entry in each} - self._expected for each in (before, self._path))
        return one != other

    def seen(self) -> list[Any]:
        """As of the last call of `changes`. Modules are left out, as imports add to them."""
        variables = {name: value for name, value in self._variables.items() if os.fsdecode(name) not in _OF_THE_RUN}
        return [self._settings, self._arguments, self._path, self._loggers, variables]

    def changes(self) -> dict[str, list[Any]]:
        """The cells that changed since the last call, each with what it holds now."""
        changed: dict[str, list[Any]] = {}
        settings, loggers, variables = _settings(), _loggers(), vars(os.environ)["_data"]
        if self._path_changed():
            changed[f"{EVERYONE}`sys.path`"] = [self._path]
        if settings != self._settings:
            before, self._settings = self._settings, settings
            differing = (name for name in {**before, **settings} if [before.get(name)] != [settings.get(name)])
            changed.update((EVERYONE + name, [settings.get(name)]) for name in differing)
        if sys.argv != self._arguments:
            self._arguments = sys.argv[:]
            changed.update((f"name:{name}", [self._arguments]) for name in _READ_ARGUMENTS)
        if loggers != self._loggers:
            self._loggers = loggers
            changed.update((f"name:{name}", [loggers]) for name in ("caplog", "assertLogs", "logging"))
        if variables != self._variables:
            names = {os.fsdecode(name): name for name, _ in variables.items() ^ self._variables.items()}
            changed.update((f"env:{name}", [variables.get(names[name])]) for name in names.keys() - _OF_THE_RUN)
            self._variables = dict(variables)
        if sys.modules != self._modules:
            changed.update((cell, [UNREADABLE]) for cell in self._replaced_modules())
        return changed

    def _replaced_modules(self) -> set[str]:
        """Stand-ins for modules. A real import has a spec."""
        before, self._modules = self._modules, dict(sys.modules)
        names = [name for name, module in before.items() if self._modules.get(name) is not module]
        for name in self._modules.keys() - before.keys():
            module = self._modules[name]
            if "." not in name and (not issubclass(type(module), ModuleType) or module.__spec__ is None):
                names.append(name)
        return {f"name:{name.rpartition('.')[2]}" for name in names}
