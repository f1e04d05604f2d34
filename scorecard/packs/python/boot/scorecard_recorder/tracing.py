"""Which lines of the project run."""

from __future__ import annotations

import os
import sys
from opcode import hasjrel

from . import ARCS, CHILD, TRACER, arcs, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType
    from typing import Any

_GENERATOR = 0x20  # A flag of code objects.
_LONG_CODE = 4_000  # Bytes.


def start() -> Monitor | Tracer:
    """A test's child records no arcs, since coverage.py may not measure it."""
    with_arcs = ARCS in os.environ and not os.environ.get(CHILD)
    if not hasattr(sys, "monitoring"):
        return Tracer(_native_tracer(), with_arcs)
    native = _native_tracer() if with_arcs else None
    return ArcMonitor(native) if native else Monitor()


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            yield from nested(constant)


def _is_long_table(module: CodeType) -> bool:
    """With no branch, all of its lines run. Events for them would take quadratic time, as Python seeks each number."""
    data = module.co_code
    return len(data) > _LONG_CODE and not module.co_exceptiontable and set(hasjrel).isdisjoint(data[::2])


def _is_in_fixture() -> bool:
    """Whether pytest is what drives the generator of the event that is being handled."""
    caller = sys._getframe(2).f_back
    return caller is not None and caller.f_globals.get("__name__") == "_pytest.fixtures"


class Monitor:
    """Python 3.12 and later. A line reports once, then runs at full speed until `rearm`."""

    sees_calls = True

    def __init__(self) -> None:
        self._monitoring = monitoring = vars(sys)["monitoring"]
        self._tool = next(tool for tool in (4, 3, 2, 0) if monitoring.get_tool(tool) is None)
        self._lines: dict[str, set[int]] = {}
        self.rearm: Callable[[], None] = monitoring.restart_events
        lines, disable = self._lines, monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> Any:
            try:
                lines[code.co_filename].add(line)
            except KeyError:
                lines[code.co_filename] = {line}
            return disable

        monitoring.use_tool_id(self._tool, "scorecard")
        monitoring.register_callback(self._tool, monitoring.events.LINE, on_line)

    def follow(self, module: CodeType) -> None:
        """Only the project's code is instrumented, so pytest and libraries pay nothing."""
        for code in nested(module):
            if code is module and _is_long_table(code):
                self._lines.setdefault(code.co_filename, set()).update(line for *_, line in code.co_lines() if line)
            else:
                self._add_events(code, self._monitoring.events.LINE)

    def on_calls(self, enter: Callable[[CodeType], None], leave: Callable[[CodeType, Any], None]) -> None:
        """A fixture that yields counts as two calls, since the test that runs between them is no part of it."""
        events, register = self._monitoring.events, self._monitoring.register_callback
        register(self._tool, events.PY_START, lambda code, _: enter(code))
        register(self._tool, events.PY_RETURN, lambda code, _, value: leave(code, value))
        register(self._tool, events.PY_RESUME, lambda code, _: enter(code) if _is_in_fixture() else None)
        register(self._tool, events.PY_YIELD, lambda code, *_: leave(code, None) if _is_in_fixture() else None)

    def follow_calls(self, code: CodeType) -> None:
        events = self._monitoring.events
        pauses = events.PY_YIELD | events.PY_RESUME if code.co_flags & _GENERATOR else 0
        self._add_events(code, events.PY_START | events.PY_RETURN | pauses)

    def _add_events(self, code: CodeType, events: int) -> None:
        self._monitoring.set_local_events(
            self._tool, code, self._monitoring.get_local_events(self._tool, code) | events
        )

    def drain(self) -> list[tuple[str, set[int]]]:
        """The lines since the last call, by file name."""
        return [self._lines.popitem() for _ in range(len(self._lines))]

    def was_displaced(self) -> bool:
        return False


class ArcMonitor(Monitor):
    """A line that reports once cannot show its arcs. So lines come from a tracer, and only calls are monitored."""

    def __init__(self, native: Any) -> None:
        super().__init__()
        self._tracer = Tracer(native, with_arcs=True)
        self.rearm = self._tracer.rearm

    def follow(self, module: CodeType) -> None:
        self._tracer.follow(module)

    def drain(self) -> list[tuple[str, set[int]]]:
        return self._tracer.drain()

    def was_displaced(self) -> bool:
        return self._tracer.was_displaced()


