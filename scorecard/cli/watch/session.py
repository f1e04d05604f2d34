"""The life of `sc watch`: a save starts a run, and a newer save supersedes it."""

import json
import subprocess
import sys
import threading
from collections import Counter
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from scorecard import packs
from scorecard.base import processes
from scorecard.base.errors import EXPLAINED, ScError, explained
from scorecard.base.process_tree import GRACE_SECONDS
from scorecard.cli.watch.display import Display
from scorecard.cli.watch.saves import Saves
from scorecard.git.backend import Location

# Nothing tells a file that the tests write from one that the user saves, except that the tests write it in every run.
_SUPERSEDES = 3  # So many runs in a row give way to one file. After that a run is finished first.
_RERUNS = 5  # After so many, the file starts no more runs.
_RERUNS_OF_SOURCE = 30  # An editor's autosave looks the same, and tests seldom write source files.

Event = tuple["_Judge | None", dict[str, Any]]


def _most_reruns(path: str) -> int:
    return _RERUNS_OF_SOURCE if any(path.endswith(pack.suffixes) for pack in packs.ALL) else _RERUNS


class _Judge:
    """A worker process, which loads Scorecard while it waits for its one call."""

    def __init__(self, events: "SimpleQueue[Event]") -> None:
        argv = sys.executable, "-P", "-m", "scorecard.cli.watch.judge"  # -P: the project must not shadow our modules.
        self._process = processes.spawn(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._reader = threading.Thread(target=self._read, args=(events,), daemon=True)
        self._reader.start()

    def _read(self, events: "SimpleQueue[Event]") -> None:
        assert self._process.stdout
        with self._process.stdout as lines, suppress(ValueError):
            for line in lines:
                events.put((self, json.loads(line)))
        events.put((self, {"ended": True}))

    def ask(self, call: dict[str, Any]) -> None:
        assert self._process.stdin
        with suppress(OSError):  # Its reader says that it has ended.
            self._process.stdin.write(json.dumps(call).encode() + b"\n")
            self._process.stdin.flush()

    def end(self) -> None:
        """The end of its input cancels it. It gets time to let tests tear down, and to keep what they showed."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2 * GRACE_SECONDS)
        processes.end(self._process)


class Session:
    def __init__(self, location: Location, flags: dict[str, Any], display: Display) -> None:
        self._flags, self._display = flags, display
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._saves = Saves(location, lambda paths: self._events.put((None, {"saved": paths})))
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._next: _Judge | None = None
        self._running: _Judge | None = None
        self._meanwhile: set[str] = set()  # What changed during the present run.
        self._streaks: Counter[str] = Counter()  # In how many runs in a row each path did.

    def _watch(self) -> None:
        try:
            self._saves.watch()
        except EXPLAINED as error:
            self._events.put((None, {"error": explained(error)}))

    def run(self) -> None:
        self._watcher.start()
        while True:
            with suppress(Empty):  # On Windows, Ctrl-C does not end a wait that has no time limit.
                self._handle(*self._events.get(timeout=0.5))

    def _handle(self, sender: _Judge | None, event: dict[str, Any]) -> None:
        if "error" in event:
            raise event["error"]
        if "saved" in event:
            self._saved(event["saved"])
        elif sender is self._running and "report" in event:
            self._finished(event["report"])
        elif sender is self._running and "ended" in event:
            raise ScError("a run ended without a verdict", "Run `sc analyze --diff HEAD` to see why.")
        elif sender is self._running:
            self._display.working(event.get("progress"), event.get("interim"))

    def _saved(self, paths: set[str]) -> None:
        if self._running is None:
            self._streaks -= Counter({path: self._streaks[path] for path in paths})  # No test wrote them.
            self._start()
            return
        self._meanwhile |= paths
        if any(self._streaks[path] < _SUPERSEDES for path in paths):
            self._end_run()
            self._start()

    def _start(self) -> None:
        self._running, self._next = self._next or _Judge(self._events), None
        self._running.ask(self._flags)
        self._display.working("reading files", None, is_new=True)

    def _end_run(self) -> None:
        if self._running:
            self._running.end()
        self._running = None
        self._streaks.update(self._meanwhile)
        self._meanwhile = set()

    def _finished(self, report: dict[str, Any]) -> None:
        changed = self._meanwhile
        is_outdated = any(self._streaks[path] < _most_reruns(path) for path in changed)
        if not is_outdated:
            self._display.verdict(report, sorted(changed))
        self._end_run()
        self._streaks = Counter({path: self._streaks[path] for path in changed})
        if is_outdated:
            self._start()
        else:
            self._next = _Judge(self._events)

    def close(self) -> None:
        self._saves.stop.set()
        for judge in filter(None, (self._running, self._next)):
            judge.end()
        if self._watcher.is_alive():
            self._watcher.join(2)
