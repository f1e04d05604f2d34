"""Format the changed files, and apply the linters' safe fixes. Exit 1: findings remain. 2: something could not run."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from scorecard.base.errors import ScError
from scorecard.base.files import relative
from scorecard.base.text import count, visible

if TYPE_CHECKING:
    from scorecard.engine.fix import Fixed
    from scorecard.engine.request import Request


def configure(parser: argparse.ArgumentParser) -> None:
    scope = parser.add_argument_group("what to fix (default: what differs from HEAD, untracked files included)")
    scope.add_argument("paths", nargs="*", metavar="PATH", help="these files and folders, whole")
    one = scope.add_mutually_exclusive_group()
    one.add_argument("--staged", action="store_true", help="the index, and the same lines of the work tree")
    one.add_argument("--diff", nargs="?", const="", metavar="BASE", help="the changes since the merge base")
    one.add_argument("--all", action="store_true", help="every file, whole")
    parser.add_argument("--dry-run", action="store_true", help="print the fixes as a diff, and write nothing")
    parser.add_argument("--budget-seconds", type=float, metavar="N", help="one clock for all commands (default: 120)")
    parser.add_argument("--config", metavar="FILE", help="the config file (default: the nearest analyzer.toml)")


def run(args: argparse.Namespace) -> int:
    from scorecard.engine.fix import fix, remaining

    request = _request(args)
    fixed = fix(request, dry_run=args.dry_run)
    if args.dry_run:
        sys.stdout.writelines(fixed.diff())
    print("\n".join(summary(fixed, dry_run=args.dry_run)), file=sys.stderr if args.dry_run else sys.stdout)
    for error in fixed.errors:
        print(f"error: {error.message}\n  {error.fix}", file=sys.stderr)
    status = 2 if fixed.errors else 1 if fixed.is_incomplete and not args.dry_run else 0
    if not args.dry_run and (report := remaining(request, fixed)):
        from scorecard.cli.analyze import deliver

        if any(row.get("status") != "existing" for row in report["findings"]):
            print("\nWhat remains:")
            status = max(status, deliver(report, "pretty", None))
    return status


def summary(fixed: "Fixed", *, dry_run: bool = False) -> Iterator[str]:
    verb = "Would fix" if dry_run else "Fixed"
    if fixed.files:
        yield f"{verb} {count(len(fixed.files), 'file')}:"
    elif fixed.fixers:
        yield f"{'Nothing was fixed' if fixed.left else 'Nothing to fix'} ({', '.join(fixed.fixers)})."
    else:
        yield "Nothing to fix: no formatter or linter with fixes takes any of the files."
    for each in fixed.files:
        yield visible(f"  {relative(fixed.root / each.path)}  ({', '.join(each.by)})")
    for path, why in fixed.left.items():
        yield visible(fixed.redact(f"{relative(fixed.root / path)}: {why}"))


def _request(args: argparse.Namespace) -> "Request":
    from scorecard.engine.request import Request

    if args.paths and (args.staged or args.all or args.diff is not None):
        raise ScError("paths do not go with --staged, --diff or --all", "Name files, or choose a scope.")
    folder, is_repository = _project_folder()
    if not (is_repository or args.paths or args.all):
        raise ScError("this folder is not in a git repository, so no file has changed", "Name files, or pass --all.")
    diff = args.diff if args.paths or args.staged or args.all or args.diff is not None else "HEAD"
    paths = [relative(Path(name).absolute(), folder) for name in args.paths] or None
    return Request(str(folder), args.staged, diff, paths=paths, budget_seconds=args.budget_seconds, config=args.config)


def _project_folder() -> tuple[Path, bool]:
    """The nearest folder with a config, else the repository's root: exclusions must hold in a subfolder too."""
    from scorecard.git.repository import locate
    from scorecard.job.config import FILE_NAME

    here = Path.cwd().resolve()
    location = locate(here)
    if location is None:
        return here, False
    inside = (folder for folder in (here, *here.parents) if folder.is_relative_to(location.root))
    return next((folder for folder in inside if (folder / FILE_NAME).is_file()), location.root), True