class Tracer:
    """Older interpreters: coverage.py's C tracer where one can be loaded, else a trace function, which has no arcs."""

    sees_calls = False

    def __init__(self, native: Any, with_arcs: bool) -> None:
        import threading

        self._lines: dict[str, set[int]] = {}
        self._decisions: dict[str, Any] = {}
        self._native = native
        self._with_arcs = with_arcs and native is not None
        self._unpacked: arcs.Unpacked | None = None
        self._thread = threading.get_ident
        self._main = self._thread()
        self._of_thread: dict[int, Any] = {}
        self._installed = self._install()
        threading.settrace(lambda frame, event, arg: self._install()(frame, event, arg))

    def _install(self) -> Any:
        if self._native is None:
            sys.settrace(self._on_call)
            return sys.gettrace()
        tracer = self._native.CTracer()
        tracer.data, tracer.should_trace_cache, tracer.should_trace = self._lines, self._decisions, self._decide
        tracer.trace_arcs, tracer.file_tracers, tracer.warn = self._with_arcs, {}, lambda *args, **options: None
        tracer.check_include, tracer.lock_data, tracer.unlock_data = slice, int, int  # Cheap, true, and never traced.
        tracer.should_start_context = tracer.switch_context = tracer.concur_id_func = tracer.disable_plugin = None
        # Freeing a tracer that was never stopped ends the tracing of whichever thread frees it. The garbage collector
        # would do that at any time, since a generator holds the tracer of the thread that started it.
        if self._thread() in self._of_thread:
            self._of_thread[self._thread()].stop()
        self._of_thread[self._thread()] = tracer
        return tracer.start()

    def _decide(self, filename: str, frame: FrameType) -> Any:
        decision = self._native.CFileDisposition()
        decision.trace, decision.source_filename = paths.source(filename) is not None, filename
        decision.file_tracer, decision.has_dynamic_filename = None, False
        return decision

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        filename = frame.f_code.co_filename
        if filename not in self._decisions:
            self._decisions[filename] = self._line_tracer(filename) if paths.source(filename) else None
        return self._decisions[filename]

    def _line_tracer(self, filename: str) -> Any:
        add = self._lines.setdefault(filename, set()).add

        def on_line(frame: FrameType, event: str, arg: Any) -> Any:
            if event == "line":
                add(frame.f_lineno)
            return on_line

        return on_line

    def follow(self, module: CodeType) -> None:
        """Every frame is traced already."""

    def rearm(self) -> None:
        """No line is ever switched off."""

    def drain(self) -> list[tuple[str, set[int]]]:
        drained = [(filename, set(lines)) for filename, lines in list(self._lines.items()) if lines]
        for filename, lines in drained:
            self._lines[filename] -= lines  # In place: running frames hold the set.
        return [(filename, self._unpack(packed)) for filename, packed in drained] if self._with_arcs else drained

    def _unpack(self, packed: set[int]) -> set[int]:
        if self._unpacked is None:
            self._unpacked = arcs.Unpacked(packed)
        return set().union(*map(self._unpacked.__getitem__, packed))

    def was_displaced(self) -> bool:
        """A debugger or a RecursionError removes a tracer. Put ours back."""
        if self._thread() != self._main or sys.gettrace() is self._installed:
            return False
        is_ours = getattr(sys.gettrace(), "data", None) is self._lines  # A thread's, through a frame that it started.
        self._installed = self._install()
        return not is_ours


class _LoadedTracer:
    """Gives the extension that we loaded to a project that imports the same file. A second load of it is empty."""

    def __init__(self, file: str, module: Any) -> None:
        self._file, self._module = file, module

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "coverage.tracer":
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec is None or not os.path.samefile(spec.origin, self._file):
            return None
        spec.loader = self
        return spec

    def create_module(self, spec: Any) -> Any:
        return self._module

    def exec_module(self, module: Any) -> None:
        """It has run already."""


def _native_tracer() -> Any:
    """The extension alone, of ours or of the project's coverage 7: importing the package would cost 50 ms."""
    from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec

    for folder in [os.environ.get(TRACER, ""), *(os.path.join(entry, "coverage") for entry in sys.path)]:
        file = os.path.join(folder, "tracer" + EXTENSION_SUFFIXES[0])
        if os.path.exists(file):
            loader = ExtensionFileLoader("coverage.tracer", file)
            module = loader.create_module(ModuleSpec("coverage.tracer", loader, origin=file))
            loader.exec_module(module)
            sys.modules.pop("coverage.tracer", None)
            sys.meta_path.insert(0, _LoadedTracer(file, module))
            if hasattr(module.CTracer, "lock_data"):
                return module
    return None
