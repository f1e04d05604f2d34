"""What a pull request's Action step costs over the same `sc analyze`, against a GitHub on loopback.

Usage: python -m bench.action [RUNS [FILES]]. FILES is how many other files the project has.
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.github.hosting import HARMLESS, PROJECT, Origin
from tests.github.server import GitHub, Runner
from tests.support import sc


def timed(*args, **options):
    started = time.perf_counter()
    done = sc(*args, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return time.perf_counter() - started


def main(runs=15, files=1000):
    with tempfile.TemporaryDirectory() as name, GitHub() as github:
        folder = Path(name)
        origin = Origin(folder / "origin", PROJECT | {f"docs/{n % 40}/{n}.md": f"Page {n}\n" for n in range(files)})
        origin.branch(HARMLESS)
        merge, payload = origin.pull_request()
        runner = Runner(folder / "runner", github)
        times = {"sc analyze": [], "sc action": [], "sc action, with its fetch": []}
        for _ in range(runs):
            for case, taken in times.items():
                # The fetch is network time, so the like-for-like step starts with the history in place.
                workspace = origin.checkout(folder / "work", merge, depth=1 if "fetch" in case else 32).root
                env = runner.env(workspace, payload=payload, sha=merge, inputs={"comment": "true"})
                words = ("analyze", "--diff", origin.first) if case == "sc analyze" else ("action",)
                taken.append(timed(*words, cwd=workspace, env=env | {"PYTHONDONTWRITEBYTECODE": ""}))
                shutil.rmtree(workspace)
        assert len(github.uploads) == 2 * runs and len(github.comments) == 1
    plain = statistics.median(times["sc analyze"])
    for case, taken in times.items():
        median = statistics.median(taken)
        print(f"{case:26} {median:6.3f} s  {median - plain:+.3f} s  {median / plain:.2f}x")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
