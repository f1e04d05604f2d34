"""How often honest work is asked for a reason: replay a project's commits as if a coding agent had made each.

Usage: python -m bench.agent_reasons CLONE... [--commits N] [--skip N] [--list]

Each clone needs its tests' environment installed, and is left at the last commit replayed. Only commits that change
source files count. A commit whose tests fail here is left out, since its earlier tests would not be run.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from bench.timing import git
from scorecard import packs
from scorecard.engine.analyze import Request, analyze

SUFFIXES = tuple(suffix for pack in packs.ALL if pack.weakening for suffix in pack.suffixes)


def survey(clone: Path, args: argparse.Namespace) -> None:
    chosen = "--min-parents=1", "--no-merges", f"-{args.commits}", f"--skip={args.skip}", "--reverse", "origin/HEAD"
    counts, kinds = Counter[str](), Counter[str]()
    for commit in git(clone, "rev-list", *chosen, "--", *(f"*{suffix}" for suffix in SUFFIXES)).split():
        git(clone, "checkout", "-qf", commit)
        may_edit_tests = bool(re.search("test|spec", git(clone, "diff", "--name-only", "HEAD~1")))
        only = "tests,weakening" if may_edit_tests else "weakening"
        report = analyze(Request(str(clone), diff="HEAD~1", agent=True, only=only, budget_seconds=600))
        new = [row for row in report["findings"] if row["status"] == "new"]
        asked = [row for row in new if row["engine"] == "test_value.weakening"]
        failed = [row for row in new if row["rule"] == "test.failed" or row["rule"] == "engine.unavailable"]
        counts["left out" if failed else "asked" if asked else "not asked"] += 1
        kinds.update(set() if failed else {row["evidence"]["kind"] for row in asked})
        for row in (failed or asked)[: 3 if args.list else 0]:
            print(commit[:8], row["rule"], row["file"], " ".join(row["message"].split())[:220], flush=True)
    print(f"{clone.name}: {dict(counts)}; commits by kind of finding: {dict(kinds)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=40)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--list", action="store_true", help="print each commit's first findings")
    args = parser.parse_args()
    for clone in args.clones:
        survey(clone, args)


if __name__ == "__main__":
    main()
