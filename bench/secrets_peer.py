"""Compare the secrets gate with kingfisher (PyPI `kingfisher-bin`) on folders of source.

python bench/secrets_peer.py speed KINGFISHER FOLDER...   # wall time and peak memory, best of a few runs
python bench/secrets_peer.py alarms KINGFISHER FOLDER...  # the values that each tool reports, and their places
python bench/secrets_peer.py list KINGFISHER FOLDER...    # the first place of each value, to read and label

Each folder should be a git work tree, so that both tools see all of its files.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    output: str


def run(argv: list[str], exits: tuple[int, ...]) -> Run:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(argv, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if os.waitstatus_to_exitcode(status) not in exits:
            sys.exit(f"failed: {' '.join(argv)}")
        output.seek(0)
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return Run(seconds, usage.ru_utime + usage.ru_stime, peak, output.read())


def scorecard(folder: Path) -> Run:
    sc = str(Path(sys.executable).with_name("sc"))
    return run([sc, "analyze", str(folder), "--only", "secrets", "--format", "json"], (0, 1))


def kingfisher(program: str, folder: Path, *more: str) -> Run:
    offline = ["--no-validate", "--no-update-check", "--git-history", "none"]
    return run([program, "scan", str(folder), *offline, "--quiet", "--format", "jsonl", *more], (0, 200))


def files(folder: Path) -> list[Path]:
    listed = subprocess.run(["git", "ls-files", "-z"], cwd=folder, check=True, capture_output=True).stdout
    paths = (folder / os.fsdecode(name) for name in listed.split(b"\0")[:-1])
    return [path for path in paths if path.is_file() and not path.is_symlink()]


def speed(program: str, folder: Path, rounds: int) -> None:
    sizes = [path.stat().st_size for path in files(folder)]
    pairs = [(scorecard(folder), kingfisher(program, folder)) for _ in range(rounds)]
    ours, theirs = map(min, zip(*pairs, strict=True))
    print(f"{folder.name}: {sum(sizes) / 1e6:.0f} MB in {len(sizes)} files")
    for name, best in (("sc", ours), ("kingfisher", theirs)):
        print(f"  {name:<10} {best.seconds:6.2f} s  {best.cpu:6.2f} s of CPU  {best.megabytes:5.0f} MB")
    print(f"  ratio      {ours.seconds / theirs.seconds:6.2f}")


def our_values(folder: Path) -> list[list[str]]:
    """The places of each reported value."""
    values = []
    for row in json.loads(scorecard(folder).output)["findings"]:
        if "mark" in row["evidence"]:
            first = {"file": row["file"], "line": row["span"] and row["span"]["start_line"]}
            values.append([f"{folder / at['file']}:{at['line']}" for at in row["evidence"].get("places", [first])])
    return values


def their_values(program: str, folder: Path) -> list[list[str]]:
    """kingfisher is told to list repeats, which are then grouped by the matched text."""
    values: dict[str, list[str]] = {}
    for row in map(json.loads, kingfisher(program, folder, "--no-dedup").output.splitlines()):
        if found := row.get("finding"):
            values.setdefault(found["snippet"], []).append(f"{found['path']}:{found['line']}")
    return list(values.values())


def alarms(program: str, folders: list[Path]) -> None:
    rows = {}
    for folder in folders:
        both = our_values(folder), their_values(program, folder)
        rows[folder.name] = [number for values in both for number in (len(values), sum(map(len, values)))]
    rows["All"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    print("| Tree | sc: values | places | kingfisher: values | places |\n|---|--:|--:|--:|--:|")
    for name, numbers in rows.items():
        print(f"| {name} | {' | '.join(map(str, numbers))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=("speed", "alarms", "list"))
    parser.add_argument("kingfisher", help="the program's path")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    if args.measure == "speed":
        for folder in args.folders:
            speed(args.kingfisher, folder, args.rounds)
    elif args.measure == "list":
        for folder in args.folders:
            for tool, values in (("sc", our_values(folder)), ("kingfisher", their_values(args.kingfisher, folder))):
                print(*(f"{tool}\t{len(places)}\t{places[0]}\n" for places in values), sep="", end="")
    else:
        alarms(args.kingfisher, args.folders)


if __name__ == "__main__":
    main()
