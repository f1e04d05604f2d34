"""The gate in this process, for tables of cases."""

from contextlib import ExitStack

from scorecard.engine.analyze import Request, analyze, open_job
from scorecard.engine.discover import discover
from scorecard.engine.verdict import exit_status
from tests.support import Analysis


def projects(repo, folder=".", pack="", **request):
    with ExitStack() as stack:
        return discover(open_job(Request(path=str(repo.root / folder), **request), stack), pack)


def judged(repo, folder=".", **request):
    report = Analysis(analyze(Request(path=str(repo.root / folder), **request)))
    report.exit = exit_status(report)
    return report


def places(findings):
    return [(each["rule"], each["file"], each["span"] and each["span"]["start_line"]) for each in findings]
