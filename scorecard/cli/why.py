"""Say why a test ran or was skipped, or which tests a file reaches. It reads the record, and runs no test."""

import argparse
from contextlib import ExitStack

from scorecard.base.errors import ScError
from scorecard.engine.analyze import Request, open_job
from scorecard.engine.discover import discover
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
        if not lines:
            raise next((error for error in errors if str(error) != str(no_record())), no_record())
        print("\n".join(map(plain, lines)))
    return 0
