"""Gives every line that runs, and every input, to the context that it ran for, and keeps a journal of them.

A context is a test, a wide fixture, the collection of a file, the import of a module, or the session.
"""

from __future__ import annotations

import atexit
import gc
import marshal
import sys
from itertools import filterfalse

from . import CHILD, IN_CHILD, JOURNALS, LEFT, RUNNER, arcs, children, fast_exit, libraries, patching, paths, tracing
from .inputs import Inputs
from .lookups import Lookups
from .unmocked import os
from .warm import WARM

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import CodeType, ModuleType
    from typing import Any, TypeGuard

    from .state import State
    from .values import Value

current: Recorder | None = None


class Context:
    def __init__(self, name: str) -> None:
        self.name = name
        self.lines: dict[str, set[int]] = {}
        self.inputs: set[str] = set()
        self.apart: set[str] = set()  # The files that ran only in other programs, which see none of this one's memory.

    def add(self, lines: dict[str, set[int]], inputs: Any = (), is_apart: bool = False) -> None:
        if is_apart:
            self.apart.update(lines.keys() - self.lines.keys())
        elif self.apart:
            self.apart.difference_update(lines)
        for path, numbers in lines.items():
            self.lines.setdefault(path, set()).update(numbers)
        self.inputs.update(inputs)


class Recorder:
    """All that a child process needs. pytest's own process has a SessionRecorder."""

    def __init__(self) -> None:
        self.session = Context("session")
        self.stack = [self.session]
        self.in_test = False
        self._is_forking_a_run = False
        self.tracer = tracing.start()
        self.children = children.Children(self.depend, self.on_launch)
        self.lookups = Lookups(self.depend)
        for name, module in list(sys.modules.items()):  # A .pth file may have imported these before us.
            origin = getattr(module, "__dict__", {}).get("__file__")
            if origin and paths.source(origin):
                self.depend(f"read:{paths.source(origin)}")
            elif origin and paths.is_installed(origin):
                self.found_module(name, origin)
        Inputs(self)
        libraries.follow_inputs(self)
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

    def found_module(self, module: str, origin: str) -> None:
        name, package = paths.in_project(origin), module.partition(".")[0]
        if name is not None:
            self.lookups.packages.add(package)
            self.depend(f"{'exists' if name.endswith('.py') else 'read'}:{name}", everywhere=not name.endswith(".py"))
        elif paths.is_installed(origin):
            self.depend(f"package:{package}", everywhere=True)
        elif not origin.startswith((paths.STDLIB, paths.OURS)) and not self.in_test:
            self.depend(f"outside:{origin}", everywhere=True)  # Another checkout, installed as editable.

    def collect(self) -> dict[str, set[int]]:
        """Hand the lines that ran since the last call to the current context."""
        lines: dict[str, set[int]] = {}
        for filename, numbers in self.tracer.drain():
            lines.setdefault(paths.source(filename) or filename, set()).update(numbers)
        self.stack[-1].add(lines)
        return lines

    def collect_children(self) -> None:
        for (lines, inputs), is_forked in self.children.reports():
            # coverage.py may not see into a child, so a floor can count none of this.
            plain = {path: set(filterfalse(arcs.is_arc, numbers)) for path, numbers in lines.items()}
            self.stack[-1].add(plain, [*inputs, *(IN_CHILD + path for path in lines)], is_apart=not is_forked)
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
        if self._is_forking_a_run:
            return
        self.tracer.drain()
        self.tracer.rearm()
        self.session = Context("session")
        self.stack = [self.session]
        self.become_child(self.children.inbox)


