"""Say why a test ran or was skipped, or which tests a file reaches. It reads the record, and runs no test."""

import argparse
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.engine.analyze import Request, open_job
from scorecard.engine.discover import discover
from scorecard.job.project import Project
from scorecard.report.ansi import plain
from scorecard.selection.why import no_record


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", metavar="TEST|FILE[:LINE]", help="a test's id or name, or a file")
    parser.add_argument("--path", default=".", help="the folder that `sc analyze` is run on (default: .)")
    parser.add_argument("--all", action="store_true", help="list every test, not the first twenty")


def run(args: argparse.Namespace) -> int:
    with ExitStack() as stack:
        job = open_job(Request(path=args.path), stack)
        projects = discover(job, job.config["pack"])
        lines: list[str] = []
        errors = []
        for explain in filter(None, dict.fromkeys(project.pack.why for project in projects)):
            jobs = [project.job for project in projects if project.pack.why is explain]
            try:
                lines += explain(jobs, args.subject, None if args.all else 20)
            except ScError as error:  # Another language may know the subject.
                errors.append(error)
        lines = lines or list(_unselective(projects, args.subject))
        if not lines:
            raise next((error for error in errors if str(error) != str(no_record())), no_record())
        print("\n".join(map(plain, lines)))
    return 0


def _unselective(projects: list[Project], subject: str) -> Iterator[str]:
    """About a file of a project whose pack has neither a record nor a build graph."""
    for project in projects:
        job, pack = project.job, project.pack
        path = Path(os.path.relpath(os.path.abspath(subject), job.change.root)).as_posix()
        if not pack.why and "tests" in pack.checks and path in job.tree and job.owns(path):
            yield f"{path} is in a {pack.name} project, all of whose tests run whenever a change reaches it."
