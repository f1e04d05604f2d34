"""The secrets in a file that may be an archive, and what in it could not be scanned."""

import io
from collections.abc import Sequence
from functools import partial
from posixpath import splitext
from typing import BinaryIO, NamedTuple

from scorecard.secrets import opaque
from scorecard.secrets.kinds import Kind
from scorecard.secrets.scan import Secret, is_compiled, scan_bytes, scan_stream

# By their first bytes: a name proves nothing.
_OPENED = {b"PK\x03\x04": "zip", b"\x1f\x8b\x08": "gzip", b"\xfd7zXZ\0": "lzma", b"BZh": "bz2"}
# Known only by unpacking to the end without a fault. LZMA is slow to set up, so its usual first bytes must fit too.
_UNSIGNED = {"zlib": b"", "brotli": b"", "deflate": b"", "lzma": b"]\0"}
_CLOSED = {
    b"7z\xbc\xaf\x27\x1c": "a 7z archive",
    b"Rar!\x1a\x07": "a RAR archive",
    b"\x28\xb5\x2f\xfd": "Zstandard data",
    b"\x04\x22\x4d\x18": "LZ4 data",
    b"\xff\x06\0\0sNaPpY": "Snappy data",
    b"\x1f\x9d\x90": "LZW data",
    b"\x89LZO\0": "LZO data",
    b"LZIP\x01": "lzip data",
    b"Obj\x01": "an Avro table",
    b"PACK\0\0\0": "a git pack",
    b"MSCF\0": "a cabinet archive",
    b"\xed\xab\xee\xdb": "an RPM package",
    b"PAR1\x15": "a Parquet table",
    b"%PDF-": "a PDF document",
    b"\x07\x02\0\0\0\x24\0\0RSA2": "a key store",
    b"\xfe\xed\xfe\xed": "a key store",
    b"\xce\xce\xce\xce\0": "a key store",
}
_SPECIAL = (*_OPENED, *_CLOSED, b"\x30\x82")
_DEEPEST = 5
_TOO_DEEP = f"Archives nested more than {_DEEPEST} deep were not opened"
_HEAD = 4096


class Gap(NamedTuple):
    rule: str
    message: str


class Contents(NamedTuple):
    secrets: Sequence[Secret] = ()
    gap: Gap | None = None


CLEAN = Contents()


def of_bytes(path: str, data: bytes, team: Sequence[Kind]) -> Contents:
    if b"\0" in data or data.startswith(_SPECIAL) or opaque.may_be_packed(data[:_HEAD]):
        return of_stream(path, io.BytesIO(data), team)
    secrets = scan_bytes(path, data, team)
    return Contents(secrets) if secrets else CLEAN


def of_stream(path: str, stream: BinaryIO, team: Sequence[Kind]) -> Contents:
    search = _Search(path, team)
    search.visit((), stream)
    gap = min(search.gaps, key=lambda gap: gap.rule != "secrets.partial", default=None)
    return Contents(search.secrets or (), gap)


def _scan_whole(head: bytes, stream: BinaryIO, team: Sequence[Kind], path: str) -> list[Secret]:
    is_all = len(head) == stream.seek(0, io.SEEK_END)
    return (scan_bytes(path, head, team) if is_all else scan_stream(path, stream, team)) or []


def _opener(head: bytes) -> str | None:
    if head.startswith(b"BZh") and head[4:10] != b"1AY&SY":
        return None
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
        return "tar"
    return next((name for start, name in _OPENED.items() if head.startswith(start)), None)


def _closed(head: bytes) -> str | None:
    if head.startswith(b"\x30\x82") and head[4:8] == b"\x02\x01\x03\x30":  # PKCS #12
        return "a key store"
    return next((name for start, name in _CLOSED.items() if head.startswith(start)), None)


