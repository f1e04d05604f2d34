"""Add the gate to a project's .pre-commit-config.yaml, keeping all that is there."""

import argparse
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import write_atomically
from scorecard.git.repository import locate
from scorecard.harness.install import precommit


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="the project's folder (default: .)")
    parser.add_argument("--quick", action="store_true", help="commits get sc-quick, and pushes the whole gate")
    parser.add_argument("--repo", metavar="URL", help="the Scorecard repository that pre-commit installs the hook from")
    parser.add_argument("--rev", help="with --repo, its tag or commit")


def run(args: argparse.Namespace) -> int:
    if bool(args.repo) != bool(args.rev):
        raise ScError("--repo and --rev go together", "Pass both, or neither.")
    folder = Path(args.path).resolve()
    location = locate(folder) if folder.is_dir() else None
    if location is None:
        raise ScError(f"{args.path} is not a folder in a git repository", "Check the path, or run `git init` first.")
    source = (args.repo, args.rev) if args.repo else precommit.installed_from()
    item = precommit.entry("sc", source)
    if args.quick:
        quick = precommit.entry("sc-quick", source)["hooks"][0] | {"stages": ["pre-commit", "pre-merge-commit"]}
        item["hooks"] = [quick, item["hooks"][0] | {"stages": ["pre-push"]}]
    for hook in item["hooks"] if folder != location.root else []:
        hook["args"] = ["./" + folder.relative_to(location.root).as_posix()]
    file = location.root / precommit.FILE_NAME
    before = file.read_bytes() if file.exists() else b""
    after = precommit.with_hook(before, item)
    if after != before:
        write_atomically(file, after)
    print(f"{file.name} {'already has' if after == before else 'now has'} the {item['hooks'][0]['id']} hook.")
    stages = "-t pre-commit -t pre-merge-commit" + (" -t pre-push" if args.quick else "")
    print(f"Next: git add {file.name} && pre-commit install {stages}")
    return 0
