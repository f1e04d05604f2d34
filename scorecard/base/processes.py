"""Child processes that can be ended whole."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

_ROUNDS = 20


def spawn(argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Start a program in a process group of its own."""
    if sys.platform == "win32":
        return subprocess.Popen(windows_command(argv), creationflags=subprocess.CREATE_NEW_PROCESS_GROUP, **options)
    return subprocess.Popen(argv, start_new_session=True, **options)


def windows_command(argv: Sequence[str]) -> str:
    """cmd.exe, which also runs batch files such as npm.cmd, does not read a command line as other programs do."""
    name = argv[0].lower()
    if name.endswith("cmd.exe") and tuple(argv[1:-1]) == ("/d", "/c"):
        return f'{subprocess.list2cmdline(argv[:1])} /d /s /c "{argv[-1]}"'
    if not name.endswith((".cmd", ".bat")):
        return subprocess.list2cmdline(argv)
    for word in argv:
        if re.search(r'["\r\n]|%.*%', word):
            raise ValueError(f"a batch file cannot be given {word!r}")
    return " ".join(word if re.fullmatch(r"[\w./\\:@+-]+", word) else _quoted(word) for word in argv)


def _quoted(word: str) -> str:
    return '"' + word + "\\" * (len(word) - len(word.rstrip("\\"))) + '"'


def end(process: "subprocess.Popen[bytes]") -> None:
    """Kill the process, its group and the descendants that left the group, and wait for it."""
    if process.returncode is None:
        kill_all(process.pid)
    elif sys.platform != "win32":
        _send(-process.pid, signal.SIGKILL)
    process.wait()


def kill_all(leader: int) -> None:
    """Kill what `spawn` started, with its session and descendants. All are stopped first, so none starts another."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True, check=False)
        return
    groups: set[int] = set()
    fresh = {leader}
    try:
        for _ in range(_ROUNDS):
            groups |= fresh
            for group in fresh:
                _send(-group, signal.SIGSTOP)
            if not (fresh := _groups_below(leader) - groups):
                break
    finally:
        for group in groups | fresh:
            _send(-group, signal.SIGKILL)


def command_line(pid: int) -> list[str]:
    """A process's arguments, or none where the system does not tell."""
    if sys.platform == "linux":
        with suppress(OSError):
            return os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0")
    return os.fsdecode(_ps("-ww", "-o", "args=", "-p", str(pid))).split()


def _send(target: int, number: int) -> None:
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
        yield from ((*map(int, row.split()), 0) for row in _ps("-A", "-opid=", "-oppid=", "-opgid=").splitlines())
        return
    with suppress(FileNotFoundError):
        for name in filter(str.isdigit, os.listdir("/proc")):  # Small images have no ps.
            with suppress(OSError), open(f"/proc/{name}/stat", "rb") as status:
                if fields := status.read().rpartition(b")")[2].split():
                    yield int(name), *map(int, fields[1:4])


def _ps(*words: str) -> bytes:
    with suppress(OSError):
        return subprocess.run(["ps", *words], capture_output=True, check=False).stdout
    return b""
