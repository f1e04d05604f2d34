"""Judge a project, or a change to it. Exit 0: passed. 1: a gate failed. 2: something could not run."""

import argparse
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.git import repository
from scorecard.report import formats

if TYPE_CHECKING:
    from scorecard.base.model import Report
    from scorecard.engine.request import Request


def configure(parser: argparse.ArgumentParser) -> None:
    scope = parser.add_argument_group("what to judge (default: the whole work tree)")
    one = scope.add_mutually_exclusive_group()
    one.add_argument("--staged", action="store_true", help="exactly what a commit would hold, against HEAD")
    one.add_argument(
        "--diff", nargs="?", const="", metavar="BASE", help="changes since the merge base (HEAD~1, main or master)"
    )
    one.add_argument("--paths", metavar="FILE", help="the files that FILE lists, one a line; - reads standard input")
    scope.add_argument("--diff-head", metavar="REV", help="with --diff, judge this commit and not the work tree")
    matrix = parser.add_argument_group("dividing a run among machines (`sc merge` joins their reports)")
    matrix.add_argument("--shard", metavar="I/N", help="do part I of N, counted from 1")
    matrix.add_argument("--shard-times", metavar="REPORT", help="balance the parts by an earlier report's times")
    configure_shared(parser)


def configure_shared(parser: argparse.ArgumentParser) -> None:
    """The flags that do not choose a scope."""
    parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="the project's folder (default: .)")
    parser.add_argument(
        "--fail-on", metavar="GATES", help="gates that set exit 1 (types,tests,crap,secrets,lint), or none"
    )
    parser.add_argument("--only", metavar="GATES", help="run just these gates")
    parser.add_argument("--all-tests", action="store_true", help="run every test, not only the affected ones")
    parser.add_argument("--pack", help="the language pack (default: detected)")
    parser.add_argument("--budget-seconds", type=float, metavar="N", help="one clock for all commands (default: 120)")
    parser.add_argument(
        "--config", metavar="FILE", help="the config file (default: PATH/analyzer.toml, then the user's)"
    )
    more = parser.add_argument_group("further checks")
    more.add_argument("--spec", metavar="FILE", help="the files and public items that FILE names must exist")
    more.add_argument("--mutation", choices=("off", "diff", "full"), help="see whether tests notice bugs put in a copy")
    more.add_argument("--llm", choices=("off", "on"), help="have a model review the code against --spec or --intent")
    more.add_argument("--intent", metavar="TEXT", help="what the change is meant to do")
    old = parser.add_argument_group("old code").add_mutually_exclusive_group()
    old.add_argument("--write-baseline", action="store_true", help="accept today's findings, in .sc/baseline.json")
    old.add_argument("--baseline", action="store_true", help="exit 1 only for findings that the baseline lacks")
    parser.add_argument(
        "--format", choices=formats.FORMATS, help="default: pretty on a terminal or in a hook, else json"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the report there, and print the summary")
    parser.add_argument(
        "--coverage-out", type=Path, metavar="FILE", help="write coverage as LCOV, or Cobertura for .xml"
    )
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def run(args: argparse.Namespace) -> int:
    if args.only == "secrets" and not args.staged and args.diff is None and args.paths is None:
        from scorecard.secrets.helpers import start_ahead

        start_ahead(args.path)  # Before the engine is imported, while the other core is idle.
    listed = None if args.paths is None else _listed(args.paths)  # First: what writes the list may also edit the files.
    with repository.listing_ahead(args.path):
        from scorecard.engine.request import Request

        return judge(args, Request(staged=args.staged, diff=args.diff, diff_head=args.diff_head, paths=listed))


def judge(args: argparse.Namespace, scope: "Request", work: "Callable[..., Report] | None" = None) -> int:
    """Run the gate in a scope with the shared flags, and print its report. `work` takes the place of `analyze`."""
    from dataclasses import replace

    from scorecard.engine.analyze import analyze
    from scorecard.llm import reviewer
    from scorecard.report import progress

    chosen = args.format or ("pretty" if sys.stdout.isatty() and not args.out else "json")
    flags = {name: value for name, value in vars(args).items() if name in vars(scope) and name not in _SCOPE}
    outputs = formats.out_paths(chosen, args.out) if args.out else []
    outputs += [args.coverage_out] if args.coverage_out else []
    with progress.shown(quiet=args.quiet) as watch:
        report = (work or analyze)(replace(scope, outputs=outputs, reviewer=reviewer, **flags), watch)
    return deliver(report, chosen, args.out)


def deliver(report: "Report", chosen: str, out: Path | None) -> int:
    """Write and print a report, and return its exit status."""
    from scorecard.engine import verdict
    from scorecard.report import ansi, terminal

    if out:
        formats.write(report, chosen, out)
    if out or chosen == "pretty":
        print(terminal.render(report, color=ansi.wants_color(sys.stdout)), end="")
    else:
        print(formats.render(report, chosen).removesuffix("\n"))
        print(terminal.errors(report), end="", file=sys.stderr)
    if unselected := [gate for gate in verdict.failed_gates(report) if gate not in report["fail_on"]]:
        print(
            f"warning: enforced gates failed, but --fail-on leaves them out: {', '.join(unselected)}", file=sys.stderr
        )
    if report.get("baseline", {}).get("written"):
        file = shlex.quote(str(Path(report["repo"], report["baseline"]["path"])))
        print(f"The baseline is written. To commit it: git add -f {file}", file=sys.stderr)
    return verdict.exit_status(report)


_SCOPE = ("staged", "diff", "diff_head", "paths")


def _listed(name: str) -> list[str]:
    try:
        data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise ScError(f"{name} cannot be read: {error.strerror}", "--paths takes a file that lists paths.") from None
    if b"\0" in data:
        raise ScError(f"{name} is not UTF-8 text", "Save it as UTF-8, with one path a line.")
    lines = map(str.strip, text_of(data).splitlines())
    return [line for line in lines if line and not line.startswith("#")]
