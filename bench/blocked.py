"""Which of a team's merged commits the whole gate would have blocked: python -m bench.blocked CHECKOUT... [--commits N]

Each checkout is a clean git repository with its tools installed. Its last commits are staged in turn, each on its
parent, and judged with default settings. Every block is printed, to be read. The checkout is left where it was.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path

from bench.timing import SC, git
from scorecard.engine.verdict import is_stop

_BLOCKS = "error", "new"


def replay(checkout: Path, commits: int) -> None:
    tip, counts = git(checkout, "rev-parse", "HEAD").strip(), Counter[str]()
    chosen = git(checkout, "rev-list", "--first-parent", "--min-parents=1", "--reverse", f"-{commits}", tip).split()
    try:
        for commit in chosen:
            git(checkout, "checkout", "-qf", "--detach", commit)
            git(checkout, "reset", "-q", "--soft", "HEAD~1")
            done = subprocess.run([SC, "analyze", "--staged"], cwd=checkout, capture_output=True, text=True)
            report = json.loads(done.stdout)
            failed = ", ".join(gate["id"] for gate in report["gates"] if gate["enforced"] and not gate["pass"])
            counts[("passed", failed, "could not run")[done.returncode]] += 1
            new = [
                row
                for row in report["findings"]
                if is_stop(row) or (row["severity"], row.get("status", "new")) == _BLOCKS
            ]
            for row in new[: 3 if done.returncode else 0]:
                print(commit[:8], row["rule"], row["file"], " ".join(row["message"].split())[:300], flush=True)
    finally:
        git(checkout, "checkout", "-qf", "--detach", tip)
    print(f"{checkout.name}, up to {tip[:8]}: {dict(counts)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=25)
    args = parser.parse_args()
    for each in args.checkouts:
        replay(each, args.commits)
