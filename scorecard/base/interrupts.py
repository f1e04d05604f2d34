"""Signals that end a command. Each unwinds it as Ctrl-C does, so that what it started is ended too."""

import _thread
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_UNWINDING_SECONDS = 2  # A second signal within this time would only cut the clearing up short.


class _Handler:
    def __init__(self) -> None:
        self.number: signal.Signals | None = None
        self.quiet_until = 0.0

    def __call__(self, number: int, _frame: object) -> None:
        if time.monotonic() >= self.quiet_until:
            self.number, self.quiet_until = signal.Signals(number), time.monotonic() + _UNWINDING_SECONDS
            raise KeyboardInterrupt

    def unraisable(self, event: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception that is raised inside a finalizer, so the signal is sent again."""
        if self.number is None:
            sys.__unraisablehook__(event)
        elif event.exc_type is KeyboardInterrupt:
            _thread.start_new_thread(self._again, (self.number,))

    def _again(self, number: signal.Signals) -> None:
        time.sleep(0.01)
        if self.quiet_until != float("inf"):
            self.quiet_until = 0
            _thread.interrupt_main(number)


@contextmanager
def unwinding() -> Iterator[None]:
    """Ends in KeyboardInterrupt after a signal, whatever a library made of it. One that nohup ignores stays so."""
    handler = _Handler()
    numbers = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    earlier, sys.unraisablehook = sys.unraisablehook, handler.unraisable
    if signal.SIGINT not in numbers:  # Children would inherit SIG_IGN, and then could not be interrupted by us.
        signal.signal(signal.SIGINT, lambda *_: None)
    try:
        for number in numbers:
            signal.signal(number, handler)
        yield
    finally:
        handler.quiet_until = float("inf")
        if handler.number is not None:
            raise KeyboardInterrupt from None
        sys.unraisablehook = earlier
        for number in numbers:  # Nothing is left to unwind.
            signal.signal(number, signal.SIG_DFL)


def wait(acquire: Callable[..., bool]) -> None:
    """Wait for a lock or an event. On Windows, Ctrl-C does not end a wait that has no time limit."""
    while not acquire(timeout=0.1):
        pass
