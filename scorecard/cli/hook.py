"""Judge what git is about to commit, merge or push. pre-commit and prek call this."""

import argparse
import os
import re
from pathlib import Path

from scorecard.base import processes
from scorecard.cli.analyze import configure_shared, judge
from scorecard.engine.request import Request
from scorecard.git.repository import Repository, locate


def configure(parser: argparse.ArgumentParser) -> None:
    configure_shared(parser)
    quick = "types,secrets,lint,sca,html,links,a11y,weakening"
    parser.add_argument("--quick", dest="only", action="store_const", const=quick, help="no tests and no CRAP")
    parser.set_defaults(format="pretty")


def run(args: argparse.Namespace) -> int:
    return judge(args, _scope(Path(args.path).resolve()))


def _scope(folder: Path) -> Request:
    env = os.environ
    source, target = env.get("PRE_COMMIT_FROM_REF"), env.get("PRE_COMMIT_TO_REF")
    if source and target:
        return Request(diff=source, diff_head=target)
    if pushed := target or env.get("PRE_COMMIT_LOCAL_BRANCH"):  # A first push has nothing to compare with.
        return Request(commit=pushed)
    if "GIT_INDEX_FILE" in env or any(name.startswith("GITHEAD_") for name in env):
        return Request(staged=True)
    return Request(staged=not _all_files() and _has_staged_changes(folder))


def _all_files() -> bool:
    """`pre-commit run --all-files` tells a hook nothing, so read the command line of the process that called."""
    words = processes.command_line(os.getppid())
    return "--all-files" in words or "--files" in words or any(re.fullmatch(r"-v?av?", word) for word in words)


def _has_staged_changes(folder: Path) -> bool:
    location = locate(folder)
    if location is None:
        return False
    repository = Repository(location)
    return repository.staged().entries() != repository.head_tree.entries()
