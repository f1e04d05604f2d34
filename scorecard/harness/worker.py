"""Walks the tree and validates the report in a second process, while the first loads and runs the checks."""

import marshal
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple

from scorecard.base import schema
from scorecard.harness.walk import Files


class Fault(NamedTuple):
    place: str  # "scan.includePaths[0]"; empty for the whole.
    message: str


class Walker:
    """Walks and validates in this process."""

    def walk(self, root: str) -> Files:
        return Files(root)

    def fault(self, name: str, value: Any) -> Fault | None:
        """The first way in which `value` breaks the schema `name`."""
        for error in schema.errors(name, value):
            message = f"it is not of the type {error.validator_value}" if error.validator == "type" else error.message
            return Fault(error.json_path.lstrip("$."), message)
        return None


class _Forked(Walker):
    """Walks and validates in a child process, which starts at once. Falls back to this process if the child dies."""

    def __init__(self, root: str, requests: BinaryIO, replies: BinaryIO) -> None:
        self._root = root
        self._requests = requests
        self._replies = replies
        self._listing: Any = None
        self._has_listed = False

    def _receive_listing(self) -> None:
        if not self._has_listed:
            self._has_listed = True
            with suppress(EOFError, ValueError):
                self._listing = _receive(self._replies)

    def walk(self, root: str) -> Files:
        self._receive_listing()
        listing, self._listing = self._listing, None  # A second walk must see what has changed.
        return Files.restored(root, listing) if listing and root == self._root else super().walk(root)

    def fault(self, name: str, value: Any) -> Fault | None:
        self._receive_listing()
        try:
            _send(self._requests, (name, value))
            found = _receive(self._replies)
        except (OSError, EOFError, ValueError):
            return super().fault(name, value)
        return Fault(*found) if found else None


def _send(pipe: BinaryIO, value: Any) -> None:
    data = marshal.dumps(value)
    pipe.write(len(data).to_bytes(8) + data)
    pipe.flush()


def _receive(pipe: BinaryIO) -> Any:
    return marshal.loads(pipe.read(int.from_bytes(pipe.read(8))))


def _serve(root: str, requests: BinaryIO, replies: BinaryIO) -> None:
    worker = Walker()
    if sys.platform == "linux":  # It can hold a large listing until the parent is ready for it.
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(replies, fcntl.F_SETPIPE_SZ, 1 << 20)
    _send(replies, worker.walk(root).listing())
    schema.acceptor("harness")
    while True:
        _send(replies, tuple(worker.fault(*_receive(requests)) or ()))


@contextmanager
def forked_worker(root: str) -> Iterator[Walker]:
    """A worker on another core, where there is one. Only for a process that has no threads."""
    if sys.platform == "win32" or (os.cpu_count() or 1) < 2:
        yield Walker()
        return
    (their_input, requests), (replies, their_output) = os.pipe(), os.pipe()
    child = os.fork()
    if not child:
        try:
            os.close(requests)
            os.close(replies)
            _serve(root, os.fdopen(their_input, "rb"), os.fdopen(their_output, "wb"))
        finally:
            os._exit(0)
    os.close(their_input)
    os.close(their_output)
    sending, receiving = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
    try:
        yield _Forked(root, sending, receiving)
    finally:
        with suppress(OSError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            receiving.close()
            sending.close()
