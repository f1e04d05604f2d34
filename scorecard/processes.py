"""Child processes that can be ended whole."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any


def spawn(argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Start a program in a process group of its own."""
    if sys.platform == "win32":
        return subprocess.Popen(argv, creationflags=subprocess.CREATE_NEW_PROCESS_GROUP, **options)
    return subprocess.Popen(argv, start_new_session=True, **options)


def end(process: "subprocess.Popen[bytes]") -> None:
    """Kill the process, its group and the descendants that left the group, and wait for it."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        for pid in [process.pid, *(_descendants(process.pid) if process.returncode is None else [])]:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)
    process.wait()


def command_line(pid: int) -> list[str]:
    """A process's arguments, or none where the system does not tell."""
    with suppress(OSError):
        if sys.platform == "linux":
            return os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0")
        return subprocess.run(["ps", "-o", "args=", "-p", str(pid)], capture_output=True, text=True).stdout.split()
    return []


def _descendants(root: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, parent in _parents():
        children.setdefault(parent, []).append(pid)
    found = [root]
    for pid in found:
        found += children.pop(pid, [])
    return found[1:]


def _parents() -> list[tuple[int, int]]:
    if sys.platform != "linux":
        table = subprocess.run(["ps", "-Ao", "pid=,ppid="], capture_output=True, check=False).stdout
        return [(int(pid), int(parent)) for pid, parent in map(bytes.split, table.splitlines())]
    pairs = []
    for name in filter(str.isdigit, os.listdir("/proc")):  # Small images have no ps.
        with suppress(OSError, IndexError):
            pairs.append((int(name), int(Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()[1])))
    return pairs
