"""Say why a test ran or was skipped, or which tests a file reaches. It reads the record, and runs no test."""

import argparse
from contextlib import ExitStack

from scorecard.engine.analyze import Request, open_job
from scorecard.engine.assemble import Facts
from scorecard.packs.python.why import explain
from scorecard.report.ansi import plain


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", metavar="TEST|FILE[:LINE]", help="a pytest node id, a test's name, or a file")
    parser.add_argument("--path", default=".", help="the folder that `sc analyze` is run on (default: .)")
    parser.add_argument("--all", action="store_true", help="list every test, not the first twenty")


def run(args: argparse.Namespace) -> int:
    with ExitStack() as stack:
        job = open_job(Facts(Request(path=args.path)), stack)
        for line in explain(job, args.subject, None if args.all else 20):
            print(plain(line))
    return 0
