"""Where coding agents keep the user's files."""

import os
from pathlib import Path

MOVED_BY = {".claude": "CLAUDE_CONFIG_DIR", ".codex": "CODEX_HOME"}


def place(path: str) -> Path:
    """The file that is `~/path` unless the agent's own variable has moved its folder."""
    first, _, rest = path.partition("/")
    if first == ".claude.json":  # It stands beside the usual folder, and inside a moved one.
        first, rest = ".claude", first
    moved = os.environ.get(MOVED_BY.get(first, ""))
    return Path(moved, rest).expanduser() if moved else Path.home() / path
