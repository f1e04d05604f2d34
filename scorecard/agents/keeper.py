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
from collections.abc import Iterator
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
_MOST_KEPT = 4  # Folders. A project needs two: its work tree, and the copy of the base.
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

    def ask(self, question: dict[str, Any]) -> Any:
        """None when it gives no answer. It is then ended, so that a late one cannot be taken for the next."""
        with suppress(OSError, ValueError), self._socket.makefile("rb") as replies:
            self._socket.sendall(json.dumps(question).encode() + b"\n")
            return json.loads(replies.readline())
        self.end()
        return None

    def end(self) -> None:
        if self._socket.fileno() >= 0:
            self._socket.close()
            processes.end(self._process)


def _identity(request: dict[str, Any]) -> object:
    return request["argv"][0], request["launch"], request["env"]


class _Folder:
    """The linter that last ran in a folder, and a spare for when an edit makes that one stale."""

    def __init__(self) -> None:
        self.turn = threading.Lock()
        self._last: _Linter | None = None
        self._spare: _Linter | None = None
        self._preparing: threading.Thread | None = None
        self._step = 0  # The first way to prepare that has not failed here.

    def answer(self, request: dict[str, Any]) -> Any:
        for linter in filter(None, self._candidates(request)):
            if linter.identity == _identity(request) and (reply := linter.ask({"run": request["argv"][1:]})):
                self._last = linter
                if reply["is_fragile"] and self._preparing is None:
                    self._preparing = threading.Thread(target=self._prepare, args=(request,), daemon=True)
                    self._preparing.start()
                return reply["result"]
            linter.end()
        return None

    def _candidates(self, request: dict[str, Any]) -> Iterator[_Linter | None]:
        yield self._last
        yield self._take_spare()
        yield _Linter(request)

    def _prepare(self, request: dict[str, Any]) -> None:
        with suppress(OSError):
            while self._step < kept.Launch(*request["launch"]).steps:
                linter = _Linter(request)
                if linter.ask({"prepare": request["argv"][1:], "step": self._step}):
                    self._spare = linter
                    return
                self._step += 1

    def _take_spare(self) -> _Linter | None:
        """One that is still being prepared will be ready sooner than a new one."""
        if self._preparing:
            self._preparing.join()
        spare, self._spare, self._preparing = self._spare, None, None
        return spare

    def end(self) -> None:
        with self.turn:
            for linter in filter(None, (self._last, self._take_spare())):
                linter.end()


class _Linters:
    def __init__(self) -> None:
        self._folders: dict[str, _Folder] = {}  # The one that was used longest ago comes first.
        self._lock = threading.Lock()

    def serve(self, client: socket.socket) -> None:
        """A run goes on when its client runs out of time, so that the next finds the linter loaded."""
        with suppress(OSError, ValueError), client, client.makefile("rb") as lines:
            request = json.loads(lines.readline())
            with self._lock:
                folder = self._folders[request["cwd"]] = self._folders.pop(request["cwd"], _Folder())
            if folder.turn.acquire(timeout=_PATIENCE_SECONDS):
                try:
                    result = folder.answer(request)
                finally:
                    folder.turn.release()
                client.sendall(json.dumps(result).encode() + b"\n" if result else b"")
        with self._lock:
            unwanted = [self._folders.pop(name) for name in list(self._folders)[:-_MOST_KEPT]]
        for folder in unwanted:
            folder.end()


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
