"""Commits under a project's own hooks, beside the same commits under Scorecard's; and what `sc fix` adds to its tools.

Usage: python -m bench.fix commits THEIRS OURS FILE [--runs N]
       python -m bench.fix overhead PROJECT --tools COMMAND FILE... [--runs N]

THEIRS and OURS are clean clones of one project, each with its dependencies and its hooks installed. In OURS,
`sc init --fix` has taken the place of the other hooks. Each edit adds a few lines to FILE, a .py or .ts file, and is
committed in both and then taken back.

`overhead` adds an unformatted line to each FILE. COMMAND is what a person would run instead, given the files as "$@".
"""

import argparse
from functools import partial
from itertools import count
from pathlib import Path

from bench.timing import EITHER_VERDICT, SC, borrowed, git, heading, row, side_by_side, timed

EDITS = {
    ".py": {
        "Sound": "\n\nLIMIT = {n}\n",
        "Unformatted": "\n\nLIMIT   =  {n}\n",
        "A lint finding with a fix": "\n\nLIMIT = f'{n}'\n",
        "A lint finding with none": "\n\ndef limit(sizes: list[int] = [{n}]) -> int:\n    return sizes[0]\n",
        "A type error": "\n\nLIMIT: str = {n}\n",
    },
    ".ts": {
        "Sound": "\nexport const limit = {n};\n",
        "Unformatted": "\nexport const limit   =  {n}\n",
        "A lint finding with a fix": "\nlet most = {n};\nexport const limit = most;\n",
        "A lint finding with none": "\nexport const limit = Date.now() == {n};\n",
        "A type error": "\nexport const limit: string = {n};\n",
    },
}
NUMBERS = count(1000)  # No two edits are the same, so no earlier result can be reused.


def edit(root: Path, name: str, kind: str) -> bytes:
    file = root / name
    file.write_bytes(data := file.read_bytes() + EDITS[file.suffix][kind].format(n=next(NUMBERS)).encode())
    git(root, "add", "--", name)
    return data


def commit(root: Path, name: str, kind: str):
    """The sample's output is what became of the edit."""
    with borrowed(root):
        data = edit(root, name, kind)
        sample = timed(["git", "commit", "-qm", "Edit"], root, expect=EITHER_VERDICT)
        is_fixed = (root / name).read_bytes() != data
    return sample._replace(output="stopped" if sample.status else "fixed" if is_fixed else "committed")


def commits(args) -> None:
    sides = [partial(commit, root.resolve(), args.file) for root in (args.theirs, args.ours)]
    print(heading("Edit", "Theirs", "Ours", "Theirs, s", "Ours, s", "Theirs, CPU s", "Ours, CPU s", texts=3))
    for number, kind in enumerate(EDITS[Path(args.file).suffix]):
        both = side_by_side(args.runs, *(partial(side, kind) for side in sides), warmups=int(number == 0))
        times = [f"{value:.2f}" for values in zip(*(each[:2] for each in both), strict=True) for value in values]
        print(row(kind, *(each.output for each in both), *times), flush=True)


def overhead(args) -> None:
    root = args.project.resolve()

    def fixed(*argv: str):
        with borrowed(root):
            for name in args.files:
                edit(root, name, "Unformatted")
            return timed(argv, root)

    commands = {args.tools: ("sh", "-c", args.tools, "sh", *args.files), "sc fix": (SC, "fix")}
    commands["sc fix --staged"] = SC, "fix", "--staged"
    print(heading("Command", "s", "CPU s"))
    samples = side_by_side(args.runs, *(partial(fixed, *argv) for argv in commands.values()))
    for name, sample in zip(commands, samples, strict=True):
        print(row(f"`{name}`", f"{sample.seconds:.2f}", f"{sample.cpu:.2f}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = parser.add_subparsers(required=True)
    one, other = modes.add_parser("commits"), modes.add_parser("overhead")
    one.add_argument("theirs", type=Path)
    one.add_argument("ours", type=Path)
    one.add_argument("file")
    other.add_argument("project", type=Path)
    other.add_argument("--tools", required=True)
    other.add_argument("files", nargs="+")
    for mode, work in ((one, commits), (other, overhead)):
        mode.add_argument("--runs", type=int, default=5)
        mode.set_defaults(work=work)
    args = parser.parse_args()
    args.work(args)


if __name__ == "__main__":
    main()
