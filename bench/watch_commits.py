"""What a commit waits for under pre-commit, when `sc watch` or `sc test` has seen its content.

    python -m bench.watch_commits [--commits N] [--before watch|test] CHECKOUT...

Each checkout is a clean git repository with its dependencies installed. Its last commits are each staged on their
parent, with the state that the one before left. `git commit` is timed with our hook, as pre-commit installs it from
this repository's HEAD, and with a hook that does nothing. The script resets the checkout.
"""

import argparse
import json
import statistics
import sys
from contextlib import contextmanager
from pathlib import Path

from bench.timing import BIN, EITHER_VERDICT, SC, borrowed, git, heading, row, timed
from bench.watching import activated, watching

SOURCE = Path(__file__).parent.parent
_EMPTY = {"id": "empty", "name": "empty", "entry": "true", "language": "system", "always_run": True}


def committer(root: Path, name: str, repository: dict):
    """A function that times `git commit` with these hooks. No commit is made, so it can be timed again."""
    folder = root / ".git" / f"bench-{name}"
    folder.mkdir(exist_ok=True)
    (folder / "config.yaml").write_text(json.dumps({"repos": [repository]}))
    (folder / "pre-commit").write_text(f'#!/bin/sh\n"{BIN}/pre-commit" run -c "{folder}/config.yaml"\nexit 1\n')
    (folder / "pre-commit").chmod(0o755)
    timed([BIN / "pre-commit", "install-hooks", "-c", folder / "config.yaml"], root)
    settings = "-c", f"core.hooksPath={folder}", "-c", "user.name=Bench", "-c", "user.email=bench@example.com"
    return lambda: timed(["git", *settings, "commit", "-m", "Replay"], root, env=activated(root), expect=(1,))


@contextmanager
def author(root: Path, habit: str):
    """Gives a function that does what the author does between an edit and its commit."""
    if habit == "test":
        yield lambda: timed([SC, "test"], root, env=activated(root), expect=EITHER_VERDICT)
        return
    with watching(root) as watch:

        def wait() -> None:
            staged = git(root, "diff", "--cached", "--name-only", "--no-renames").splitlines()
            while not set(staged) & set(watch.report()["scope"]["paths"]):
                pass
            watch.rest()

        yield wait


def replay(root: Path, commits: list[str], args):
    """For each commit, the seconds and the CPU seconds over the empty hook, and the hook's report."""
    empty = committer(root, "empty", {"repo": "local", "hooks": [_EMPTY]})
    ours = committer(root, "ours", {"repo": str(SOURCE), "rev": args.rev, "hooks": [{"id": "sc"}]})
    git(root, "reset", "-q", "--hard", commits[0])
    timed([SC, "analyze", "--diff", "HEAD", "--budget-seconds", "1800"], root, env=activated(root), expect=(0, 1, 2))
    with author(root, args.before) as prepare:
        for commit in commits[1:]:
            git(root, "read-tree", "-u", "--reset", commit)
            prepare()
            theirs, own = empty(), ours()
            report = json.loads((root / ".sc/last-scorecard.json").read_text())
            assert report["scope"]["staged"], "the hook made no report"
            started = [f"{run['engine']}: {run['command'][:40]} ({run['duration_ms']} ms)" for run in report["runs"]]
            print(root.name, commit[:8], report["verdict"], f"{own.cpu - theirs.cpu:.2f}", started, file=sys.stderr)
            yield own.seconds - theirs.seconds, own.cpu - theirs.cpu, theirs.seconds, report
            git(root, "reset", "-q", "--soft", commit)


def counted(reports) -> tuple[int, int, int]:
    """The commits that started nothing, that ran tests, and that were blocked."""
    engines = [{run["engine"] for run in each["runs"]} for each in reports]
    blocked = sum(each["verdict"] != "pass" for each in reports)
    return engines.count(set()), sum("tests" in each for each in engines), blocked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", nargs="+", type=lambda text: Path(text).resolve())
    parser.add_argument("--commits", type=int, default=10)
    parser.add_argument("--before", choices=("watch", "test"), default="watch")
    parser.add_argument("--rev", default=git(SOURCE, "rev-parse", "HEAD"), help="the revision of our hook")
    args = parser.parse_args()
    columns = (
        "Commits",
        "Started nothing",
        "Ran tests",
        "Blocked",
        "Empty hook, s",
        "Ours adds: median",
        "Worst",
        "CPU: median",
    )
    print(heading("Project", "Before the commit", *columns, "Worst", texts=2))
    for root in args.checkouts:
        with borrowed(root) as tip:
            commits = git(root, "rev-list", "--first-parent", "--reverse", f"-{args.commits + 1}", tip).split()
            seconds, cpu, empty, reports = zip(*replay(root, commits, args), strict=True)
        counts = counted(reports)
        figures = statistics.median(empty), statistics.median(seconds), max(seconds), statistics.median(cpu), max(cpu)
        print(
            row(root.name, f"sc {args.before}", len(reports), *counts, *(f"{each:.2f}" for each in figures)), flush=True
        )


if __name__ == "__main__":
    main()