class JournalWriter:
    """Written as it happens, so that a run that is cut short keeps what it learned."""

    def __init__(self) -> None:
        self.open()
        self._groups: dict[tuple[str, tuple[int, ...]], int] = {}
        self._pending: list[bytes] = []
        atexit.register(self.save)

    def open(self) -> None:
        self._pid = os.getpid()
        flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
        self._file = os.open(os.path.join(os.environ[JOURNALS], f"{self._pid}.journal"), flags)

    def write(self, *entry: Any) -> None:
        data = marshal.dumps(entry, 4)
        self._pending += len(data).to_bytes(4, "big"), data

    def save(self) -> None:
        data, self._pending = memoryview(b"".join(self._pending)), []
        while data and os.getpid() == self._pid:
            data = data[os.write(self._file, data) :]
            if not data:  # The file's own time, since a test may have mocked the clock.
                self.write("written", os.fstat(self._file).st_mtime_ns)

    def context(self, context: Context, **details: Any) -> None:
        """Tests often run the very same lines of a file: each such group is written once."""
        groups, fresh = [], []
        for path, lines in context.lines.items():
            key = path, tuple(lines)  # marshal sorts a set, slowly.
            if key not in self._groups:
                self._groups[key] = len(self._groups)
                fresh.append(key)
            groups.append(self._groups[key])
        self.write("context", context.name, fresh, groups, list(context.inputs), details, context.apart)


class SessionRecorder(Recorder):
    def __init__(self) -> None:
        from .caches import Caches
        from .django_routes import Routes
        from .outputs import Outputs
        from .state import State
        from .values import LoadedValues

        self.journal = JournalWriter()
        self.outputs = Outputs(self)
        self._left: dict[str, dict[str, Value]] = {}  # By import that is under way: what it has left in other modules.
        self._filling: dict[str, Context] = {}
        self._filling_files: dict[str, set[str]] = {}
        self.plan: dict[str, Any] = {}  # Once the runner has read it.
        self.examined_before: set[str] = set()  # Files of which the record has what their imports change.
        super().__init__()
        self.caches = Caches(self.tracer, self.collect, lambda value, cell: self.state.watch(value, cell))
        self.state = State(self.caches.found)
        self.values: LoadedValues | None = LoadedValues(self.state.modules)
        self.routes = Routes(self, self.values.of_part)
        self.lookups.follows_routes = True
        self.resources = libraries.SharedResources(self)
        patching.around_loading(self._on_load)

    def fork_for_run(self) -> int:
        """As `os.fork`, for the warm process. The child is a run of its own, and no child of a test."""
        self._is_forking_a_run = True
        pid = os.fork()
        self._is_forking_a_run = False
        self.children.open_inbox()
        if not pid:
            self.journal.open()
        return pid

    def follow(self, module: CodeType) -> None:
        super().follow(module)
        self.caches.loaded(module)
        if self.values:
            self.values.compiled(module)

    def collect(self) -> dict[str, set[int]]:
        lines = super().collect()
        for cell in self.caches.active if lines else ():
            self._filling.setdefault(cell, Context(cell)).add(lines)
            self._filling_files.setdefault(cell, set()).update(lines)
        return lines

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
        if context.name.startswith(("test:", "fixture:")):
            for cell in self.state.hit_caches():
                for each in self.stack[1:]:
                    each.inputs.add(cell)
        for cell in self.caches.busy if not self.in_test else ():  # What ran in its fillers' files may have filled it.
            files = self._filling_files.get(cell, set()).intersection(context.lines)
            self._filling.setdefault(cell, Context(cell)).add({path: context.lines[path] for path in files})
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
                context.lines, context.inputs, context.apart = {}, set(), set()

    def _on_load(self, spec: ModuleSpec) -> Callable[[], None] | None:
        path = paths.source(spec.origin) if spec.origin and spec.has_location else None
        if path is None:
            return None
        importer = next((c.name for c in self.stack if c.name.startswith(("file:", "test:"))), "session")
        self.state.modules.add(spec.name)
        self._blame_importer(path)
        context = self.enter(f"import:{path}")

        def end() -> None:
            self.leave(context)
            module, values = sys.modules.get(spec.name), None
            if module is not None:
                self.imported(module, context.name, path)
            if _is_module(module) and importer != f"file:{path}":
                values = self._values_of(module, path)
            self.journal.context(context, importer=importer, values=values)

        return end

    def _values_of(self, module: ModuleType, path: str) -> dict[str, Value] | None:
        """None where the record has them, or nothing is kept of this run."""
        self.routes.imported(module, path)
        left = self._left.pop(f"import:{path}", {})
        if not self.values:
            return None
        if path in self.examined_before:
            self.values.of(module, with_members=False)  # Those at its top can stand in another's digest.
            return None
        return {**self.values.of(module), **self.routes.values(module), **left}

    def _is_examined(self, context: Context) -> bool:
        kind, _, path = context.name.partition(":")
        return kind in ("import", "file") and path not in self.examined_before

    def _blame_importer(self, upcoming: str) -> None:
        """What a module has done by calling other files is its own doing, and not that of the next that it imports."""
        self.collect()
        importer, is_passed_over = self.stack[-1], upcoming in self.examined_before
        if self._is_examined(importer):
            if is_passed_over or (importer.name.startswith("import:") and len(importer.lines) > 1):
                self._blame(importer.name)
        elif self.examined_before and not is_passed_over:
            self._blame(None)

    def _blame(self, author: str | None) -> None:
        changed = {} if self.in_test else self.state.changes()
        if changed and author:
            self.journal.write("wrote", [author], set(changed), self.caches.followed_throughout(()))
            if self.values and author.startswith("import:"):
                left = self._left.setdefault(author, {})
                for cell, news in changed.items():
                    before = left.get(LEFT + cell, (0, ()))
                    left[LEFT + cell] = self.values.of_cell(before, self.state.bound(cell), news)
        if not self.in_test:
            self.caches.after_look()

    def before_file(self, path: str) -> None:
        """What the files that were passed over have changed is on record, and is not this one's doing."""
        if self.examined_before and path not in self.examined_before:
            self._blame(None)

    def imported(self, module: Any, author: str, path: str) -> None:
        """An import may have changed other modules' state, as by registering a plugin. In a test, the test did."""
        if path not in self.examined_before:
            self._blame(author)
        elif self._is_examined(self.stack[-1]):
            self._blame(None)
        if _is_module(module):
            self.journal.write("managed", _managed_classes(module, self.state))
            self.state.watch_module(module)