class _Search:
    """One file's walk. `inside` names the members that lead to a stream; a lone compressed stream is named ""."""

    room = 512 << 20  # Bytes left to unpack. Every level shares them, so that nesting cannot multiply them.

    def __init__(self, path: str, team: Sequence[Kind]) -> None:
        self.path, self.team = path, team
        self.secrets: list[Secret] = []
        self.gaps: list[Gap] = []

    def visit(self, inside: tuple[str, ...], stream: BinaryIO) -> None:
        stream.seek(0)
        head = stream.read(_HEAD)
        if is_compiled(head):
            self._skip(inside, "compiled code, which was not scanned")
            return
        first = len(self.secrets)
        scan = partial(_scan_whole, head, stream, self.team)
        if opened := self._unpack(inside, head, stream):
            seen = {secret.value for secret in self.secrets[first:]}
            # An archive's own bytes hold names, comments and whatever was appended. They also show its stored members
            # again, without the paths that say which are tests, so only what counts in a test counts here.
            found = [each for each in scan("test") if each.value not in seen]
        else:
            found = scan(self._name(inside))
        member = "/".join(filter(None, inside)) if inside or opened else None
        self.secrets += [secret._replace(member=member) for secret in found]

    def _unpack(self, inside: tuple[str, ...], head: bytes, stream: BinaryIO) -> bool:
        """Visit what the stream packs, or say that it cannot be done. Returns whether it was opened."""
        if closed := head.startswith(_SPECIAL) and _closed(head):
            self._skip(inside, f"{closed}, of which only the plain text was scanned")
        if opener := _opener(head):
            return self._open(opener, inside, stream)
        if head.startswith(b"#!"):
            return self._after_script(inside, stream)
        if closed or not opaque.may_be_packed(head):
            return False
        guesses = (guess for guess, start in _UNSIGNED.items() if head.startswith(start))
        if any(self._open(guess, inside, stream, guessed=True) for guess in guesses):
            return True
        if opaque.looks_random(stream):
            self._skip(inside, "compressed or encrypted in an unknown way, and only its plain text was scanned")
        return False

    def _after_script(self, inside: tuple[str, ...], stream: BinaryIO) -> bool:
        """A zipapp, an executable jar and an installer are each a script with an archive at its end."""
        stream.seek(max(0, stream.seek(0, io.SEEK_END) - _HEAD))
        if b"PK\x05\x06" in stream.read():
            return self._open("zip", inside, stream)
        if opaque.looks_random(stream):
            self._skip(inside, "a script with packed data, and only its plain text was scanned")
        return False

    def _name(self, inside: tuple[str, ...]) -> str:
        """A path that tells the language: `a.py.gz` holds `a.py`."""
        name = self.path
        for part in inside:
            name = f"{name}/{part}" if part else splitext(name)[0]
        return name

    def _open(self, opener: str, inside: tuple[str, ...], stream: BinaryIO, *, guessed: bool = False) -> bool:
        """Returns false for a wrong guess."""
        from scorecard.secrets import unpack

        if len(inside) >= _DEEPEST and not guessed:
            return self._give_up(_TOO_DEEP)
        for member in unpack.members(opener, stream, lambda: self.room):
            if guessed and (member.damaged or not member.size):
                return False
            if len(inside) >= _DEEPEST:
                return self._give_up(_TOO_DEEP)
            self.room -= member.size + 4096  # Empty members take time too.
            if member.damaged:
                self._skip(
                    (*inside, member.name), "damaged, encrypted or packed in a rare way, and was not all scanned"
                )
            self.visit((*inside, member.name), member.content)
            if self.room < 0:
                return self._give_up("This archive is too large to scan to its end")
        return True

    def _give_up(self, why: str) -> bool:
        self.gaps.append(Gap("secrets.partial", why))
        return True

    def _skip(self, inside: tuple[str, ...], what: str) -> None:
        subject = "Part of this archive" if any(inside) else "This file"
        self.gaps.append(Gap("secrets.skipped_object", f"{subject} is {what}"))
