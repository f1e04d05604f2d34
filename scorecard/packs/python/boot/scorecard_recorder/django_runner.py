"""Recording and selection under Django's own test runner, which has no plugins.

A test's id is `FILE::Class::method`, as under pytest. What sets up a class or a module counts for all of its tests.
"""

from __future__ import annotations

import gc
import sys
from contextlib import contextmanager

from . import failures, patching, paths
from .recorder import Context
from .session import RecordedSession, read_plan
from .unmocked import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .leaks import SetupScope
    from .recorder import SessionRecorder


def start(recorder: SessionRecorder) -> None:
    gc.enable()
    patching.when_imported("django.test.runner", _DjangoSession(recorder, read_plan()).install)


def _around(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` takes the method that it replaces, and then that method's arguments."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **options: wrapper(original, *args, **options))


def _flattened(suite: Any) -> list[Any]:
    return [test for each in suite for test in _flattened(each)] if hasattr(suite, "__iter__") else [suite]


class _DjangoSession(RecordedSession):
    def __init__(self, recorder: SessionRecorder, plan: dict[str, Any]) -> None:
        super().__init__(recorder, plan)
        self._files: dict[int, tuple[Any, str]] = {}  # By id: a test, and the file that it was found in.
        self._waiting: dict[int, tuple[Any, str, str]] = {}  # By id: a test that is to run, its name and its file.
        self._set_up: dict[Any, Context] = {}  # By class, and by a module's name.
        self._users: dict[Any, list[str]] = {}
        self._scope: SetupScope | None = None  # Of the class that is set up.
        self._reported = [0, 0, 0]

    def install(self, runner: Any) -> None:
        unittest = sys.modules["unittest"]
        _around(unittest.TestLoader, "_find_test_path", self._load_file)
        _around(runner.DiscoverRunner, "build_suite", self._build_suite)
        _around(runner.DiscoverRunner, "run_tests", self._run_tests)
        _around(runner.DiscoverRunner, "run_suite", self._run_suite)
        _around(unittest.TestSuite, "_handleModuleFixture", self._set_up_module)
        _around(unittest.TestSuite, "_handleClassSetUp", self._set_up_class)
        _around(unittest.TestSuite, "_tearDownPreviousClass", self._tear_down_class)
        for kind in (unittest.TestCase, sys.modules["django.test.testcases"].SimpleTestCase):
            _around(kind, "__call__", self._run_test)

    def _load_file(self, load: Any, loader: Any, file: str, pattern: str, *rest: Any) -> Any:
        path = paths.source(file)
        if not (path and path.endswith(".py") and loader._match_path(os.path.basename(file), file, pattern)):
            return load(loader, file, pattern, *rest)
        if path in self.plan["skip_files"] and not self.recorder.in_test:
            return None, False
        context = self.begin_file(path, os.path.dirname(file))
        try:
            found = load(loader, file, pattern, *rest)
        finally:
            self.end_file(context)
        self._files.update((id(test), (test, path)) for test in _flattened(found[0] or []))
        return found

    def _build_suite(self, build: Any, runner: Any, *args: Any, **options: Any) -> Any:
        if self.recorder.in_test:
            return build(runner, *args, **options)
        runner.parallel = 1
        self.recorder.state.changes()  # The runner has changed settings, which is not the first test file's doing.
        named = []
        for test in _flattened(build(runner, *args, **options)):
            module = getattr(sys.modules.get(type(test).__module__), "__file__", None) or "<"
            file = self._files[id(test)][1] if id(test) in self._files else paths.source(module) or "."
            if type(test).__name__ == "_FailedTest":
                self.fail(failures.of_traceback(file, file, str(test._exception), "cannot be collected: "))
            elif file not in self.plan["skip_files"]:
                named.append((test, f"{file}::{type(test).__name__}::{test.id().rpartition('.')[2]}", file))
        if self.by_hand:
            self.by_hand.match_django((name, test.id()) for test, name, _ in named)
        chosen = self.choose([(name, file) for _, name, file in named])
        self._waiting = {id(each[0]): each for each in named if each[1] in chosen}
        self._files = {}
        self.begin_tests([runner.pattern or "test*.py"])
        return runner.test_suite([test for test, _, _ in self._waiting.values()])

    def _run_tests(self, run: Any, *args: Any, **options: Any) -> Any:
        if self.recorder.in_test:
            return run(*args, **options)
        try:
            return run(*args, **options)
        except Exception as error:
            if type(error).__name__ == "SystemCheckError":
                self.fail(("", ".", 1, str(error).strip()))
            raise
        finally:
            self.end()

    def _run_suite(self, run: Any, *args: Any, **options: Any) -> Any:
        if not self.recorder.in_test:
            self.leaks.before_tests()  # What the checks and the databases' setup have changed is no test's doing.
        return run(*args, **options)

    def _set_up_module(self, set_up: Any, suite: Any, test: Any, result: Any) -> None:
        with self._shared(type(test).__module__, test, result):
            set_up(suite, test, result)

    def _set_up_class(self, set_up: Any, suite: Any, test: Any, result: Any) -> None:
        is_first = id(test) in self._waiting and not self._users.get(type(test))
        scope = self.leaks.before_setup() if is_first else None
        with self._shared(type(test), test, result):
            set_up(suite, test, result)
        if scope:
            self._scope = self.leaks.after_setup(scope, f"test:{self._waiting[id(test)][1]}")
        is_passed_over = getattr(type(test), "_classSetupFailed", False) or getattr(result, "_moduleSetUpFailed", False)
        if is_passed_over and id(test) in self._waiting:  # It failed or was skipped, and will not be called.
            self._run_test(lambda *_: result.skipped.append((test, "")), test, result)

    @contextmanager
    def _shared(self, owner: Any, test: Any, result: Any) -> Iterator[None]:
        if id(test) not in self._waiting or self._users.get(owner):
            yield
            return
        context = self._set_up[owner] = self.recorder.enter(f"fixture:{getattr(owner, '__name__', owner)}")
        self.recorder.resources.stores.begin_scope(context)
        try:
            yield
        finally:
            self.recorder.leave(context)
        self._report(result, *self._waiting[id(test)][1:])

    def _tear_down_class(self, tear_down: Any, suite: Any, test: Any, result: Any) -> None:
        previous = getattr(result, "_previousTestClass", None)
        if previous is type(test) or not self._users.get(previous):
            tear_down(suite, test, result)
            return
        scope, self._scope = self._scope, None
        if scope:
            self.leaks.before_teardown(scope)
        context, users = self.recorder.enter("fixture:tearDownClass"), self._users.pop(previous)
        self.recorder.resources.stores.begin_teardown(self._set_up.get(previous, context), context)
        tear_down(suite, test, result)
        self.recorder.leave(context)
        self.recorder.resources.stores.end_scope(context, f"test:{users[0]}")
        if scope:
            self.leaks.after_teardown(scope, f"test:{users[-1]}")
        for name in users:
            context.name = f"test:{name}"
            self.journal.context(context)
        self._report(result, users[-1], users[-1].partition("::")[0])

    def _run_test(self, run: Any, test: Any, result: Any = None) -> Any:
        if id(test) not in self._waiting:
            return run(test, result)
        _, name, file = self._waiting.pop(id(test))
        context, skipped = self.begin_test(name, file), len(result.skipped) + len(result.expectedFailures)
        outcome = run(test, result)
        self._report(result, name, file)
        for owner in (type(test), type(test).__module__):
            shared = self._set_up.get(owner, Context(""))
            context.add(shared.lines, shared.inputs)
            self._users.setdefault(owner, []).append(name)
        function = getattr(type(test), test._testMethodName, None)
        _add_definition(context, function)
        is_skipped = len(result.skipped) + len(result.expectedFailures) > skipped
        if self.end_test(context, file, function, skipped=is_skipped, is_last=not self._waiting):
            result.stop()
        return outcome

    def _report(self, result: Any, name: str, file: str) -> None:
        """Blame a test for what the result has gained."""
        surprises = [(test, "it was expected to fail, and passed") for test in result.unexpectedSuccesses]
        for index, entries in enumerate((result.errors, result.failures, surprises)):
            for _, text, *_ in entries[self._reported[index] :]:
                self.fail(failures.of_traceback(name, file, text))
            self._reported[index] = len(entries)


def _add_definition(context: Context, function: Any) -> None:
    """A skipped test runs no line, yet an edit to its function may end the skip."""
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    code = getattr(function, "__code__", None)
    if code and paths.source(code.co_filename):
        context.add({str(paths.source(code.co_filename)): {-code.co_firstlineno}})
