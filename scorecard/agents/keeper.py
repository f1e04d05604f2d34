"""The process that keeps a linter loaded for one conversation with a coding agent. job/kept.py has the protocol.

It outlives the hook that starts it. It ends, with its linters, once its socket is removed or it has been idle too long.
"""

import json
import os
import select
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, chdir, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scorecard import packs
from scorecard.base import cleanup, processes
from scorecard.job import kept

if TYPE_CHECKING:
    from scorecard.git.tree import Tree
    from scorecard.job.runner import Runner

IDLE_SECONDS = 15 * 60

_LONGEST_RUN_SECONDS = 60
_PATIENCE_SECONDS = 0.5  # A command that finds its linter busy for longer starts cold.
_MOST_KEPT = 4  # A folder needs two: one for the work tree, and one for the copy of the base.
_AGENTS_OWN = ("CLAUDE_", "CODEX_", "CURSOR_")  # These variables differ from one hook to the next.


def is_wanted(root: Path, tree: "Tree") -> bool:
    """Whether a linter that can be kept is installed beside one of the tree's manifests."""
    return os.name == "posix" and any(
        ((root / path).parent / pack.kept_linter.program).exists()
        for pack in packs.ALL
        if pack.kept_linter
        for path in tree
        if path.endswith(pack.markers)
    )


def is_running(address: Path) -> bool:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe, chdir(address.parent):
        probe.settimeout(1)
        probe.connect(address.name)
        return True
    return False


def start(address: Path, folder: Path) -> None:
    """Its socket is made here, so that the next hook finds it. If that fails, linters start cold."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        end(address)
        with chdir(address.parent):  # A socket's address holds only about 100 bytes.
            listener.bind(address.name)
        address.chmod(0o600)
        listener.listen()
        argv = sys.executable, "-P", "-m", __name__, str(address), str(address.stat().st_ino), str(folder)
        child = processes.spawn(argv, stdin=listener, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=os.sep)
        cleanup.release(child.pid)


def end(address: Path) -> None:
    address.unlink(missing_ok=True)


def lend(address: Path, runner: "Runner") -> None:
    """Lets a run's checks use the keeper. A stop has other variables, so it reuses no result of such a run."""
    runner.env = {name: value for name, value in runner.env.items() if not name.startswith(_AGENTS_OWN)}
    runner.env[kept.KEEPER] = str(address)


class _Linter:
    def __init__(self, request: dict[str, Any]) -> None:
        launch = kept.Launch(*request["launch"])
        self.identity = _identity(request)
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(_LONGEST_RUN_SECONDS)
        argv, env = [request["argv"][0], *launch.words], request["env"]
        env = env | {name: f"{env.get(name, '')} {added}" for name, added in launch.additions.items()}
        with theirs:
            self._process = processes.spawn(argv, cwd=request["cwd"], env=env, stdin=theirs)

    def ask(self, words: list[str]) -> bytes:
        """Empty when it gives no answer. It is then ended, so that a late one cannot be taken for the next."""
        with suppress(OSError), self._socket.makefile("rb") as replies:
            self._socket.sendall(json.dumps(words).encode() + b"\n")
            if answer := replies.readline():
                return answer
        self.end()
        return b""

    def end(self) -> None:
        if self._process.returncode is None:
            processes.end(self._process)
        self._socket.close()


def _identity(request: dict[str, Any]) -> object:
    return request["argv"][0], request["launch"], request["env"]


class _Linters:
    def __init__(self) -> None:
        self._idle: dict[str, _Linter] = {}  # By folder. The one that was used longest ago comes first.
        self._turns: dict[str, threading.Lock] = {}

    def serve(self, client: socket.socket) -> None:
        """A run goes on when its client runs out of time, so that the next finds the linter loaded."""
        with suppress(OSError, ValueError), client, client.makefile("rb") as lines:
            request = json.loads(lines.readline())
            turn = self._turns.setdefault(request["cwd"], threading.Lock())
            if turn.acquire(timeout=_PATIENCE_SECONDS):
                try:
                    answer = self._answer(request)
                finally:
                    turn.release()
                client.sendall(answer)

    def _answer(self, request: dict[str, Any]) -> bytes:
        folder, words = request["cwd"], request["argv"][1:]
        linter = self._idle.pop(folder, None)
        answer = linter.ask(words) if linter and linter.identity == _identity(request) else b""
        if not (linter and answer):
            if linter:
                linter.end()
            linter = _Linter(request)
            answer = linter.ask(words)
        self._idle[folder] = linter
        for oldest in list(self._idle)[:-_MOST_KEPT]:
            if unwanted := self._idle.pop(oldest, None):
                unwanted.end()
        return answer


def _rehearse(address: Path, folder: str) -> None:
    """Lints a few files on both sides, so that the first edit finds the linter loaded and the base's copy made."""
    from scorecard.engine.analyze import Request, open_job
    from scorecard.engine.discover import discover

    with ExitStack() as stack:
        request = Request(folder, diff="HEAD", bases=lambda repository: [repository.work_tree])
        job = open_job(request, stack)
        lend(address, job.runner)
        with job.runner.turn:
            for project in discover(job, job.config["pack"]):
                if (linter := project.pack.kept_linter) and linter.rehearse(project.job):
                    linter.rehearse(project.job.on_base(job.change.bases[0]))
                    return


def serve(listener: socket.socket, address: Path, inode: int) -> None:
    """Another inode at the address is the socket of a keeper that has taken this one's place."""
    linters, last_used = _Linters(), time.monotonic()
    with suppress(OSError):
        while address.stat().st_ino == inode:
            if select.select([listener], [], [], 0.5)[0]:
                threading.Thread(target=linters.serve, args=(listener.accept()[0],), daemon=True).start()
                last_used = time.monotonic()
            elif time.monotonic() - last_used > IDLE_SECONDS:
                end(address)


if __name__ == "__main__":
    threading.Thread(target=_rehearse, args=(Path(sys.argv[1]), sys.argv[3]), daemon=True).start()
    serve(socket.socket(fileno=0), Path(sys.argv[1]), int(sys.argv[2]))
    processes.end_all()
    os._exit(0)  # The rehearsal may be inside a library that aborts when the interpreter is taken apart.
