"""Databases and key-value caches that outlive a test. Their content is out of sight, so their use is followed."""

from __future__ import annotations

from . import patching

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .recorder import Context, SessionRecorder

_KEY_VALUE_CACHES = {"django.core.cache.backends.locmem": "LocMemCache", "cachelib.simple": "SimpleCache"}
_DJANGO_DATABASE = "database:django"
_VERBS = frozenset({"INSERT", "UPDATE", "DELETE", "TRUNCATE", "CREATE", "DROP"})
_BEFORE_THE_TABLE = frozenset("INTO FROM TABLE IF NOT EXISTS OR IGNORE REPLACE".split())
_OF_NO_TABLE = frozenset({"INDEX", "UNIQUE"})


class Ledger:
    """The tables that the setup and the teardown of a class or a module leave changed, judged by their SQL."""

    def __init__(self) -> None:
        self.changed: set[tuple[str, str]] = set()  # Each table after the cell of its database.
        self._created: set[tuple[str, str]] = set()
        self._pending: list[tuple[str, tuple[str, str]]] = []

    def execute(self, cell: str, sql: str) -> None:
        verb, *words = sql[:200].upper().split() or [""]
        table = next((word for word in words if word not in _BEFORE_THE_TABLE), "")
        if verb in _VERBS and table not in _OF_NO_TABLE:
            self._pending.append((verb, (cell, table.partition("(")[0].strip('"`,;'))))

    def commit(self) -> None:
        for verb, table in self._pending:
            if verb in ("DELETE", "TRUNCATE") or (verb == "DROP" and table in self._created):
                self.changed.discard(table)
            else:
                self.changed.add(table)
            if verb == "CREATE":
                self._created.add(table)
        self._pending = []

    def roll_back(self) -> None:
        self._pending = []


class Stores:
    """Each database, and each key of a cache, is a cell."""

    def __init__(self, recorder: SessionRecorder) -> None:
        self._recorder = recorder
        self._databases: set[str] = set()  # Those that were written since the last look.
        self._keys: dict[str, int] = {}  # The same for keys, each with the id of its cache.
        self._emptied: dict[int, Context] = {}  # By a cache's id: the last context to clear it.
        self._ledgers: dict[Context, Ledger] = {}
        patching.when_imported("sqlalchemy.engine", self._follow_sqlalchemy)
        patching.when_imported("django.db.backends.utils", self._follow_django_s_queries)
        patching.when_imported("django.db.backends.base.base", self._follow_django_s_commits)
        for module in _KEY_VALUE_CACHES:
            patching.when_imported(module, self._follow_cache)

    def changes(self) -> set[str]:
        written, self._databases, self._keys = {*self._databases, *self._keys}, set(), {}
        return written

    def begin_scope(self, setup: Context) -> None:
        """What a class or a module commits is no leak if its teardown deletes it."""
        self._ledgers[setup] = Ledger()

    def begin_teardown(self, setup: Context, teardown: Context) -> None:
        if setup in self._ledgers:
            self._ledgers[teardown] = self._ledgers.pop(setup)

    def end_scope(self, teardown: Context, test: str) -> None:
        """One of its tests stands for it, since running that brings about the setup and the teardown."""
        cells = {cell for cell, _ in self._ledgers.pop(teardown, Ledger()).changed}
        if cells:
            self._recorder.journal.write("wrote", [test], cells, set())

    @property
    def _ledger(self) -> Ledger | None:
        return self._ledgers.get(self._recorder.stack[-1])

    def _follow_sqlalchemy(self, module: Any) -> None:
        stack = self._recorder.stack

        def on_made(_: Any, dialect: Any, engine: Any) -> None:
            engine.dialect._scorecard_maker = stack[-1].name

        def cell_of(connection: Any) -> str | None:
            maker = getattr(connection.dialect, "_scorecard_maker", "session")
            return None if maker == stack[-1].name and maker.startswith("test:") else f"database:{maker}"

        def on_use(result: Any, connection: Any, *args: Any, **options: Any) -> None:
            cell, ledger = cell_of(connection), self._ledger
            if cell:
                self._recorder.depend(cell)
            if cell and ledger and cell != f"database:{stack[-1].name}":  # Its own engine ends with a fixture.
                ledger.execute(cell, result.context.statement)

        def on_commit(_: Any, connection: Any, *args: Any, **options: Any) -> None:
            if self._ledger:
                self._ledger.commit()
            elif stack[-1].name.startswith("test:"):  # What the session sets up is there for all.
                self._databases.update(filter(None, [cell_of(connection)]))

        patching.after_calls(module.Dialect, "engine_created", on_made)
        patching.after_calls(module.Connection, "_execute_context", on_use)
        patching.after_calls(module.Connection, "_commit_impl", on_commit)

    def _follow_django_s_queries(self, module: Any) -> None:
        """Django undoes what a test writes, but not what a class or a module writes outside a transaction."""

        def on_query(_: Any, cursor: Any, sql: Any, *args: Any, **options: Any) -> None:
            self._recorder.depend(_DJANGO_DATABASE)
            ledger = self._ledger
            if ledger:
                ledger.execute(_DJANGO_DATABASE, str(sql))
                if not cursor.db.in_atomic_block:
                    ledger.commit()

        patching.after_calls(module.CursorWrapper, "_execute_with_wrappers", on_query)

    def _follow_django_s_commits(self, module: Any) -> None:
        def on_commit(*_: Any) -> None:
            if self._ledger:
                self._ledger.commit()

        def on_rollback(*_: Any) -> None:
            if self._ledger:
                self._ledger.roll_back()

        patching.after_calls(module.BaseDatabaseWrapper, "_commit", on_commit)
        patching.after_calls(module.BaseDatabaseWrapper, "_rollback", on_rollback)

    def _follow_cache(self, module: Any) -> None:
        stack = self._recorder.stack

        def on_read(_: Any, cache: Any, key: Any, *args: Any, **options: Any) -> None:
            if self._emptied.get(id(cache._cache)) is not stack[-1]:
                self._recorder.depend(f"key:{key}")

        def on_write(_: Any, cache: Any, key: Any, *args: Any, **options: Any) -> None:
            self._keys[f"key:{key}"] = id(cache._cache)

        def on_clear(_: Any, cache: Any) -> None:
            self._emptied[id(cache._cache)] = stack[-1]
            self._keys = {key: owner for key, owner in self._keys.items() if owner != id(cache._cache)}

        kind = vars(module).get(_KEY_VALUE_CACHES[module.__name__])
        for name in ("get", "has", "has_key", "add", "incr"):
            patching.after_calls(kind, name, on_read)
        for name in ("set", "add", "incr"):
            patching.after_calls(kind, name, on_write)
        patching.after_calls(kind, "clear", on_clear)
