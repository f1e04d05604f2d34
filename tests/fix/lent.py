"""The programs that .ci/toolchains/formatters.sh and node.sh install, lent to a test's project."""

import os
from pathlib import Path

from tests.support import BIN, need

TOOLS = Path("/opt/scorecard/formatters")
_FOLDERS = (TOOLS / "bin", TOOLS / "node_modules/.bin", Path("/opt/scorecard/node/node_modules/.bin"))


def lend(tmp_path, monkeypatch, *names):
    """Put just these programs on PATH, beside `sc` and the machine's own."""
    folder = tmp_path / "lent"
    folder.mkdir(exist_ok=True)
    for name in names:
        found = next((place / name for place in _FOLDERS if (place / name).exists()), None)
        (folder / name).symlink_to(found or need(name))
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), str(BIN), os.environ["PATH"]]))
