"""The members of an archive or a compressed stream. Nothing is written under a member's own name."""

import io
import tempfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import IO, Any, BinaryIO, NamedTuple, cast

_IN_MEMORY = 8 << 20
_PIECE = 1 << 16  # What is lost of a stream that breaks off.

Entries = Iterator[tuple[str, Callable[[], Any]]]
"""Each member's name, and how to open it."""


class PackedFile(NamedTuple):
    name: str
    content: BinaryIO  # Closed when the next member is asked for.
    size: int
    damaged: bool


def members(opener: str, stream: BinaryIO, room: Callable[[], int]) -> Iterator[PackedFile]:
    """`opener` is an archive format or a compression module. A member is cut short once it exceeds `room()`."""
    stream.seek(0)
    entries = _OPENERS.get(opener, partial(_compressed, opener))(stream)
    while True:
        try:
            name, start = next(entries)
        except StopIteration:
            return
        except Exception:  # Each of these modules has its own errors for bad data, and lets others through.
            yield PackedFile("", io.BytesIO(), 0, damaged=True)
            return
        with tempfile.SpooledTemporaryFile(_IN_MEMORY) as copy:
            whole = _copy(start, copy, room())
            yield PackedFile(
                name.encode(errors="replace").decode(), cast(BinaryIO, copy), copy.tell(), damaged=not whole
            )


def _copy(start: Callable[[], Any], copy: IO[bytes], room: int) -> bool:
    try:
        with start() as source:
            while copy.tell() <= room and (piece := source.read1(_PIECE)):
                copy.write(piece)
    except Exception:  # As above. What was read before the fault is still scanned.
        return False
    return True


def _compressed(module: str, stream: BinaryIO) -> Entries:
    yield "", partial(import_module(module).open, stream)


def _tar(stream: BinaryIO) -> Entries:
    import tarfile

    # Archives that were joined end to end have zeros between them.
    with tarfile.open(fileobj=stream, mode="r:", ignore_zeros=True) as archive:
        for entry in archive:
            yield entry.name, partial(archive.extractfile, entry) if entry.isfile() else io.BytesIO


def _zip(stream: BinaryIO) -> Entries:
    import zipfile

    def start(entry: zipfile.ZipInfo) -> IO[bytes]:
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise NotImplementedError  # zipfile unpacks the other methods with no bound on memory.
        return archive.open(entry)

    with zipfile.ZipFile(stream) as archive:
        for entry in archive.infolist():
            yield entry.filename, partial(start, entry)


class _Pieces(io.BytesIO):
    """A generator, read as `_copy` reads a file."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self.pieces = filter(None, pieces)

    def read1(self, _size: int | None = -1, /) -> bytes:
        return next(self.pieces, b"")


def _brotli(stream: BinaryIO) -> Iterator[bytes]:
    import brotli

    decoder = brotli.Decompressor()
    for block in iter(partial(stream.read, _PIECE), b""):
        yield decoder.process(block, output_buffer_limit=_PIECE)
        while (piece := decoder.process(b"", output_buffer_limit=_PIECE)) or not decoder.can_accept_more_data():
            yield piece
    if not decoder.is_finished():
        raise EOFError


def _deflate(window: int, stream: BinaryIO) -> Iterator[bytes]:
    decoder = zlib.decompressobj(window)
    while not decoder.unused_data and (block := decoder.unconsumed_tail or stream.read(_PIECE)):
        yield decoder.decompress(block, _PIECE)
    yield decoder.flush()
    if not decoder.eof or decoder.unused_data:
        raise EOFError


def _lone(decode: Callable[[BinaryIO], Iterator[bytes]], stream: BinaryIO) -> Entries:
    yield "", partial(_Pieces, decode(stream))


_OPENERS: dict[str, Callable[[BinaryIO], Entries]] = {
    "zip": _zip,
    "tar": _tar,
    "brotli": partial(_lone, _brotli),
    "zlib": partial(_lone, partial(_deflate, zlib.MAX_WBITS)),
    "deflate": partial(_lone, partial(_deflate, -zlib.MAX_WBITS)),
}
