"""What a team would pay: a checkout's own consecutive commits, each staged on its parent, and each broken too.

    python bench/replay.py --results FILE --commits 25 CHECKOUT...
    python bench/replay.py --results FILE --plain "npx vitest run" --rival "npx vitest run --changed" CHECKOUT

Each checkout is a clean git repository with its dependencies installed, a Python project's in `.venv`. The script
resets it. Every tool keeps the state that the commit before left. Times are CPU seconds, children included.

A commit is broken in two ways, where it allows: one line that it changed is mutated, and its code is left out while
its tests stay. The verdict of `sc` is then compared with that of the plain command, from the state before the commit.
A commit for which `sc` runs every test is not broken, as there is no selection to check.

FILE keeps the measurements, and a second call makes only those that are missing. `--again` measures `sc` anew and keeps
those of the other commands. Without a checkout, the script prints the tables of FILE.
"""

import argparse
import itertools
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from replay_report import ran_all, report
from timing import SC, borrowed, git, timed

ANY_STATUS = range(-64, 256)
CODE = re.compile(r"\.(?:py|go|[cm]?[jt]sx?)$")
PYTHON = re.compile(r"\.py$")
TESTS = re.compile(r"(?:^|/)(?:tests?|__tests__|spec)/|(?:^|/)(?:test_[^/]*|conftest\.py)$|[._](?:test|spec)\.\w+$")
NOT_CODE = re.compile(r"\s*(?:#|//|\*|\"\"\"|import |from )")
MUTATIONS = [
    (" == ", " != "), (" != ", " == "), (" is not ", " is "), (" is None", " is not None"), ("if not ", "if "),
    (" and ", " or "), (" && ", " || "), (" + ", " - "), ("True", "False"), ("False", "True"), ("true", "false"),
]  # fmt: skip


