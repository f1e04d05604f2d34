"""The base64 values of a Kubernetes Secret. They are read as text, so Helm templates and JSON serve too."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from scorecard.checks.secrets.values import from_base64

_BLOCK = (
    rb"""(?m)(?:^([ \t]*)data:[ \t]*(?:#.*)?\r?\n((?:\1[ \t]+.*\n?|[ \t]*\r?\n|[ \t]*#.*\n)+)|\bdata"?: *\{([^}]*))"""
)
_ENTRY = rb"""(?<![\w.-])([\w.-]+)["']?: *(?:[|>]-?\s+((?:[A-Za-z0-9+/=]+(?:\s+|$))+)|["']?([A-Za-z0-9+/]{8,}=*))"""


class Entry(NamedTuple):
    name: str
    start: int
    end: int
    decoded: bytes


def entries(data: bytes, is_secret: Any) -> Iterator[Entry]:
    """The `data` entries of each document that the pattern `is_secret` matches."""
    offset = 0
    for document in data.split(b"\n---"):
        if is_secret.search(document):
            for block in re.finditer(_BLOCK, document):
                yield from _entries(document, offset, *block.span(2 if block[2] else 3))
        offset += len(document) + len(b"\n---")


def _entries(document: bytes, offset: int, start: int, end: int) -> Iterator[Entry]:
    for entry in re.compile(_ENTRY).finditer(document, start, end):
        group = 2 if entry[2] else 3
        if decoded := from_base64(b"".join(entry[group].split())):
            at = offset + entry.start(group)
            yield Entry(entry[1].decode(), at, at + len(entry[group].rstrip()), decoded)
