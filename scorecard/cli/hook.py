"""Judge what git is about to commit, merge or push. Git's hooks call this, directly or through a hook manager."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from scorecard.base import processes
from scorecard.base.errors import ScError
from scorecard.base.model import Report
from scorecard.cli.analyze import configure_shared, judge
from scorecard.engine.request import Request
from scorecard.git.cli import git
from scorecard.git.repository import Repository, listing_ahead, locate

if TYPE_CHECKING:
    from scorecard.engine.fix import Fixed
    from scorecard.engine.fix.commit import Watch

_SLOW_GATES = ("tests", "crap", "coverage", "mutation", "spec")


def configure(parser: argparse.ArgumentParser) -> None:
    configure_shared(parser)
    parser.add_argument("--quick", action="store_true", help="no tests and no CRAP")
    parser.add_argument("--fix", action="store_true", help="before a commit, run `sc fix --staged` first")
    parser.add_argument("--push", action="store_true", help="read the refs to judge as git's pre-push hook gets them")
    parser.set_defaults(format="pretty")


def run(args: argparse.Namespace) -> int:
    folder = Path(args.path).resolve()
    scopes = list(_pushed(folder)) if args.push else [_scope(folder)]
    # git has made a merge's tree before it runs the hook, so a fix would be judged and not committed.
    work = _fix_and_analyze if args.fix and scopes and scopes[0].staged and not _is_merging() else None
    skipped = _SLOW_GATES if args.quick else ()
    with listing_ahead(args.path):  # Only the first run gets that listing, so a run after a fix makes its own.
        return max((judge(args, replace(scope, without=skipped), work) for scope in scopes), default=0)


def _fix_and_analyze(request: Request, watch: "Watch | None") -> Report:
    from scorecard.cli.fix import summary
    from scorecard.engine.fix.commit import fix_and_analyze

    def tell(result: "Fixed | ScError") -> None:
        if isinstance(result, ScError):
            print(f"Nothing was fixed: {result.message}\n  {result.fix}", file=sys.stderr)
        elif result.files or result.left:
            print("\n".join(summary(result)), end="\n\n", file=sys.stderr)

    return fix_and_analyze(request, watch, tell)


def _scope(folder: Path) -> Request:
    env = os.environ
    source, target = env.get("PRE_COMMIT_FROM_REF"), env.get("PRE_COMMIT_TO_REF")
    if source and target:
        return Request(diff=source, diff_head=target)
    if pushed := target or env.get("PRE_COMMIT_LOCAL_BRANCH"):  # A first push has nothing to compare with.
        return Request(commit=pushed)
    if "GIT_INDEX_FILE" in env or _is_merging():
        return Request(staged=True)
    return Request(staged=not _all_files() and _has_staged_changes(folder))


def _is_merging() -> bool:
    return any(name.startswith("GITHEAD_") for name in os.environ)


def _pushed(folder: Path) -> Iterator[Request]:
    """For each pushed ref, the commits that the remote lacks. Each line is `NAME ID REMOTE_NAME REMOTE_ID`."""
    rows = [line.split() for line in os.fsdecode(sys.stdin.buffer.read()).splitlines()]
    for local, remote in dict.fromkeys((row[-3], row[-1]) for row in rows if len(row) >= 4 and row[-3].strip("0")):
        asked = "rev-list", "--boundary", "--topo-order", "--ignore-missing", local, "--not", "--remotes", remote
        commits = git(folder, *asked).split()
        known = [commit[1:] for commit in commits if commit.startswith("-")]
        if known:
            yield Request(diff=_latest(folder, known), diff_head=local)
        elif commits:
            yield Request(commit=local)


def _latest(folder: Path, commits: list[str]) -> str:
    """A branch that has merged others meets the remote's history in several places."""
    return git(folder, "merge-base", "--independent", *commits).split()[0]


def _all_files() -> bool:
    """`pre-commit run --all-files` tells a hook nothing, so read the command line of the process that called.

    pre-commit takes any start of a flag's name for the flag.
    """
    words = [word.partition("=")[0] for word in processes.command_line(os.getppid())]
    is_long = (len(word) > 2 and flag.startswith(word) for word in words for flag in ("--all-files", "--files"))
    return any(is_long) or any(re.fullmatch(r"-v?av?", word) for word in words)


def _has_staged_changes(folder: Path) -> bool:
    location = locate(folder)
    if location is None:
        return False
    repository = Repository(location)
    return repository.staged().entries() != repository.head_tree.entries()
