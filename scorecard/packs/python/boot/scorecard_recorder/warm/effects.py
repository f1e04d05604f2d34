"""What migrations do outside their database's file, which a copy of that file would lack."""

from __future__ import annotations

import sys

from .. import paths
from ..unmocked import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from types import FrameType
    from typing import Any

_DJANGO_S_PRAGMAS = ("FOREIGN_KEY", "TABLE_INFO", "TABLE_XINFO", "INDEX_", "LEGACY_ALTER_TABLE")
_OF_THE_CONNECTION = ("foreign_keys", "legacy_alter_table")  # The pragmas that Django's schema editor sets.
_REACHING_OUT = ("subprocess.", "socket.", "sqlite3.", "shutil.", "_thread.start", "os.")  # Audit events.
_ONLY_READING = ("os.listdir", "os.scandir", "os.walk")

# No look finds all that a library keeps, so the project's migrations may call only what is known to keep nothing.
# Each is the start of `MODULE.FUNCTION`.
_HARMLESS = (
    "django.db.", "django.apps.", "django.conf.", "django.contrib.auth.get_user_model", "django.utils.timezone.now",
    *(f"django.utils.{name}." for name in ("asyncio", "connection", "deconstruct", "functional", "text", "tree")),
    "builtins.", "_frozen_importlib", "importlib.", "io.", "_io.", "codecs.", "encodings.", "contextlib.",
    "collections.", "datetime.", "enum.", "functools.", "json.", "re.", "typing.", "uuid.", "zoneinfo.",
    "genericpath.", "posixpath.", "pathlib.", "logging.getLogger", "logging.debug", "logging.info", "logging.warning",
    "sqlite3.fetch", "sqlite3.close",
    *(f"scorecard_recorder.{name}" for name in ("inputs.", "lookups.", "warm.", "patching.__call__")),
)  # fmt: skip
_EXCEPT = ("django.db.models.signals.", "django.conf.__setattr__", "django.conf.__delattr__")


class Effects:
    def __init__(self, connection: Any, migrations: list[Any]) -> None:
        self.found: list[str] = []
        self._connection = connection
        self._operations = list(_flattened(each for migration in migrations for each in migration.operations))
        self._is_watching = False

    def watching(self, apply: Callable[[], Any]) -> Any:
        def audit(event: str, args: tuple[Any, ...]) -> None:
            if self._is_watching and (event == "open" or event.startswith(_REACHING_OUT)):
                self._on_event(event, args)

        before, followed = self._pragmas(), self._follow_calls()
        self._is_watching = True
        sys.addaudithook(audit)
        try:
            with self._connection.execute_wrapper(self._on_statement):
                state = apply()
        finally:
            self._is_watching = False
            for operation, attributes in followed:
                operation.__dict__ = attributes
        if self._pragmas() != before:
            self.found.append("a pragma")
        return state

    def _pragmas(self) -> list[Any]:
        return [self._connection.connection.execute(f"PRAGMA {name}").fetchall() for name in _OF_THE_CONNECTION]

    def _on_event(self, event: str, args: tuple[Any, ...]) -> None:
        is_reading = not args[2] & (os.O_WRONLY | os.O_RDWR) if event == "open" else event in _ONLY_READING
        if not is_reading and not sys._getframe(2).f_code.co_filename.startswith("<frozen importlib"):  # Bytecode.
            self.found.append(event)

    def _on_statement(self, execute: Any, sql: str, *rest: Any) -> Any:
        verb, subject = [*str(sql).upper().split(None, 1), "", ""][:2]
        if verb == "ATTACH" or (verb == "PRAGMA" and not subject.startswith(_DJANGO_S_PRAGMAS)):
            self.found.append(sql)
        return execute(sql, *rest)

    def _follow_calls(self) -> list[tuple[Any, dict[str, Any]]]:
        """Of `RunPython` and of other operations than Django's. Returns them, with their own namespaces.

        Those are set aside and not edited, which the recorder would take for a change of the project's state.
        """
        followed = []
        for operation in self._operations:
            kind = type(operation)
            name = "database_forwards" if not kind.__module__.startswith("django.") else "code"
            if callable(getattr(operation, name, None)):
                followed.append((operation, vars(operation)))
                operation.__dict__ = {**vars(operation), name: self._profiled(getattr(operation, name))}
        return followed[::-1]

    def _profiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def profiled(*args: Any, **options: Any) -> Any:
            before = sys.getprofile()
            sys.setprofile(self._on_call)
            try:
                return function(*args, **options)
            finally:
                sys.setprofile(before)

        return profiled

    def _on_call(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and _is_project_s(frame):
            self._on_library_call(function.__module__ or _class_of(function).__module__, function.__name__)
        elif event == "call" and frame.f_back and _is_project_s(frame.f_back) and not _is_project_s(frame):
            self._on_library_call(frame.f_globals.get("__name__"), frame.f_code.co_name)

    def _on_library_call(self, module: object, function: str) -> None:
        name = f"{module}.{function}"
        if not name.startswith(_HARMLESS) or name.startswith(_EXCEPT):
            self.found.append(name)


def _flattened(operations: Iterable[Any]) -> Iterator[Any]:
    for operation in operations:
        yield operation
        yield from _flattened(getattr(operation, "database_operations", ()))


def _class_of(method: Any) -> type:
    """The one that defines a built-in method."""
    owner = method.__self__ if isinstance(method.__self__, type) else type(method.__self__)
    return next((kind for kind in reversed(owner.__mro__) if method.__name__ in vars(kind)), owner)


def _is_project_s(frame: FrameType) -> bool:
    return paths.source(frame.f_code.co_filename) is not None
