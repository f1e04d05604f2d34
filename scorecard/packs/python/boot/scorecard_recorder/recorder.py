"""Gives every line that runs, and every input, to the context that it ran for, and keeps a journal of them.

A context is a test, a wide fixture, the collection of a file, the import of a module, or the session.
"""

from __future__ import annotations

import atexit
import gc
import marshal
import sys

from . import CHILD, JOURNALS, children, fast_exit, patching, paths, tracing
from .inputs import Inputs
from .unmocked import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import CodeType
    from typing import Any

    from .state import State

current: Recorder | None = None


class Context:
    def __init__(self, name: str) -> None:
        self.name = name
        self.lines: dict[str, set[int]] = {}
        self.inputs: set[str] = set()

    def add(self, lines: dict[str, set[int]], inputs: Any = ()) -> None:
        for path, numbers in lines.items():
            self.lines.setdefault(path, set()).update(numbers)
        self.inputs.update(inputs)


class Recorder:
    """All that a child process needs. pytest's own process has a SessionRecorder."""

    def __init__(self) -> None:
        self.session = Context("session")
        self.stack = [self.session]
        self.in_test = False
        self._forks_itself = False
        self.tracer = tracing.Monitor() if hasattr(sys, "monitoring") else tracing.Tracer()
        self.children = children.Children(self.depend, self.on_launch)
        for module in list(sys.modules.values()):  # A .pth file may have imported these before us.
            origin = getattr(module, "__dict__", {}).get("__file__")
            if origin and paths.source(origin):
                self.depend(f"read:{paths.source(origin)}")
        Inputs(self)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._on_forked)

    def depend(self, key: str, everywhere: bool = False) -> None:
        (self.session if everywhere else self.stack[-1]).inputs.add(key)

    def on_launch(self, words: list[str] | None, folder: str) -> None:
        """A program that is not Python, with its arguments if they are all that it reads."""
        for word in words or ():
            name = paths.in_project(os.path.abspath(os.path.join(folder, word)))
            if name and not word.startswith("-"):
                self.depend(f"read:{name}")
        if words is None:
            self.depend("opaque")

    def on_exec(self, code: Any) -> None:
        if hasattr(code, "co_filename") and paths.source(code.co_filename) is not None:
            self.follow(code)

    def follow(self, module: CodeType) -> None:
        self.tracer.follow(module)

    def found_module(self, origin: str) -> None:
        name = paths.in_project(origin)
        if name is not None:
            self.depend(f"{'exists' if name.endswith('.py') else 'read'}:{name}", everywhere=not name.endswith(".py"))
        elif not paths.is_installed(origin) and not origin.startswith((paths.STDLIB, paths.OURS)) and not self.in_test:
            self.depend(f"outside:{origin}", everywhere=True)  # Another checkout, installed as editable.

    def collect(self) -> dict[str, set[int]]:
        """Hand the lines that ran since the last call to the current context."""
        lines: dict[str, set[int]] = {}
        for filename, numbers in self.tracer.drain():
            lines.setdefault(paths.source(filename) or filename, set()).update(numbers)
        self.stack[-1].add(lines)
        return lines

    def collect_children(self) -> None:
        for lines, inputs in self.children.reports():
            self.stack[-1].add(lines, inputs)
        if self.tracer.was_displaced():
            self.depend("opaque")

    def become_child(self, inbox: str) -> None:
        """Report once, however the process ends. A kill leaves no report, which the parent notices."""
        pid = os.getpid()
        pending = [inbox]

        def report() -> None:
            if pending and os.getpid() == pid:
                self.collect()
                self.collect_children()
                for context in self.stack[1:]:
                    self.session.add(context.lines, context.inputs)
                children.send(pending.pop(), (self.session.lines, self.session.inputs))

        def _exit(status: int) -> Any:
            try:
                report()
            finally:
                os._exit(status)

        atexit.register(report)
        vars(sys.modules["os"])["_exit"] = _exit
        self.children.open_inbox()

    def _on_forked(self) -> None:
        if self._forks_itself:
            return
        self.tracer.drain()
        self.tracer.rearm()
        self.session = Context("session")
        self.stack = [self.session]
        self.become_child(self.children.inbox)


