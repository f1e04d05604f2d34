"""Run the weakening check on a repository's recent commits: how often it speaks, what it says, and how long it takes.

Usage: python bench/weakening.py GIT_DIR... [--commits N] [--skip N] [--list]
"""

import argparse
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from scorecard import packs
from scorecard.base.errors import ScError
from scorecard.base.model import Finding
from scorecard.checks import weakening
from scorecard.git.backend import Location
from scorecard.git.repository import Repository
from scorecard.job import Job
from scorecard.job.cache import Cache
from scorecard.job.change import since
from scorecard.job.config import Config
from scorecard.job.runner import Runner
from scorecard.job.scope import Scope


def recent(git_dir: Path, args: argparse.Namespace) -> list[str]:
    chosen = "--min-parents=1", "--no-merges", f"-{args.commits}", f"--skip={args.skip}", "HEAD"
    return subprocess.check_output(["git", "-C", git_dir, "rev-list", *chosen], text=True).split()


def checked(git_dir: Path, commits: list[str]) -> Iterator[tuple[str, Sequence[Finding], list[float]]]:
    """Each commit, its findings and, if it touches tests, the CPU milliseconds."""
    repository, scope = Repository(Location(git_dir, git_dir)), Scope(Config(), "")
    with closing(Runner(3600)) as runner:
        for commit in commits:
            change = since(repository, "", f"{commit}~1", commit)
            start = time.process_time()
            job = Job("", change.head, change, Config(), scope, Cache(git_dir, trusted=False), runner, packs=packs.ALL)
            try:
                findings = weakening.check(job).findings
            except ScError as error:  # A partial clone lacks some blobs.
                print(f"{commit[:8]} left out: {error.message}")
                continue
            touches_tests = any(map(scope.is_test, change.paths or ()))
            yield commit, findings, [1000 * (time.process_time() - start)] if touches_tests else []


def show(commit: str, findings: Sequence[Finding]) -> None:
    for finding in findings[:4]:
        print(commit[:8], f"{finding.file}:{finding.line}", finding.message[:250])


def survey(git_dir: Path, args: argparse.Namespace) -> None:
    commits = recent(git_dir, args)
    kinds, times = Counter[str](), []
    for commit, findings, taken in checked(git_dir, commits):
        times += taken
        kinds.update({finding.rule for finding in findings})
        if args.list:
            show(commit, findings)
    print(
        f"{git_dir}: {len(commits)} commits, {len(times)} touch tests; reported: {dict(kinds)}; "
        f"CPU ms when tests change: median {statistics.median(times or [0]):.0f}, most {max(times, default=0):.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--list", action="store_true", help="print each commit's first findings")
    args = parser.parse_args()
    for git_dir in args.repositories:
        survey(git_dir, args)


if __name__ == "__main__":
    main()
