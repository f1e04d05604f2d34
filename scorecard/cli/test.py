"""Run the tests that your uncommitted work affects, and show the runner's output. What passes counts at the commit."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import relative
from scorecard.base.stored import DAY
from scorecard.cli.analyze import deliver
from scorecard.engine.analyze import Request, analyze, open_job
from scorecard.engine.discover import discover
from scorecard.git.repository import Repository, locate
from scorecard.job.project import Project
from scorecard.job.runner import Runner


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "sc test [--all] [PATH ...] [-- ARGUMENT ...]"
    parser.epilog = "With a PATH or an ARGUMENT, the runner gets them and your terminal, and nothing is recorded."
    parser.add_argument("--all", action="store_true", help="run every test")
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="PATH", help="a test file, folder or id")


def run(args: argparse.Namespace) -> int:
    split = args.words.index("--") if "--" in args.words else len(args.words)
    paths, arguments = [word for word in args.words[:split] if word != "--all"], args.words[split + 1 :]
    if flag := next((word for word in paths if word.startswith("-")), None):
        raise ScError(f"{flag} is not a flag of `sc test`", f"Give it to the runner: `sc test -- {flag}`.")
    return _hand_over(paths, arguments) if paths or arguments else _affected(every=args.all)


def _affected(*, every: bool) -> int:
    def watch(runner: Runner) -> None:
        runner.echo = _show

    location = locate(Path.cwd())
    base = "HEAD" if location and Repository(location).head and not every else None
    # The budget is long, since the person who waits can press Ctrl-C.
    request = Request(diff=base, only="tests", fail_on="tests", all_tests=every, budget_seconds=DAY)
    return deliver(analyze(request, watch), "pretty", None)


def _show(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()


def _hand_over(paths: list[str], arguments: list[str]) -> int:
    """A run with other arguments says nothing about the run at the commit, so it needs no recorder."""
    with ExitStack() as stack:
        job = open_job(Request(), stack)
        files = [relative(Path(path.partition("::")[0]).resolve(), job.change.root) for path in paths]
        project = _only_owner(discover(job, job.config["pack"]), files)
        if project.pack.plain_tests is None or "tests" in project.commands:
            raise ScError("`sc test` cannot pass paths or arguments to this project's runner", "Start it yourself.")
        folder = job.change.root / project.job.prefix
        with job.runner.turn:
            step = project.pack.plain_tests(project.job, [_from(folder, path) for path in paths], arguments)
        env = os.environ | dict(step.env)
        if (program := shutil.which(step.argv[0], path=env.get("PATH"))) is None:
            raise ScError(f"{step.argv[0]} is not installed", step.install)
        child = subprocess.Popen([program, *step.argv[1:]], cwd=folder, env=env)
        before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the runner, or its debugger.
        stack.callback(signal.signal, signal.SIGINT, before)
        stack.callback(child.terminate)
        return status if (status := child.wait()) >= 0 else 128 - status


def _only_owner(projects: list[Project], files: list[str]) -> Project:
    """Of several projects in one folder, the one in the files' language."""
    tested = [project for project in projects if "tests" in project.pack.checks]
    owners = [project for project in tested if all(project.job.owns(f"{path}/") for path in files)]
    spoken = [project for project in owners if any(path.endswith(project.pack.suffixes) for path in files)]
    if len(found := spoken or owners) != 1:
        listed = ", ".join(f"{project.job.prefix or './'} ({project.pack.name})" for project in tested) or "none"
        raise ScError(f"paths and arguments are for one project, and this has: {listed}", "Name a test file of one.")
    return found[0]


def _from(folder: Path, given: str) -> str:
    """A path, with any test's name after it, from the project's folder. A runner's own kind of label is kept."""
    path, colons, name = given.partition("::")
    return Path(os.path.relpath(path, folder)).as_posix() + colons + name if os.path.exists(path) else given
