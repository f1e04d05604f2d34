"""The life of `sc watch`: a save starts a run, and a newer save supersedes it."""

import json
import threading
import time
from collections import Counter
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from scorecard import packs
from scorecard.base import processes
from scorecard.base.errors import EXPLAINED, ScError, explained
from scorecard.base.model import Report
from scorecard.cli.watch.display import Display
from scorecard.cli.watch.kept import KeptProcesses
from scorecard.cli.watch.saves import HEAD, Saves, Snapshot
from scorecard.engine.verdict import failed_gates
from scorecard.engine.worker_client import Spare, WorkerClient
from scorecard.git.backend import Location

Event = tuple[WorkerClient | None, dict[str, Any]]

_WORTH_KEEPING_NS = 10**9  # A run that had less time before the save is dropped, which is quicker.


class _Interruptions:
    """How many runs each file has changed during, since it was last saved while none was under way.

    Nothing else tells a file that the tests write from one that the user saves.
    """

    def __init__(self) -> None:
        self.runs: Counter[str] = Counter()

    def may_supersede(self, path: str, now: Snapshot, judged: Snapshot) -> bool:
        """A file that has appeared during the run is most often the tests' own, which they will remove again."""
        is_new = path in now.untracked and path not in judged.versions
        if _is_code(path):
            return self.runs[path] < (3 if is_new else 30)
        return self.runs[path] < 3 and path not in now.untracked

    def may_rerun(self, path: str, now: Snapshot) -> bool:
        """An editor's autosave changes code during many runs in a row, and tests seldom write code."""
        return self.runs[path] < (30 if _is_code(path) else 2 if path in now.untracked else 5)


def _is_code(path: str) -> bool:
    return path == HEAD or any(path.endswith(pack.suffixes) for pack in packs.ALL)


def _gist(report: Report) -> tuple[object, ...]:
    """A suite that stops at its first failure may name another each time, so tests count only as failed or not."""
    return report["analysis"], report["verdict"], failed_gates(report)


class Watcher:
    def __init__(self, location: Location, flags: dict[str, Any], display: Display) -> None:
        self._root, self._flags, self._display = location.root, flags, display
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._saves = Saves(location, lambda: self._events.put((None, {"look": True})))
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._kept = KeptProcesses()
        self._spare = Spare("scorecard.cli.watch.judge", {}, is_silent=True)
        self._running: WorkerClient | None = None
        self._judged = Snapshot({}, set())  # The work tree as it was when the last run began.
        self._began_ns = 0
        self._daemons: set[int] = set()  # What finished runs have left running. Gradle's serves the next run too.
        self._last: Report | None = None
        self._early: Report | None = None  # The verdict that the present run has shown, and is confirming.
        self._meanwhile: set[str] = set()  # What has changed during the present run, if only for a while.
        self._interruptions = _Interruptions()

    def _watch(self) -> None:
        try:
            self._saves.watch()
        except EXPLAINED as error:
            self._events.put((None, {"error": explained(error)}))

    def run(self) -> None:
        self._spare.prepare()
        self._thread.start()
        while True:
            with suppress(Empty):  # On Windows, Ctrl-C does not end a wait that has no time limit.
                self._handle(*self._events.get(timeout=1))

    def _handle(self, sender: WorkerClient | None, event: dict[str, Any]) -> None:
        if "error" in event:
            raise event["error"]
        if "look" in event:
            self._look()
        elif "keep" in event:
            self._kept.start(*json.loads(event["keep"]))
        elif sender is self._running:
            self._hear(event)

    def _hear(self, event: dict[str, Any]) -> None:
        if "report" in event:
            self._spare.hint = event["hint"]
            self._finished(event["report"])
        elif "early" in event and not self._saves.snapshot().changed_since(self._judged):
            self._early = self._last = event["early"]
            self._display.verdict(event["early"], [], is_final=False)
            self._spare.prepare()
        elif "ended" in event:
            from scorecard.engine.analyze import stopped

            self._finished(
                stopped(ScError("a run ended without a verdict", "Run `sc analyze --diff HEAD` to see why."))
            )
        elif self._early is None:
            self._display.working(event.get("progress"), event.get("interim"))

    def _look(self) -> None:
        now = self._saves.snapshot()
        changed = now.changed_since(self._judged)
        if self._running is None and changed:
            self._interruptions.runs -= Counter({path: self._interruptions.runs[path] for path in changed})
            self._start(now)
        elif self._running:
            fresh = changed - self._meanwhile - {HEAD}  # Of the others it is not known when they were first saved.
            self._meanwhile |= changed
            if any(self._interruptions.may_supersede(path, now, self._judged) for path in changed):
                self._spare.prepare()  # It loads while the superseded run ends.
                if (since := self._saves.unsaved_until(fresh)) > self._began_ns + _WORTH_KEEPING_NS:
                    self._running.ask({"since": since, "paths": sorted(fresh)})
                self._end_run()
                processes.end_orphans(spared=self._daemons)
                self._start(self._saves.snapshot())

    def _start(self, now: Snapshot) -> None:
        self._judged, self._early, self._running, self._began_ns = now, None, self._spare.take(), time.time_ns()
        self._daemons = processes.reap_orphans()
        places = {"root": str(self._root), "home": str(self._kept.home), "uncommitted": list(now.versions)}
        self._running.ask({"flags": self._flags, "last": self._last, **places})
        threading.Thread(target=self._listen, args=(self._running,), daemon=True).start()
        self._display.working("reading files", None, is_new=True)

    def _listen(self, worker: WorkerClient) -> None:
        while message := worker.read():
            self._events.put((worker, message))
        self._events.put((worker, {"ended": True}))

    def _finished(self, report: Report) -> None:
        """It looks once more, since a late event for what the tests wrote would pass for a save."""
        now = self._saves.snapshot()
        changed = now.changed_since(self._judged)
        self._meanwhile |= changed
        is_outdated = any(self._interruptions.may_rerun(path, now) for path in changed)
        if self._early and not changed and _gist(self._early) == _gist(report):
            self._display.confirmed()
        elif not is_outdated:
            self._display.verdict(report, sorted(changed))
        self._last = report | {"timings": (self._early or report)["timings"]}
        self._spare.prepare()
        self._end_run()
        self._judged = now
        if is_outdated:
            self._start(now)

    def _end_run(self) -> None:
        if self._running:
            self._running.end()
            processes.reap_orphans()
        self._running = None
        self._interruptions.runs.update(self._meanwhile)
        self._meanwhile = set()

    def close(self) -> None:
        self._saves.stop.set()
        self._end_run()
        self._spare.close()
        self._kept.close()
        if self._thread.is_alive():
            self._thread.join(2)
