"""Judge your uncommitted work at each save, so that the commit finds its verdict ready. Ctrl-C ends it."""

import argparse
import sys
from contextlib import closing
from pathlib import Path

from scorecard.base import processes
from scorecard.base.errors import ScError
from scorecard.git.repository import locate


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", nargs="?", metavar="PATH", help="the folder to judge (default: the one that a commit judges)"
    )
    parser.add_argument("--diff", default="HEAD", metavar="BASE", help="judge the changes since BASE (default: HEAD)")
    parser.add_argument("--only", metavar="GATES", help="run just these gates")
    parser.add_argument("--budget-seconds", type=float, metavar="N", help="one clock for each run's commands")
    parser.add_argument(
        "--format", choices=("screen", "lines", "json"), help="default: screen on a terminal, else lines"
    )


def run(args: argparse.Namespace) -> int:
    from scorecard.cli.watch import display
    from scorecard.cli.watch.folder import gate_folder
    from scorecard.cli.watch.loop import Watcher

    given = Path(args.path or ".")
    location = locate(given.resolve()) if given.is_dir() else None
    if location is None:
        raise ScError(f"{given} is not a folder of a git repository", "Check the path, or run `git init`.")
    flags = {name: getattr(args, name) for name in ("diff", "only", "budget_seconds")}
    flags["path"] = args.path or str(gate_folder(location.root))
    processes.adopt_orphans()
    chosen = args.format or ("screen" if sys.stdout.isatty() else "lines")
    with closing(display.KINDS[chosen]()) as shown, closing(Watcher(location, flags, shown)) as watcher:
        watcher.run()
    return 0
