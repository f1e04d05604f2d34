"""Showing a runner's output with its secrets masked, and lending it the terminal."""

import codecs
import os
import re
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from scorecard.base import process_tree, processes
from scorecard.secrets.redact import redact

_COLOR = re.compile(r"\x1b\[[0-9;]*m")
_PROMPT_SECONDS = 0.05  # A line that stays unfinished this long is a prompt, or a row of dots.


def show(text: str) -> None:
    """Standard output masks what it gets. A colour code beside a secret would hide it, so such text loses them."""
    bare = _COLOR.sub("", text)
    sys.stdout.write(text if bare == text or redact(bare) == bare else bare)
    sys.stdout.flush()


@contextmanager
def lent(descriptor: int | None) -> Iterator[Callable[..., "subprocess.Popen[bytes]"]]:
    """Gives a way to start commands so that a person can use them: prompts show at once, and Ctrl-C is theirs.

    A command gets our input as its own, or as `descriptor` if its own is taken.
    """
    reader, writer = _channel()
    children: list[subprocess.Popen[bytes]] = []

    def spawn(argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        options |= {"stdin": None} if descriptor is None else {"pass_fds": [descriptor]}
        children.append(processes.spawn(argv, **options | {"stdout": writer, "stderr": writer}))
        return children[-1]

    def interrupt(*_: object) -> None:
        if not (running := [child for child in children if child.returncode is None]) or os.name == "nt":
            raise KeyboardInterrupt
        process_tree.send(-running[-1].pid, signal.SIGINT)

    relay = threading.Thread(target=_relay, args=(reader,), daemon=True)
    relay.start()
    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield spawn
    finally:
        signal.signal(signal.SIGINT, before)
        for child in children:
            processes.end(child)
        os.close(writer)
        relay.join(2)  # A process that a test detached may still hold the other end.


def _channel() -> tuple[int, int]:
    """A terminal of the same size if ours is one, so that the runner draws as it would there. Else a pipe."""
    if sys.platform == "win32" or not sys.stdout.isatty():
        return os.pipe()
    import termios
    import tty

    reader, writer = os.openpty()
    tty.setraw(writer)
    termios.tcsetwinsize(writer, termios.tcgetwinsize(sys.stdout.fileno()))
    return reader, writer


def _relay(reader: int) -> None:
    """Passes on whole lines while more is coming, so that a secret is not split."""
    decode, held = codecs.getincrementaldecoder("utf-8")("replace").decode, ""
    with suppress(OSError):  # As a terminal says that its other end has closed.
        while data := os.read(reader, 1 << 16):
            lines, newline, held = (held + decode(data)).rpartition("\n")
            show(lines + newline)
            if held and (sys.platform == "win32" or not select.select([reader], [], [], _PROMPT_SECONDS)[0]):
                show(held)
                held = ""
    os.close(reader)
    with suppress(OSError):
        show(held)
