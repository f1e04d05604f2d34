"""A copy of Django's migrated SQLite test database, so that not every run has to apply the migrations.

Only their application is left out. The migrations are still imported, and the signals before and after are sent.
The copy serves while all that went into it is unchanged:

- Each copy has a name, which the record keeps. A change to what the session runs or reads makes a new record.
- The plan lists the modules whose imports may now leave other values. None of them may have been loaded by then.
  Under pytest the migrations run in a fixture, and when a change reaches all its users, the list has every edited file.
- The files of the migrations, of the code that they called, and of earlier fixtures must not have been touched.

None is made if the migrations leave more than empty tables, since rows may hold the time, or chance.
"""

from __future__ import annotations

import marshal
import sys

from .. import ROOT, patching, paths
from ..unmocked import open, os
from .effects import Effects
from .libraries import file_of, stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    from ..recorder import Context, SessionRecorder

_OF_FILES = ("read", "list", "exists")  # Kinds of the recorder's inputs.
_BOOKKEEPING = ("django_migrations", "sqlite_sequence")
# A signal's receivers by model, and a model's fields. Django computes them again whenever they are missing.
_DJANGO_S_CACHES = {"cache:sender_receivers_cache", "cache:_get_fields_cache"}
_SETTING_UP = ("session", "fixture:django_db_setup")  # Contexts. The plan knows when a change reaches these.


