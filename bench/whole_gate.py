"""The whole gate against a project's own test, type and lint commands, on its own consecutive commits.

    python bench/whole_gate.py --results FILE --tests "go test ./..." --check "go vet ./..." DIR
    python bench/whole_gate.py --results FILE --tests "npx vitest run" --changed "npx vitest run --changed" DIR
    python bench/whole_gate.py FILE...

DIR is a clean git repository with its dependencies installed. The script resets it. Each commit is staged on its
parent, and every tool keeps the state that the commit before left. The commits are replayed twice: for the project's
own commands, and for `sc`. A side that FILE already has is not measured again, so give each side its own GOCACHE by
making two calls with `--side`. On a busy machine, `--together GOCACHE=FOLDER` is fairer: the sides take turns in one
replay, and the project's own commands get that variable. Times are CPU seconds, children included, and wall seconds.

Some commits are also broken, as in replay.py, and the verdict of `sc` is compared with that of all the tests.
"""

import argparse
import json
import re
import shlex
import shutil
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from replay import ANY_STATUS, Replay, saved
from timing import SC, borrowed, git, heading, row, timed

CODE = re.compile(r"\.(?:go|rs|java|[cm]?[jt]sx?)$")
LOCK = re.compile(r"^(?:package-lock\.json|pnpm-lock\.yaml|yarn\.lock|go\.sum|Cargo\.lock)$")


class Side(NamedTuple):
    prepare: Callable
    measure: Callable  # Takes the commit's number.
    judge_broken: Callable


class Commits:
    def __init__(self, root, args):
        self.root, self.args = root, args
        self.breaks = Replay(root, argparse.Namespace(breaks=2), {}, None).breaks

    def replay(self, names):
        """The rows of each of these sides."""
        sides = {name: getattr(self, name)() for name in names}
        with borrowed(self.root) as tip:
            listed = git(self.root, "rev-list", "--first-parent", "--reverse", f"-{self.args.commits + 1}", tip)
            first, *commits = listed.split()
            git(self.root, "reset", "-q", "--hard", first)
            shutil.rmtree(self.root / ".sc", ignore_errors=True)
            (self.root / ".sc").mkdir()
            self.install()
            for side in sides.values():
                side.prepare()
            rows = {name: [] for name in sides}
            for number, commit in enumerate(commits):
                git(self.root, "read-tree", "-u", "--reset", commit)
                names = git(self.root, "diff", "--cached", "--name-only", "--no-renames").splitlines()
                changed = list(filter(CODE.search, names))
                if any(map(LOCK.search, names)):
                    self.install()
                for name, side in sides.items():
                    rows[name].append(self.judged(side, commit, changed, number))
                    print(self.root.name, json.dumps(rows[name][-1]), file=sys.stderr, flush=True)
                git(self.root, "reset", "-q", "--soft", commit)
            return rows

    def judged(self, side, commit, changed, number):
        with saved(self.root / ".sc") as go_back:
            found = {"commit": commit[:8], "has_code": bool(changed)} | side.measure(number)
            with saved(self.root / ".sc") as go_on:
                go_back()
                found["broken"] = self.broken(commit, changed, number, side.judge_broken)
                go_on()
        return found

    def install(self):
        if self.args.install:
            timed(shlex.split(self.args.install), self.root)

    def broken(self, commit, changed, number, judge):
        """The two ways of breaking a commit take turns."""
        turn, is_spared = divmod(number, self.args.break_every)
        if is_spared or not (ways := self.breaks(changed)):
            return None
        name, change = ways[turn % len(ways)]
        change()
        git(self.root, "add", "-u")
        verdict = judge()
        git(self.root, "read-tree", "-u", "--reset", commit)
        return {"kind": name} | verdict

    def command(self, line):
        env = dict(each.split("=", 1) for each in self.args.together)
        sample = timed(shlex.split(line), self.root, env=env, expect=ANY_STATUS)
        return {"cpu": sample.cpu, "wall": sample.seconds, "failed": sample.status != 0}

    def own(self):
        """Commands that keep no cache cost the same at each commit, so `--time-every` may leave some out.

        The tests run before the checks, as on the other side, and so pay for the build that they share.
        """
        args = self.args

        def measure(number):
            found = {"changed": self.command(args.changed)} if args.changed else {}
            if number % args.time_every == 0:
                found |= {"tests": self.command(args.tests), "checks": list(map(self.command, args.check))}
            return found

        return Side(lambda: measure(0), measure, lambda: self.command(args.truth or args.tests))

    def analyze(self, *options):
        argv = [SC, "analyze", *options, "--format", "json", "--budget-seconds", "1800"]
        sample = timed(argv, self.root, expect=(0, 1, 2))
        report = json.loads(sample.output)
        tests = report.get("tests") or {}
        new = [each for each in report["findings"] if each.get("status") != "existing" and not each.get("advisory")]
        return {name: tests.get(name) for name in ("total", "selected", "reason")} | {
            "cpu": sample.cpu,
            "wall": sample.seconds,
            "exit": sample.status,
            "failed": sample.status == 2 or any(each["rule"] == "test.failed" for each in report["findings"]),
            "blocks": [f"{each['rule']} {each['file']}: {each['message'][:200]}" for each in new if sample.status][:8],
            "runs": [f"{each['duration_ms']} ms: {each['command'][:60]}" for each in report["runs"]],
        }

    def gate(self):
        """With `--apart`, tests and CRAP run first. The whole gate reuses their result, and is charged for both."""

        only = ("--only", self.args.gates) if self.args.gates else ()

        def measure(_):
            found = {"tests": self.analyze("--staged", "--only", "tests,crap")} if self.args.apart else {}
            return found | {"gate": self.analyze("--staged", *only)}

        return Side(lambda: self.analyze(*only), measure, lambda: self.analyze("--diff", "HEAD", "--only", "tests"))