class Replay:
    """Fills in `kept`: under `plain`, `rival`, `truth` and `sc`, each command's measurements by commit."""

    def __init__(self, root, args, kept, save):
        self.root, self.args, self.kept, self.save = root, args, kept, save
        scripts = root / ".venv" / "bin"
        self.code = PYTHON if scripts.exists() else CODE
        self.env = {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"} if scripts.exists() else {}
        self.env |= {"VIRTUAL_ENV": str(scripts.parent)} if scripts.exists() else {}

    def command(self, words, **env):
        sample = timed(shlex.split(words), self.root, env=self.env | env, expect=ANY_STATUS)
        return {"cpu": sample.cpu, "failed": sample.status not in (0, 5)}

    def sc(self, *scope):
        scope += ("--pack", "python") if self.code is PYTHON else ()  # The plain command runs no other tests either.
        argv = [SC, "analyze", *scope, "--only", self.args.gates, "--format", "json", "--budget-seconds", "1800"]
        sample = timed(argv, self.root, env=self.env, expect=(0, 1, 2))
        found = json.loads(sample.output)
        tests = found.get("tests") or {"total": 0, "selected": 0, "reason": "no test ran"}
        failed = sample.status == 2 or any(each["rule"] == "test.failed" for each in found["findings"])
        errors = [
            each for each in found["findings"] if each["severity"] == "error" and each.get("status") != "existing"
        ]
        blocks = [f"{each['rule']} {each['file']}: {each['message'][:200]}" for each in errors[:5]]
        facts = {name: tests[name] for name in ("total", "selected", "reason")} | {"blocks": blocks}
        return facts | {"cpu": sample.cpu, "failed": failed, "exit": sample.status, "starts": len(found["runs"])}

    def run(self):
        with borrowed(self.root) as tip:
            listed = git(self.root, "rev-list", "--first-parent", f"-{self.args.commits + 1}", tip).split()
            self.kept["commits"] = [commit[:10] for commit in reversed(listed)]
            for tool, measure in (("plain", self.time_plain), ("rival", self.time_rival), ("sc", self.time_sc)):
                if tool in self.args.tools and tool not in self.kept and getattr(self.args, tool, True):
                    self.kept[tool] = dict(measure(*self.kept["commits"]))
                    self.save()

    def start(self, commit, *states):
        git(self.root, "reset", "-q", "--hard", commit)
        for state in (path for pattern in states for path in self.root.glob(pattern)):
            shutil.rmtree(state) if state.is_dir() else state.unlink()

    def staged(self, commits):
        """Yields each commit while it is staged on its parent, with the files of code that it changes."""
        for commit in commits:
            git(self.root, "read-tree", "-u", "--reset", commit)
            changed = git(self.root, "diff", "--cached", "--name-only", "--no-renames").splitlines()
            yield commit, [path for path in changed if self.code.search(path)]
            git(self.root, "reset", "-q", "--soft", commit)

    def time_plain(self, first, *commits):
        self.start(first)
        for _ in range(self.args.warm_ups):
            self.command(self.args.plain)
        sample = self.command(self.args.plain)
        if sample["failed"]:
            raise SystemExit(f"`{self.args.plain}` fails in {self.root} at {first}. Install what that commit needs.")
        yield first, sample
        for commit, code in self.staged(commits):
            is_due = {"always": True, "code": code, "ends": commit == commits[-1], "once": False}
            if is_due[self.args.time_plain]:
                yield commit, self.command(self.args.plain)

    def time_rival(self, first, *commits):
        """A rival that reads only code does the same for every commit that changes none, so one of those is timed."""
        env = {"PYTHONPATH": self.args.peers} if self.args.peers else {}
        self.start(first, ".testmondata*")
        yield first, (last := self.command(self.args.rival, **env))
        idle = None
        for commit, code in self.staged(commits):
            sample = idle if idle and not code else self.command(self.args.rival, **env)
            idle = None if sample["failed"] else idle if code or self.code is not PYTHON else sample
            if sample["failed"] and not last["failed"]:
                self.truth(commit)
            last = sample
            yield commit, sample

    def time_sc(self, first, *commits):
        self.start(first, ".sc")
        yield first, self.sc()
        turns = itertools.count()
        for commit, code in self.staged(commits):
            with saved(self.root / ".sc") as go_back:
                sample = self.sc("--staged") | {"broken": [], "has_code": bool(code)}
                if sample["failed"]:
                    self.truth(commit)
                git(self.root, "read-tree", "-u", "--reset", commit)  # A test may have written to a tracked file.
                breaks = [] if ran_all(sample) and not self.args.break_all else self.breaks(code)
                for name, change in breaks if breaks and next(turns) % self.args.break_every == 0 else ():
                    sample["broken"].append(self.broken(commit, name, change, go_back))
            print(self.root.name, commit, json.dumps(sample), file=sys.stderr)
            yield commit, sample

    def truth(self, name):
        """Whether the full run fails on what is staged."""
        known = self.kept.setdefault("truth", {})
        if name not in known:
            known[name] = self.kept.get("plain", {}).get(name) or self.command(self.args.truth or self.args.plain)
            self.save()
        return known[name]["failed"]

    def breaks(self, changed):
        code = [path for path in changed if not TESTS.search(path)]
        found = []
        if self.args.breaks and (mutated := next(filter(None, map(self.mutation, code)), None)):
            found.append(("mutated", lambda: mutated[0].write_bytes(mutated[1])))
        if code and code != changed:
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

    def broken(self, commit, name, change, go_back):
        with saved(self.root / ".sc") as go_on:
            go_back()
            change()
            git(self.root, "add", "-u")
            result = {"kind": name, "sc": self.sc("--staged"), "fails": self.truth(f"{commit} {name}")}
            go_on()
        git(self.root, "read-tree", "-u", "--reset", commit)
        return result


@contextmanager
def saved(folder):
    """Yields what puts the folder back as it is now."""

    def restore():
        shutil.rmtree(folder)
        shutil.copytree(Path(aside, "copy"), folder, symlinks=True)

    with tempfile.TemporaryDirectory() as aside:
        shutil.copytree(folder, Path(aside, "copy"), symlinks=True)
        yield restore


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", nargs="*", type=lambda text: Path(text).resolve())
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--commits", type=int, default=25)
    parser.add_argument("--breaks", type=int, default=2, help="how many ways to break each commit, at most")
    parser.add_argument("--break-all", action="store_true", help="break even the commits for which every test runs")
    parser.add_argument("--break-every", type=int, default=1, metavar="N", help="of the commits that can be broken")
    parser.add_argument("--gates", default="tests,crap")
    parser.add_argument("--plain", default="python -m pytest -q", help="the project's own command for all tests")
    parser.add_argument("--truth", help="a quicker command with the same verdict, such as `python -m pytest -qx`")
    parser.add_argument("--rival", help="another selector, such as `python -m pytest -q --testmon`")
    parser.add_argument("--peers", help="a folder on the rival's PYTHONPATH, so that its plugin slows no other run")
    parser.add_argument("--warm-ups", type=int, default=1, help="untimed plain runs, which fill the tools' caches")
    parser.add_argument(
        "--time-plain",
        choices=("always", "code", "ends", "once"),
        default="always",
        help="for which commits to time the plain command. It also runs wherever another command fails",
    )
    parser.add_argument("--tools", type=lambda text: text.split(","), default="plain,rival,sc", help="what to measure")
    parser.add_argument("--again", action="store_true", help="measure `sc` anew")
    args = parser.parse_args()
    results = json.loads(args.results.read_text()) if args.results.exists() else {}
    for root in args.checkouts:
        kept = results.setdefault(root.name, {})
        if args.again:
            kept.pop("sc", None)
        Replay(root, args, kept, lambda: args.results.write_text(json.dumps(results, indent=1))).run()
    report({name: kept for name, kept in results.items() if kept.keys() >= {"sc", "plain"}})


if __name__ == "__main__":
    main()
