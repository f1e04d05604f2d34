"""Time a call of `analyze_diff` beside the same `sc analyze --diff HEAD`.

Usage: python bench/mcp_server.py PROJECT

PROJECT is a git checkout, best with an uncommitted edit. Calls are timed after a pause, as an agent makes them, and
back to back, when the server has had no time to prepare its next worker.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import anyio

from mcp import Client, StdioServerParameters

BIN = Path(sys.executable).parent
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


async def measure(project: Path, runs: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {"sc analyze": [], "call after a pause": [], "call back to back": []}
    async with Client(StdioServerParameters(command=str(BIN / "sc-mcp"), cwd=project, env=ENV)) as client:
        for _ in range(runs + 1):
            for name, taken in times.items():
                await anyio.sleep(0 if name == "call back to back" else 1)
                start = time.perf_counter()
                if name == "sc analyze":
                    subprocess.run([BIN / "sc", "analyze", "--diff", "HEAD"], cwd=project, env=ENV, capture_output=True)
                else:
                    assert not (await client.call_tool("analyze_diff", {"base": "HEAD"})).is_error
                taken.append(time.perf_counter() - start)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--runs", type=int, default=9)
    args = parser.parse_args()
    times = anyio.run(measure, args.project, args.runs)
    medians = {name: statistics.median(taken[1:]) for name, taken in times.items()}  # The first run fills the caches.
    for name, median in medians.items():
        print(f"{name:<20}{1000 * median:>7.0f} ms{median / medians['sc analyze']:>7.2f}x")


if __name__ == "__main__":
    main()
