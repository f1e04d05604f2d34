"""One fork of the warm process: it hands out the libraries, and learns which ones the next run will want."""

from __future__ import annotations

import marshal
import sys

from .. import JOURNALS, paths
from ..patching import unseen
from ..unmocked import open, os
from .libraries import file_of, is_library, machinery

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from importlib.machinery import ModuleSpec
    from typing import Any

    from ..recorder import Context, SessionRecorder
    from .hidden import Hidden

EVERY_RUN = "session"


class ForkedRun:
    """Until the tests are collected, it can still give up and start the command cold.

    From then on it may use any library that is held, since a full run would by then have loaded them all.
    """

    def __init__(self, recorder: SessionRecorder, hidden: Hidden, wanted: dict[str, str], report: str) -> None:
        """`wanted` gives each library's asker: a test file, a conftest, or every run. `report` is for the server."""
        self._recorder, self._hidden, self._wanted, self._report = recorder, hidden, wanted, report
        self._asked: dict[str, str] = {}
        self.entered: list[Context] = []  # Up to the second test. The rest would only take memory.
        self._tests = 0
        self._may_give_up = True

    def begin(self, argv: list[str], variables: dict[str, str]) -> None:
        self._cold = argv, variables, os.getcwd(), [os.dup(number) for number in range(3)]
        load, enter, write = machinery._load_unlocked, self._recorder.enter, self._recorder.journal.write

        def _load_unlocked(spec: ModuleSpec) -> Any:
            if self._hand_out(spec):
                return sys.modules[spec.name]
            if self._may_give_up and is_library(spec):  # In this order, which modules that import each other need.
                self._asked.setdefault(spec.name, self._asker())
            return load(spec)

        def entered(name: str) -> Any:
            context = enter(name)
            if self._tests < 2:
                self.entered.append(context)
                self._tests += name.startswith("test:")
            return context

        def written(kind: str, *values: Any) -> None:
            if kind in ("collected", "failed") and self._may_give_up:
                self._end_start_up(has_failed=kind == "failed")
            write(kind, *values)

        machinery._load_unlocked = unseen(_load_unlocked)
        vars(self._recorder)["enter"], vars(self._recorder.journal)["write"] = entered, written

    def _hand_out(self, spec: ModuleSpec) -> bool:
        hidden = self._hidden
        if spec.name not in hidden.held or not is_library(spec):
            return False
        names = hidden.with_imports(spec.name)
        if self._may_give_up and any(map(hidden.is_out_of_date, names)):
            self._start_cold(unfit=filter(hidden.is_out_of_date, list(hidden.held)))
        hidden.show(names)
        return True

    def _asker(self) -> str:
        outer = (context.name for context in self._recorder.stack[1:])
        return next((name for name in outer if name.startswith("file:") or name.endswith("conftest.py")), EVERY_RUN)

    def _end_start_up(self, *, has_failed: bool) -> None:
        """A library that is no longer imported has still left its marks on others, as a plugin does by registering."""
        entered = {EVERY_RUN, *(context.name for context in self.entered)}
        askers = set(self._wanted.values()) if self._loads_everything() else entered
        missed = [name for name in self._hidden.held if self._wanted.get(name) in askers]
        installed = [name for name in missed if paths.is_installed(file_of(self._hidden.held[name].module))]
        if installed and not has_failed:
            self._start_cold(dropped=installed)
        self._may_give_up = False
        self._tell({name: asker for name, asker in self._asked.items() if name in sys.modules})
        for descriptor in self._cold[3]:
            os.close(descriptor)

    def _loads_everything(self) -> bool:
        """An asker that such a run does not load is no longer a part of the suite, as after a change of settings."""
        return not self._recorder.plan["skip_files"]

    def _tell(self, asked: dict[str, str], unfit: Iterable[str] = (), dropped: Iterable[str] = ()) -> None:
        with open(self._report, "wb") as file:
            marshal.dump((asked, list(unfit), list(dropped)), file)

    def _start_cold(self, unfit: Iterable[str] = (), dropped: Iterable[str] = ()) -> None:
        """Never returns. The process keeps its id and its streams, so its caller notices nothing."""
        self._tell({}, unfit, dropped)
        argv, variables, folder, descriptors = self._cold
        os.unlink(os.path.join(variables[JOURNALS], f"{os.getpid()}.journal"))
        for number, descriptor in enumerate(descriptors):
            os.dup2(descriptor, number)
        os.chdir(folder)
        os.execve(argv[0], argv, variables)