class Journal:
    """Written as it happens, so that a run that is cut short keeps what it learned."""

    def __init__(self) -> None:
        self.open()
        self._groups: dict[tuple[str, tuple[int, ...]], int] = {}
        self._pending: list[bytes] = []
        atexit.register(self.save)

    def open(self) -> None:
        self._pid, self.folder = os.getpid(), os.environ[JOURNALS]
        flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
        self._file = os.open(os.path.join(self.folder, f"{self._pid}.journal"), flags)

    def write(self, *entry: Any) -> None:
        data = marshal.dumps(entry, 4)
        self._pending += len(data).to_bytes(4, "big"), data

    def save(self) -> None:
        data, self._pending = memoryview(b"".join(self._pending)), []
        while data and os.getpid() == self._pid:
            data = data[os.write(self._file, data) :]

    def context(self, context: Context, **details: Any) -> None:
        """Tests often run the very same lines of a file: each such group is written once."""
        groups, fresh = [], []
        for path, lines in context.lines.items():
            key = path, tuple(lines)  # marshal sorts a set, slowly.
            if key not in self._groups:
                self._groups[key] = len(self._groups)
                fresh.append(key)
            groups.append(self._groups[key])
        self.write("context", context.name, fresh, groups, list(context.inputs), details)


class SessionRecorder(Recorder):
    def __init__(self) -> None:
        from .caches import Caches
        from .outputs import Outputs
        from .state import State

        self.journal = Journal()
        self.outputs = Outputs(self)
        self._filling: dict[str, Context] = {}
        super().__init__()
        self.caches = Caches(self.tracer, self.collect, lambda value, cell: self.state.watch(value, cell))
        self.state = State(self.caches.found)
        patching.around_loading(self._on_load)

    def fork(self) -> int:
        """The child takes over the session. It is no test's child."""
        self._forks_itself = True
        pid = os.fork()
        self._forks_itself = False
        if not pid:
            self.journal.open()
            self.children.open_inbox()
        return pid

    def follow(self, module: CodeType) -> None:
        super().follow(module)
        self.caches.loaded(module)

    def collect(self) -> Any:
        lines = super().collect()
        for cell in self.caches.active:
            self._filling.setdefault(cell, Context(cell)).add(lines)

    def depend(self, key: str, everywhere: bool = False) -> None:
        super().depend(key, everywhere)
        for cell in self.caches.active if hasattr(self, "caches") else ():
            self._filling.setdefault(cell, Context(cell)).inputs.add(key)

    def enter(self, name: str) -> Context:
        self._switch()
        self.stack.append(Context(name))
        return self.stack[-1]

    def leave(self, context: Context) -> None:
        self._switch()
        if context in self.stack:  # Not in a forked child.
            self.stack.remove(context)

    def _switch(self) -> None:
        self.collect()
        self.collect_children()
        self.tracer.rearm()

    def flush(self) -> None:
        """Write out the contexts that never end."""
        for context in (self.session, *self._filling.values()):
            if context.lines or context.inputs:
                self.journal.context(context)
                context.lines, context.inputs = {}, set()

    def _on_load(self, spec: ModuleSpec) -> Callable[[], None] | None:
        path = paths.source(spec.origin) if spec.origin and spec.has_location else None
        if path is None:
            return None
        importer = next((c.name for c in self.stack if c.name.startswith(("file:", "test:"))), "session")
        by_library = not _imported_by_project()
        self.state.modules.add(spec.name)
        context = self.enter(f"import:{path}")

        def end() -> None:
            self.leave(context)
            self.journal.context(context, importer=importer, by_library=by_library)
            if spec.name in sys.modules:
                self.imported(sys.modules[spec.name], context.name)

        return end

    def imported(self, module: Any, author: str) -> None:
        """An import may have changed other modules' state, as by registering a plugin. In a test, the test did."""
        changed = set() if self.in_test else set(self.state.changes())
        if changed:
            self.journal.write("wrote", [author], changed, set())
        if type(module) is type(sys):
            self.journal.write("managed", _managed_classes(module, self.state))
            self.state.watch_module(module)


def _managed_classes(module: Any, state: State) -> set[str]:
    """The classes that a metaclass, a hook or a library's base may hand to code that never names them."""

    def is_plain(base: type) -> bool:
        name = str(vars(base).get("__module__", "builtins"))
        if name in state.modules or name == module.__name__:
            return "__init_subclass__" not in vars(base) and not issubclass(base, type)
        origin = getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or ""
        return not paths.is_installed(origin) or name == "typing_extensions"

    classes = [(name, value) for name, value in list(vars(module).items()) if issubclass(type(value), type)]
    return {name for name, value in classes if not all(map(is_plain, (*value.__mro__, *type(value).__mro__)))}


def _imported_by_project() -> bool:
    """A module that a library loads by name, such as Django's settings, is read in ways that no source shows."""
    frame: Any = sys._getframe(2)
    while frame and frame.f_code.co_filename.startswith(("<frozen", paths.OURS)):
        frame = frame.f_back
    return frame is not None and paths.source(frame.f_code.co_filename) is not None


def start() -> None:
    global current
    inbox = os.environ.get(CHILD)
    if inbox:
        current = Recorder()
        current.become_child(inbox)
    else:
        gc.disable()  # Until pytest is loaded.
        fast_exit.prepare()
        current = SessionRecorder()
