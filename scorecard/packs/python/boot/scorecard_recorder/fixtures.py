"""A fixture of wide scope is set up for one test and torn down after another. It counts for all that use it."""

from __future__ import annotations

import pytest

from .nodes import INERT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any

    from .leaks import Leaks, SetupScope
    from .recorder import Context, SessionRecorder


def of_module(module: Any) -> dict[str, tuple[str, bool]]:
    """The fixtures that a module defines or imports, by variable: the name to ask for, and whether it is autouse."""
    found = {}
    for variable, value in list(vars(module).items()):
        if type(value).__name__ in ("function", "FixtureFunctionDefinition"):
            marker = vars(value).get("_fixture_function_marker") or vars(value).get("_pytestfixturefunction")
            if marker:
                found[variable] = str(marker.name or variable), bool(marker.autouse)
    return found


class _Alive:
    def __init__(self, setup: Context) -> None:
        self.setup = setup
        self.teardown: Context | None = None
        self.users: list[str] = []
        self.scope: SetupScope | None = None
        self.requested: set[Any] = set()  # The definitions of the fixtures that it has asked for.

    def follow(self, request: Any) -> None:
        """pytest tells only the first user of this fixture what it asks for by `getfixturevalue`."""
        get = request.getfixturevalue

        def getfixturevalue(argname: str) -> Any:
            __tracebackhide__ = True
            try:
                return get(argname)
            finally:
                if argname in request._fixture_defs:
                    self.requested.add(request._fixture_defs[argname])

        request.getfixturevalue = getfixturevalue


def _covers_its_scope(fixturedef: Any, request: Any) -> bool:
    """Whether every test that runs while a fixture is alive uses it, as with `setUpClass`."""
    is_whole = {"class": isinstance(request.node, pytest.Class), "module": "::" not in fixturedef.baseid}
    try:
        autouse = request._fixturemanager._getautousenames(request.node)
        return is_whole.get(fixturedef.scope, False) and fixturedef.argname in autouse
    except AttributeError:  # Before pytest 8.1.
        return False


class WideFixtures:
    def __init__(self, recorder: SessionRecorder, leaks: Leaks) -> None:
        self._recorder = recorder
        self._leaks = leaks
        self._alive: dict[int, _Alive] = {}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            yield
            return
        recorder, name = self._recorder, f"fixture:{fixturedef.argname}"
        scope = (
            self._leaks.before_setup() if self._leaks.unexamined and _covers_its_scope(fixturedef, request) else None
        )
        alive = self._alive[id(fixturedef)] = _Alive(recorder.enter(name))
        alive.follow(request)
        if fixturedef.scope != "session":
            recorder.resources.stores.begin_scope(alive.setup)
        outcome = yield
        recorder.leave(alive.setup)
        alive.setup.inputs.add(name)
        alive.scope = scope and self._leaks.after_setup(scope, self._leaks.unexamined[-1])
        is_own = not outcome.excinfo and getattr(fixturedef.func, "__module__", "") in recorder.state.modules
        stop_watching = self._watch(outcome.get_result() if is_own else None, name)

        def begin_teardown() -> None:
            stop_watching()
            if alive.scope:
                self._leaks.before_teardown(alive.scope)
            alive.teardown = recorder.enter(name)
            recorder.resources.stores.begin_teardown(alive.setup, alive.teardown)

        fixturedef.addfinalizer(begin_teardown)  # The last to be added runs first.

    def _watch(self, value: Any, name: str) -> Callable[[], None]:
        if type(value) in INERT:
            return lambda: None
        self._leaks.look()
        release = self._recorder.state.watch(value, name)

        def stop() -> None:
            self._leaks.look()
            release()

        return stop

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        alive = self._alive.get(id(fixturedef))
        if not (alive and alive.teardown):
            return
        del self._alive[id(fixturedef)]
        self._recorder.leave(alive.teardown)
        if alive.users:
            self._recorder.resources.stores.end_scope(alive.teardown, alive.users[0])
        if alive.scope:
            self._leaks.after_teardown(alive.scope, (alive.users or [alive.scope.writes[0][0]])[-1])
        for name in alive.users if alive.teardown.lines or alive.teardown.inputs else ():
            alive.teardown.name = name
            if name == self._recorder.stack[-1].name:
                self._recorder.stack[-1].add(alive.teardown.lines, alive.teardown.inputs)
            else:
                self._recorder.journal.context(alive.teardown)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> None:
        test = self._recorder.stack[-1]
        used = getattr(getattr(item, "_request", None), "_fixture_defs", {})
        test.inputs.update(f"uses:{name}" for name in (*used, *getattr(item, "fixturenames", ())))
        if "snapshot" in used:  # Only a full run is failed for the snapshots that no test asks for any more.
            count = getattr((getattr(item, "funcargs", None) or {}).get("snapshot"), "num_executions", 0)
            test.inputs.update(f"snapshot:{item.nodeid} {number}" for number in range(count + 1))
        if not self._alive:
            return
        overridden = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
        definitions = list({*used.values(), *(each for name in used for each in overridden.get(name, ()))})
        for definition in definitions:
            alive = self._alive.get(id(definition))
            if alive:
                test.add(alive.setup.lines, alive.setup.inputs)
                test.inputs.add(f"uses:{definition.argname}")
                alive.users.append(test.name)
                definitions += alive.requested.difference(definitions)
