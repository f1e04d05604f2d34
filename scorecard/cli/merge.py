"""Join the JSON reports of `sc analyze --shard I/N` into the report of one run, with its exit status."""

import argparse
import json
import sys
from pathlib import Path

from scorecard.cli.analyze import deliver
from scorecard.engine.merge import merge
from scorecard.engine.shards import read_report
from scorecard.job.cache import FOLDER, Cache
from scorecard.report import formats


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reports", nargs="+", metavar="REPORT", help="the JSON report of every shard")
    parser.add_argument("--format", choices=formats.FORMATS, help="default: pretty on a terminal, else json")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the report there, and print the summary")


def run(args: argparse.Namespace) -> int:
    report = merge({name: read_report(name) for name in args.reports})
    Cache(Path(FOLDER)).save_report(json.dumps(report).encode())
    return deliver(report, args.format or ("pretty" if sys.stdout.isatty() and not args.out else "json"), args.out)
