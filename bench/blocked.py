"""Which of a team's merged commits the whole gate would have blocked: python -m bench.blocked CHECKOUT... [--commits N]

Each checkout is a clean git repository with its tools installed. Its last commits that change code are staged in turn,
each on its parent, and judged with default settings. Every block is printed, to be read. The checkout is left where it
was. `--setup` runs before each commit is judged, to install what that commit pins. It finds the commit's date in $DATE.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path

from bench.timing import SC, git, timed
from scorecard.engine.verdict import failed_gates, is_stop

_BLOCKS = "error", "new"
_CODE = [f"*.{suffix}" for suffix in "py js mjs cjs ts tsx go rs java".split()]


def replay(checkout: Path, commits: int, setup: str) -> None:
    tip, counts = git(checkout, "rev-parse", "HEAD"), Counter[str]()
    listed = "rev-list", "--first-parent", "--min-parents=1", "--reverse", f"-{commits}", tip, "--", *_CODE
    try:
        for commit in git(checkout, *listed).split():
            git(checkout, "checkout", "-qf", "--detach", commit)
            timed(["sh", "-ec", setup], checkout, env={"DATE": git(checkout, "log", "-1", "--format=%cI")})
            git(checkout, "reset", "-q", "--soft", "HEAD~1")
            counts[_judge(checkout, commit)] += 1
    finally:
        git(checkout, "checkout", "-qf", "--detach", tip)
    print(f"{checkout.name}, up to {tip[:8]}: {dict(counts)}", flush=True)


def _judge(checkout: Path, commit: str) -> str:
    argv = [SC, "analyze", "--staged", "--budget-seconds", "900"]  # A busy machine is no cause for a block.
    done = subprocess.run(argv, cwd=checkout, capture_output=True, text=True)
    report = json.loads(done.stdout)
    new = [row for row in report["findings"] if is_stop(row) or (row["severity"], row.get("status", "new")) == _BLOCKS]
    for row in new[: 4 if done.returncode else 0]:
        print(commit[:8], row["rule"], row["file"], " ".join(row["message"].split())[:300], flush=True)
    return ("passed", ", ".join(failed_gates(report)), "could not run")[done.returncode]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=25)
    parser.add_argument("--setup", default="", metavar="COMMAND", help="such as `uv sync --frozen`")
    args = parser.parse_args()
    for each in args.checkouts:
        replay(each, args.commits, args.setup)