class MigratedDatabase:
    def __init__(self, recorder: SessionRecorder, folder: str) -> None:
        self._recorder = recorder
        self._file, self._notes = os.path.join(folder, "database"), os.path.join(folder, "database-notes")
        self.entered: list[Context] = []  # By the run, from its start.
        self._is_asked = False
        patching.when_imported("django.db.migrations.executor", self._install)

    def _install(self, module: Any) -> None:
        kind, migrate = module.MigrationExecutor, module.MigrationExecutor.migrate

        def migrated(executor: Any, *args: Any, **options: Any) -> Any:
            is_first, self._is_asked = not self._is_asked, True
            if is_first and type(executor) is kind and self._is_plain_setup(executor.connection, options):
                return self._migrate(executor, lambda: migrate(executor, *args, **options), options)
            return migrate(executor, *args, **options)

        kind.migrate = patching.unseen(migrated)

    def _is_plain_setup(self, connection: Any, options: dict[str, Any]) -> bool:
        """Whether Django is making its one test database, before any test has run."""
        frame: Any = sys._getframe()
        while frame and frame.f_code.co_name != "create_test_db":
            frame = frame.f_back
        return bool(
            frame
            and type(connection.connection) is getattr(sys.modules.get("_sqlite3"), "Connection", None)
            and len(sys.modules["django.db"].connections.all()) == 1
            and self._recorder.stack[-1].name in _SETTING_UP
            and sum(context.name.startswith("test:") for context in self.entered) <= 1
            and options.get("plan")
            and options.get("state")
            and not any(is_backwards for _, is_backwards in options["plan"])
        )

    def _migrate(self, executor: Any, apply: Callable[[], Any], options: dict[str, Any]) -> Any:
        plan = self._recorder.plan
        if plan.get("database") is None:
            return apply()
        migrations = [migration for migration, _ in options["plan"]]
        database = executor.connection.connection
        start = self._start(database, migrations)
        notes = self._read_notes()
        if not (notes and notes["start"] == start and _still_holds(notes, plan)):
            return self._build(executor.connection, migrations, apply, start)
        self._recorder.journal.write("database", [notes["name"]])
        if not notes["is_copied"]:
            return apply()
        _copy(self._file, database, is_restoring=True)
        self._recorder.stack[-1].add(notes["lines"], notes["inputs"])
        for name in notes["modules"]:
            __import__(name)
        state = options["state"]
        vars(state).pop("apps", None)  # With it, each operation would make its models anew.
        for migration in migrations:
            migration.mutate_state(state, preserve=False)
        return state

    def _start(self, database: Any, migrations: list[Any]) -> Any:
        """What the migrations begin with, as far as the record does not stand for it."""
        self._recorder.collect()
        earlier = [context for context in self.entered if context.name.startswith(("fixture:", "test:"))]
        lines = {(path, line) for context in earlier for path, numbers in context.lines.items() for line in numbers}
        files = [paths.source(file_of(sys.modules.get(type(each).__module__)) or "<") for each in migrations]
        files += [path for context in earlier for path in _files_of(context)]
        tables = database.execute("SELECT sql FROM sqlite_master").fetchall()
        return list(map(str, migrations)), tables, lines, _stamps(files)

    def _build(self, connection: Any, migrations: list[Any], apply: Callable[[], Any], start: Any) -> Any:
        recorder, modules, effects = self._recorder, set(sys.modules), Effects(connection, migrations)
        self._changed_state()
        context = recorder.enter("fixture:migrate")
        try:
            state = effects.watching(apply)
        finally:
            recorder.leave(context)
            recorder.stack[-1].add(context.lines, context.inputs)
        fresh = [name for name in sys.modules if name not in modules]
        changed = self._changed_state() - _DJANGO_S_CACHES
        is_copied = not (changed or effects.found or _has_content(connection.connection))
        notes = {"name": os.urandom(8).hex(), "start": start, "is_copied": is_copied, "loaded": _project_modules()}
        notes.update(lines=context.lines, inputs=context.inputs, files=_stamps(_files_of(context)), modules=fresh)
        try:
            self._write(connection.connection, notes)
            recorder.journal.write("database", [notes["name"]])
        except (OSError, sys.modules["_sqlite3"].Error):  # The next run migrates again.
            pass
        return state

    def _changed_state(self) -> set[str]:
        """The project's state that has changed since the last look. A test that is under way answers for it."""
        changed = set(self._recorder.state.changes())
        tests = [context.name for context in self._recorder.stack if context.name.startswith("test:")]
        if changed and tests:
            self._recorder.journal.write("wrote", tests, changed, set())
        return changed

    def _write(self, database: Any, notes: dict[str, Any]) -> None:
        """The notes go first and come last, since the run may be killed at any point."""
        for file in (self._notes, self._file):
            if os.access(file, os.F_OK):
                os.unlink(file)
        if notes["is_copied"]:
            _copy(self._file, database, is_restoring=False)
        with open(self._notes, "wb") as opened:
            marshal.dump(notes, opened)

    def _read_notes(self) -> Any:
        try:
            with open(self._notes, "rb") as opened:
                return marshal.load(opened)
        except (OSError, EOFError, ValueError):
            return None


def _still_holds(notes: dict[str, Any], plan: dict[str, Any]) -> bool:
    return bool(
        notes["name"] == plan["database"]
        and plan["revalued"].isdisjoint(notes["loaded"] | _project_modules())
        and notes["files"] == _stamps(notes["files"])
    )


def _has_content(database: Any) -> bool:
    tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    quoted = ['"{}"'.format(name.replace('"', '""')) for name in tables if name not in _BOOKKEEPING]
    return any(database.execute(f"SELECT 1 FROM {name} LIMIT 1").fetchall() for name in (*quoted, "sqlite_temp_master"))


def _copy(file: str, database: Any, *, is_restoring: bool) -> None:
    copy = type(database)(file)
    source, target = (copy, database) if is_restoring else (database, copy)
    try:
        source.backup(target)
    finally:
        copy.close()


def _project_modules() -> set[str]:
    return set(filter(None, (paths.source(file_of(module) or "<") for module in list(sys.modules.values()))))


def _files_of(context: Context) -> Iterator[str]:
    yield from context.lines
    yield from (path for kind, _, path in (key.partition(":") for key in context.inputs) if kind in _OF_FILES)


def _stamps(files: Iterable[str | None]) -> dict[str, tuple[int, ...]]:
    return {path: stamp(os.path.join(os.environ[ROOT], path)) for path in files if path is not None}
