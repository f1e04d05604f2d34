"""A server that runs as our child."""

import json
import os
import queue
import shutil
import subprocess
from contextlib import suppress
from typing import IO

from scorecard.base import processes
from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.mcp_audit import children
from scorecard.mcp_audit.model import Json, Target
from scorecard.mcp_audit.probe import crash
from scorecard.mcp_audit.probe.channel import MAX_BYTES, Channel, Gone

_POSIX = ("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER")
_WINDOWS = (
    "APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATH", "PROCESSOR_ARCHITECTURE", "PROGRAMFILES",
    "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE",
)  # fmt: skip
_STDERR_KEPT = 16_384


def environment(target: Target) -> dict[str, str]:
    """What the server may see. A value that starts with "()" is an exported shell function."""
    allowed = {name: os.environ[name] for name in (_WINDOWS if os.name == "nt" else _POSIX) if name in os.environ}
    return {name: value for name, value in allowed.items() if value[:2] != "()"} | {"MCP_PROBE": "1", **target.env}


class Stdio(Channel):
    """Each pipe has a thread, so a server that floods one, or never reads, cannot block the audit."""

    def __init__(self, target: Target, timeout: float) -> None:
        super().__init__(timeout)
        env, program = environment(target), target.argv[0]
        if not os.path.dirname(program):
            program = shutil.which(program, path=env.get("PATH")) or program  # On Windows, npx is npx.cmd.
        pipe = subprocess.PIPE
        try:
            self._process = processes.spawn(
                [program, *target.argv[1:]], cwd=target.cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe
            )
        except (OSError, ValueError) as error:
            raise ScError(f"cannot start {target.argv[0]}: {error}", "Install it, or correct the command.") from None
        self._stderr = b""
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._logger = children.in_background(self._keep_stderr, self._process.stderr)
        self._reader = children.in_background(self._read, self._process.stdout)
        children.in_background(self._write, self._process.stdin)
        children.in_background(self._watch)

    def send(self, message: Json) -> None:
        self._outbox.put(json.dumps(message).encode() + b"\n")

    def nudge(self) -> None:
        """A crashed Python server cannot exit until a line wakes the thread that reads its stdin."""
        self.ask("ping", {})

    def close(self) -> None:
        self._outbox.put(b"")
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.005)  # A moment to leave by itself; a timer of its own must not hold us up.
        processes.end(self._process)

    def clues(self) -> str:
        lines = self._stderr_lines()[-12:]
        return super().clues() + ("\nIts stderr ends:\n" + "\n".join(lines) if lines else "")

    def _stderr_lines(self) -> list[str]:
        lines = text_of(self._stderr).splitlines()
        if len(self._stderr) == _STDERR_KEPT:
            del lines[0]  # Cut short, it could hold the end of a secret without the key that gives it away.
        # Stack frames would crowd out the line that names the cause.
        return [line for line in lines if line.strip() and not line.startswith(("    at ", "\tat "))]

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError, ValueError), pipe:
            while data := self._outbox.get():
                pipe.write(data)
                pipe.flush()

    def _keep_stderr(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 65_536):
                self._stderr = (self._stderr + chunk)[-_STDERR_KEPT:]

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            try:
                while line := pipe.readline(MAX_BYTES + 1):
                    self.spend(line)
                    self.receive(line)
            except ScError as error:
                self.fail(error)
                return
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.5)
        self._gone()

    def _watch(self) -> None:
        """A child of the server can hold its stdout open after it has died."""
        if self._process.wait() != 0:
            self._reader.join(0.5)
            self._gone()

    def _gone(self) -> None:
        self._logger.join(0.2)
        code = self._process.returncode
        how = "closed its stdout" if code is None else f"exited with status {code}"
        lines = self._stderr_lines() or self.first_stray.splitlines()
        headline = ": ".join(filter(None, [f"the server {how} before it had answered", crash.cause(lines)]))
        self.fail(Gone(headline + (self.clues() if len(lines) > 1 else ""), crash.remedy(lines)))
