"""Private keys, however their lines are quoted, joined or indented."""

import re
from collections.abc import Iterator

from scorecard.checks.secrets.kinds import Kind, Span
from scorecard.checks.secrets.values import randomness

_REACH = 16_384
_HEADER = rb"(?:Proc-Type|DEK-Info|Version|Comment|Charset): [^\r\n\\]*"
_ESCAPE = rb"\\+[nrt]|&#\w+;|%0[AD]"
_SHORTEST = 60  # An Ed25519 key takes 64 characters.


def _body(data: bytes, start: int) -> tuple[bytes, int]:
    """The base64 that follows `start`, without what wraps its lines, and where it ends."""
    text = data[start : start + _REACH].partition(b"-----END")[0]
    text = re.sub(_HEADER + b"|" + _ESCAPE, lambda match: b" " * len(match[0]), text)
    lines, end = [], 0
    for line in re.finditer(rb"(?:[A-Za-z0-9+]|\\?/){16,}=*", text):
        gap = text[end : line.start()]
        if len(b"".join(gap.split())) > 48 or b"-----" in gap:
            break
        if randomness(line[0]) > len(line[0]) / 4 or b"AAAA" in line[0]:
            lines.append(line[0].replace(b"\\", b""))
            end = line.end()
    body = b"".join(lines)
    shortened = len(body) < 200 and text[end:].lstrip(b" \r\n\t\"'").startswith((b"...", "…".encode()))
    if shortened or len(body) < _SHORTEST or len(set(body)) < 20:
        return b"", start
    last_line = re.match(rb"[^A-Za-z0-9]{0,40}[A-Za-z0-9+/]{1,15}=*(?=\W*$)", text[end:])
    return body, start + end + (last_line.end() if last_line else 0)


def armored_key(kind: Kind, data: bytes, start: int, end: int) -> Iterator[Span]:
    before = data[max(0, start - 40) : start]
    if begin := re.search(rb"-*[ ]?BEGIN [A-Z0-9 ]*$", before):
        body, stop = _body(data, end)
        if body:
            yield Span(start - len(begin[0]), stop, kind, body)


def bare_key(kind: Kind, data: bytes, start: int, end: int) -> Iterator[Span]:
    """A key without its header, known by the first bytes of its structure."""
    body, stop = _body(data, start)
    if body:
        yield Span(start, stop, kind._replace(id="private_key"), body)


def key_parameter(kind: Kind, data: bytes, start: int, end: int) -> Iterator[Span]:
    value = re.split(rb'[">]', data[start:end])[-1]
    if re.search(rb'"kty\\?"|<RSAKeyValue>', data[max(0, start - 4096) : end + 4096]) and randomness(value) > 20:
        yield Span(end - len(value), end, kind._replace(id="private_key"), value)
