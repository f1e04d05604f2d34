"""Make a badge from a saved report: JSON for a shields.io endpoint, or an SVG."""

import argparse
import json
from pathlib import Path

from scorecard.base import schema
from scorecard.base.errors import ScError
from scorecard.base.files import write_atomically
from scorecard.base.model import Report
from scorecard.report import badge, gate


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--input", type=Path, default=Path(".sc/last-scorecard.json"), metavar="FILE",
        help="a JSON report (default: %(default)s)",
    )  # fmt: skip
    parser.add_argument(
        "--show", choices=("grade", "verdict"), default="grade", help="what the badge says (default: %(default)s)"
    )
    parser.add_argument("--format", choices=("json", "svg"), help="default: svg if --out ends in .svg, else json")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the badge there instead of to stdout")


def run(args: argparse.Namespace) -> int:
    made = gate.badge(_read(args.input), grade=args.show == "grade")
    as_svg = args.format == "svg" if args.format else args.out and args.out.suffix.lower() == ".svg"
    text = badge.svg(made) if as_svg else badge.endpoint(made)
    if args.out:
        write_atomically(args.out, text.encode())
    else:
        print(text, end="")
    return 0


def _read(path: Path) -> Report:
    fix = "Run `sc analyze` first, or give --input a report made with `--format json`."
    try:
        report: Report = json.loads(path.read_bytes())
    except OSError as error:
        raise ScError(f"cannot read {path}: {error.strerror}", fix) from None
    except (ValueError, RecursionError) as error:
        raise ScError(f"{path} is not JSON: {error}", fix) from None
    try:
        schema.validate_report("report", report)
    except ScError as error:
        raise ScError(f"{path} is not a report of `sc analyze`: {error.message}", fix) from None
    return report