def summary(name, own, gated):
    costs = list(zip(own_costs(own), map(gate_cost, gated), strict=True))
    with_code = [cost for cost, each in zip(costs, gated, strict=True) if each["has_code"]]
    broken = [(one["broken"], other["broken"]) for one, other in zip(own, gated, strict=True) if one["broken"]]
    counts = [len(gated), len(with_code), sum(each["gate"]["exit"] > 0 for each in gated)]
    counts += [len(broken), sum(truth["failed"] for truth, _ in broken)]
    counts.append(sum(truth["failed"] != verdict["failed"] for truth, verdict in broken))
    means = (f"{statistics.mean(side):.1f}" for side in zip(*costs, strict=True))
    within = sum(spent <= 1.25 * allowed + 0.3 for allowed, spent in costs)
    native = (against_changed(own, gated, clock) for clock in ("cpu", "wall"))
    return row(name, *counts, *means, ratio(costs), ratio(with_code), within, *native)


def own_costs(own):
    """A commit that was not timed costs what the last timed one did."""
    for each in own:
        if "tests" in each:
            cost = sum(run["cpu"] for run in (each["tests"], *each["checks"]))
        yield cost


def gate_cost(measured):
    return sum(measured[part]["cpu"] for part in ("tests", "gate") if part in measured)


def ratio(costs):
    return f"{sum(spent for _, spent in costs) / sum(allowed for allowed, _ in costs):.2f}" if costs else ""


def against_changed(own, gated, clock):
    """A warm `go test` is its own command for changed tests."""
    if "tests" not in gated[0]:
        return ""
    native = statistics.mean(run[clock] for each in own if (run := each.get("changed") or each.get("tests")))
    return f"{statistics.mean(each['tests'][clock] for each in gated) / native:.2f}"


def report(files):
    names = "Project", "Commits", "With code", "Blocked", "Broken", "Of those, failing", "Wrong verdicts"
    costs = "Own, s", "Gate, s", "Gate ÷ own", "With code", "Within the goal"
    print(heading(*names, *costs, "Tests ÷ native, CPU", "Tests ÷ native, wall"))
    for file in files:
        sides = json.loads(file.read_text())
        if sides.keys() >= {"own", "gate"}:
            print(summary(file.stem, sides["own"], sides["gate"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=lambda text: Path(text).resolve(), help="DIR, or results to report")
    parser.add_argument("--results", type=Path)
    parser.add_argument("--side", choices=("own", "gate"), help="measure only this side, even if FILE has it")
    parser.add_argument("--together", action="append", default=[], metavar="NAME=VALUE", help="replay both at once")
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--tests", help="the project's command for all tests")
    parser.add_argument("--check", action="append", default=[], help="one of its type and lint commands")
    parser.add_argument("--changed", help="its runner's command for changed tests")
    parser.add_argument("--truth", help="a quicker command with the verdict of --tests, for broken commits")
    parser.add_argument("--install", help="an untimed command for the first commit, and each that edits a lock file")
    parser.add_argument("--gates", help="in place of the default gates, where a project's tool cannot run here")
    parser.add_argument("--apart", action="store_true", help="also time tests and CRAP by themselves")
    parser.add_argument("--time-every", type=int, default=1, metavar="N", help="time --tests and --check this seldom")
    parser.add_argument("--break-every", type=int, default=1, metavar="N")
    args = parser.parse_args()
    if args.results:
        sides = json.loads(args.results.read_text()) if args.results.exists() else {}
        wanted = [args.side] if args.side else [side for side in ("own", "gate") if side not in sides]
        for names in [wanted] if args.together and wanted else [[side] for side in wanted]:
            sides |= Commits(args.paths[0], args).replay(names)
            args.results.write_text(json.dumps(sides, indent=1))
    report([args.results] if args.results else args.paths)


if __name__ == "__main__":
    main()
