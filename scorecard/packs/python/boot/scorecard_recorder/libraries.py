"""Inputs and shared state that pass through a well-known library, where no file access or variable shows them."""

from __future__ import annotations

import sys
from _thread import get_ident

from . import patching, paths
from .callers import LIBRARY, user_of
from .stores import Stores

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from .recorder import Recorder, SessionRecorder

_LOCALE_VARIABLES = "LANG LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME".split()
_SHARED_LOOP = "loop:running"
_DEFAULT_LOOP = "loop:default"


def follow_inputs(recorder: Recorder) -> None:
    compiled: dict[str, dict[str, set[int]]] = {}  # By template: the lines of the project's tags that compiled it.

    def locale(module: ModuleType) -> None:
        def on_set(_: Any, category: int, name: Any = None) -> None:
            for variable in _LOCALE_VARIABLES if name == "" else ():  # "" takes the locale from the environment.
                recorder.depend(f"env:{variable}", everywhere=True)

        patching.after_calls(module, "_setlocale", on_set)

    def metadata(module: Any) -> None:
        def on_search(_: Any, finder: Any, name: str | None, *rest: Any) -> None:
            if name:
                recorder.depend(f"package:{name}", everywhere=True)
                recorder.depend(f"package:{name} version", everywhere=user_of(sys._getframe(1)) == LIBRARY)

        patching.after_calls(module.MetadataPathFinder, "_search_paths", on_search)

    def templates(module: Any) -> None:
        """Django reads a template once, and then serves it from this cache."""

        def on_template(template: Any, *_: Any, **__: Any) -> None:
            name = paths.source(str(getattr(getattr(template, "origin", None), "name", "<")))
            if name:
                recorder.depend(f"read:{name}")
                recorder.depend(f"served:{name}")
                recorder.stack[-1].add(compiled.get(name, {}))

        patching.after_calls(module.Loader, "get_template", on_template)

    def tags(module: Any) -> None:
        compile_nodelist, main = module.Template.compile_nodelist, get_ident()

        def followed(template: Any) -> Any:
            name = paths.source(str(getattr(template.origin, "name", "<")))
            if not name or get_ident() != main:
                return compile_nodelist(template)
            recorder.collect()
            recorder.tracer.rearm()
            try:
                return compile_nodelist(template)
            finally:
                compiled[name] = recorder.collect()

        module.Template.compile_nodelist = patching.unseen(followed)

    patching.when_imported("django.template.base", tags)
    patching.when_imported("locale", locale)
    patching.when_imported("importlib.metadata", metadata)
    patching.when_imported("django.template.loaders.cached", templates)


class SharedResources:
    """Event loops and stores that outlive a test. Each is a cell."""

    def __init__(self, recorder: SessionRecorder) -> None:
        self._recorder = recorder
        self.stores = Stores(recorder)
        self._loops: list[Any] = []  # Those that ran since the last look.
        self._default = self._default_loop()
        patching.when_imported("asyncio", self._follow_loops)

    def changes(self) -> set[str]:
        written = self.stores.changes()
        loops, self._loops = self._loops, []
        if any(map(_has_work_left, loops)):
            written.add(_SHARED_LOOP)
        before, self._default = self._default, self._default_loop()
        if before != self._default:
            written.add(_DEFAULT_LOOP)
        return written

    def _follow_loops(self, asyncio: Any) -> None:
        def on_run(_: Any, loop: Any) -> None:
            self._recorder.depend(_SHARED_LOOP)
            self._loops.append(loop)

        def on_asked(_: Any, policy: Any) -> None:
            if not str(sys._getframe(2).f_globals.get("__name__")).startswith("pytest"):  # It only puts the loop back.
                self._recorder.depend(_DEFAULT_LOOP)

        patching.after_calls(asyncio.BaseEventLoop, "run_forever", on_run)
        for name in ("BaseDefaultEventLoopPolicy", "_BaseDefaultEventLoopPolicy"):
            patching.after_calls(vars(asyncio.events).get(name), "get_event_loop", on_asked)

    @staticmethod
    def _default_loop() -> tuple[bool, str]:
        """Whether `asyncio.get_event_loop()` can give a loop that runs, and whose."""
        policy = getattr(sys.modules.get("asyncio.events"), "_event_loop_policy", None)
        local = getattr(policy, "_local", None)
        loop = getattr(local, "_loop", None)
        is_usable = not getattr(loop, "_closed", False) if loop else not getattr(local, "_set_called", False)
        return is_usable, type(policy).__module__.partition(".")[0] if policy else "asyncio"


def _has_work_left(loop: Any) -> bool:
    timers = [timer for timer in loop._scheduled if not timer.cancelled()]
    return not loop.is_closed() and bool(timers or loop._ready or sys.modules["asyncio"].all_tasks(loop))
