"""The installers and threads of an audit."""

import shutil
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from scorecard.base import processes
from scorecard.base.errors import ScError
from scorecard.base.files import text_of

INSTALL_SECONDS = 300


def in_background(work: Callable[..., object], *args: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=args, daemon=True)
    thread.start()
    return thread


def run(argv: Sequence[str], cwd: Path, doing: str, env: Mapping[str, str] | None = None, stdin: str = "") -> str:
    """Run npm, pip or uv for its output. They get the user's environment, and run none of the target's code."""
    program = shutil.which(argv[0])
    if not program:
        raise ScError(f"cannot {doing}: {argv[0]} is not installed", f"Install {argv[0]}, and put it on PATH.")
    try:
        done = processes.run([program, *argv[1:]], stdin.encode(), INSTALL_SECONDS, cwd=cwd, env=env)
    except subprocess.TimeoutExpired:
        raise ScError(f"cannot {doing}: it took over {INSTALL_SECONDS} s", "Check the network, and retry.") from None
    if done.returncode:
        said = "\n".join(text_of(done.stderr or done.stdout).strip().splitlines()[-10:])
        raise ScError(
            f"cannot {doing}:\n{said}",
            "Check the name, the version and the network. If it needs a build, do that and give its command after --.",
        )
    return text_of(done.stdout)
