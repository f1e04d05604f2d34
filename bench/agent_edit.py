"""How long a coding agent waits for the edit hook.

Usage: python -m bench.agent_edit FILE... [--runs N] [--pause SECONDS] [--gap SECONDS]

Each FILE is a source file of a clean clone whose linter is installed. A conversation starts there, and after a pause,
as for the model's first answer, the file is edited again and again. The clone is put back afterwards.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

from bench.timing import ENV, SC, borrowed, git, heading, row

# A line that passes, and one that the linter refuses.
_LINES = {".py": ("# Edit {0}.\n", "print(missing_{0})\n"), "": ("// Edit {0}.\n", "debugger; // Edit {0}.\n")}


def hook(root: Path, event: str, **fields: object) -> tuple[float, str]:
    call = json.dumps({"session_id": f"bench-{os.getpid()}", "cwd": str(root), **fields}).encode()
    argv, env = [SC, "agent", event, "--for", "claude"], ENV | {"CLAUDE_PROJECT_DIR": str(root)}
    started = time.perf_counter()
    done = subprocess.run(argv, input=call, cwd=root, env=env, stdout=subprocess.PIPE, check=True)
    return time.perf_counter() - started, done.stdout.decode()


def edits(root: Path, file: Path, line: str, args: argparse.Namespace) -> list[tuple[float, str]]:
    before, samples = file.read_text(), []
    for _ in range(args.runs):
        file.write_text(before + line.format(time.time_ns()))  # No earlier result can be reused.
        samples.append(hook(root, "edit", tool_input={"file_path": str(file)}))
        time.sleep(args.gap)
    file.write_text(before)
    return samples


def summary(samples: list[tuple[float, str]]) -> tuple[str, str]:
    seconds = [each for each, _ in samples]
    told = sum(bool(answer) for _, answer in samples)
    return f"{statistics.median(seconds):.2f} ({max(seconds):.2f})", f"{told} of {len(samples)}"


def measure(file: Path, args: argparse.Namespace) -> str:
    root = Path(git(file.parent, "rev-parse", "--show-toplevel"))
    with borrowed(root):
        try:
            started = hook(root, "start")[0]
            time.sleep(args.pause)
            clean, faulty = (edits(root, file, line, args) for line in _LINES.get(file.suffix, _LINES[""]))
        finally:
            hook(root, "end")
    return row(root.name, f"{started:.2f}", *summary(clean), *summary(faulty))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--pause", type=float, default=15)
    parser.add_argument("--gap", type=float, default=5, help="seconds between edits, as for the model's next answer")
    args = parser.parse_args()
    print(heading("Project", "Start", "Clean edit: median (slowest)", "Told", "Edit with a finding", "Told"))
    for file in args.files:
        print(measure(file.resolve(), args), flush=True)
    print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
