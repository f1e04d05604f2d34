"""Fixing what is staged and then judging it, for the hook.

Tools such as ESLint and Prettier are slow to start, and most commits give them nothing to fix. So their fixers wait
for the gate, which runs them anyway, and start only if that run finds something to fix.
"""

from collections.abc import Callable

from scorecard.base.errors import ScError
from scorecard.base.model import Report
from scorecard.engine.analyze import analyze
from scorecard.engine.fix import Fixed, fix
from scorecard.engine.request import Request
from scorecard.job.fixer import FORMATTER, LINTER
from scorecard.job.runner import Runner

Watch = Callable[[Runner], None]


def fix_and_analyze(request: Request, watch: Watch | None, tell: Callable[[Fixed | ScError], None]) -> Report:
    """`tell` hears of each round of fixes. What stops a fix does not stop the gate, which says what is wrong."""

    def fixed(*later: str) -> Fixed | None:
        staged = Request(request.path, staged=True, config=request.config, budget_seconds=request.budget_seconds)
        try:
            tell(result := fix(staged, later=later))
        except ScError as error:
            tell(error)
            return None
        return result

    result = fixed(FORMATTER, LINTER)
    while result and result.put_off:
        waiting = _WaitingFixers(result.put_off, watch)
        report = analyze(request, waiting.follow)
        if not waiting.files:
            return report
        # A linter's fixes may need formatting, but formatting needs no linter.
        result = fixed(LINTER) if waiting.cancelled_by == {FORMATTER} else fixed()
        if not (waiting.cancelled_by or (result and result.files)):
            return report
    return analyze(request, watch)


class _WaitingFixers:
    """Follows a run of the gate, and cancels it as soon as a waiting fixer has a fix to make."""

    def __init__(self, files: dict[tuple[str, str], str], watch: Watch | None) -> None:
        self.files = dict(files)  # Each tool and path that may still need a fix, with the tool's gate.
        self.cancelled_by: set[str] = set()  # Gates.
        self._watch = watch

    def follow(self, runner: Runner) -> None:
        def on_linted(tool: str, has_fix: dict[str, bool]) -> None:
            for path in has_fix:
                if not has_fix[path]:
                    self.files.pop((tool, path), None)
                elif gate := self.files.get((tool, path)):
                    self.cancelled_by.add(gate)
            if self.cancelled_by:
                runner.close()

        runner.on_linted = on_linted
        if self._watch:
            self._watch(runner)
