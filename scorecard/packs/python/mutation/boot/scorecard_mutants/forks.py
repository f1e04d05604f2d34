"""Running tests in forks of the process that collected them."""

from __future__ import annotations

import json
import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path
from select import select
from time import monotonic

from .swap import Loaded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SPAWNS = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "_posixsubprocess.fork_exec"}
_SHARES = {"socket.bind", "socket.connect", "sqlite3.connect", "os.remove", "os.rename", "os.mkdir", "os.rmdir"}
_WRITES = os.O_WRONLY | os.O_RDWR


class Fork:
    """One run of some tests, with a mutant or without. The child reports through a file, so a kill loses nothing."""

    def __init__(self, suite: ForkedSuite, mutant: dict[str, Any] | None, tests: list[str]) -> None:
        self.mutant = mutant
        self.tests = tests
        self.deadline = monotonic() + 20 + suite.fixture_seconds + 10 * sum(suite.seconds[test] for test in tests)
        self._folder = suite.new_folder()
        self.ended, held = os.pipe()
        self._pid = os.fork()
        if not self._pid:
            try:
                _Child(suite, self._folder).run(mutant, tests)
            finally:
                os._exit(0)
        os.close(held)
        self._status: int | None = None

    def is_over(self) -> bool:
        pid, status = os.waitpid(self._pid, os.WNOHANG)
        self._status = status if pid else None
        return bool(pid) or monotonic() > self.deadline

    def finish(self) -> dict[str, Any]:
        """Its `result`, the `test` that it was in, and whether it `spawned` a process or `shared` a resource."""
        with suppress(OSError):
            os.killpg(self._pid, signal.SIGKILL)
        late = self._status is None
        status = os.waitpid(self._pid, 0)[1] if self._status is None else self._status
        os.close(self.ended)
        facts: dict[str, Any] = {}
        with suppress(OSError):
            facts = dict(map(json.loads, (self._folder / "facts").read_bytes().split(b"\n")[:-1]))
        shutil.rmtree(self._folder, ignore_errors=True)
        facts.setdefault("result", "timeout" if late or _spun(status) else "killed" if "test" in facts else "unsure")
        return facts


def _spun(status: int) -> bool:
    return os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF


def next_finished(running: list[Fork]) -> Fork:
    """A pipe closes when its child ends, unless a grandchild holds it; so look again now and then."""
    while True:
        for fork in running:
            if fork.is_over():
                running.remove(fork)
                return fork
        _pause(running)


def _pause(running: list[Fork]) -> None:
    if select([fork.ended for fork in running], [], [], 0.1)[0]:
        select([], [], [], 0.0005)


class ForkedSuite:
    def __init__(self, session: Any, items: dict[str, Any], plan: dict[str, Any], folder: str) -> None:
        self.session = session
        self.items = items
        self.seconds: dict[str, float] = plan["tests"]
        self.fixture_seconds: float = 1 + 4 * plan["slowest"]  # Any test may be the one that pays for a shared fixture.
        self.loaded = Loaded({mutant["file"] for mutant in plan["mutants"]})
        self._folder = folder
        self._count = 0

    def new_folder(self) -> Path:
        self._count += 1
        folder = Path(self._folder, str(self._count))
        (folder / "tmp").mkdir(parents=True)
        return folder


class _Child:
    def __init__(self, suite: ForkedSuite, folder: Path) -> None:
        self._suite = suite
        self._own = str(folder)
        self._facts = os.open(folder / "facts", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._noted: set[str] = set()
        self._failed = False
        os.setpgid(0, 0)
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        config = suite.session.config
        if hasattr(config, "_tmp_path_factory"):
            config._tmp_path_factory._basetemp = folder / "tmp"
        config.pluginmanager.get_plugin("scorecard-mutants").on_report = self._on_report

    def _note(self, name: str, value: object) -> None:
        os.write(self._facts, json.dumps([name, value]).encode() + b"\n")

    def _on_report(self, report: Any) -> None:
        """An endless loop is told by processor time, which a busy machine does not inflate."""
        self._failed |= report.failed
        own = 0.3 + 4 * self._suite.seconds.get(report.nodeid, 0)
        signal.setitimer(signal.ITIMER_PROF, own if report.when == "setup" else self._suite.fixture_seconds)

    def run(self, mutant: dict[str, Any] | None, tests: list[str]) -> None:
        if mutant:
            self._suite.loaded.install(mutant)
        sys.addaudithook(self._audit)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, self._suite.fixture_seconds)
        self._run_until_failure(tests)
        swapped = not mutant or self._suite.loaded.took_effect
        self._note("result", "killed" if self._failed else "survived" if swapped else "unsure")
        self._suite.session._setupstate.teardown_exact(None)

    def _run_until_failure(self, tests: list[str]) -> None:
        items = [self._suite.items[test] for test in tests]
        for test, item, following in zip(tests, items, [*items[1:], None]):
            self._note("test", test)
            item.repr_failure = item._repr_failure_py = _no_traceback
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            if self._failed:
                break

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if _spawns(event, arguments):
            self._flag("spawned")
            self._flag("shared")
        elif _takes_a_resource(event, arguments) and not self._is_private(str(arguments[0])):
            self._flag("shared")

    def _is_private(self, name: str) -> bool:
        return name.startswith(self._own) or name.isdigit() or "__pycache__" in name or name in (os.devnull, ":memory:")

    def _flag(self, name: str) -> None:
        if name not in self._noted:
            self._noted.add(name)
            self._note(name, True)


def _spawns(event: str, arguments: tuple[Any, ...]) -> bool:
    return event in _SPAWNS or (event == "import" and arguments[0].startswith("multiprocessing.popen_"))


def _takes_a_resource(event: str, arguments: tuple[Any, ...]) -> bool:
    return event in _SHARES or (event == "open" and bool(arguments[2] & _WRITES))


def _no_traceback(*_arguments: object, **_options: object) -> str:
    """Formatting one takes longer than most tests."""
    return "failed"
