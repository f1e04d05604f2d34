"""Standard input and output for the SDK, which reads only lines. Some clients send `Content-Length` headers."""

import re
from collections.abc import AsyncIterator
from typing import BinaryIO

import anyio

_HEADER = re.compile(rb"content-(?:length:\s*(\d{1,8})\s*$|type:)", re.IGNORECASE)


class Wire:
    """Answers in the framing of the latest request."""

    def __init__(self, source: BinaryIO, sink: BinaryIO) -> None:
        self._source, self._sink = source, sink
        self._framed = False

    async def __aiter__(self) -> AsyncIterator[str]:
        while (message := await anyio.to_thread.run_sync(self._read)) is not None:
            yield message.decode("utf-8", "replace")

    def _read(self) -> bytes | None:
        length = None
        for line in self._source:
            if header := _HEADER.match(line):
                length = int(header[1]) if header[1] else length
            elif length is None and line.strip():
                self._framed = False
                return line
            elif length is not None and not line.strip():
                self._framed = True
                return self._source.read(length)
        return None

    async def write(self, line: str) -> None:
        data = line.encode()
        if self._framed:
            data = b"Content-Length: %d\r\n\r\n%b" % (len(data) - 1, data[:-1])
        await anyio.to_thread.run_sync(self._sink.write, data)

    async def flush(self) -> None:
        await anyio.to_thread.run_sync(self._sink.flush)
