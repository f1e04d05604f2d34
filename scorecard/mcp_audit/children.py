"""The processes and threads of an audit. Audits also run in threads, which Ctrl-C does not unwind."""

import atexit
import shutil
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from scorecard.base import processes
from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.mcp_audit import orphans

INSTALL_SECONDS = 300

_lock = threading.Lock()
_live: set["subprocess.Popen[bytes]"] = set()
_exiting = threading.Event()


def in_background(work: Callable[..., object], *args: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=args, daemon=True)
    thread.start()
    return thread


def start(argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    with _lock:
        if _exiting.is_set():
            raise OSError("Scorecard is exiting")
        process = processes.spawn(list(argv), **options)
        _live.add(process)
    return process


def stop(process: "subprocess.Popen[bytes]") -> None:
    processes.end(process)
    with _lock:
        _live.discard(process)
        if not _live:  # An orphan does not say whose it was, so wait until no server runs.
            orphans.end_all()


@atexit.register
def stop_all() -> None:
    with _lock:
        _exiting.set()
    for process in list(_live):
        stop(process)


def run(argv: Sequence[str], cwd: Path, doing: str, env: Mapping[str, str] | None = None, stdin: str = "") -> str:
    """Run npm, pip, uv or git for its output. They get the user's environment, and run none of the target's code."""
    program = shutil.which(argv[0])
    if not program:
        raise ScError(f"cannot {doing}: {argv[0]} is not installed", f"Install {argv[0]}, and put it on PATH.")
    pipe = subprocess.PIPE
    process = start([program, *argv[1:]], cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        out, err = process.communicate(stdin.encode(), INSTALL_SECONDS)
    except subprocess.TimeoutExpired:
        raise ScError(f"cannot {doing}: it took over {INSTALL_SECONDS} s", "Check the network, and retry.") from None
    finally:
        stop(process)
    if process.returncode:
        said = "\n".join(text_of(err or out).strip().splitlines()[-10:])
        raise ScError(
            f"cannot {doing}:\n{said}",
            "Check the name, the version and the network. If it needs a build, do that and give its command after --.",
        )
    return text_of(out)
