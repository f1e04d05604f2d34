"""One run of a suite, under any runner: leaves out what the plan says is still good, and records the rest."""

from __future__ import annotations

import marshal
import sys

from . import JOURNALS, library_state
from .leaks import Leaks, clock
from .unmocked import open, os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .failures import Failure
    from .recorder import Context, SessionRecorder

_WORTH_STOPPING = 0.1  # Seconds. With less than this to go, a run finishes and reports every failure.
_SAVE_SECONDS = 0.1


def read_plan() -> dict[str, Any]:
    """The runner starts before the plan is made. The end of its standard input says that the plan is there."""
    if "PYTEST_XDIST_WORKER" not in os.environ:
        sys.stdin.buffer.read()
    with open(os.path.join(os.environ[JOURNALS], "plan"), "rb") as file:
        return dict(marshal.load(file))


class RecordedSession:
    def __init__(self, recorder: SessionRecorder, plan: dict[str, Any]) -> None:
        self.plan: dict[str, Any] = {
            name: set(value) if isinstance(value, list) else value for name, value in plan.items()
        }
        self.plan["skip_files"] -= set(plan["only"].values())
        self.recorder = recorder
        recorder.plan = self.plan
        self.journal = recorder.journal
        self.leaks = Leaks(recorder, is_partial=bool(plan["skip_files"] or plan["skip_tests"]))
        self.failures: list[Failure] = []
        self._patches: library_state.Patches | None = None
        self._examined: set[str] = set()  # The modules of which it is known what libraries hold.
        self._last_save = self._remaining = self._started = 0.0
        self.by_hand = plan["by_hand"] and __import__("scorecard_by_hand").Chooser(plan["by_hand"], self.journal.write)
        recorder.examined_before = self.plan["unchanged"]
        if not plan["values"]:
            recorder.values = None

    def begin_file(self, path: str, folder: str) -> Context:
        self.leaks.before_file(folder)
        self.recorder.before_file(path)
        return self.recorder.enter(f"file:{path}")

    def end_file(self, context: Context) -> None:
        self.recorder.leave(context)
        self.leaks.after_file(context.name)
        self.journal.context(context)

    def choose(self, collected: list[tuple[str, str]]) -> set[str]:
        """Of the tests that were found, each with its file, those to run."""
        self.journal.write("collected", collected)
        skip, only, elsewhere = self.plan["skip_tests"], self.plan["only"], self.plan["other_shards"]
        chosen = {test for test, file in collected if test not in skip and file not in elsewhere}
        if only:
            chosen &= only.keys()
        if self.by_hand:
            chosen -= self.by_hand.left_out(collected)
        self._remaining = sum(map(self._expected, chosen))
        return chosen

    def _expected(self, test: str) -> float:
        return float(self.plan["seconds"].get(test, 0.01))

    def begin_tests(self, patterns: list[str]) -> None:
        self.recorder.collect()
        self.recorder.flush()
        self.leaks.before_tests()
        self._note_what_libraries_hold()
        self._patches = library_state.Patches()
        self.journal.write("patterns", patterns)
        self.journal.write("loaded", list(sys.modules))
        self.journal.save()

    def _note_what_libraries_hold(self) -> None:
        recorder = self.recorder
        if recorder.values and recorder.state.modules - self._examined:
            self._examined = set(recorder.state.modules)
            self.journal.write("held", library_state.held_by_libraries([self, recorder, *vars(recorder).values()]))

    def begin_test(self, test: str, file: str) -> Context:
        self.leaks.before_test(f"test:{test}", file in self.plan["edited"])
        context = self.recorder.enter(f"test:{test}")
        self.recorder.in_test = True
        self._started = clock()
        return context

    def end_test(self, context: Context, file: str, function: Any, *, skipped: bool, is_last: bool) -> bool:
        """Returns whether a failure has settled the verdict, so that the run should stop."""
        self.recorder.in_test = False
        self.recorder.leave(context)
        self._remaining -= self._expected(context.name[5:])
        is_settled = self._has_new_failure() and self.plan["fail_fast"] and self._remaining > _WORTH_STOPPING
        hook, sys.unraisablehook = sys.unraisablehook, self._on_late_finalizer
        try:
            self.leaks.after_test(function, file in self.plan["edited"], is_last=is_settled or is_last)
        finally:
            sys.unraisablehook = hook
        self.recorder.flush()
        self.journal.context(context, skipped=skipped, seconds=clock() - self._started)
        if is_settled:
            self.journal.write("stopped")
        if self.leaks.is_settled and clock() - self._last_save > _SAVE_SECONDS:
            self.journal.save()
            self._last_save = clock()
        return bool(is_settled)

    def abandon_test(self, context: Context) -> None:
        """An interrupted test has not passed, so it stays out of the journal. What those before it left does not."""
        self.recorder.in_test = False
        self.recorder.leave(context)
        self.leaks.settle()

    def _on_late_finalizer(self, failed: Any) -> None:
        """The recorder holds what it watches until its next look. Without it, this would have failed in a test."""
        name = getattr(failed.object, "__qualname__", "a finalizer")
        self.journal.write("late_finalizers", [f"{name} raised {failed.exc_type.__name__}"])

    def _has_new_failure(self) -> bool:
        return any(failure[0] not in self.plan["failed_before"] for failure in self.failures)

    def fail(self, failure: Failure) -> None:
        self.journal.write("failed", failure)
        self.journal.save()
        self.failures.append(failure)

    def end(self) -> None:
        self.recorder.routes.end()
        self.recorder.collect()
        self.recorder.collect_children()
        self.recorder.flush()
        if self.plan["folders"] is not None:  # A full run is spared a second search, for what its tests imported.
            self._note_what_libraries_hold()
        self.journal.write("patches", self._patches.left() if self._patches else [])
        self.journal.write("modules", list(sys.modules))
        self.journal.write("ended", [])
        self.journal.save()
