"""Private keys, however their lines are quoted, joined or indented."""

import re

from scorecard.secrets.kinds import Hit, SecretSpan
from scorecard.secrets.stand_ins import is_published
from scorecard.secrets.values import randomness

_REACH = 16_384
_HEADER = rb"(?:Proc-Type|DEK-Info|Version|Comment|Charset): [^\r\n\\]*"
_ESCAPE = rb"\\+[nrt]|&#\w+;|%0[AD]"
_SHORTEST = 60  # An Ed25519 key takes 64 characters.
_WIDEST_GAP = 48  # What code may put between two lines, such as `"); builder.append("`.


def _body(data: bytes, start: int) -> tuple[bytes, int]:
    """The base64 that follows `start`, without what wraps its lines, and where it ends."""
    text, _, rest = data[start : start + _REACH].partition(b"-----")
    footer = rest.startswith(b"END")
    text = re.sub(_HEADER + b"|" + _ESCAPE, lambda match: b" " * len(match[0]), text)
    body, end = b"", 0
    for line in re.finditer(rb"(?:[A-Za-z0-9+]|\\?/){16,}=*", text):
        if not _is_gap(text[end : line.start()]):
            break
        if randomness(line[0]) > len(line[0]) / 4 or b"AAAA" in line[0]:
            body, end = body + line[0].replace(b"\\", b""), line.end()
    shortened = len(body) < 200 and text[end:].lstrip(b" \r\n\t\"'").startswith((b"...", "…".encode()))
    if shortened or len(body) < _SHORTEST or len(set(body)) < 20:
        return b"", start
    return body, start + (len(text) if footer and _is_gap(text[end:]) else end)


def _is_gap(text: bytes) -> bool:
    return len(b"".join(text.split())) <= _WIDEST_GAP


def _key(hit: Hit, start: int, end: int, value: bytes) -> SecretSpan | None:
    return SecretSpan(start, end, hit.kind._replace(id="private_key"), value) if value else None


def armored_key(hit: Hit) -> SecretSpan | None:
    begin = re.search(rb"-* ?BEGIN [A-Z0-9 \"'+]*$", hit.before(40))
    if not begin:
        return None
    body, end = _body(hit.data, hit.end)
    return _key(hit, hit.start - len(begin[0]), end, body)


def bare_key(hit: Hit) -> SecretSpan | None:
    """A key without its header, known by the first bytes of its structure."""
    body, end = _body(hit.data, hit.start)
    return _key(hit, hit.start, end, body)


def binary_key(hit: Hit) -> SecretSpan | None:
    return _key(hit, hit.start, len(hit.data), hit.data)


def key_parameter(hit: Hit) -> SecretSpan | None:
    in_key = re.search(rb"\bkty\b|<RSAKeyValue>", hit.before(4096) + hit.after(4096))
    is_real = in_key and randomness(hit.text) > 20 and not is_published(hit.text)
    return _key(hit, hit.start, hit.end, hit.text) if is_real else None
