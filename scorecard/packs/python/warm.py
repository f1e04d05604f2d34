"""Starting a recorded test run as a fork of a warm process, which boot/scorecard_recorder/warm describes."""

import marshal
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, cast

from scorecard.base import cleanup, processes
from scorecard.packs.python.boot.scorecard_recorder import JOURNALS, WORK_TREE
from scorecard.packs.python.boot.scorecard_recorder.warm import JOURNALS_LINK, SOCKET, WARM
from scorecard.selection.inputs import digest

Keep = Callable[[Path, list[str], Path, dict[str, str]], None]
"""Has a command run until `sc watch` ends, in place of the last one in that folder. It takes the command's own
folder, which is removed with it, and then its arguments, working folder and variables."""

_START_SECONDS = 3


def spawn(home: Path, keep: Keep, argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """As `processes.spawn`. Any other command, and one that finds the warm process busy, starts cold.

    A fork with no exec is unsafe on macOS, whose system libraries do not allow it.
    """
    env = dict(options["env"])
    journals = env.pop(JOURNALS, "")
    lasts = not any(os.path.dirname(journals) in value for value in env.values())  # As a runner that we lend does not.
    if sys.platform == "linux" and journals and lasts and WORK_TREE not in env:
        program = argv[: 3 if argv[1] == "-m" else 2]
        folder = home / digest(*program, str(options["cwd"]), repr(sorted(env.items())))
        with suppress(OSError, ValueError):
            if not folder.exists():
                _start(folder, keep, list(argv), options["cwd"], env)
            return cast("subprocess.Popen[bytes]", _Fork(folder, argv, journals, options["stdout"], options["stderr"]))
    return processes.spawn(argv, **options)


def _start(folder: Path, keep: Keep, argv: list[str], cwd: Path, env: dict[str, str]) -> None:
    """The first run is a fork too, though of a process that holds nothing yet: that is how it learns."""
    folder.mkdir()
    (folder / JOURNALS_LINK).symlink_to(folder)
    keep(folder, argv, cwd, env | {JOURNALS: str(folder / JOURNALS_LINK), WARM: str(folder)})
    deadline = time.monotonic() + _START_SECONDS
    while not (folder / SOCKET).exists() and time.monotonic() < deadline:
        time.sleep(0.005)


class _Fork:
    """As much of a `Popen` as the runner uses. The warm process tells us its id, and later its exit status."""

    def __init__(self, folder: Path, argv: Sequence[str], journals: str, *streams: IO[bytes]) -> None:
        self.returncode: int | None = None
        self._waiting = threading.Lock()
        with ExitStack() as opened, ExitStack() as on_failure:
            reader, writer = os.pipe()
            opened.callback(os.close, reader)
            self.stdin = on_failure.enter_context(os.fdopen(writer, "wb"))
            server = opened.enter_context(socket.socket(socket.AF_UNIX))
            opened.callback(os.close, place := os.open(folder, os.O_RDONLY))
            server.connect(f"/proc/self/fd/{place}/{SOCKET}")
            self._replies = on_failure.enter_context(server.makefile("rb"))
            request = marshal.dumps((list(argv), journals), 4)
            with cleanup.registering() as pending:
                socket.send_fds(server, [request[:1]], [reader, *(stream.fileno() for stream in streams)])
                server.sendall(request[1:])
                server.shutdown(socket.SHUT_WR)
                self.pid = int(self._replies.readline())
                pending.append(self.pid)
            on_failure.pop_all()

    def communicate(self, data: bytes) -> None:
        with suppress(OSError), self.stdin:
            self.stdin.write(data)
        self.wait()

    def wait(self) -> int:
        with self._waiting:
            if self.returncode is None:
                with self._replies:
                    self.returncode = int(self._replies.readline() or -signal.SIGKILL)
            return self.returncode
