"""Standing between a program and the standard library, where no audit event tells what it does."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_machinery = sys.modules["_frozen_importlib"]
_waiting: dict[str, list[Callable[[ModuleType], None]]] = {}


def unseen(function: Any) -> Any:
    """Make a function's frames pass for importlib's, which warnings and tracebacks skip."""
    function.__code__ = function.__code__.replace(co_filename="<frozen importlib._bootstrap>")
    return function


def around_loading(begin: Callable[[ModuleSpec], Callable[[], None] | None]) -> None:
    """Call `begin` before any module runs, and what it returns afterwards."""
    load = _machinery._load_unlocked

    def _load_unlocked(spec: ModuleSpec) -> Any:
        end = begin(spec)
        try:
            return load(spec)
        finally:
            if end:
                end()

    _machinery._load_unlocked = unseen(_load_unlocked)  # type: ignore[attr-defined]


def after_finding(review: Callable[[str, ModuleSpec | None], ModuleSpec | None]) -> None:
    """Let `review` see, and replace, what any finder answers for a module's name."""
    find = _machinery._find_spec

    def _find_spec(name: str, *args: Any, **options: Any) -> ModuleSpec | None:
        return review(name, find(name, *args, **options))

    for module in filter(None, (_machinery, sys.modules.get("importlib.util"))):
        vars(module)["_find_spec"] = unseen(_find_spec)


def when_imported(name: str, patch: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:
        patch(sys.modules[name])
        return
    if not _waiting:
        around_loading(_patcher)
    _waiting.setdefault(name, []).append(patch)


def _patcher(spec: ModuleSpec) -> Callable[[], None] | None:
    def end() -> None:
        for patch in _waiting[spec.name] if spec.name in sys.modules else ():
            patch(sys.modules[spec.name])

    return end if spec.name in _waiting else None


def after_calls(owner: Any, name: str, note: Callable[..., None]) -> None:
    """Give `note` the result and the arguments of each call of a function or a method, if this version has it."""
    original = vars(owner).get(name) if owner else None
    if original is None:
        return
    function = getattr(original, "__func__", original)

    def noted(*args: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        result = None
        try:
            result = function(*args, **options)
            return result
        finally:
            try:  # noqa: SIM105
                note(result, *args, **options)
            except (AttributeError, TypeError):  # The call failed early, or was made on a mock.
                pass

    noted.__name__, noted.__doc__, vars(noted)["__wrapped__"] = name, function.__doc__, function
    setattr(owner, name, unseen(noted) if function is original else type(original)(unseen(noted)))


class Noting:
    """A built-in function that reports its first argument. Like a built-in, it does not bind as a method."""

    def __init__(self, function: Any, note: Callable[[Any], None]) -> None:
        self.__wrapped__ = function
        self.__name__ = self.__qualname__ = function.__name__
        self._note = note

    def __call__(self, *args: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        if args:
            self._note(args[0])
        return self.__wrapped__(*args, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return eval, (f"__import__('os').{self.__name__}",)


def note_calls(name: str, note: Callable[[Any], None]) -> None:
    """Watch a function of `os`, keeping its place in the `os.supports_*` sets."""
    original = getattr(os, name)
    noting = Noting(original, note)
    setattr(os, name, noting)
    for features in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        if original in features:
            features.add(noting)
