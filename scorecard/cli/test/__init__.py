"""Run the tests that your uncommitted work affects, and show the runner's output. What passes counts at the commit."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.model import Report
from scorecard.base.stored import DAY
from scorecard.cli.analyze import deliver
from scorecard.cli.test import terminal
from scorecard.cli.test.command import Command
from scorecard.cli.watch.folder import gate_folder
from scorecard.engine.analyze import Request, analyze, open_job
from scorecard.engine.discover import discover
from scorecard.git.repository import Repository, locate
from scorecard.job.by_hand import ByHand
from scorecard.job.runner import Runner
from scorecard.report.ansi import wants_color


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "sc test [--all] [PATH ...] [-- ARGUMENT ...]"
    parser.epilog = "Each ARGUMENT is for the test runner, as in `sc test tests/unit -- -x -k total --pdb`."
    parser.add_argument("--all", action="store_true", help="also run the tests that nothing affects")
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="PATH", help="a test file, folder or id")


def run(args: argparse.Namespace) -> int:
    split = args.words.index("--") if "--" in args.words else len(args.words)
    paths, arguments = [word for word in args.words[:split] if word != "--all"], args.words[split + 1 :]
    if flag := next((word for word in paths if word.startswith("-")), None):
        raise ScError(f"{flag} is not a flag of `sc test`", f"Give it to the runner: `sc test -- {flag}`.")
    every, request = args.all or "--all" in args.words[:split], _request()
    if not (paths or arguments) and Path(request.path) == Path.cwd():
        whole = ByHand(is_forced=every)
        return _conclude(_judged(request, whole), whole)
    with _command(request, paths, arguments) as command:
        asked = command.by_hand()
    if asked is None:
        return _run_plainly(request, paths, arguments, command.obstacle)
    asked = asked._replace(is_forced=every)
    report = _judged(request, asked)
    if _ran_nothing(report) and not every:
        with _command(request, paths, arguments) as command:
            asked = asked._replace(is_forced=command.may_name_no_test(asked))
        report = _judged(request, asked) if asked.is_forced else report
    if _was_stopped_by_others(report, asked):
        return _run_plainly(request, paths, arguments, "A test file outside the paths cannot be loaded")
    return _conclude(report, asked)


def _request() -> Request:
    """The budget is long, since the person who waits can press Ctrl-C."""
    location = locate(Path.cwd())
    folder = gate_folder(location.root) if location else Path.cwd()
    base = "HEAD" if location and Repository(location).head else None
    return Request(str(folder), diff=base, only="tests", fail_on="tests", budget_seconds=DAY)


@contextmanager
def _command(request: Request, paths: list[str], arguments: list[str]) -> Iterator[Command]:
    with ExitStack() as stack:
        job = open_job(request, stack)
        command = Command(discover(job, job.config["pack"]), paths, arguments)
        with job.runner.turn:
            yield command


def _judged(request: Request, asked: ByHand) -> Report:
    asked = asked._replace(has_color=wants_color(sys.stdout))
    request = replace(request, all_tests=asked.is_forced and not asked.is_narrowed, by_hand=asked)
    with ExitStack() as stack:

        def watch(runner: Runner) -> None:
            runner.echo = terminal.show
            if asked.terminal is not None:
                runner.spawn = stack.enter_context(terminal.lent(asked.terminal))

        return analyze(request, watch)


def _was_stopped_by_others(report: Report, asked: ByHand) -> bool:
    """pytest runs nothing once a file fails to load, and the record may need files that were not asked for."""
    failed = {row["file"] for row in report["findings"] if row["rule"] == "test.failed"}
    named = {path.partition("::")[0] for path in asked.paths}
    is_foreign = not any(file in named or asked.wants(file) for file in failed)
    return bool(failed) and is_foreign and not report["tests"]["selected"]


def _ran_nothing(report: Report) -> bool:
    return report["verdict"] == "pass" and not report["tests"]["selected"]


def _conclude(report: Report, asked: ByHand) -> int:
    if _ran_nothing(report) and asked.is_forced and asked.is_narrowed:
        raise ScError("no test matches what was asked for", "Check the paths and the pattern.")
    status = deliver(report, "pretty", None)
    has_run = report["tests"]["selected"] or any(run["engine"] == "tests" for run in report["runs"])
    if not (status or has_run or asked.is_forced):
        print("No test that was asked for needs to run. `sc test --all` runs them anyway.")
    elif not (status or asked.counts):
        print(f"This run does not count at the commit, because of: {' '.join(asked.arguments)}")
    return status


def _run_plainly(request: Request, paths: list[str], arguments: list[str], why: str) -> int:
    """The runner as the project starts it. It gives the exit status."""
    with _command(request, paths, arguments) as command:
        job, step = command.plain()
        print(f"{why}, so no test is skipped, and this run does not count at the commit.", file=sys.stderr)
        with terminal.lent(None) as job.runner.spawn:
            status = job.runner.start(step, job.home).finish().exit_code
    return status if status >= 0 else 128 - status