def _managed_classes(module: Any, state: State) -> set[str]:
    """The classes that a metaclass, a hook or a base from outside the project may use in ways that no source shows."""

    def is_plain(base: type) -> bool:
        name = "builtins" if base is type else str(vars(base).get("__module__", "builtins"))
        if name in state.modules or name == module.__name__:
            return "__init_subclass__" not in vars(base) and not issubclass(base, type)
        return name in ("builtins", "abc", "typing", "typing_extensions")

    def is_foreign(base: type) -> bool:
        return not is_plain(base) and vars(base).get("__module__") not in {*state.modules, module.__name__}

    classes = [(name, value) for name, value in list(vars(module).items()) if issubclass(type(value), type)]
    classes = [(name, kind) for name, kind in classes if vars(kind).get("__module__") == module.__name__]
    managed = [(name, kind) for name, kind in classes if not all(map(is_plain, (*kind.__mro__, *type(kind).__mro__)))]
    mixed = (kind for _, kind in managed if any(map(is_foreign, kind.__mro__)))  # It sees their bases' members too.
    return {name for name, _ in managed} | {base.__name__ for kind in mixed for base in kind.__mro__}


def _is_module(value: Any) -> TypeGuard[ModuleType]:
    return issubclass(type(value), type(sys))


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
        if WARM in os.environ:
            from .warm.server import Server

            Server(current, current.fork_for_run).serve()  # It returns only in a fork, once for each run.
        if os.environ.pop(RUNNER, None) == "django":
            from . import django_runner

            django_runner.start(current)
