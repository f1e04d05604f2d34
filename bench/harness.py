"""Time `sc harness --json` beside a bare Python process that only walks the same tree.

Usage: python bench/harness.py FOLDER...
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

WALK = """
import os, sys
count = 0
for _, folders, files in os.walk(sys.argv[1]):
    folders[:] = [name for name in folders if name not in (".git", "node_modules")]
    count += len(files)
print(count)
"""


def timed(command: list[str]) -> tuple[float, float, str]:
    """Wall and CPU seconds, and the output."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    used, start = sum(os.times()[2:4]), time.perf_counter()
    output = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout
    return time.perf_counter() - start, sum(os.times()[2:4]) - used, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=11)
    args = parser.parse_args()
    print(f"{'folder':<26}{'files':>8}{'walk ms':>9}{'sc ms':>8}{'ratio':>7}{'walk CPU':>10}{'sc CPU':>8}")
    for folder in args.folders:
        walk = [sys.executable, "-c", WALK, str(folder)]
        grade = [str(Path(sys.executable).with_name("sc")), "harness", str(folder), "--json"]
        pairs = [(timed(walk), timed(grade)) for _ in range(args.runs + 1)][1:]  # The first pair warms the caches.
        wall = [1000 * statistics.median(pair[side][0] for pair in pairs) for side in (0, 1)]
        cpu = [1000 * statistics.mean(pair[side][1] for pair in pairs) for side in (0, 1)]
        print(
            f"{folder.name:<26}{int(pairs[0][0][2]):>8}{wall[0]:>9.0f}{wall[1]:>8.0f}{wall[1] / wall[0]:>7.2f}"
            f"{cpu[0]:>10.0f}{cpu[1]:>8.0f}"
        )


if __name__ == "__main__":
    main()
