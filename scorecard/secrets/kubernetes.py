"""The values of a Kubernetes Secret. They are read as text, so Helm templates and JSON serve too."""

import re
from collections.abc import Callable, Iterator

from scorecard.secrets import names, values
from scorecard.secrets.kinds import Kind, SecretSpan, regex

_NEXT_DOCUMENT = b"\n---"
_BLOCK = (
    rb"(?m)^([ \t]*)(?:- )?(?:data|stringData):[ \t]*(?:#.*)?\r?\n((?:\1[ \t]+.*\n?|[ \t]*\r?\n|[ \t]*#.*\n|\{\{.*\n)+)"
    rb'|\bdata"?: *\{([^}]*)'
)
_ENTRY = (
    rb"""(?<![\w.-])([\w.-]+)["']?: *"""
    rb"""(?:[|>]-?\s+((?:[A-Za-z0-9+/=]+(?:\s+|$))+)|["']?([A-Za-z0-9+/]{8,}=*)(?![^\s"',]))"""
)


def secrets(kind: Kind, data: bytes, holds_secret: Callable[[bytes], bool]) -> Iterator[SecretSpan]:
    """`holds_secret` scans a decoded value, which may be a whole config file."""
    offset = 0
    for document in data.split(_NEXT_DOCUMENT):
        for name, start, written, encoded in _entries(document) if regex(kind).search(document) else ():
            value = b"".join(written.split())
            decoded = values.from_base64(value) if encoded else written
            if decoded and (_is_secret(name, decoded.strip()) or holds_secret(decoded)):
                yield SecretSpan(offset + start, offset + start + len(written), kind, value)
        offset += len(document) + len(_NEXT_DOCUMENT)


def _entries(document: bytes) -> Iterator[tuple[str, int, bytes, bool]]:
    for block in re.finditer(_BLOCK, document):
        for entry in re.compile(_ENTRY).finditer(document, *block.span(2 if block[2] else 3)):
            group = 2 if entry[2] else 3
            is_encoded = block[0].lstrip(b" \t-").startswith(b"data")
            yield entry[1].decode(), entry.start(group), entry[group].rstrip(), is_encoded


def _is_secret(name: str, value: bytes) -> bool:
    """A Secret also holds user names, hosts and certificates."""
    if not re.fullmatch(rb"[\t\r\n -~]*", value):
        return bool(names.holds(name)) and len(set(value)) >= 8
    if len(value.split()) != 1 or values.is_harmless(value):
        return False
    if names.holds(name):
        return values.is_random(value) or values.is_chosen_password(value)
    return len(value) >= 16 and values.is_random(value) and not re.search(r"(?i)id$|user|name|host|pub|url", name)
