"""Finding and killing all the descendants of a process. `processes` is the module to start and end one with."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress

_ROUNDS = 20


def kill_all(leader: int) -> None:
    """Kill a session's leader, its session and its descendants. All are stopped first, so none starts another."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True, check=False)
        return
    groups: set[int] = set()
    fresh = {leader}
    try:
        for _ in range(_ROUNDS):
            groups |= fresh
            for group in fresh:
                send(-group, signal.SIGSTOP)
            if not (fresh := _groups_below(leader) - groups):
                break
    finally:
        for group in groups | fresh:
            send(-group, signal.SIGKILL)


def send(target: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(target, number)


def _groups_below(leader: int) -> set[int]:
    """A group never spans sessions, and the leader's session is its own, so these groups hold nothing else."""
    children: dict[int, list[tuple[int, int]]] = {}
    found = []
    for pid, parent, group, session in _table():
        children.setdefault(parent, []).append((pid, group))
        found += [(pid, group)] if leader in (group, session) else []
    for pid, _ in found:
        found += children.pop(pid, [])
    return {group for _, group in found if group > 1}


def _table() -> Iterator[tuple[int, ...]]:
    """Each process's id, parent, group and session. ps has no portable way to tell the session."""
    if sys.platform != "linux":
        yield from ((*map(int, row.split()), 0) for row in ps("-A", "-opid=", "-oppid=", "-opgid=").splitlines())
        return
    with suppress(FileNotFoundError):
        for name in filter(str.isdigit, os.listdir("/proc")):  # Small images have no ps.
            with suppress(OSError), open(f"/proc/{name}/stat", "rb") as status:
                if fields := status.read().rpartition(b")")[2].split():
                    yield int(name), *map(int, fields[1:4])


def ps(*words: str) -> bytes:
    with suppress(OSError):
        return subprocess.run(["ps", *words], capture_output=True, check=False).stdout
    return b""
