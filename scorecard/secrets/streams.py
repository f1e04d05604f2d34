"""Standard output and error that mask secrets, for the commands that print more than a redacted report."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO


class _Redacting:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        from scorecard.secrets.redact import redact

        self._stream.write(redact(text) if text.strip() else text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def redacting(*names: str) -> Iterator[None]:
    """`names` are "stdout" and "stderr". Each write is masked by itself, so a value must not be split over two."""
    before = {name: getattr(sys, name) for name in names}
    try:
        for name, stream in before.items():
            setattr(sys, name, _Redacting(stream))
        yield
    finally:
        for name, stream in before.items():
            setattr(sys, name, stream)
