"""Finding and killing all the descendants of a process. `processes` is the module to start and end one with."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import suppress

GRACE_SECONDS = 5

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
            if not (fresh := _groups_below([leader]) - groups):
                break
    finally:
        for group in groups | fresh:
            send(-group, signal.SIGKILL)


def interrupt_all(leaders: Collection[int], grace: float) -> None:
    """Do as Ctrl-C does, so that tests can put back what they changed. Kill what is left after `grace` seconds."""
    groups: set[int] = set()
    try:
        if sys.platform != "win32":  # Windows has no signal that a program in another group takes for Ctrl-C.
            groups = _groups_below(leaders)  # Once a parent has gone, nothing says whose its detached children were.
            for leader in leaders:
                send(-leader, signal.SIGINT)
            deadline = time.monotonic() + grace
            while time.monotonic() < deadline and any(group in leaders for _, _, group, _ in _table()):
                groups |= _groups_below(leaders)
                time.sleep(0.02)
    finally:
        for leader in (*leaders, *groups):
            kill_all(leader)


def send(target: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(target, number)


def ancestors() -> list[int]:
    """This process's parent, its parent, and so on. On Windows only the first is known."""
    parents = {} if sys.platform == "win32" else {pid: parent for pid, parent, _, _ in _table()}
    found = [os.getppid()]
    while parent := parents.pop(found[-1], None):
        found.append(parent)
    return found


def _groups_below(leaders: Collection[int]) -> set[int]:
    """A group never spans sessions, and a leader's session is its own, so these groups hold nothing else."""
    children: dict[int, list[tuple[int, int]]] = {}
    found = []
    for pid, parent, group, session in _table():
        children.setdefault(parent, []).append((pid, group))
        found += [(pid, group)] if group in leaders or session in leaders else []
    for pid, _ in found:
        found += children.pop(pid, [])
    return {group for _, group in found if group > 1}


def _table() -> Iterator[tuple[int, ...]]:
    """Each living process's id, parent, group and session. ps has no portable way to tell the session."""
    if sys.platform != "linux":
        rows = map(bytes.split, ps("-A", "-ostat=", "-opid=", "-oppid=", "-opgid=").splitlines())
        yield from ((*map(int, numbers), 0) for state, *numbers in rows if not state.startswith(b"Z"))
        return
    with suppress(FileNotFoundError):
        for name in filter(str.isdigit, os.listdir("/proc")):  # Small images have no ps.
            with suppress(OSError), open(f"/proc/{name}/stat", "rb") as status:
                fields = status.read().rpartition(b")")[2].split()
                if fields and (fields[0] != b"Z" or int(fields[17]) > 1):  # A zombie may still have other threads.
                    yield int(name), *map(int, fields[1:4])


def ps(*words: str) -> bytes:
    with suppress(OSError):
        return subprocess.run(["ps", *words], capture_output=True, check=False).stdout
    return b""
