"""Grade a repository's readiness for coding agents, from L0 to L4."""

import argparse
import gc
import json
import os
import sys
from pathlib import Path
from typing import IO, Any

from scorecard import __version__
from scorecard.base.errors import ScError
from scorecard.harness.worker import Walker, forked_worker

_FILES = {"md": "a Markdown report", "html": "an HTML report", "sarif": "SARIF", "badge": "an SVG badge"}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", nargs="?", default=".", metavar="PATH", help="the repository's folder (default: .)")
    add("--min-level", type=int, choices=range(5), default=0, metavar="0-4", help="exit 1 below this level")
    add("--gate", choices=("maturity", "effective"), help="the score that --min-level judges (default: maturity)")
    add("--scope", action="append", metavar="user,system", help="add these to the effective score")
    add("--config", type=Path, metavar="FILE", help="use this in place of .harness-score.json")
    add("--exclude", action="append", default=[], metavar="PATH", help="leave out a folder or an outside symlink")
    add("--diff", type=Path, metavar="FILE", help="compare with a report saved from --json")
    add("--json", action="store_true", help="print the report as JSON")
    for name, what in _FILES.items():
        add(f"--{name}", metavar="FILE", help=f"write {what}; - is standard output")
    add("-q", "--quiet", action="store_true", help="print no terminal report")
    add("--fix", action="store_true", help="show, then add, missing ignore rules and hooks")
    add("--only", metavar="FIXES", help="with --fix, choose from gitignore,git-hook,agent-hooks")
    add("--dry-run", action="store_true", help="with --fix, only show them")
    add("-y", "--yes", action="store_true", help="with --fix, do not ask about each at a terminal")
    add("--action", action="store_true", help=argparse.SUPPRESS)
    add("-v", "--version", action="version", version=__version__)


def run(args: argparse.Namespace) -> int:
    gc.disable()  # The process is short, and makes few cycles.
    try:
        if args.action:
            from scorecard.harness import action

            return action.run()
        with forked_worker(os.path.abspath(args.path)) as worker:
            return _run(args, worker)
    finally:
        gc.freeze()


def _run(args: argparse.Namespace, worker: Walker) -> int:
    from scorecard.harness import diff, outcome

    printed = [name for name in _FILES if getattr(args, name) == "-"]
    if args.json:
        printed.append("json")
    if len(printed) > 1:
        raise ScError(f"--{printed[0]} and --{printed[1]} both want standard output", "Give one of them a file.")
    if (args.dry_run or args.yes or args.only is not None) and not args.fix:
        raise ScError("--only, --dry-run and --yes are options of --fix", "Add --fix.")
    report = _grade(args, worker)
    baseline = diff.load_baseline(args.diff, worker) if args.diff else None
    # `--fix > log` typed at a terminal must still show its preview there, and ask.
    aside = printed or (args.fix and sys.stderr.isatty() and not sys.stdout.isatty())
    if args.fix and _fix(report, args, sys.stderr if aside else sys.stdout):
        report = _grade(args, worker)
    changes = diff.compare(baseline, report, worker) if baseline else None
    _write_files(report, changes, args)
    if args.json:
        print(json.dumps({"current": report, "baseline": baseline, "diff": changes} if changes else report, indent=2))
    elif not (printed or args.quiet):
        from scorecard.harness import terminal
        from scorecard.report.ansi import wants_color

        sys.stdout.write(terminal.render(report, changes, color=wants_color(sys.stdout)))
    status, why = outcome.verdict(report, args.min_level)
    if status:
        from scorecard.report.ansi import plain

        sys.stdout.flush()
        print(plain(why), file=sys.stderr)
    return status


def _grade(args: argparse.Namespace, worker: Walker) -> dict[str, Any]:
    from scorecard.harness.report import grade

    scopes = args.scope and [scope.strip() for value in args.scope for scope in value.split(",")]
    return grade(args.path, config_file=args.config, scopes=scopes, gate=args.gate, exclude=args.exclude, worker=worker)


def _write_files(report: dict[str, Any], changes: dict[str, Any] | None, args: argparse.Namespace) -> None:
    for name in _FILES:
        if target := getattr(args, name):
            from scorecard.harness import document, outcome

            text = document.render(report, name, changes)
            if target == "-":
                sys.stdout.write(text)
            else:
                outcome.write(Path(target), text)


def _fix(report: dict[str, Any], args: argparse.Namespace, stream: IO[str]) -> bool:
    """Whether anything was written."""
    from scorecard.harness import fix
    from scorecard.harness.install.edits import apply
    from scorecard.report.ansi import plain
    from scorecard.secrets.redact import redact

    def say(*lines: str) -> None:
        stream.writelines(plain(redact(line).expandtabs(4)) + "\n" for line in lines)
        stream.flush()

    def is_wanted(name: str) -> bool:
        say(f"Apply {name}? [y/N]")
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    plan = fix.plan(report, () if args.only is None else [name.strip() for name in args.only.split(",")])
    asks = sys.stdin.isatty() and stream.isatty() and not args.yes
    chosen = []
    for name, edits in plan.fixes.items():
        say(f"Fix: {name}", *(line for edit in edits for line in edit.preview), "")
        if not args.dry_run and (not asks or is_wanted(name)):
            chosen += edits
    say(*(f"Left {why}" for why in plan.skipped))
    if not chosen:
        say("Nothing was written." if plan.fixes else "Nothing here can be fixed mechanically.", "")
        return False
    apply(Path(report["root"]), chosen)
    say(*(f"Wrote {edit.path}." for edit in chosen), *dict.fromkeys(edit.then for edit in chosen if edit.then), "")
    return True
