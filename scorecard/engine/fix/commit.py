"""Fixing what is staged and then judging it, for the hook.

ESLint takes seconds to start, and most commits give it nothing to fix. So its fixer waits for the lint gate, which
runs it anyway, and starts only if that run finds something to fix.
"""

from collections.abc import Callable

from scorecard.base.errors import ScError
from scorecard.base.model import Report
from scorecard.engine.analyze import analyze
from scorecard.engine.fix import Fixed, fix
from scorecard.engine.request import Request
from scorecard.job.runner import Runner

Watch = Callable[[Runner], None]


def fix_and_analyze(request: Request, watch: Watch | None, tell: Callable[[Fixed | ScError], None]) -> Report:
    """`tell` hears of each round of fixes. What stops a fix does not stop the gate, which says what is wrong."""

    def fixed(*, quick: bool) -> Fixed | None:
        staged = Request(request.path, staged=True, config=request.config, budget_seconds=request.budget_seconds)
        try:
            tell(result := fix(staged, quick=quick))
        except ScError as error:
            tell(error)
            return None
        return result

    first = fixed(quick=True)
    if first is None or not first.put_off:
        return analyze(request, watch)
    waiting = _WaitingFixers(first.put_off, watch)
    report = analyze(request, waiting.follow)
    second = fixed(quick=False) if waiting.files else None
    return analyze(request, watch) if waiting.has_cancelled or (second and second.files) else report


class _WaitingFixers:
    """Follows a run of the gate, and cancels it as soon as a linter has a fix to make."""

    def __init__(self, files: set[tuple[str, str]], watch: Watch | None) -> None:
        self.files = files  # Each linter and path that may still need a fix.
        self.has_cancelled = False
        self._watch = watch

    def follow(self, runner: Runner) -> None:
        def on_linted(linter: str, is_fixable: dict[str, bool]) -> None:
            self.files -= {(linter, path) for path in is_fixable if not is_fixable[path]}
            if any((linter, path) in self.files for path in is_fixable):
                self.has_cancelled = True
                runner.close()

        runner.on_linted = on_linted
        if self._watch:
            self._watch(runner)
