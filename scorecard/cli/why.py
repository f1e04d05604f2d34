"""Say why a test ran or was skipped, or which tests a file reaches. It reads the record, and runs no test."""

import argparse
from contextlib import ExitStack

from scorecard.base.errors import ScError
from scorecard.engine.analyze import Request, open_job
from scorecard.engine.assemble import Facts
from scorecard.engine.discover import discover
from scorecard.report.ansi import plain


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", metavar="TEST|FILE[:LINE]", help="a pytest node id, a test's name, or a file")
    parser.add_argument("--path", default=".", help="the folder that `sc analyze` is run on (default: .)")
    parser.add_argument("--all", action="store_true", help="list every test, not the first twenty")


def run(args: argparse.Namespace) -> int:
    with ExitStack() as stack:
        job = open_job(Facts(Request(path=args.path)), stack)
        projects = [project for project in discover(job, job.config["pack"]) if project.pack.why]
        if not (explain := projects[0].pack.why if projects else None):
            raise ScError("no run of this project's Python tests is on record", "Run `sc analyze` first.")
        for line in explain([project.job for project in projects], args.subject, None if args.all else 20):
            print(plain(line))
    return 0
