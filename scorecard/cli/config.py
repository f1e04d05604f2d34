"""Show or create the user's config file, which applies to projects that have no analyzer.toml."""

import argparse
import json
from collections.abc import Iterator

from scorecard.base.files import write_atomically
from scorecard.job import config


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="COMMAND")
    actions.add_parser("path", help="print the file's path")
    init = actions.add_parser("init", help="write a starter that lists every key with its default")
    init.add_argument("--force", action="store_true", help="replace an existing file")


def run(args: argparse.Namespace) -> int:
    path = config.user_path()
    if args.action == "path":
        print(path)
    elif path.exists() and not args.force:
        print(f"{path} exists, and was left as it is. --force replaces it.")
    else:
        write_atomically(path, "\n".join(_starter()).encode() + b"\n")
        print(f"wrote {path}")
    return 0


def _starter() -> Iterator[str]:
    yield "# Scorecard's settings. Each key shows its default: remove the # to change it."
    current = ""
    for key, node in sorted(config.keys(), key=lambda item: "." in item[0]):
        table, _, name = key.rpartition(".")
        if table != current:
            yield f"\n[{table}]"
            current = table
        yield f"\n# {node['description']}\n# {name} = {json.dumps(node['default'])}"
