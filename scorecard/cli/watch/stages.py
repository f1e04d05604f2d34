"""The order of one run's work, so that a failing test shows as soon as it can.

The gate confirms a failure before it reports it, by runs on the base and in the suite's own order. That takes several
times as long as the failing run, so the watcher shows the failure first, and corrects itself if the gate excuses it.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from scorecard import packs
from scorecard.base.files import relative
from scorecard.base.model import Report
from scorecard.engine.request import Request
from scorecard.git.repository import locate
from scorecard.job.by_hand import ByHand

_SLOW_MS = 2000  # A failure that took this long to reach is worth a start of the runner for its file alone.


def judge(
    request: Request, last: Report | None, analyze: Callable[[Request], Report], show: Callable[[str, Report], None]
) -> Report:
    """`last` is the report of the run before. `show` gets "interim" findings, or an "early" verdict."""
    if last and last["tests"].get("existing"):  # Tests that fail at the base too would fail every early verdict.
        return analyze(request)
    if last and last["timings"].get("tests", 0) > _SLOW_MS and (files := _recorded(request, _failing(last))):
        report = analyze(replace(request, only="tests", by_hand=ByHand(paths=files, stops_early=True)))
        if _failing(report):
            show("interim", report)
    report = analyze(replace(request, by_hand=ByHand(stops_early=True)))
    if not _failing(report):
        return report
    show("early", report)
    return analyze(request)


def _failing(report: Report) -> set[tuple[str, str]]:
    """Each with its file. Those that the gate excuses are left out."""
    rows = (row for row in report["findings"] if row["rule"] == "test.failed" and row.get("status") != "existing")
    return {(row["file"], row["symbol"] or "") for row in rows}


def _recorded(request: Request, tests: set[tuple[str, str]]) -> tuple[str, ...]:
    """From the repository's root, those of their files that can be run by themselves."""
    folder = Path(request.path).resolve()
    location = locate(folder)
    suffixes = tuple(suffix for pack in packs.ALL if pack.by_hand for suffix in pack.suffixes)
    files = sorted({file for file, _ in tests if file.endswith(suffixes)})
    return tuple(relative(folder / file, location.root) for file in files if location)
