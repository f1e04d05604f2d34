"""What a team would pay: a checkout's own consecutive commits, each staged on its parent, and each broken too.

    python bench/replay.py --results FILE --commits 25 CHECKOUT...
    python bench/replay.py --results FILE --plain "npx vitest run" --rival "npx vitest run --changed" CHECKOUT

Each checkout is a clean git repository with its dependencies installed, a Python project's in `.venv`. The script
resets it. Every tool keeps the state that the commit before left. Times are CPU seconds, children included.

A commit is broken in two ways, where it allows: its code is left out while its tests stay, and one line that it changed
is mutated. The verdict of `sc` is then compared with that of the plain command, from the state before the commit.
Measurements are kept in FILE, and a second call makes only those of the checkouts that are missing.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import statistics
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from timing import SC, borrowed, git, heading, row, timed

ANY_STATUS = range(-64, 256)
CODE = re.compile(r"\.(?:py|go|[cm]?[jt]sx?)$")
TESTS = re.compile(r"(?:^|/)(?:tests?|__tests__|spec)/|(?:^|/)(?:test_[^/]*|conftest\.py)$|[._](?:test|spec)\.\w+$")
NOT_CODE = re.compile(r"\s*(?:#|//|\*|\"\"\"|import |from )")
MUTATIONS = [
    (" == ", " != "), (" != ", " == "), (" is not ", " is "), (" is None", " is not None"), ("if not ", "if "),
    (" and ", " or "), (" && ", " || "), (" + ", " - "), ("True", "False"), ("False", "True"), ("true", "false"),
]  # fmt: skip
# The first pattern that a reason matches names its sort.
REASONS = {
    "most of the suite is affected": "most of the suite",
    "a library is changed, or keeps what changed": "library|libraries",
    "start-up uses what changed": "every test can depend|runner reads",
    "settings or packages": "settings|interpreter|package",
    "a failure had to be confirmed": "confirmed",
    "other": "",
}


class Replay:
    def __init__(self, root, args):
        self.root, self.args = root, args
        scripts = root / ".venv" / "bin"
        self.env = {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"} if scripts.exists() else {}
        self.env |= {"VIRTUAL_ENV": str(scripts.parent)} if scripts.exists() else {}

    def command(self, words, **env):
        sample = timed(shlex.split(words), self.root, env=self.env | env, expect=ANY_STATUS)
        return {"cpu": sample.cpu, "failed": sample.status not in (0, 5)}

    def rival(self):
        return self.command(self.args.rival, **({"PYTHONPATH": self.args.peers} if self.args.peers else {}))

    def sc(self, *scope):
        argv = [SC, "analyze", *scope, "--only", self.args.gates, "--format", "json", "--budget-seconds", "1800"]
        sample = timed(argv, self.root, env=self.env, expect=(0, 1, 2))
        report = json.loads(sample.output)
        tests = report.get("tests") or {"total": 0, "selected": 0, "reason": "no test ran"}
        failed = sample.status == 2 or any(each["rule"] == "test.failed" for each in report["findings"])
        facts = {name: tests[name] for name in ("total", "selected", "reason")}
        return facts | {"cpu": sample.cpu, "failed": failed, "exit": sample.status, "starts": len(report["runs"])}

    def run(self):
        with borrowed(self.root) as tip:
            first, *commits = git(self.root, "rev-list", "--first-parent", f"-{self.args.commits + 1}", tip).split()[
                ::-1
            ]
            git(self.root, "reset", "-q", "--hard", first)
            for state in (*self.root.glob(".testmondata*"), self.root / ".sc"):
                shutil.rmtree(state) if state.is_dir() else state.unlink(missing_ok=True)
            for _ in range(self.args.warm_ups):
                self.command(self.args.plain)
            start = {"plain": self.command(self.args.plain), "sc": self.sc()}
            if self.args.rival:
                self.rival()
            rows = []
            for commit in commits:
                rows.append(self.commit(commit, (rows[-1] if rows else start)["plain"]))
                print(self.root.name, json.dumps(rows[-1]), file=sys.stderr)
            return {"first": start, "commits": rows}

    def commit(self, commit, last_plain):
        git(self.root, "read-tree", "-u", "--reset", commit)
        changed = git(self.root, "diff", "--cached", "--name-only", "--no-renames").splitlines()
        broken = [self.broken(commit, name, change) for name, change in self.breaks(changed)]
        has_code = any(map(CODE.search, changed))
        is_timed = self.args.time_plain == "always" or (self.args.time_plain == "code" and has_code)
        result = {"commit": commit[:8], "sc": self.sc("--staged"), "broken": broken}
        result["plain"] = self.command(self.args.plain) if is_timed else last_plain | {"is_assumed": True}
        if self.args.rival:
            result["rival"] = self.rival()
        git(self.root, "reset", "-q", "--soft", commit)
        return result

    def breaks(self, changed):
        code = [path for path in changed if CODE.search(path) and not TESTS.search(path)]
        found = []
        if mutated := next(filter(None, map(self.mutation, code)), None):
            found.append(("mutated", lambda: mutated[0].write_bytes(mutated[1])))
        if code and any(map(TESTS.search, changed)):
            found.append(("tests alone", lambda: git(self.root, "restore", "-s", "HEAD", "-SW", "--", *code)))
        return found[: self.args.breaks]

    def mutation(self, path):
        """The file with the first of its changed lines that can be mutated."""
        hunks = re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))?", git(self.root, "diff", "--cached", "-U0", "--", path))
        lines = (self.root / path).read_bytes().splitlines(keepends=True) if (self.root / path).exists() else []
        for number in (int(start) - 1 + step for start, count in hunks for step in range(int(count or 1))):
            text = lines[number].decode(errors="replace")
            for old, new in MUTATIONS if re.search(r"[=(:]", text) and not NOT_CODE.match(text) else ():
                if old in text:
                    lines[number] = text.replace(old, new, 1).encode()
                    return self.root / path, b"".join(lines)
        return None

    def broken(self, commit, name, change):
        with kept(self.root / ".sc"):
            change()
            git(self.root, "add", "-u")
            result = {
                "kind": name,
                "sc": self.sc("--staged"),
                "plain": self.command(self.args.truth or self.args.plain),
            }
        git(self.root, "read-tree", "-u", "--reset", commit)
        return result


@contextmanager
def kept(folder):
    with tempfile.TemporaryDirectory() as aside:
        shutil.copytree(folder, Path(aside, "copy"), symlinks=True)
        yield
        shutil.rmtree(folder)
        shutil.copytree(Path(aside, "copy"), folder, symlinks=True)


def ratio(commits, tool, other):
    if not all(other in each for each in commits):
        return None
    return sum(each[tool]["cpu"] for each in commits) / sum(each[other]["cpu"] for each in commits)


def shown(value):
    return "" if value is None else f"{value:.2f}"


def report(results):
    names = "Project", "Commits", "Ran all", "Ran none", "Broken", "Of those failing", "Wrong verdicts", "Plain, s"
    print(heading(*names, "`sc` ÷ plain", "`sc` ÷ rival", "First run ÷ plain"))
    reasons = Counter()
    for name, result in results.items():
        commits = result["commits"]
        broken = [each for commit in commits for each in commit["broken"]]
        whole = [each["sc"] for each in commits if each["sc"]["selected"] >= each["sc"]["total"] > 0]
        reasons.update(next(sort for sort, text in REASONS.items() if re.search(text, sc["reason"])) for sc in whole)
        counts = [len(commits), len(whole), sum(not each["sc"]["selected"] for each in commits), len(broken)]
        counts.append(sum(each["plain"]["failed"] for each in broken))
        counts.append(sum(each["sc"]["failed"] != each["plain"]["failed"] for each in (*commits, *broken)))
        plain = statistics.mean(each["plain"]["cpu"] for each in commits)
        ratios = ratio(commits, "sc", "plain"), ratio(commits, "sc", "rival"), ratio([result["first"]], "sc", "plain")
        print(row(name, *counts, f"{plain:.1f}", *map(shown, ratios)))
    for other in ("plain", "rival"):
        if ratios := list(filter(None, (ratio(each["commits"], "sc", other) for each in results.values()))):
            print(f"\nGeometric mean against {other}: {statistics.geometric_mean(ratios):.2f}")
    print("\nWhy every test ran:", ", ".join(f"{sort}: {count}" for sort, count in reasons.most_common()) or "never")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", nargs="*", type=lambda text: Path(text).resolve())
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--commits", type=int, default=25)
    parser.add_argument("--breaks", type=int, default=2, help="how many ways to break each commit, at most")
    parser.add_argument("--gates", default="tests,crap")
    parser.add_argument("--plain", default="python -m pytest -q", help="the project's own command for all tests")
    parser.add_argument("--truth", help="a quicker command with the same verdict, for broken commits")
    parser.add_argument("--rival", help="another selector, such as `python -m pytest -q --testmon`")
    parser.add_argument("--peers", help="a folder on the rival's PYTHONPATH, so that its plugin slows no other run")
    parser.add_argument("--warm-ups", type=int, default=1, help="untimed plain runs, which fill the tools' caches")
    parser.add_argument(
        "--time-plain",
        choices=("always", "code", "once"),
        default="always",
        help="for which commits to run the plain command; the others are given its last time and verdict",
    )
    args = parser.parse_args()
    results = json.loads(args.results.read_text()) if args.results.exists() else {}
    for root in (root for root in args.checkouts if root.name not in results):
        results[root.name] = Replay(root, args).run()
        args.results.write_text(json.dumps(results, indent=1))
    report(results)


if __name__ == "__main__":
    main()
