"""What a command prints, kept in files: a grandchild that held a pipe open would keep us waiting."""

import os
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress

from scorecard.base.errors import ScError

MAX_BYTES = 128 << 20
_LOG_BYTES = 1 << 20
_PROBE = bytes(1 << 16)  # More than the room that a full disk can have left in a file's last block.


class Output:
    """A command's standard output and error. Of a log, only the end is kept, so it may be of any length."""

    def __init__(self, *, is_log: bool) -> None:
        self._is_log = is_log
        self._lock = threading.Lock()
        self.files = tempfile.TemporaryFile(buffering=0), tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._ends = [b"", b""]
        self._passed_on = [0, 0]

    def pass_on(self, show: Callable[[str], None], *, has_ended: bool) -> None:
        """Give `show` what is new, in whole lines, so that a secret is never split."""
        with self._lock, suppress(ValueError):  # It has just been closed.
            for number, file in enumerate(self.files):
                start = self._passed_on[number]
                size = max(0, os.fstat(file.fileno()).st_size - start)
                # A running command shares the file's position, and only `pread` leaves that alone.
                data = self._read(number, size) if has_ended else os.pread(file.fileno(), size, start)
                if data := data if has_ended else data[: data.rfind(b"\n") + 1]:
                    self._passed_on[number] += len(data)
                    show(data.decode("utf-8", "replace"))

    def floods(self) -> bool:
        """Whether there is too much to read. A log is cut instead."""
        with self._lock, suppress(ValueError, OSError):  # It has just been closed.
            sizes = [os.fstat(file.fileno()).st_size for file in self.files]
            if not self._is_log:
                return sum(sizes) > MAX_BYTES
            for number, file in enumerate(self.files):
                if sizes[number] > 2 * _LOG_BYTES:
                    self._ends[number] = self._read(number, _LOG_BYTES)
                    file.seek(0)  # The command shares this position.
                    file.truncate(0)
                    self._passed_on[number] = 0
        return False

    def texts(self) -> tuple[str, str]:
        with self._lock:
            limit = _LOG_BYTES if self._is_log else MAX_BYTES
            out, err = (self._ends[number] + self._read(number, limit) for number in (0, 1))
        if self._is_log:  # A write that races with a cut leaves a hole.
            out, err = out.replace(b"\0", b""), err.replace(b"\0", b"")
        return out.decode("utf-8", "replace"), err.decode("utf-8", "replace")

    def require_room(self, command: str) -> None:
        """Many tools do not notice that their output was lost, and a linter with no output has passed."""
        try:
            for file in self.files:
                file.seek(0, os.SEEK_END)
                if file.write(_PROBE) != len(_PROBE):
                    file.write(_PROBE)  # This one says why.
        except OSError as error:
            message = f"the output of {command} could not be kept in {tempfile.gettempdir()}: {error.strerror}"
            raise ScError(message, "Free some space there, or set TMPDIR to another folder.") from None

    def close(self) -> None:
        with self._lock:
            for file in self.files:
                file.close()

    def _read(self, number: int, limit: int) -> bytes:
        file = self.files[number]
        size = os.fstat(file.fileno()).st_size
        file.seek(max(0, size - limit))
        return file.read(min(size, limit))
