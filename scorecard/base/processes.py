"""The one way to start and end a child process. A child ends with all its descendants, and never outlives us."""

import atexit
import os
import re
import signal
import subprocess
import sys
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from scorecard.base import cleanup, process_tree

_SET_CHILD_SUBREAPER = 36
_adopting = False


def spawn(argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Start a program in a session of its own. Pass the result to `end`, even if it has exited by itself."""
    with cleanup.registering() as pending:
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP
            process = subprocess.Popen(windows_command(argv), creationflags=flags, **options)
        else:
            process = subprocess.Popen(argv, start_new_session=True, **options)
        pending.append(process.pid)
    return process


def end(process: "subprocess.Popen[bytes]") -> None:
    """Kill the process, its group and the descendants that left the group, and wait for it."""
    if process.returncode is None:
        process_tree.kill_all(process.pid)
    elif sys.platform != "win32":
        process_tree.send(-process.pid, signal.SIGKILL)
    process.wait()
    cleanup.release(process.pid)
    if _adopting:
        with cleanup.paused() as pending:
            if not any(isinstance(each, int) for each in pending):  # An orphan does not say whose child it was.
                end_orphans()


def interrupt(children: Iterable["subprocess.Popen[bytes]"], grace: float = process_tree.GRACE_SECONDS) -> None:
    """Interrupt them together, and kill what has not ended after `grace` seconds. Each still needs its `end`."""
    if leaders := [child.pid for child in children if child.returncode is None]:
        process_tree.interrupt_all(leaders, grace)


def end_all() -> None:
    """End every child that is left, and start no more. This also runs at exit."""
    cleanup.close()
    end_orphans()


def run(
    argv: Sequence[str], stdin: bytes = b"", timeout: float | None = None, **options: Any
) -> "subprocess.CompletedProcess[bytes]":
    """Run a program for its output. Raises OSError or subprocess.TimeoutExpired."""
    process = spawn(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
    try:
        output, errors = process.communicate(stdin, timeout)
    finally:
        end(process)
    return subprocess.CompletedProcess(argv, process.returncode, output, errors)


def adopt_orphans() -> None:
    """Have Linux hand us, in place of init, the processes that our children detach, so that they are ended too."""
    global _adopting
    # A shell that ran us by `exec` leaves us its background jobs. Their orphans could not be told from our own.
    if sys.platform == "linux" and not _children():
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            _adopting = ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
            atexit.register(end_all)


def reap_orphans() -> set[int]:
    """Wait for those that have ended by themselves, so that a long life gathers no zombies. Returns the others."""
    with cleanup.paused() as pending:
        for pid in _orphans(pending):
            with suppress(OSError):
                os.waitpid(pid, os.WNOHANG)
        return _orphans(pending)


def end_orphans(spared: Collection[int] = ()) -> None:
    """Kill the adopted children. Each one that dies hands us its own children, so this takes several rounds."""
    with cleanup.paused() as pending:
        for _ in range(100):
            if sys.platform == "win32" or not (pids := _orphans(pending).difference(spared)):
                return
            for pid in pids:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
                    os.waitpid(pid, 0)


def _orphans(started: Iterable[object]) -> set[int]:
    return _children().difference(started) if _adopting else set()


def _children() -> set[int]:
    found: set[int] = set()
    for listed in Path("/proc/self/task").glob("*/children"):
        with suppress(OSError):
            found.update(map(int, listed.read_text().split()))
    return found - {cleanup.watchdog_pid()}


def command_line(pid: int) -> list[str]:
    """A process's arguments, or none where the system does not tell."""
    if sys.platform == "linux":
        with suppress(OSError):
            return os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0")
    return os.fsdecode(process_tree.ps("-ww", "-o", "args=", "-p", str(pid))).split()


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
