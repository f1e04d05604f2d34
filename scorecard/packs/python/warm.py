"""Starting a recorded test run as a fork of a warm process, which boot/scorecard_recorder/warm describes."""

import marshal
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, cast

from scorecard.base import cleanup
from scorecard.job import warm
from scorecard.packs.python.boot.scorecard_recorder import JOURNALS, WORK_TREE
from scorecard.packs.python.boot.scorecard_recorder.warm import JOURNALS_LINK, SOCKET, WARM
from scorecard.selection.inputs import digest

_START_SECONDS = 3


class Starter(warm.Starter):
    def spawn(self, session: warm.Session, argv: Sequence[str], options: dict[str, Any]) -> warm.Child | None:
        """None for any other command, and for one that finds the warm process busy.

        A fork with no exec is unsafe on macOS, whose system libraries do not allow it.
        """
        env = dict(options["env"])
        journals = env.pop(JOURNALS, "")
        is_lent = any(os.path.dirname(journals) in value for value in env.values())  # It goes when this run ends.
        if sys.platform != "linux" or not journals or is_lent or WORK_TREE in env:
            return None
        program = argv[: 3 if argv[1] == "-m" else 2]
        folder = session.home / digest(*program, str(options["cwd"]), repr(sorted(env.items())))
        with suppress(OSError, ValueError):
            if not folder.exists():
                _start(folder, session.keep, list(argv), options["cwd"], env)
            return cast(warm.Child, _Fork(folder, argv, journals, options["stdout"], options["stderr"]))
        return None


def _start(folder: Path, keep: warm.Keep, argv: list[str], cwd: Path, env: dict[str, str]) -> None:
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
